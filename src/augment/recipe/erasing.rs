//! The methods that overwrite parts of an image.

use super::augment::Augment;
use crate::augment::operations::erasing::{Erasing, RandomErasing};

/// Erasing.
impl Augment {
    /// Overwrites a random rectangle, with this probability.
    pub fn random_erasing(self, probability: f64, options: Erasing) -> Self {
        self.with(RandomErasing {
            probability,
            options,
        })
    }
}
