//! Orders of operations in which fusing or rounding can go wrong.

use feedline::{Augment, Device, Erasing, Filter, Image};

use crate::common::{assert_matches_the_reference, assert_within, exactly, texture, values_on};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_both in edge_cases:
        grayscale_after_a_wide_filter_sees_all_channels,
        colour_steps_clamp_what_erasing_left,
        posterized_levels_survive_rounding,
        autocontrast_leaves_a_resized_flat_image,
        all_16_bit_levels_stay_apart,
    );
}

#[track_caller]
fn matches_the_reference(device: &Device, recipe: &Augment) {
    let images = [texture([41, 53], 3, 8, 1), texture([41, 53], 3, 16, 2)];
    assert_matches_the_reference(0.1, device, recipe, &images);
}

fn grayscale_after_a_wide_filter_sees_all_channels(device: &Device) {
    let shrunk = Augment::new().resize([5, 7], Filter::BilinearAntialias);
    let blurred = Augment::new().gaussian_blur(9, 1.0..=2.0);
    for recipe in [shrunk, blurred] {
        matches_the_reference(device, &recipe.grayscale(1));
    }
}

fn colour_steps_clamp_what_erasing_left(device: &Device) {
    for erasing in [
        Erasing::new().noise(),
        Erasing::new().value([-3.0, 0.5, 4.0]),
    ] {
        let erased = Augment::new().random_erasing(1.0, erasing);
        for start in [erased.clone(), erased.mixup(4.0)] {
            let recipes = [
                start.clone().contrast(exactly(0.5)),
                start.clone().hue(exactly(0.2)),
                start.clone().adjust_sharpness(exactly(0.5)),
                start
                    .clone()
                    .resize([20, 20], Filter::Bilinear)
                    .saturation(exactly(0.5)),
                start.normalize(&[0.5], &[0.5]),
            ];
            for recipe in recipes {
                matches_the_reference(device, &recipe);
            }
        }
    }
}

/// Posterized values sit exactly on the edges of the next `posterize`'s steps.
fn posterized_levels_survive_rounding(device: &Device) {
    let flat = Image::from_u8([23, 31], 1, &[200; 23 * 31]).unwrap();
    let recipe = Augment::new()
        .posterize(2..=2)
        .resize([17, 19], Filter::BilinearAntialias)
        .posterize(2..=2);
    assert_within(
        0.0,
        &values_on(device, &recipe, &[flat]),
        &[0.75; 17 * 19],
        recipe,
    );
}

/// A resize leaves rounding errors, which must not be stretched from black to white.
fn autocontrast_leaves_a_resized_flat_image(device: &Device) {
    let flat = Image::from_u8([900, 701], 1, &vec![233; 900 * 701]).unwrap();
    let recipe = Augment::new()
        .resize([3, 5], Filter::BicubicAntialias)
        .autocontrast();
    assert_within(
        0.01,
        &values_on(device, &recipe, &[flat]),
        &[233.0 / 255.0; 15],
        recipe,
    );
}

/// The recipe takes several sweeps to change nothing.
fn all_16_bit_levels_stay_apart(device: &Device) {
    let levels: Vec<u16> = (0..=u16::MAX).collect();
    let image = Image::from_u16([256, 256], 1, &levels).unwrap();
    let recipe = Augment::new()
        .invert()
        .quarter_turns(1..=1)
        .contrast(exactly(1.0))
        .quarter_turns(3..=3)
        .invert();
    let values = values_on(device, &recipe, &[image]);
    assert!(
        values
            .iter()
            .map(|value| (value * 65535.0).round() as u16)
            .eq(levels)
    );
}
