//! The methods that run other recipes by chance.

use super::augment::Augment;
use crate::augment::operations::choices::{Choosing, RandomApply, RandomChoice};

/// Choices.
impl Augment {
    /// Runs the operations of `steps` with this probability.
    pub fn random_apply(self, probability: f64, steps: Self) -> Self {
        self.with(RandomApply {
            probability,
            operations: steps.operations,
        })
    }

    /// Runs the operations of one of `choices`, each as likely.
    pub fn random_choice(self, choices: impl IntoIterator<Item = Self>) -> Self {
        self.random_choice_with(choices, Choosing::new())
    }

    /// Runs the operations of some of `choices`. With weights this is Albumentations' `OneOf`, with
    /// a count its `SomeOf`, and shuffled it is `RandomOrder`.
    pub fn random_choice_with(
        self,
        choices: impl IntoIterator<Item = Self>,
        options: Choosing,
    ) -> Self {
        let choices = choices
            .into_iter()
            .map(|choice| choice.operations)
            .collect();
        self.with(RandomChoice::new(choices, options))
    }
}
