//! Orders of operations in which fusing or rounding can go wrong.

use feedline::{Augment, Device, Erasing, Filter, Image};

use crate::common::{assert_within, exactly, nchw, reference_for, texture, values_on};
use crate::harness::Suite;

pub fn add_to(suite: &mut Suite) {
    suite.on_both("edge_cases::grayscale_after_a_wide_filter_sees_all_channels", |device| {
        for recipe in [
            Augment::new().resize([5, 7], Filter::BilinearAntialias),
            Augment::new().gaussian_blur(9, 1.0..=2.0),
        ] {
            matches_the_reference(device, &recipe.grayscale(1));
        }
    });
    suite.on_both("edge_cases::colour_steps_clamp_what_erasing_left", colour_steps_clamp_what_erasing_left);
    suite.on_both("edge_cases::posterized_levels_survive_rounding", posterized_levels_survive_rounding);
    suite.on_both("edge_cases::autocontrast_leaves_a_resized_flat_image", |device| {
        let flat = Image::from_u8([900, 701], 1, &vec![233; 900 * 701]).unwrap();
        let recipe = Augment::new().resize([3, 5], Filter::BicubicAntialias).autocontrast();
        assert_within(0.01, &values_on(device, &recipe, &[flat]), &[233.0 / 255.0; 15], recipe);
    });
    suite.on_both("edge_cases::all_16_bit_levels_stay_apart", |device| {
        let levels: Vec<u16> = (0..=u16::MAX).collect();
        let recipe =
            Augment::new().invert().quarter_turns(1..=1).contrast(exactly(1.0)).quarter_turns(3..=3).invert();
        let values = values_on(device, &recipe, &[Image::from_u16([256, 256], 1, &levels).unwrap()]);
        assert!(values.iter().map(|value| (value * 65535.0).round() as u16).eq(levels));
    });
}

#[track_caller]
fn matches_the_reference(device: &Device, recipe: &Augment) {
    let images = [texture([41, 53], 3, 8, 1), texture([41, 53], 3, 16, 2)];
    let batch = recipe.apply(device, &images, 0).unwrap();
    assert_within(0.1, &nchw(&batch), &reference_for(&batch, &images), recipe);
}

fn colour_steps_clamp_what_erasing_left(device: &Device) {
    for erasing in [Erasing::new().noise(), Erasing::new().value([-3.0, 0.5, 4.0])] {
        let erased = Augment::new().random_erasing(1.0, erasing);
        for start in [erased.clone(), erased.mixup(4.0)] {
            matches_the_reference(device, &start.clone().contrast(exactly(0.5)));
            matches_the_reference(device, &start.clone().hue(exactly(0.2)));
            matches_the_reference(device, &start.clone().adjust_sharpness(exactly(0.5)));
            matches_the_reference(
                device,
                &start.clone().resize([20, 20], Filter::Bilinear).saturation(exactly(0.5)),
            );
            matches_the_reference(device, &start.normalize(&[0.5], &[0.5]));
        }
    }
}

/// Posterized values sit exactly on the edges of the next `posterize`'s steps.
fn posterized_levels_survive_rounding(device: &Device) {
    let flat = Image::from_u8([23, 31], 1, &[200; 23 * 31]).unwrap();
    let recipe = Augment::new().posterize(2..=2).resize([17, 19], Filter::BilinearAntialias).posterize(2..=2);
    assert_within(0.0, &values_on(device, &recipe, &[flat]), &[0.75; 17 * 19], recipe);
}
