//! Draws every operation on the bundled photos, for `docs/gallery.md`. It needs a GPU, if only in
//! software.
//!
//! ```text
//! cargo run --example gallery -- [FOLDER [NAME...]]
//! ```
//!
//! With names, it checks all the recipes but draws only those.

#[path = "cats_vs_dogs/headless.rs"]
mod headless;

use std::path::{Path, PathBuf};

use feedline::{
    Affine, AugMix, Augment, AutoAugmentPolicy, Batch, BrightnessMode, DType, Device, Elastic,
    Erasing, Error, Filter, GridCells, HoleFill, ImageFolder, Layout, Lens, PadPosition, Padding,
    Result, Rounding,
};
use image::codecs::jpeg::JpegEncoder;
use image::{RgbImage, imageops};

const SIDE: usize = 112;
const SIZE: [usize; 2] = [SIDE, SIDE];
const FILTER: Filter = Filter::BilinearAntialias;
const GREY: [f32; 3] = [0.5; 3];
const BORDERS: [Padding; 4] = [
    Padding::Reflect,
    Padding::Symmetric,
    Padding::Edge,
    Padding::Wrap,
];
const VIGNETTE: &str = "let away = length(at / size - 0.5);
                        return rgb * (1.0 - numbers.x * away * away);";

fn fitted() -> Augment {
    Augment::new()
        .resize_shorter_side(SIDE, FILTER)
        .center_crop(SIZE)
}

/// Returns each picture's name and recipe.
fn recipes() -> Vec<(&'static str, Augment)> {
    let affine = Affine::new()
        .degrees(-15.0..=15.0)
        .translate([0.1, 0.1])
        .scale(0.7..=1.2)
        .shear_x(-20.0..=20.0);
    let timm =
        |config| fitted().timm_auto_augment(config, &[Filter::Bicubic], Augment::IMAGENET_MEAN);
    vec![
        ("resize_shorter_side", fitted()),
        ("resize", Augment::new().resize(SIZE, FILTER)),
        ("letterbox", Augment::new().letterbox(SIZE, FILTER, GREY)),
        (
            "lanczos",
            fitted()
                .resize([28, 28], Filter::LanczosAntialias)
                .resize(SIZE, Filter::LanczosAntialias),
        ),
        (
            "resize_to_fit",
            Augment::new()
                .resize_to_fit([96, 96], FILTER)
                .center_crop_with(SIZE, Rounding::Down, Padding::Reflect),
        ),
        (
            "resize_to_cover",
            Augment::new()
                .resize_to_cover([56, SIDE], FILTER)
                .center_crop(SIZE),
        ),
        (
            "pad",
            fitted()
                .resize([88, 88], FILTER)
                .pad([4, 8, 20, 16], Padding::Constant(GREY)),
        ),
        ("center_crop", Augment::new().center_crop(SIZE)),
        ("random_crop", fitted().random_crop(SIZE, 24, Padding::ZERO)),
        (
            "random_crop_reflect",
            fitted().random_crop(SIZE, 24, Padding::Reflect),
        ),
        (
            "random_resized_crop",
            Augment::new().random_resized_crop(SIZE, 0.08..=1.0, 0.75..=4.0 / 3.0, FILTER),
        ),
        ("flip_horizontal", fitted().flip_horizontal(0.5)),
        ("flip_vertical", fitted().flip_vertical(0.5)),
        ("quarter_turns", fitted().quarter_turns(0..=3)),
        (
            "random_rotation",
            fitted().random_rotation(-45.0..=45.0, Filter::Bilinear, GREY),
        ),
        (
            "random_affine",
            fitted().random_affine(affine, Filter::Bilinear),
        ),
        (
            "random_perspective",
            fitted().random_perspective(0.6, Filter::Bilinear, GREY),
        ),
        ("brightness", fitted().brightness(-0.3..=0.3)),
        ("saturation", fitted().saturation(0.0..=2.5)),
        ("hue", fitted().hue(-0.5..=0.5)),
        ("contrast", fitted().contrast(0.3..=2.0)),
        (
            "color_jitter",
            fitted().color_jitter(0.6..=1.4, 0.6..=1.4, 0.6..=1.4, -0.1..=0.1),
        ),
        ("grayscale", fitted().grayscale(3)),
        ("gaussian_blur", fitted().gaussian_blur(13, 0.5..=3.0)),
        ("gaussian_noise", fitted().gaussian_noise(0.0, 0.05..=0.25)),
        ("adjust_sharpness", fitted().adjust_sharpness(0.0..=8.0)),
        ("solarize", fitted().solarize(0.3..=0.8)),
        ("posterize", fitted().posterize(1..=3)),
        ("equalize", fitted().equalize()),
        ("autocontrast", fitted().autocontrast()),
        ("invert", fitted().invert()),
        ("wgsl", fitted().wgsl(VIGNETTE, &[0.5..=2.0])),
        (
            "random_erasing",
            fitted().random_erasing(1.0, Erasing::new()),
        ),
        (
            "random_erasing_colors",
            fitted().random_erasing(1.0, Erasing::new().random_color().count(2..=4)),
        ),
        (
            "random_apply",
            fitted().random_apply(0.5, Augment::new().grayscale(3)),
        ),
        (
            "random_choice",
            fitted().random_choice([Augment::new().invert(), Augment::new().flip_vertical(1.0)]),
        ),
        (
            "trivial_augment_wide",
            fitted().trivial_augment_wide(Filter::Bilinear),
        ),
        (
            "rand_augment",
            fitted().rand_augment(2, 9, Filter::Bilinear),
        ),
        (
            "auto_augment",
            fitted().auto_augment(AutoAugmentPolicy::ImageNet, Filter::Bilinear, None),
        ),
        (
            "augmix",
            fitted().augmix(AugMix::new().severity(8), Filter::Bilinear),
        ),
        ("timm_rand_augment", timm("rand-m9-mstd0.5-inc1")),
        ("timm_auto_augment", timm("v0")),
        ("timm_3_augment", timm("3a")),
        ("mixup", fitted().mixup(2.0)),
        ("cutmix", fitted().cutmix(2.0)),
    ]
}

/// Returns the pictures of the operations that follow Albumentations.
fn albumentations() -> Vec<(&'static str, Augment)> {
    let padded = |border| Augment::new().pad_to(SIZE, [1, 1], PadPosition::Center, border);
    let skewed = Affine::new()
        .scale(0.5..=0.8)
        .skew(-20.0..=20.0, -20.0..=20.0)
        .border(Padding::Reflect);
    vec![
        ("transpose", fitted().transpose(0.5)),
        (
            "pad_to",
            fitted()
                .resize([56, 56], FILTER)
                .random_choice(BORDERS.map(padded)),
        ),
        (
            "random_affine_skew",
            fitted().random_affine(skewed, Filter::Bilinear),
        ),
        (
            "perspective_crop",
            fitted().perspective_crop(0.1..=0.2, true, Filter::Bilinear, Padding::ZERO),
        ),
        (
            "elastic",
            fitted().elastic(Elastic::new(110.0, 6.0), Filter::Bilinear, Padding::Reflect),
        ),
        (
            "grid_distortion",
            fitted().grid_distortion(4, -0.7..=0.7, true, Filter::Bilinear, Padding::Edge),
        ),
        (
            "optical_distortion",
            fitted().optical_distortion(-1.0..=1.5, Lens::Camera, Filter::Bilinear, Padding::ZERO),
        ),
        ("grid_shuffle", fitted().grid_shuffle([4, 4])),
        (
            "brightness_contrast",
            fitted().brightness_contrast(-0.3..=0.3, 0.6..=1.4, BrightnessMode::Absolute),
        ),
        ("gamma", fitted().gamma(0.4..=2.2)),
        (
            "shift_hsv",
            fitted().shift_hsv(-0.1..=0.1, -0.3..=0.3, -0.2..=0.2),
        ),
        (
            "shift_rgb",
            fitted().shift_rgb(-0.2..=0.2, -0.2..=0.2, -0.2..=0.2),
        ),
        ("permute_channels", fitted().permute_channels(None)),
        ("clahe", fitted().clahe(2.0..=6.0, [4, 4])),
        ("box_blur", fitted().box_blur(3..=9)),
        ("median_blur", fitted().median_blur(3..=9)),
        (
            "motion_blur",
            fitted().motion_blur(7..=15, 0.0..=360.0, 0.0..=0.0, false),
        ),
        ("sharpen", fitted().sharpen(0.3..=0.8, 0.8..=1.0)),
        ("unsharp_mask", fitted().unsharp_mask(1.0..=4.0, 9, 2.0)),
        (
            "downscale",
            fitted().downscale(0.15..=0.4, Filter::Area, Filter::Nearest),
        ),
        ("jpeg", fitted().jpeg(3..=15)),
        (
            "coarse_dropout",
            fitted().coarse_dropout(3..=8, 0.1..=0.25, 0.1..=0.25, HoleFill::RandomColor),
        ),
        (
            "grid_dropout",
            fitted().grid_dropout(
                0.5,
                GridCells::Side(14..=37),
                None,
                HoleFill::Constant(GREY),
            ),
        ),
    ]
}

fn main() -> Result<()> {
    // SAFETY: no thread has started.
    #[expect(unsafe_code, reason = "it sets an environment variable")]
    unsafe {
        headless::silence_wayland();
    }
    let mut arguments = std::env::args_os().skip(1);
    let folder = arguments
        .next()
        .map_or("docs/images/gallery".into(), PathBuf::from);
    let names: Vec<_> = arguments.collect();
    let mut recipes = [recipes(), albumentations()].concat();
    for (_, recipe) in &recipes {
        recipe.check()?;
    }
    for wanted in &names {
        if !recipes.iter().any(|(name, _)| wanted == name) {
            return Err(Error::other(format!(
                "the gallery has no picture named {wanted:?}"
            )));
        }
    }
    if !names.is_empty() {
        recipes.retain(|(name, _)| names.iter().any(|wanted| wanted == name));
    }

    std::fs::create_dir_all(&folder)?;
    let photos = ImageFolder::open(concat!(env!("CARGO_MANIFEST_DIR"), "/assets/pets"))?
        .dataset()
        .seed(3)
        .decode()
        .repeat(2)
        .batch(6);
    let device = Device::gpu()?;
    for (name, recipe) in &recipes {
        let recipe = recipe.clone().dtype(DType::U8).layout(Layout::Nhwc);
        for batch in photos.augment_on(&device, &recipe).read_back().epoch(0) {
            save_strip(&batch?, &folder.join(format!("{name}.jpg")))?;
        }
    }
    println!("wrote {} pictures to {}", recipes.len(), folder.display());
    Ok(())
}

/// Saves a batch's images side by side, as one JPEG.
fn save_strip(batch: &Batch, path: &Path) -> Result<()> {
    let side = SIDE as u32;
    let mut strip = RgbImage::new(side * batch.len() as u32, side);
    for (index, pixels) in batch
        .images()
        .as_bytes()?
        .chunks(SIDE * SIDE * 3)
        .enumerate()
    {
        let picture = RgbImage::from_raw(side, side, pixels.to_vec()).expect("it has that size");
        imageops::replace(&mut strip, &picture, (index * SIDE) as i64, 0);
    }
    let file = std::fs::File::create(path)?;
    JpegEncoder::new_with_quality(file, 75)
        .encode_image(&strip)
        .map_err(Error::other)
}
