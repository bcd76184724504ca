//! Makes random valid recipes, and batches for them.

use feedline::{
    Affine, AugMix, Augment, AutoAugmentPolicy, DType, Erasing, Filter, Image, Layout, Padding,
    Rounding,
};

use crate::common::{Dice, RESIZE_FILTERS, WARP_FILTERS, texture};

pub struct Trial {
    pub recipe: Augment,
    pub images: Vec<Image>,
    /// For each mixing operation, the part of the recipe before it.
    pub before_mixes: Vec<Augment>,
    /// How much `normalize` magnifies differences.
    pub gain: f32,
}

pub fn trial(seed: u64) -> Trial {
    let dice = &mut Dice(seed.wrapping_mul(0x9e37_79b9_7f4a_7c15));
    // `None` gives each image a number of its own.
    let channels = dice.pick(&[Some(1), Some(3), Some(3), None]);
    let images: Vec<_> = (0..1 + seed % 5).map(|_| image(dice, channels)).collect();

    // A batch's rows must end at one size, and with equally many channels.
    let mut recipe = operations(Augment::new(), dice, 6, Freedom::Any);
    let final_size = size(dice, 40);
    recipe = match dice.below(2) {
        0 => resizing(recipe, dice, final_size),
        _ => cropping(recipe, dice, final_size),
    };
    if channels.is_none() || recipe.to_string().contains("grayscale") || dice.below(6) == 0 {
        recipe = recipe.grayscale(dice.pick(&[1, 3]));
    }

    let mut before_mixes = Vec::new();
    for _ in 0..2 {
        recipe = maybe_mixing(recipe, dice, &mut before_mixes);
        recipe = operations(recipe, dice, 2, Freedom::KeepShape);
    }
    let dtype = dice.pick(&[DType::F32, DType::F32, DType::F16, DType::U8]);
    let mut gain = 1.0;
    if dtype != DType::U8 && dice.below(3) == 0 {
        gain = 4.0;
        recipe = recipe
            .normalize(&[0.45], &[1.0 / gain])
            .random_erasing(0.5, Erasing::new().noise());
        recipe = maybe_mixing(recipe, dice, &mut before_mixes);
    }
    let recipe = recipe
        .dtype(dtype)
        .layout(dice.pick(&[Layout::Nchw, Layout::Nhwc]));
    Trial {
        recipe,
        images,
        before_mixes,
        gain,
    }
}

fn image(dice: &mut Dice, channels: Option<usize>) -> Image {
    let channels = channels.unwrap_or_else(|| dice.pick(&[1, 3]));
    let size = size(dice, 70);
    let bits = dice.pick(&[8, 8, 16]);
    texture(size, channels, bits, dice.below(1000) as u64)
}

/// One time in four, adds a mixing operation, and notes what came before it.
fn maybe_mixing(recipe: Augment, dice: &mut Dice, before_mixes: &mut Vec<Augment>) -> Augment {
    if dice.below(4) > 0 {
        return recipe;
    }
    before_mixes.push(recipe.clone());
    let mixup = Augment::new().mixup(1.0);
    let cutmix = Augment::new().cutmix(1.0);
    match dice.below(4) {
        0 => recipe.mixup(0.4),
        1 => recipe.cutmix(1.0),
        2 => recipe.random_choice([mixup, cutmix, Augment::new()]),
        _ => recipe.random_apply(0.6, Augment::new().random_choice([mixup, cutmix])),
    }
}

/// Whether operations may change an image's size and its channels.
#[derive(Clone, Copy)]
enum Freedom {
    Any,
    KeepShape,
}

/// Draws a size, whose sides are often ones at which a loop has a special case.
fn size(dice: &mut Dice, most: usize) -> [usize; 2] {
    [(); 2].map(|()| {
        if dice.below(6) == 0 {
            dice.pick(&[1, 2, 3, 16, 32])
        } else {
            1 + dice.below(most)
        }
    })
}

fn fill(dice: &mut Dice) -> [f32; 3] {
    [(); 3].map(|()| dice.below(98) as f32 / 97.0)
}

/// Adds up to `most` operations, some of which hold others.
fn operations(mut recipe: Augment, dice: &mut Dice, most: usize, freedom: Freedom) -> Augment {
    let nested = |dice: &mut Dice| operations(Augment::new(), dice, most / 2, freedom);
    for _ in 0..dice.below(most + 1) {
        recipe = match (dice.below(12), freedom) {
            (0, _) => recipe.random_apply(0.6, nested(dice)),
            (1, _) => recipe.random_choice([nested(dice), nested(dice)]),
            (2..7, Freedom::Any) => reshaping(recipe, dice),
            _ => keeping_shape(recipe, dice),
        };
    }
    recipe
}

fn resizing(recipe: Augment, dice: &mut Dice, size: [usize; 2]) -> Augment {
    let filter = dice.pick(&[&RESIZE_FILTERS[..], &[Filter::LanczosAntialias]].concat());
    match dice.below(3) {
        0 => recipe.resize(size, filter),
        1 => recipe.letterbox(size, filter, fill(dice)),
        _ => recipe.random_resized_crop(size, 0.08..=1.0, 0.5..=2.0, filter),
    }
}

fn cropping(recipe: Augment, dice: &mut Dice, size: [usize; 2]) -> Augment {
    match dice.below(4) {
        0 => recipe.center_crop(size),
        2 => recipe.center_crop_with(
            size,
            dice.pick(&[Rounding::TowardZero, Rounding::Down]),
            Padding::Reflect,
        ),
        1 => recipe.random_crop(size, dice.below(4), Padding::Reflect),
        _ => recipe.random_crop(size, dice.below(4), Padding::Constant(fill(dice))),
    }
}

fn reshaping(recipe: Augment, dice: &mut Dice) -> Augment {
    let size = size(dice, 50);
    match dice.below(11) {
        0..2 => resizing(recipe, dice, size),
        2..5 => cropping(recipe, dice, size),
        5 => recipe.resize_shorter_side(1 + dice.below(12), dice.pick(&RESIZE_FILTERS)),
        6 => recipe.quarter_turns(0..=3),
        7 => recipe.pad(
            [(); 4].map(|()| dice.below(5)),
            Padding::Constant(fill(dice)),
        ),
        8 => recipe.resize_to_fit(size, dice.pick(&RESIZE_FILTERS)),
        9 => recipe.resize_to_cover(size.map(|side| side.div_ceil(5)), Filter::LanczosAntialias),
        _ => recipe.grayscale(dice.pick(&[1, 3])),
    }
}

fn keeping_shape(recipe: Augment, dice: &mut Dice) -> Augment {
    let filter = dice.pick(&WARP_FILTERS);
    let warp = Affine::new()
        .degrees(-180.0..=180.0)
        .translate([0.2, 0.2])
        .scale(0.6..=1.6);
    match dice.below(31) {
        0 | 1 => recipe.flip_horizontal(0.7),
        2 | 3 => recipe.flip_vertical(0.7),
        4 => recipe.random_rotation(-90.0..=90.0, filter, fill(dice)),
        5 => recipe.random_affine(
            warp.shear_x(-20.0..=20.0)
                .shear_y(-20.0..=20.0)
                .fill(fill(dice)),
            filter,
        ),
        6 => recipe.brightness(-0.3..=0.3),
        7 => recipe.saturation(0.0..=2.0),
        8 => recipe.hue(-0.5..=0.5),
        9 => recipe.contrast(0.3..=1.8),
        10 => recipe.color_jitter(0.6..=1.4, 0.6..=1.4, 0.6..=1.4, -0.2..=0.2),
        11 => recipe.gaussian_blur(dice.pick(&[1, 3, 5, 9]), 0.1..=2.0),
        12 => recipe.adjust_sharpness(0.0..=2.0),
        13 => recipe.solarize(0.0..=1.0),
        14 => recipe.posterize(1..=8),
        15 => recipe.equalize(),
        16 => recipe.autocontrast(),
        17 => recipe.invert(),
        18 => recipe.random_erasing(0.8, Erasing::new().value(fill(dice))),
        19 => recipe.random_erasing(
            0.8,
            dice.pick(&[
                Erasing::new().noise(),
                Erasing::new().value([-1.0, 0.5, 2.0]),
            ]),
        ),
        20 => recipe.trivial_augment_wide(filter),
        21 => recipe.random_perspective(0.5, filter, fill(dice)),
        22 => recipe.gaussian_noise(0.05, 0.0..=0.2),
        23 => recipe.random_erasing(0.8, Erasing::new().random_color().count(1..=3)),
        24 => recipe.auto_augment(AutoAugmentPolicy::Cifar10, filter, Some(fill(dice))),
        25 | 26 => recipe.timm_auto_augment("rand-m7-p0.9-mstd2-inc1", &WARP_FILTERS, fill(dice)),
        27 => recipe.timm_auto_augment("3a", &[filter], fill(dice)),
        28 => recipe.augmix(AugMix::new().severity(10).width(1 + dice.below(3)), filter),
        29 => recipe.timm_auto_augment("augmix-m8-w2", &[filter], fill(dice)),
        _ => recipe.rand_augment(2, dice.below(31), filter),
    }
}
