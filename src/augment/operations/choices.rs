//! The operations that hold lists of others.

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, check_probability, check_value, require};
use super::definition::{Definition, OperationKind};
use super::draws::{draw_one, is_uncertain};
use super::operation::Operation;
use crate::augment::options::is_default;
use crate::augment::steps::StepList;
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomApply {
    pub probability: f64,
    pub operations: Vec<Operation>,
}

impl Definition for RandomApply {
    fn check(&self) -> ArgumentCheck {
        check_probability(self.probability)
    }

    fn is_random(&self) -> bool {
        is_uncertain(self.probability) || self.operations.iter().any(Operation::is_random)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        if rng.chance(self.probability) {
            draw_all(&self.operations, steps, rng);
        }
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Choice
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomChoice {
    pub choices: Vec<Vec<Operation>>,
    #[serde(default, skip_serializing_if = "is_default")]
    weights: Option<Vec<f64>>,
    #[serde(default = "one", skip_serializing_if = "is_one")]
    pub count: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    replace: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    shuffle: bool,
}

fn one() -> usize {
    1
}

fn is_one(count: &usize) -> bool {
    *count == 1
}

impl Definition for RandomChoice {
    fn check(&self) -> ArgumentCheck {
        require(
            !self.choices.is_empty(),
            "there must be at least one choice",
        )?;
        check_value("the count", self.count, 0..=64)?;
        let weights = self.weights();
        require(
            weights.len() == self.choices.len(),
            "there must be a weight for each choice",
        )?;
        for &weight in &weights {
            check_value("a weight", weight, 0.0..=1e30)?;
        }
        let possible = weights.iter().filter(|&&weight| weight > 0.0).count();
        let needed = if self.replace { 1 } else { self.count };
        require(
            possible >= needed,
            "there are too few choices with a weight above 0 for the count",
        )?;

        let must_run_once = |operation: &Operation| {
            operation.has(OperationKind::Normalizing) || operation.has(OperationKind::Mixing)
        };
        require(
            self.count == 1 || !self.choices.iter().flatten().any(must_run_once),
            "with a count other than 1 it cannot hold normalize, MixUp or CutMix: put them after it",
        )
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        if self.count == 1 && self.weights.is_none() {
            let choice = draw_one(&self.choices, rng);
            draw_all(choice, steps, rng);
            return;
        }
        for index in self.draw_indices(rng) {
            draw_all(&self.choices[index], steps, rng);
        }
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Choice
    }
}

impl RandomChoice {
    pub fn new(choices: Vec<Vec<Operation>>, options: Choosing) -> Self {
        let Choosing {
            weights,
            count,
            replace,
            shuffle,
        } = options;
        Self {
            choices,
            weights,
            count,
            replace,
            shuffle,
        }
    }

    fn weights(&self) -> Vec<f64> {
        self.weights
            .clone()
            .unwrap_or_else(|| vec![1.0; self.choices.len()])
    }

    /// Draws which of the choices run, in the order in which they do.
    fn draw_indices(&self, rng: &mut Rng) -> Vec<usize> {
        let mut weights = self.weights();
        let mut indices = Vec::with_capacity(self.count);
        for _ in 0..self.count {
            let index = draw_weighted(&weights, rng);
            indices.push(index);
            if !self.replace {
                weights[index] = 0.0;
            }
        }
        if !self.shuffle {
            indices.sort_unstable();
        }
        indices
    }
}

fn draw_all(operations: &[Operation], steps: &mut StepList, rng: &mut Rng) {
    for operation in operations {
        operation.draw(steps, rng);
    }
}

/// Draws an index by its weight. Even with rounding errors, it is never one whose weight is 0.
fn draw_weighted(weights: &[f64], rng: &mut Rng) -> usize {
    let mut left = rng.unit() * weights.iter().sum::<f64>();
    let mut chosen = 0;
    for (index, &weight) in weights.iter().enumerate() {
        if weight > 0.0 && left >= 0.0 {
            chosen = index;
        }
        left -= weight;
    }
    chosen
}

/// The options of [`random_choice_with`](crate::Augment::random_choice_with).
#[derive(Clone, Debug, PartialEq)]
#[must_use]
pub struct Choosing {
    weights: Option<Vec<f64>>,
    count: usize,
    replace: bool,
    shuffle: bool,
}

impl Choosing {
    /// Returns options that pick one choice, each as likely.
    pub fn new() -> Self {
        Self {
            weights: None,
            count: 1,
            replace: false,
            shuffle: false,
        }
    }

    /// Makes each choice likely in proportion to its weight.
    pub fn weights(self, weights: &[f64]) -> Self {
        Self {
            weights: Some(weights.to_vec()),
            ..self
        }
    }

    /// Picks this many different choices, up to 64, and runs them in the order written.
    pub fn count(self, count: usize) -> Self {
        Self { count, ..self }
    }

    /// Lets a choice be picked more than once.
    pub fn replace(self) -> Self {
        Self {
            replace: true,
            ..self
        }
    }

    /// Runs the choices in the order in which they were picked.
    pub fn shuffle(self) -> Self {
        Self {
            shuffle: true,
            ..self
        }
    }
}

impl Default for Choosing {
    fn default() -> Self {
        Self::new()
    }
}
