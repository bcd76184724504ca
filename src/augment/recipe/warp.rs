//! The methods that mirror, turn or distort an image.

use std::ops::RangeInclusive;

use super::augment::Augment;
use crate::augment::operations::warp::{
    Affine, FlipHorizontal, FlipVertical, QuarterTurns, RandomAffine, RandomPerspective,
    RandomRotation,
};
use crate::augment::options::Filter;

/// Flips, turns and warps.
impl Augment {
    /// Mirrors left and right, with this probability.
    pub fn flip_horizontal(self, probability: f64) -> Self {
        self.then(FlipHorizontal { probability })
    }

    /// Mirrors top and bottom, with this probability.
    pub fn flip_vertical(self, probability: f64) -> Self {
        self.then(FlipVertical { probability })
    }

    /// Turns counter-clockwise by a random number of right angles, from 0 to 3. An odd number
    /// swaps the height and the width.
    pub fn quarter_turns(self, turns: RangeInclusive<usize>) -> Self {
        self.then(QuarterTurns { turns })
    }

    /// Rotates counter-clockwise about the centre, keeping the size. The corners get `fill`.
    pub fn random_rotation(
        self,
        degrees: RangeInclusive<f64>,
        filter: Filter,
        fill: [f32; 3],
    ) -> Self {
        self.then(RandomRotation {
            degrees,
            filter,
            fill,
        })
    }

    /// Rotates, shifts, scales and shears in one sampling, keeping the size.
    pub fn random_affine(self, ranges: Affine, filter: Filter) -> Self {
        self.then(RandomAffine { ranges, filter })
    }

    /// Moves each corner inwards by up to `distortion`, from 0 to 1, of half a side. This is
    /// torchvision's `RandomPerspective` with `p=1`, whose defaults are 0.5, `Bilinear` and black.
    pub fn random_perspective(self, distortion: f64, filter: Filter, fill: [f32; 3]) -> Self {
        self.then(RandomPerspective {
            distortion,
            filter,
            fill,
        })
    }
}
