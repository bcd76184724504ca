//! The methods that pad.

use super::augment::Augment;
use crate::augment::operations::padding::{Pad, PadTo};
use crate::augment::options::{PadPosition, Padding};

/// Padding.
impl Augment {
    /// Adds `[left, top, right, bottom]` pixels, in the order of torchvision's `Pad`.
    pub fn pad(self, margins: [usize; 4], padding: Padding) -> Self {
        self.with(Pad { margins, padding })
    }

    /// Pads each side to at least `size`, and then to a multiple of `multiple_of`. This is
    /// Albumentations' `PadIfNeeded`.
    pub fn pad_to(
        self,
        size: [usize; 2],
        multiple_of: [usize; 2],
        position: PadPosition,
        padding: Padding,
    ) -> Self {
        self.with(PadTo {
            size,
            multiple_of,
            position,
            padding,
        })
    }
}
