//! The distributions of choices and of elastic fields.

use std::collections::BTreeMap;
use std::f64::consts::PI;

use feedline::{Augment, Choosing, Device, Elastic, Filter, Image, Padding};

use crate::common::{exactly, steps_of, texture, values_on};
use crate::harness::{Suite, tests};

pub fn add_to(suite: &mut Suite) {
    tests!(suite.on_cpu in albumentations: choices_follow_their_options, an_elastic_field_is_as_strong_as_blurred_noise);
}

/// Asserts how often each sequence of three choices, named 1 to 3, is drawn.
#[track_caller]
fn assert_shares(device: &Device, options: Choosing, expected: &[(&str, f64)]) {
    const DRAWS: usize = 2000;
    let choices = [1.0, 2.0, 3.0].map(|name| Augment::new().gamma(exactly(name)));
    let recipe = Augment::new().random_choice_with(choices, options);
    let batch = recipe
        .apply(device, &vec![texture([1, 1], 1, 8, 0); DRAWS], 0)
        .unwrap();
    let mut shares = BTreeMap::new();
    for steps in steps_of(&batch) {
        let sequence: String = steps
            .iter()
            .map(|step| step["gamma"].as_f64().unwrap().to_string())
            .collect();
        *shares.entry(sequence).or_insert(0.0) += 1.0 / DRAWS as f64;
    }
    assert_eq!(shares.len(), expected.len(), "{shares:?}");
    for (sequence, share) in expected {
        assert!((shares[*sequence] - share).abs() < 0.04, "{shares:?}");
    }
}

fn choices_follow_their_options(device: &Device) {
    let weighted = || Choosing::new().weights(&[3.0, 0.0, 1.0]);
    assert_shares(device, weighted(), &[("1", 0.75), ("3", 0.25)]);
    assert_shares(
        device,
        weighted().count(2).shuffle(),
        &[("13", 0.75), ("31", 0.25)],
    );
    assert_shares(
        device,
        weighted().count(2).replace(),
        &[("11", 0.5625), ("13", 0.375), ("33", 0.0625)],
    );
    assert_shares(
        device,
        Choosing::new().count(2),
        &["12", "13", "23"].map(|pair| (pair, 1.0 / 3.0)),
    );
}

/// A ramp's values tell where each pixel came from.
fn an_elastic_field_is_as_strong_as_blurred_noise(device: &Device) {
    const SIDE: usize = 32;
    const ALPHA: f64 = 8.0;
    const SIGMA: f64 = 3.0;
    let ramp: Vec<_> = (0..SIDE * SIDE)
        .map(|pixel| (pixel % SIDE * 8) as u8)
        .collect();
    let images = vec![Image::from_u8([SIDE, SIDE], 1, &ramp).unwrap(); 150];
    // The deviation of the shifts across, in a row, away from its ends.
    let deviation_in = |options, y: usize| {
        let values = values_on(
            device,
            &Augment::new()
                .elastic(options, Filter::Bilinear, Padding::Edge)
                .crop(y, 9, [1, 14]),
            &images,
        );
        let shifts = values
            .iter()
            .enumerate()
            .map(|(index, &value)| f64::from(value) * 255.0 / 8.0 - (9 + index % 14) as f64);
        (shifts.map(|shift| shift * shift).sum::<f64>() / values.len() as f64).sqrt()
    };

    // Uniform noise has the variance 1/3, and each axis of a blur scales that by its squared
    // weights.
    let inner_squares = 1.0 / (2.0 * PI.sqrt() * SIGMA);
    let inner = ALPHA * (inner_squares * inner_squares / 3.0).sqrt();
    // With the edge repeated, its pixel has all the weight from the centre outwards.
    let peak = 1.0 / (SIGMA * (2.0 * PI).sqrt());
    let edge_squares = (0.5 + peak / 2.0).powi(2) + (inner_squares - peak * peak) / 2.0;
    let at_edge = ALPHA * (inner_squares * edge_squares / 3.0).sqrt();

    let options = Elastic::new(ALPHA, SIGMA);
    for (options, y, expected) in [
        (options.clone(), 16, inner),
        (options.repeats_edges(), 0, at_edge),
    ] {
        let actual = deviation_in(options, y);
        assert!(
            (actual / expected - 1.0).abs() < 0.12,
            "row {y} has {actual}, and not {expected}"
        );
    }
}
