//! The methods that mirror or turn an image, or change its perspective.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::affine::{Affine, RandomAffine};
use crate::augment::operations::warp::{
    FlipHorizontal, FlipVertical, PerspectiveCrop, QuarterTurns, RandomPerspective, RandomRotation,
    Transpose,
};
use crate::augment::options::{Filter, Padding};

/// Flips, turns and warps.
impl Augment {
    /// Mirrors left and right, with this probability.
    pub fn flip_horizontal(self, probability: f64) -> Self {
        self.with(FlipHorizontal { probability })
    }

    /// Mirrors top and bottom, with this probability.
    pub fn flip_vertical(self, probability: f64) -> Self {
        self.with(FlipVertical { probability })
    }

    /// Swaps the rows and the columns, with this probability. Together with both flips, each at
    /// 0.5, it makes all eight symmetries of a square equally likely.
    pub fn transpose(self, probability: f64) -> Self {
        self.with(Transpose { probability })
    }

    /// Turns counter-clockwise by a random number of right angles, from 0 to 3. An odd number
    /// swaps the height and the width.
    pub fn quarter_turns(self, turns: RangeInclusive<usize>) -> Self {
        self.with(QuarterTurns { turns })
    }

    /// Rotates counter-clockwise about the centre, keeping the size. The corners get `fill`.
    pub fn random_rotation(
        self,
        degrees: RangeInclusive<f64>,
        filter: Filter,
        fill: [f32; 3],
    ) -> Self {
        self.with(RandomRotation {
            degrees,
            filter,
            fill,
        })
    }

    /// Rotates, shifts, scales and shears in one sampling.
    pub fn random_affine(self, ranges: Affine, filter: Filter) -> Self {
        self.with(RandomAffine { ranges, filter })
    }

    /// Moves each corner inwards by up to `distortion`, from 0 to 1, of half a side. This is
    /// torchvision's `RandomPerspective` with `p=1`, whose defaults are 0.5, `Bilinear` and black.
    pub fn random_perspective(self, distortion: f64, filter: Filter, fill: [f32; 3]) -> Self {
        self.with(RandomPerspective {
            distortion,
            filter,
            fill,
        })
    }

    /// Stretches a random quadrilateral over the image, as Albumentations' `Perspective` does. Each
    /// corner moves inwards by a normal share of the side, whose deviation is drawn from `scale`.
    /// Without `keep_size`, the result has the quadrilateral's longest sides.
    pub fn perspective_crop(
        self,
        scale: RangeInclusive<f64>,
        keep_size: bool,
        filter: Filter,
        border: Padding,
    ) -> Self {
        self.with(PerspectiveCrop {
            scale,
            keep_size,
            filter,
            border,
        })
    }
}
