//! The methods that spread an image's values over the whole range.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::histogram::{Autocontrast, Clahe, Equalization, Equalize};

/// Histograms.
impl Augment {
    /// Stretches each channel to span 0 to 1.
    pub fn autocontrast(self) -> Self {
        self.with(Autocontrast)
    }

    /// Flattens each channel's histogram of 256 levels.
    pub fn equalize(self) -> Self {
        self.equalize_with(Equalization::new())
    }

    /// Flattens histograms as another library does.
    pub fn equalize_with(self, options: Equalization) -> Self {
        self.with(Equalize::new(options))
    }

    /// Equalizes the lightness in each of `[rows, columns]` of tiles, up to 64 each way, and blends
    /// between the tiles. A level counts for at most `clip_limit` times its even share, which
    /// limits the gain in contrast. Albumentations' defaults are `1.0..=4.0` and `[8, 8]`.
    pub fn clahe(self, clip_limit: RangeInclusive<f64>, grid: [usize; 2]) -> Self {
        self.with(Clahe { clip_limit, grid })
    }
}
