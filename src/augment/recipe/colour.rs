//! The methods that change colours.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::colour::{
    Brightness, ColorJitter, Contrast, Hue, Normalize, Saturation, ShiftHsv, Wgsl,
};

/// Colour.
impl Augment {
    /// Adds `delta`, as `tf.image.adjust_brightness` does.
    pub fn brightness(self, delta: RangeInclusive<f64>) -> Self {
        self.with(Brightness { delta })
    }

    /// Multiplies the saturation in HSV, as `tf.image.adjust_saturation` does.
    pub fn saturation(self, factor: RangeInclusive<f64>) -> Self {
        self.with(Saturation { factor })
    }

    /// Rotates the hue in HSV by up to half a turn either way, as `tf.image.adjust_hue` does.
    pub fn hue(self, turns: RangeInclusive<f64>) -> Self {
        self.with(Hue { turns })
    }

    /// Scales each channel about its mean, as `tf.image.adjust_contrast` does.
    pub fn contrast(self, factor: RangeInclusive<f64>) -> Self {
        self.with(Contrast { factor })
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
        self.with(ColorJitter {
            brightness,
            contrast,
            saturation,
            hue,
        })
    }

    /// Adds to the hue, in turns, and to the saturation and the value of HSV. A grey pixel stays
    /// grey. This is Albumentations' `HueSaturationValue`.
    pub fn shift_hsv(
        self,
        hue: RangeInclusive<f64>,
        saturation: RangeInclusive<f64>,
        value: RangeInclusive<f64>,
    ) -> Self {
        self.with(ShiftHsv {
            hue,
            saturation,
            value,
        })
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
        self.with(Wgsl {
            code: code.to_owned(),
            ranges: ranges.to_vec(),
        })
    }

    /// Subtracts `mean` and divides by `std`, given once or for each channel. It needs a float
    /// batch. Geometry, linear blurs, erasing and mixing may follow it, but no change of colour.
    pub fn normalize(self, mean: &[f32], std: &[f32]) -> Self {
        self.with(Normalize {
            mean: mean.to_vec(),
            std: std.to_vec(),
        })
    }
}
