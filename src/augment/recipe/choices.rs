//! The methods that run other recipes by chance.

use super::augment::Augment;
use crate::augment::operations::{RandomApply, RandomChoice};

/// Choices.
impl Augment {
    /// Runs the operations of `steps` with this probability.
    pub fn random_apply(self, probability: f64, steps: Self) -> Self {
        self.then(RandomApply {
            probability,
            operations: steps.operations,
        })
    }

    /// Runs the operations of one of `choices`, each as likely.
    pub fn random_choice(self, choices: impl IntoIterator<Item = Self>) -> Self {
        let choices = choices
            .into_iter()
            .map(|choice| choice.operations)
            .collect();
        self.then(RandomChoice { choices })
    }
}
