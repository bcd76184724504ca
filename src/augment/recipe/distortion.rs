//! The methods that move each part of an image by an amount of its own.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::distortion::{
    Elastic, ElasticDistortion, GridDistortion, GridShuffle, OpticalDistortion,
};
use crate::augment::options::{Filter, Lens, Padding};

/// Distortions.
impl Augment {
    /// Shifts the pixels by a smooth random field, which has the statistics of blurred noise.
    pub fn elastic(self, options: Elastic, filter: Filter, border: Padding) -> Self {
        self.with(ElasticDistortion {
            options,
            filter,
            border,
        })
    }

    /// Divides each side into `cells`, of which each shows `1 + distortion` times as much as it
    /// did. If `normalized`, they are scaled so that together they show the whole image.
    pub fn grid_distortion(
        self,
        cells: usize,
        distortion: RangeInclusive<f64>,
        normalized: bool,
        filter: Filter,
        border: Padding,
    ) -> Self {
        self.with(GridDistortion {
            cells,
            distortion,
            normalized,
            filter,
            border,
        })
    }

    /// Bends the image as a lens does: into a barrel above 0, and a pincushion below.
    pub fn optical_distortion(
        self,
        distortion: RangeInclusive<f64>,
        lens: Lens,
        filter: Filter,
        border: Padding,
    ) -> Self {
        self.with(OpticalDistortion {
            distortion,
            lens,
            filter,
            border,
        })
    }

    /// Cuts the image into `[rows, columns]` of tiles, and shuffles those that have the same size.
    pub fn grid_shuffle(self, grid: [usize; 2]) -> Self {
        self.with(GridShuffle { grid })
    }
}
