//! The methods that crop or pad.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::crop::{
    CenterCrop, CenterCropWith, Pad, RandomCrop, RandomResizedCrop,
};
use crate::augment::options::{Filter, Padding, Rounding};

/// Cropping and padding.
impl Augment {
    /// Keeps the centre. A smaller image is padded with black.
    pub fn center_crop(self, size: [usize; 2]) -> Self {
        self.then(CenterCrop { size })
    }

    /// Keeps the centre, placed as another library places it. A smaller image gets `padding`.
    pub fn center_crop_with(self, size: [usize; 2], rounding: Rounding, padding: Padding) -> Self {
        self.then(CenterCropWith {
            size,
            rounding,
            padding,
        })
    }

    /// Adds `[left, top, right, bottom]` pixels, in the order of torchvision's `Pad`.
    pub fn pad(self, margins: [usize; 4], padding: Padding) -> Self {
        self.then(Pad { margins, padding })
    }

    /// Pads each side by `margin` pixels and keeps a random window. An image that is still too
    /// small is padded further, as with torchvision's `pad_if_needed`.
    pub fn random_crop(self, size: [usize; 2], margin: usize, padding: Padding) -> Self {
        self.then(RandomCrop {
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
        self.then(RandomResizedCrop {
            size,
            scale,
            ratio,
            filter,
        })
    }
}
