//! The methods that crop.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::crop::{
    CenterCrop, CenterCropWith, FixedCrop, RandomCrop, RandomResizedCrop, RandomSizedCrop,
};
use crate::augment::options::{Filter, Padding, Rounding};

/// Cropping.
impl Augment {
    /// Keeps the centre. A smaller image is padded with black.
    pub fn center_crop(self, size: [usize; 2]) -> Self {
        self.with(CenterCrop { size })
    }

    /// Keeps the centre, placed as another library places it. A smaller image gets `padding`.
    pub fn center_crop_with(self, size: [usize; 2], rounding: Rounding, padding: Padding) -> Self {
        self.with(CenterCropWith {
            size,
            rounding,
            padding,
        })
    }

    /// Keeps the window whose first pixel is in row `top` and column `left`. Past the image's edge
    /// it is black.
    pub fn crop(self, top: usize, left: usize, size: [usize; 2]) -> Self {
        self.with(FixedCrop { top, left, size })
    }

    /// Pads each side by `margin` pixels and keeps a random window. An image that is still too
    /// small is padded further, as with torchvision's `pad_if_needed`.
    pub fn random_crop(self, size: [usize; 2], margin: usize, padding: Padding) -> Self {
        self.with(RandomCrop {
            size,
            margin,
            padding,
        })
    }

    /// Crops a random share `scale` of the area, with a random `ratio` of width to height, and
    /// resizes it. torchvision's defaults are `0.08..=1.0` and `0.75..=4.0 / 3.0`.
    pub fn random_resized_crop(
        self,
        size: [usize; 2],
        scale: RangeInclusive<f64>,
        ratio: RangeInclusive<f64>,
        filter: Filter,
    ) -> Self {
        self.with(RandomResizedCrop {
            size,
            scale,
            ratio,
            filter,
        })
    }

    /// Crops a random region with one of these `heights` and this `ratio` of width to height, and
    /// resizes it. A side that the image is too small for is cut short.
    pub fn random_sized_crop(
        self,
        size: [usize; 2],
        heights: RangeInclusive<usize>,
        ratio: f64,
        filter: Filter,
    ) -> Self {
        self.with(RandomSizedCrop {
            size,
            heights,
            ratio,
            filter,
        })
    }
}
