//! The methods that resize a whole image.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::resize::{
    Letterbox, RandomScale, Resize, ResizeShorterSide, ResizeToCover, ResizeToFit,
};
use crate::augment::options::Filter;
use crate::augment::varying::Varying;

/// Resizing.
impl Augment {
    /// Stretches to `size`.
    pub fn resize(self, size: [usize; 2], filter: Filter) -> Self {
        self.with(Resize { size, filter })
    }

    /// Scales so that the shorter side has this length, as torchvision's `Resize(length)` does.
    /// With a range it is torchvision's `RandomResize`.
    pub fn resize_shorter_side(self, length: impl Into<Varying<usize>>, filter: Filter) -> Self {
        self.with(ResizeShorterSide {
            length: length.into(),
            filter,
        })
    }

    /// Scales to the largest size that fits inside `size`, as timm's `ResizeKeepRatio` does with
    /// `longest=1`.
    pub fn resize_to_fit(self, size: [usize; 2], filter: Filter) -> Self {
        self.with(ResizeToFit {
            size,
            filter,
            multiplies: false,
        })
    }

    /// Scales to the smallest size that covers `size`, as timm's `ResizeKeepRatio` does. It rounds
    /// the free side to the nearest pixel, where [`resize_shorter_side`](Self::resize_shorter_side)
    /// rounds down.
    pub fn resize_to_cover(self, size: [usize; 2], filter: Filter) -> Self {
        self.with(ResizeToCover {
            size,
            filter,
            multiplies: false,
        })
    }

    /// Scales to fit inside `size`, and centres the result on the colour `fill`.
    pub fn letterbox(self, size: [usize; 2], filter: Filter, fill: [f32; 3]) -> Self {
        self.with(Letterbox { size, filter, fill })
    }

    /// Multiplies both sides by `factor`, and rounds them down.
    pub fn random_scale(self, factor: RangeInclusive<f64>, filter: Filter) -> Self {
        self.with(RandomScale { factor, filter })
    }
}
