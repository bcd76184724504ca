//! A recipe's methods that move pixels.

use std::ops::RangeInclusive;

use super::operation::Operation;
use super::{Affine, Augment, Filter, Padding, Rounding};

/// Geometry.
impl Augment {
    /// Mirrors left and right, with this probability.
    pub fn flip_horizontal(self, probability: f64) -> Self {
        self.then(Operation::FlipHorizontal { probability })
    }

    /// Mirrors top and bottom, with this probability.
    pub fn flip_vertical(self, probability: f64) -> Self {
        self.then(Operation::FlipVertical { probability })
    }

    /// Stretches to `size`.
    pub fn resize(self, size: [usize; 2], filter: Filter) -> Self {
        self.then(Operation::Resize { size, filter })
    }

    /// Scales so that the shorter side has this length: torchvision's `Resize(length)`.
    pub fn resize_shorter_side(self, length: usize, filter: Filter) -> Self {
        self.then(Operation::ResizeShorterSide { length, filter })
    }

    /// Scales to the largest size that fits inside `size`: timm's `ResizeKeepRatio` with `longest=1`.
    pub fn resize_to_fit(self, size: [usize; 2], filter: Filter) -> Self {
        self.then(Operation::ResizeToFit { size, filter })
    }

    /// Scales to the smallest size that covers `size`: timm's `ResizeKeepRatio`. It rounds the free
    /// side to the nearest pixel, where [`resize_shorter_side`](Self::resize_shorter_side) rounds down.
    pub fn resize_to_cover(self, size: [usize; 2], filter: Filter) -> Self {
        self.then(Operation::ResizeToCover { size, filter })
    }

    /// Scales to fit inside `size`, and centres the result on the colour `fill`.
    pub fn letterbox(self, size: [usize; 2], filter: Filter, fill: [f32; 3]) -> Self {
        self.then(Operation::Letterbox { size, filter, fill })
    }

    /// Keeps the centre. A smaller image is padded with black.
    pub fn center_crop(self, size: [usize; 2]) -> Self {
        self.then(Operation::CenterCrop { size })
    }

    /// Keeps the centre, placed as another library places it. A smaller image gets `padding`.
    pub fn center_crop_with(self, size: [usize; 2], rounding: Rounding, padding: Padding) -> Self {
        self.then(Operation::CenterCropWith { size, rounding, padding })
    }

    /// Adds `[left, top, right, bottom]` pixels, in the order of torchvision's `Pad`.
    pub fn pad(self, margins: [usize; 4], padding: Padding) -> Self {
        self.then(Operation::Pad { margins, padding })
    }

    /// Pads each side by `margin` pixels and keeps a random window. An image that is still too
    /// small is padded further, as with torchvision's `pad_if_needed`.
    pub fn random_crop(self, size: [usize; 2], margin: usize, padding: Padding) -> Self {
        self.then(Operation::RandomCrop { size, margin, padding })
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
        self.then(Operation::RandomResizedCrop { size, scale, ratio, filter })
    }

    /// Turns counter-clockwise by a random number of right angles, from 0 to 3. An odd number
    /// swaps the height and the width.
    pub fn quarter_turns(self, turns: RangeInclusive<usize>) -> Self {
        self.then(Operation::QuarterTurns { turns })
    }

    /// Rotates counter-clockwise about the centre, keeping the size. The corners get `fill`.
    pub fn random_rotation(self, degrees: RangeInclusive<f64>, filter: Filter, fill: [f32; 3]) -> Self {
        self.then(Operation::RandomRotation { degrees, filter, fill })
    }

    /// Rotates, shifts, scales and shears in one sampling, keeping the size.
    pub fn random_affine(self, ranges: Affine, filter: Filter) -> Self {
        self.then(Operation::RandomAffine { ranges, filter })
    }

    /// Moves each corner inwards by up to `distortion`, from 0 to 1, of half a side: torchvision's
    /// `RandomPerspective` with `p=1`, whose defaults are 0.5, `Bilinear` and black.
    pub fn random_perspective(self, distortion: f64, filter: Filter, fill: [f32; 3]) -> Self {
        self.then(Operation::RandomPerspective { distortion, filter, fill })
    }
}
