//! The methods that spoil an image as a poor camera or a small file would.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::degrade::{Downscale, GaussianNoise, JpegCompression};
use crate::augment::options::Filter;
use crate::augment::varying::Varying;

/// Noise and loss.
impl Augment {
    /// Adds normal noise to each value, and clamps, as torchvision's `GaussianNoise` does.
    pub fn gaussian_noise(self, mean: impl Into<Varying<f64>>, sigma: RangeInclusive<f64>) -> Self {
        self.with(GaussianNoise {
            mean: mean.into(),
            sigma,
            shared: false,
        })
    }

    /// Adds normal noise that is the same for a pixel's channels, and clamps.
    pub fn shared_gaussian_noise(
        self,
        mean: impl Into<Varying<f64>>,
        sigma: RangeInclusive<f64>,
    ) -> Self {
        self.with(GaussianNoise {
            mean: mean.into(),
            sigma,
            shared: true,
        })
    }

    /// Shrinks by `factor` with one filter, and goes back to the same size with the other.
    pub fn downscale(self, factor: RangeInclusive<f64>, down: Filter, up: Filter) -> Self {
        self.with(Downscale { factor, down, up })
    }

    /// Loses what saving as a JPEG of this `quality`, from 1 to 100, would lose. It uses libjpeg's
    /// tables, and halves the colours' resolution.
    pub fn jpeg(self, quality: RangeInclusive<usize>) -> Self {
        self.with(JpegCompression { quality })
    }
}
