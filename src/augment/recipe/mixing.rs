//! The methods that mix two images of a batch.

use super::augment::Augment;
use crate::augment::operations::mixing::{Cutmix, Mixup};

/// Mixing.
impl Augment {
    /// Blends each image with the one before it in the batch, by a weight drawn for each from
    /// Beta(`alpha`, `alpha`). Labels stay as they are: see
    /// [`Batch::soft_targets`](crate::Batch::soft_targets).
    pub fn mixup(self, alpha: f64) -> Self {
        self.with(Mixup { alpha })
    }

    /// Works as [`mixup`](Self::mixup) does, but pastes a rectangle of the other image instead of
    /// blending.
    pub fn cutmix(self, alpha: f64) -> Self {
        self.with(Cutmix { alpha })
    }
}
