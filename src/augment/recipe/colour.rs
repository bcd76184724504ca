//! The methods that change colours.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::colour::{
    Autocontrast, Brightness, ColorJitter, Contrast, Equalize, Grayscale, Hue, Invert, Normalize,
    Posterize, Saturation, Solarize, Wgsl,
};

/// Colour.
impl Augment {
    /// Adds `delta`, as `tf.image.adjust_brightness` does.
    pub fn brightness(self, delta: RangeInclusive<f64>) -> Self {
        self.then(Brightness { delta })
    }

    /// Multiplies the saturation in HSV, as `tf.image.adjust_saturation` does.
    pub fn saturation(self, factor: RangeInclusive<f64>) -> Self {
        self.then(Saturation { factor })
    }

    /// Rotates the hue in HSV by up to half a turn either way, as `tf.image.adjust_hue` does.
    pub fn hue(self, turns: RangeInclusive<f64>) -> Self {
        self.then(Hue { turns })
    }

    /// Scales each channel about its mean, as `tf.image.adjust_contrast` does.
    pub fn contrast(self, factor: RangeInclusive<f64>) -> Self {
        self.then(Contrast { factor })
    }

    /// Changes all four in a random order, by the formulas of torchvision's `ColorJitter`. The
    /// first three are factors: its `brightness=0.4` is `0.6..=1.4`, and `1.0..=1.0` changes
    /// nothing.
    pub fn color_jitter(
        self,
        brightness: RangeInclusive<f64>,
        contrast: RangeInclusive<f64>,
        saturation: RangeInclusive<f64>,
        hue: RangeInclusive<f64>,
    ) -> Self {
        self.then(ColorJitter {
            brightness,
            contrast,
            saturation,
            hue,
        })
    }

    /// Converts to grey, in 1 channel or in 3 equal ones.
    pub fn grayscale(self, channels: usize) -> Self {
        self.then(Grayscale { channels })
    }

    /// Inverts the values at or above `threshold`.
    pub fn solarize(self, threshold: RangeInclusive<f64>) -> Self {
        self.then(Solarize { threshold })
    }

    /// Keeps this many bits of each value, from 0 to 8.
    pub fn posterize(self, bits: RangeInclusive<usize>) -> Self {
        self.then(Posterize { bits })
    }

    /// Flattens each channel's histogram of 256 levels.
    pub fn equalize(self) -> Self {
        self.then(Equalize)
    }

    /// Stretches each channel to span 0 to 1.
    pub fn autocontrast(self) -> Self {
        self.then(Autocontrast)
    }

    /// Turns each value `x` into `1 - x`.
    pub fn invert(self) -> Self {
        self.then(Invert)
    }

    /// Runs your own WGSL on each pixel, within the pass. It needs a GPU. `code` is the body of
    ///
    /// ```wgsl
    /// fn (rgb: vec3f, at: vec2f, size: vec2f, numbers: vec4f) -> vec3f
    /// ```
    ///
    /// `at` is the pixel's centre as x and y, and `size` the width and height. `numbers` has one
    /// draw from each of up to four `ranges`, and then zeros. The result is clamped, and a grey
    /// image keeps its first value. [`check`](Self::check) reports a compile error with its line.
    pub fn wgsl(self, code: &str, ranges: &[RangeInclusive<f64>]) -> Self {
        self.then(Wgsl {
            code: code.to_owned(),
            ranges: ranges.to_vec(),
        })
    }

    /// Subtracts `mean` and divides by `std`, given once or for each channel. It needs a float
    /// batch, and only erasing, MixUp and CutMix may follow it.
    pub fn normalize(self, mean: &[f32], std: &[f32]) -> Self {
        self.then(Normalize {
            mean: mean.to_vec(),
            std: std.to_vec(),
        })
    }
}
