//! The methods that put every value through one curve.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::tone::{BrightnessContrast, Gamma, Invert, Posterize, Solarize};
use crate::augment::options::BrightnessMode;

/// Tone curves.
impl Augment {
    /// Turns each value `x` into `x * contrast + brightness`. This is Albumentations'
    /// `RandomBrightnessContrast`, whose limit of 0.2 is a contrast of `0.8..=1.2`.
    pub fn brightness_contrast(
        self,
        brightness: RangeInclusive<f64>,
        contrast: RangeInclusive<f64>,
        mode: BrightnessMode,
    ) -> Self {
        let relative_to_mean = mode == BrightnessMode::RelativeToMean;
        let safe_range = mode == BrightnessMode::SafeRange;
        self.with(BrightnessContrast {
            brightness,
            contrast,
            relative_to_mean,
            safe_range,
        })
    }

    /// Raises each value to the power `gamma`.
    pub fn gamma(self, gamma: RangeInclusive<f64>) -> Self {
        self.with(Gamma { gamma })
    }

    /// Inverts the values at or above `threshold`.
    pub fn solarize(self, threshold: RangeInclusive<f64>) -> Self {
        self.with(Solarize { threshold })
    }

    /// Keeps this many bits of each value, from 0 to 8.
    pub fn posterize(self, bits: RangeInclusive<usize>) -> Self {
        self.with(Posterize {
            bits,
            on_levels: false,
        })
    }

    /// Keeps this many bits of each value's 8-bit level, as Albumentations and Pillow do.
    pub fn posterize_levels(self, bits: RangeInclusive<usize>) -> Self {
        self.with(Posterize {
            bits,
            on_levels: true,
        })
    }

    /// Turns each value `x` into `1 - x`.
    pub fn invert(self) -> Self {
        self.with(Invert)
    }
}
