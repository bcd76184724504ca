//! Inputs, and the measure of how far two results are apart.

use std::ops::RangeInclusive;

use feedline::{Augment, Batch, Device, Filter, Image, Layout};
use serde_json::Value;

use crate::reference;

pub const RESIZE_FILTERS: [Filter; 5] =
    [Filter::Nearest, Filter::Bilinear, Filter::BilinearAntialias, Filter::Bicubic, Filter::BicubicAntialias];
pub const WARP_FILTERS: [Filter; 3] = [Filter::Nearest, Filter::Bilinear, Filter::Bicubic];

/// A generator of the tests' own, so that their inputs do not follow the library's.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 32) * bound as u64) >> 32) as usize
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// Ramps, edges and noise that differ by channel, with some grey, black and white pixels in RGB.
pub fn texture(size: [usize; 2], channels: usize, bits: usize, seed: u64) -> Image {
    let mut dice = Dice(seed);
    let slopes = [(); 3].map(|()| [(); 3].map(|()| 300 + dice.below(3000)));
    let mut values = Vec::with_capacity(size[0] * size[1] * channels);
    for (y, x) in (0..size[0]).flat_map(|y| (0..size[1]).map(move |x| (y, x))) {
        let rgb = slopes.map(|[down, along, start]| {
            (4000 + (y * down + x * along + start * 13) % 40_000 + dice.below(16_000)) as u16
        });
        let pixel = match dice.below(40) {
            0 => [rgb[0]; 3],
            1 if channels == 3 => [0, rgb[1], u16::MAX],
            2 if channels == 3 && seed % 2 == 1 => [dice.pick(&[0, u16::MAX]); 3],
            _ => rgb,
        };
        values.extend(&pixel[..channels]);
    }
    match bits {
        16 => Image::from_u16(size, channels, &values),
        _ => {
            Image::from_u8(size, channels, &values.iter().map(|value| (value >> 8) as u8).collect::<Vec<_>>())
        }
    }
    .unwrap()
}

/// RGB images of different sizes, the smallest of them `size`.
pub fn mixed_sizes(count: usize, [height, width]: [usize; 2]) -> Vec<Image> {
    (0..count).map(|index| texture([height + index % 7, width + index % 5 * 3], 3, 8, index as u64)).collect()
}

pub fn exactly(value: f64) -> RangeInclusive<f64> {
    value..=value
}

/// The recipe of the crate's front page.
pub fn six_operations(size: [usize; 2]) -> Augment {
    Augment::new()
        .flip_horizontal(0.5)
        .flip_vertical(0.5)
        .brightness(-0.1..=0.1)
        .saturation(0.75..=1.5)
        .hue(-0.15..=0.15)
        .contrast(0.75..=1.5)
        .resize(size, Filter::Bilinear)
}

pub fn steps_of<L>(batch: &Batch<L>) -> Vec<Vec<Value>> {
    let steps = |parameters| serde_json::to_value(parameters).unwrap()["steps"].as_array().unwrap().clone();
    batch.parameters().iter().map(steps).collect()
}

/// Whether a step turns a tiny difference into a large one.
pub fn is_stepped(step: &Value) -> bool {
    ["posterize", "solarize", "equalize", "keep_bits", "solarize_add", "pillow_affine", "augmix"]
        .iter()
        .any(|op| step["op"] == *op)
        || step["filter"] == "nearest"
}

pub fn nchw<L>(batch: &Batch<L>) -> Vec<f32> {
    let values = batch.images().to_f32_vec().unwrap();
    if batch.images().layout() == Layout::Nchw {
        return values;
    }
    let [_, height, width, channels] = batch.images().shape();
    let planes =
        values.chunks(height * width * channels).flat_map(|row| (0..channels).map(move |c| &row[c..]));
    planes.flat_map(|plane| plane.iter().step_by(channels).copied()).collect()
}

pub fn values_on(device: &Device, recipe: &Augment, images: &[Image]) -> Vec<f32> {
    nchw(&recipe.apply(device, images, 0).unwrap())
}

/// The reference's values for the steps that `batch` drew, if all its rows took part in every mix.
pub fn reference_for<L>(batch: &Batch<L>, images: &[Image]) -> Vec<f32> {
    let steps = steps_of(batch);
    let pictures = reference::run(images, &steps, &reference::places_of_mixes(&steps), 0.0);
    pictures.into_iter().flat_map(|picture| picture.values).collect()
}

/// Each value's error, in levels of 255. A NaN is infinitely wrong.
pub struct Errors(pub Vec<f32>);

impl Errors {
    pub fn between(actual: &[f32], expected: &[f32]) -> Self {
        assert_eq!(actual.len(), expected.len());
        let errors = actual.iter().zip(expected).map(|(a, b)| (a - b).abs() * 255.0);
        Self(errors.map(|error| if error.is_nan() { f32::INFINITY } else { error }).collect())
    }

    pub fn worst(&self) -> f32 {
        self.0.iter().copied().fold(0.0, f32::max)
    }

    pub fn mean(&self) -> f32 {
        self.0.iter().sum::<f32>() / self.0.len().max(1) as f32
    }

    pub fn share_over(&self, levels: f32) -> f32 {
        self.0.iter().filter(|&&error| error > levels).count() as f32 / self.0.len().max(1) as f32
    }
}

#[track_caller]
pub fn assert_within(levels: f32, actual: &[f32], expected: &[f32], what: impl std::fmt::Display) {
    let worst = Errors::between(actual, expected).worst();
    assert!(worst <= levels, "off by {worst} levels, where {levels} are allowed: {what}");
}
