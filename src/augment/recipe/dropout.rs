//! The methods that cut many holes in an image.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::dropout::{CoarseDropout, GridDropout};
use crate::augment::options::{GridCells, HoleFill};

/// Dropout.
impl Augment {
    /// Fills `count` random rectangles. As in Albumentations, their `height` and `width` are shares
    /// of the image's if all the heights are under 1, and otherwise whole pixels.
    pub fn coarse_dropout(
        self,
        count: RangeInclusive<usize>,
        height: RangeInclusive<f64>,
        width: RangeInclusive<f64>,
        fill: HoleFill,
    ) -> Self {
        self.with(CoarseDropout {
            count,
            height,
            width,
            fill,
        })
    }

    /// Fills a rectangle in each cell of a grid, whose sides are `ratio` times the cell's. It lies
    /// `[down, across]` pixels into the cell, or without an `offset` anywhere in it.
    pub fn grid_dropout(
        self,
        ratio: f64,
        cells: GridCells,
        offset: Option<[usize; 2]>,
        fill: HoleFill,
    ) -> Self {
        self.with(GridDropout {
            ratio,
            cells,
            offset,
            fill,
        })
    }
}
