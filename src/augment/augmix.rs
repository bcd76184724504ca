//! AugMix: an image blended with several chains of changes to itself.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::auto_augment::Change::{self, *};
use super::auto_augment::Reach;
use super::bounds::{POSITIVE, Verdict, colour, range, within};
use super::draw::{Drawing, integer};
use super::step::{AffineStep, Chain};
use super::{Filter, Step};
use crate::pipeline::random::Rng;

pub(super) const LENGTHS: RangeInclusive<usize> = 1..=16;
const CHANGES: [Change; 13] = [
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    Brightness,
    Color,
    Contrast,
    Sharpness,
];
/// How many of those the paper has.
const IN_THE_PAPER: usize = 9;

/// The options of [`augmix`](crate::Augment::augmix), with torchvision's defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct AugMix {
    severity: usize,
    width: usize,
    depth: RangeInclusive<usize>,
    alpha: f64,
    all_ops: bool,
    fill: Option<[f32; 3]>,
}

impl AugMix {
    /// Three chains, each of one to three of all the operations, at severity 3, with an alpha of 1.
    pub fn new() -> Self {
        Self { severity: 3, width: 3, depth: 1..=3, alpha: 1.0, all_ops: true, fill: None }
    }

    /// How many of the ten magnitudes are drawn from, counting from the weakest.
    pub fn severity(self, severity: usize) -> Self {
        Self { severity, ..self }
    }

    /// The number of chains.
    pub fn width(self, width: usize) -> Self {
        Self { width, ..self }
    }

    /// The number of operations in a chain.
    pub fn depth(self, depth: RangeInclusive<usize>) -> Self {
        Self { depth, ..self }
    }

    /// Of the Beta and Dirichlet distributions of the weights.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Whether brightness, saturation, contrast and sharpness are among the operations.
    pub fn all_ops(self, all_ops: bool) -> Self {
        Self { all_ops, ..self }
    }

    /// The colour of what was outside the image, from 0 to 1, in place of black.
    pub fn fill(self, fill: [f32; 3]) -> Self {
        Self { fill: Some(fill), ..self }
    }

    pub(super) fn check(&self) -> Verdict {
        within("the severity", &self.severity, 1..=10).and(within("the width", &self.width, LENGTHS))?;
        range("depth", &self.depth, LENGTHS).and(within("alpha", &self.alpha, POSITIVE))?;
        self.fill.iter().try_for_each(colour)
    }

    pub(super) fn draw(&self, image: &mut Drawing, filter: Filter, rng: &mut Rng) {
        let (size, reach) = (image.size, Reach { shift: 1.0 / 3.0, bits: 4.0 });
        let changes = if self.all_ops { &CHANGES } else { &CHANGES[..IN_THE_PAPER] };
        image.push(mixture(self.width, &self.depth, self.alpha, rng, |rng| {
            let (change, magnitude) = (changes[rng.below(changes.len())], rng.below(self.severity) as u8);
            change.step(magnitude, reach, size, AffineStep::identity(filter, self.fill), rng)
        }));
    }
}

impl Default for AugMix {
    fn default() -> Self {
        Self::new()
    }
}

/// The chains together get a share from Beta(`alpha`, `alpha`), and divide it by Dirichlet(`alpha`).
pub(super) fn mixture(
    width: usize,
    depth: &RangeInclusive<usize>,
    alpha: f64,
    rng: &mut Rng,
    step: impl Fn(&mut Rng) -> Step,
) -> Step {
    let share = rng.symmetric_beta(alpha);
    let logarithms: Vec<_> = (0..width).map(|_| rng.log_gamma(alpha)).collect();
    let chain = |own: &f64| Chain {
        weight: (share / logarithms.iter().map(|other| (other - own).exp()).sum::<f64>()) as f32,
        steps: (0..integer(depth, rng)).map(|_| step(rng)).collect(),
    };
    Step::Augmix { weight: (1.0 - share) as f32, chains: logarithms.iter().map(chain).collect() }
}
