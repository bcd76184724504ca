//! Inputs, and the measure of how far two results are apart.

use std::ops::RangeInclusive;

use feedline::{Augment, Batch, Dataset, Device, Filter, Image, Layout, Result, Sample, wgpu30};
use serde_json::Value;

use crate::reference;

pub const RESIZE_FILTERS: [Filter; 5] = [
    Filter::Nearest,
    Filter::Bilinear,
    Filter::BilinearAntialias,
    Filter::Bicubic,
    Filter::BicubicAntialias,
];
pub const WARP_FILTERS: [Filter; 3] = [Filter::Nearest, Filter::Bilinear, Filter::Bicubic];

/// A random generator of the tests' own, so that their inputs do not follow the library's.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, bound: usize) -> usize {
        self.0 = self
            .0
            .wrapping_mul(6_364_136_223_846_793_005)
            .wrapping_add(1_442_695_040_888_963_407);
        (((self.0 >> 32) * bound as u64) >> 32) as usize
    }

    pub fn pick<T: Clone>(&mut self, choices: &[T]) -> T {
        choices[self.below(choices.len())].clone()
    }
}

/// Returns an image of ramps, edges and noise that differ by channel. In RGB, some of its pixels
/// are grey, black or white.
///
/// The goldens were recorded for these very pixels, so they must not change.
pub fn texture(size: [usize; 2], channels: usize, bits: usize, seed: u64) -> Image {
    let [height, width] = size;
    let mut dice = Dice(seed);
    let ramps = [(); 3].map(|()| [(); 3].map(|()| 300 + dice.below(3000)));
    let mut values = Vec::with_capacity(height * width * channels);
    for y in 0..height {
        for x in 0..width {
            let rgb = ramps.map(|[down, along, start]| {
                let ramp = (y * down + x * along + start * 13) % 40_000;
                (4000 + ramp + dice.below(16_000)) as u16
            });
            let pixel = match dice.below(40) {
                0 => [rgb[0]; 3],
                1 if channels == 3 => [0, rgb[1], u16::MAX],
                2 if channels == 3 && seed % 2 == 1 => [dice.pick(&[0, u16::MAX]); 3],
                _ => rgb,
            };
            values.extend(&pixel[..channels]);
        }
    }
    if bits == 16 {
        return Image::from_u16(size, channels, &values).unwrap();
    }
    let bytes: Vec<_> = values.iter().map(|value| (value >> 8) as u8).collect();
    Image::from_u8(size, channels, &bytes).unwrap()
}

/// Returns RGB images of different sizes, of which this is the smallest.
pub fn mixed_sizes(count: usize, [height, width]: [usize; 2]) -> Vec<Image> {
    let image = |index: usize| {
        texture(
            [height + index % 7, width + index % 5 * 3],
            3,
            8,
            index as u64,
        )
    };
    (0..count).map(image).collect()
}

/// Returns a device that takes every command, and runs no shader.
pub fn idle_gpu() -> Device {
    let (device, queue) = wgpu::Device::noop(&wgpu::DeviceDescriptor::default());
    wgpu30::device(device, queue).unwrap()
}

/// Makes one batch with the draws that `Augment::apply` makes. On a GPU, `apply` runs the general
/// shaders, and this runs the recipe's own.
pub fn in_a_pipeline(
    recipe: &Augment,
    device: &Device,
    images: &[Image],
    seed: u64,
) -> Result<Batch<()>> {
    let samples = images
        .iter()
        .map(|image| Sample::new("", image.clone(), ()))
        .collect();
    let batches = Dataset::from_vec(samples).seed(seed).batch(images.len());
    batches.augment_on(device, recipe).epoch(0).next().unwrap()
}

pub fn exactly(value: f64) -> RangeInclusive<f64> {
    value..=value
}

/// Returns the recipe of the crate's front page.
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

/// Returns the steps that each row drew, as JSON.
pub fn steps_of<L>(batch: &Batch<L>) -> Vec<Vec<Value>> {
    let steps = |parameters| match serde_json::to_value(parameters).unwrap()["steps"].take() {
        Value::Array(steps) => steps,
        other => panic!("the steps are {other}"),
    };
    batch.parameters().iter().map(steps).collect()
}

/// Whether a step can turn a tiny difference into a large one.
pub fn is_discontinuous(step: &Value) -> bool {
    let names = [
        "posterize",
        "solarize",
        "equalize",
        "keep_bits",
        "solarize_add",
        "pillow_affine",
        "augmix",
    ];
    names.iter().any(|name| step["op"] == *name) || step["filter"] == "nearest"
}

/// Returns a batch's values in NCHW order, whatever its layout is.
pub fn nchw<L>(batch: &Batch<L>) -> Vec<f32> {
    let values = batch.images().to_f32_vec().unwrap();
    if batch.images().layout() == Layout::Nchw {
        return values;
    }
    let [_, height, width, channels] = batch.images().shape();
    let mut planar = Vec::with_capacity(values.len());
    for image in values.chunks(height * width * channels) {
        for channel in 0..channels {
            planar.extend(image[channel..].iter().step_by(channels));
        }
    }
    planar
}

pub fn values_on(device: &Device, recipe: &Augment, images: &[Image]) -> Vec<f32> {
    nchw(&recipe.apply(device, images, 0).unwrap())
}

/// Returns the reference's values for the steps that `batch` drew. All its rows must have taken
/// part in every mix.
pub fn reference_for<L>(batch: &Batch<L>, images: &[Image]) -> Vec<f32> {
    let steps = steps_of(batch);
    let pictures = reference::run(images, &steps, &reference::places_of_mixes(&steps), 0.0);
    pictures
        .into_iter()
        .flat_map(|picture| picture.values)
        .collect()
}

/// Each value's error, in levels of 255. A NaN is infinitely wrong.
pub struct Errors(pub Vec<f32>);

impl Errors {
    pub fn between(actual: &[f32], expected: &[f32]) -> Self {
        assert_eq!(actual.len(), expected.len());
        let errors = actual
            .iter()
            .zip(expected)
            .map(|(a, b)| (a - b).abs() * 255.0);
        Self(
            errors
                .map(|error| if error.is_nan() { f32::INFINITY } else { error })
                .collect(),
        )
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

/// Asserts that the device's result is within so many levels of the reference's.
#[track_caller]
pub fn assert_matches_the_reference(
    levels: f32,
    device: &Device,
    recipe: &Augment,
    images: &[Image],
) {
    let batch = recipe.apply(device, images, 0).unwrap();
    let what = format!("{:?}: {recipe}", images[0]);
    assert_within(levels, &nchw(&batch), &reference_for(&batch, images), what);
}

#[track_caller]
pub fn assert_within(levels: f32, actual: &[f32], expected: &[f32], what: impl std::fmt::Display) {
    let worst = Errors::between(actual, expected).worst();
    assert!(
        worst <= levels,
        "off by {worst} levels, where {levels} are allowed: {what}"
    );
}
