//! The methods that blur, sharpen or add noise.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::blur::{AdjustSharpness, GaussianBlur, GaussianNoise};

/// Blur and noise.
impl Augment {
    /// Blurs with a Gaussian cut off at `kernel_size` pixels, which must be odd.
    pub fn gaussian_blur(self, kernel_size: usize, sigma: RangeInclusive<f64>) -> Self {
        self.then(GaussianBlur { kernel_size, sigma })
    }

    /// Adds normal noise to each value, and clamps, as torchvision's `GaussianNoise` does.
    pub fn gaussian_noise(self, mean: f64, sigma: RangeInclusive<f64>) -> Self {
        self.then(GaussianNoise { mean, sigma })
    }

    /// Blurs at 0, changes nothing at 1, and sharpens above.
    pub fn adjust_sharpness(self, factor: RangeInclusive<f64>) -> Self {
        self.then(AdjustSharpness { factor })
    }
}
