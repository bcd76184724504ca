//! Bad arguments, and stored recipes.

use feedline::{
    Affine, Augment, BrightnessMode, Choosing, DType, Device, Elastic, Filter, GridCells, HoleFill,
    Lens, PadPosition, Padding,
};

use super::catalogue;
use crate::common::{exactly, texture};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain in albumentations:
        a_bad_argument_names_its_operation,
        recipes_survive_json,
        options_that_are_not_used_are_not_stored,
        joined_recipes_end_as_the_second_does,
    );
    tests!(suite.on_cpu in albumentations: an_image_that_grows_too_large_is_refused);
}

fn a_bad_argument_names_its_operation() {
    let new = Augment::new;
    let linear = Filter::Bilinear;
    let nan = || exactly(f64::NAN);
    let two = || [new().invert(), new()];
    let cases = [
        ("transpose", new().transpose(1.5)),
        ("crop", new().crop(usize::MAX, 0, [1, 1])),
        (
            "pad_to",
            new().pad_to([4, 4], [0, 1], PadPosition::Center, Padding::Wrap),
        ),
        (
            "random_sized_crop",
            new().random_sized_crop([4, 4], 0..=3, 1.0, linear),
        ),
        ("random_scale", new().random_scale(exactly(0.0), linear)),
        (
            "resize_shorter_side",
            new().resize_shorter_side(0..=4, linear),
        ),
        (
            "random_affine",
            new().random_affine(Affine::new().skew(exactly(90.0), exactly(0.0)), linear),
        ),
        (
            "random_affine",
            new().random_affine(Affine::new().shift(nan(), nan()), linear),
        ),
        (
            "random_affine",
            new().random_affine(Affine::new(), Filter::Area),
        ),
        (
            "perspective_crop",
            new().perspective_crop(nan(), true, linear, Padding::Edge),
        ),
        (
            "elastic",
            new().elastic(Elastic::new(1.0, 0.0), linear, Padding::Edge),
        ),
        (
            "grid_distortion",
            new().grid_distortion(0, exactly(0.1), true, linear, Padding::Edge),
        ),
        (
            "optical_distortion",
            new().optical_distortion(nan(), Lens::Camera, linear, Padding::Edge),
        ),
        ("grid_shuffle", new().grid_shuffle([0, 2])),
        (
            "brightness_contrast",
            new().brightness_contrast(exactly(0.0), exactly(-1.0), BrightnessMode::Absolute),
        ),
        ("gamma", new().gamma(exactly(0.0))),
        ("gamma", Augment::cifar_eval().gamma(exactly(1.0))),
        (
            "shift_hsv",
            new().shift_hsv(exactly(20.0), exactly(0.0), exactly(0.0)),
        ),
        (
            "shift_rgb",
            new().shift_rgb(exactly(0.0), exactly(0.0), exactly(20.0)),
        ),
        ("permute_channels", new().permute_channels(Some([0, 0, 1]))),
        ("clahe", new().clahe(exactly(2.0), [8, 65])),
        ("gaussian_blur", new().gaussian_blur(0, exactly(100.0))),
        (
            "gaussian_blur",
            new().gaussian_blur_with([4, 3], exactly(1.0)),
        ),
        ("box_blur", new().box_blur(3..=6)),
        ("median_blur", new().median_blur(33)),
        (
            "motion_blur",
            new().motion_blur(3, exactly(0.0), exactly(2.0), false),
        ),
        ("sharpen", new().sharpen(exactly(2.0), exactly(1.0))),
        ("unsharp_mask", new().unsharp_mask(exactly(1.0), 3, 0.0)),
        ("downscale", new().downscale(exactly(2.0), linear, linear)),
        ("jpeg", new().jpeg(0..=50)),
        (
            "coarse_dropout",
            new().coarse_dropout(1..=1, exactly(0.5), exactly(8.0), HoleFill::Noise),
        ),
        (
            "grid_dropout",
            new().grid_dropout(0.5, GridCells::Side(0..=4), None, HoleFill::Noise),
        ),
        (
            "grid_dropout",
            new().grid_dropout(0.5, GridCells::Tenths, None, HoleFill::Constant([255.0; 3])),
        ),
        (
            "random_choice",
            new().random_choice_with(two(), Choosing::new().weights(&[1.0])),
        ),
        (
            "random_choice",
            new().random_choice_with(two(), Choosing::new().weights(&[0.0, 0.0])),
        ),
        (
            "random_choice",
            new().random_choice_with(two(), Choosing::new().count(3)),
        ),
        (
            "random_choice",
            new().random_choice_with([Augment::cifar_eval(), new()], Choosing::new().count(2)),
        ),
    ];
    for (name, recipe) in cases {
        let message = recipe.check().expect_err(name).to_string();
        assert!(message.contains(&format!("{name}: ")), "{message}");
    }
}

fn recipes_survive_json() {
    for recipe in catalogue::all() {
        assert_eq!(Augment::from_json(&recipe.to_json()).unwrap(), recipe);
    }
}

/// Checkpoints and caches compare a hash of this text.
fn options_that_are_not_used_are_not_stored() {
    let recipe = Augment::new()
        .resize_shorter_side(8, Filter::Nearest)
        .gaussian_blur(3, exactly(1.0))
        .gaussian_noise(0.0, exactly(1.0))
        .random_choice([Augment::new().equalize().grayscale(3).posterize(1..=2)])
        .trivial_augment_wide(Filter::Nearest);
    let expected = concat!(
        r#"[{"op":"resize_shorter_side","length":8,"filter":"nearest"},"#,
        r#"{"op":"gaussian_blur","kernel_size":3,"sigma":{"start":1.0,"end":1.0}},"#,
        r#"{"op":"gaussian_noise","mean":0.0,"sigma":{"start":1.0,"end":1.0}},"#,
        r#"{"op":"random_choice","choices":[[{"op":"equalize"},{"op":"grayscale","channels":3},"#,
        r#"{"op":"posterize","bits":{"start":1,"end":2}}]]},"#,
        r#"{"op":"trivial_augment_wide","filter":"nearest"}]"#,
    );
    assert!(recipe.to_json().contains(expected), "{}", recipe.to_json());
    let affine = Augment::new()
        .random_affine(Affine::new(), Filter::Nearest)
        .to_json();
    assert!(
        affine.contains(r#""fill":[0.0,0.0,0.0]},"filter""#),
        "{affine}"
    );
}

fn joined_recipes_end_as_the_second_does() {
    let first = Augment::new().invert().dtype(DType::U8);
    let second = Augment::new().equalize().dtype(DType::F16);
    assert_eq!(
        first.then(second),
        Augment::new().invert().equalize().dtype(DType::F16)
    );
}

fn an_image_that_grows_too_large_is_refused(device: &Device) {
    let grow = || Augment::new().random_scale(exactly(1000.0), Filter::Nearest);
    let huge = grow().then(grow()).then(grow()).then(grow());
    let endings = [
        Augment::new().elastic(Elastic::new(1.0, 1.0), Filter::Bilinear, Padding::Edge),
        Augment::new().grid_dropout(0.5, GridCells::Side(2..=2), None, HoleFill::Noise),
        Augment::new().clahe(exactly(2.0), [8, 8]),
    ];
    for ending in endings {
        let error = huge
            .clone()
            .then(ending)
            .apply(device, &[texture([9, 9], 3, 8, 0)], 0)
            .unwrap_err();
        assert!(
            error.to_string().contains("takes the memory of over"),
            "{error}"
        );
    }
}
