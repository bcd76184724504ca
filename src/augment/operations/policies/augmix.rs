//! AugMix, which blends an image with the results of several chains of transforms on it.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::transform::PolicyTransform::{self, *};
use super::transform::TenMagnitudes;
use crate::augment::operations::bounds::{
    ArgumentCheck, POSITIVE, check_fill, check_range, check_value, check_warp_filter,
};
use crate::augment::operations::definition::Definition;
use crate::augment::operations::draws::{draw_integer, draw_one};
use crate::augment::options::Filter;
use crate::augment::steps::{AffineStep, AugMixChain, Step, StepList};
use crate::pipeline::random::Rng;

/// The bounds on the number of chains, and on the number of steps in one.
pub(super) const WIDTHS_AND_DEPTHS: RangeInclusive<usize> = 1..=16;
const MAGNITUDES: TenMagnitudes = TenMagnitudes {
    most_shift: 1.0 / 3.0,
    most_bits: 4.0,
};
const TRANSFORMS: [PolicyTransform; 13] = [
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
/// The paper has only this many of the transforms, from the first on.
const IN_THE_PAPER: usize = 9;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TorchvisionAugMix {
    pub options: AugMix,
    pub filter: Filter,
}

impl Definition for TorchvisionAugMix {
    fn check(&self) -> ArgumentCheck {
        let options = &self.options;
        check_value("the severity", options.severity, 1..=10)?;
        check_value("the width", options.width, WIDTHS_AND_DEPTHS)?;
        check_range("depth", &options.depth, WIDTHS_AND_DEPTHS)?;
        check_value("alpha", options.alpha, POSITIVE)?;
        options.fill.map_or(Ok(()), check_fill)?;
        check_warp_filter(self.filter)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let options = &self.options;
        let image = steps.size();
        let transforms = if options.all_ops {
            &TRANSFORMS
        } else {
            &TRANSFORMS[..IN_THE_PAPER]
        };
        let draw_step = |rng: &mut Rng| {
            let transform = draw_one(transforms, rng);
            let magnitude = rng.below(options.severity) as u8;
            let strengths = MAGNITUDES.draw(magnitude, image, rng);
            transform.step(&strengths, AffineStep::identity(self.filter, options.fill))
        };
        steps.push(draw_chains(
            options.width,
            &options.depth,
            options.alpha,
            rng,
            draw_step,
        ));
    }
}

/// Draws the weights and the steps of `width` chains.
///
/// The chains together get a share from Beta(`alpha`, `alpha`), and divide it by
/// Dirichlet(`alpha`).
pub(super) fn draw_chains(
    width: usize,
    depth: &RangeInclusive<usize>,
    alpha: f64,
    rng: &mut Rng,
    draw_step: impl Fn(&mut Rng) -> Step,
) -> Step {
    let share = rng.symmetric_beta(alpha);
    // Dirichlet's weights are Gamma values over their sum. With a small alpha those values would
    // all underflow to zero, so only their logarithms and their ratios are computed.
    let logarithms: Vec<_> = (0..width).map(|_| rng.log_gamma(alpha)).collect();
    let mut chains = Vec::with_capacity(width);
    for own in &logarithms {
        let sum_over_own: f64 = logarithms.iter().map(|other| (other - own).exp()).sum();
        let length = draw_integer(depth, rng);
        let steps = (0..length).map(|_| draw_step(rng)).collect();
        chains.push(AugMixChain {
            weight: (share / sum_over_own) as f32,
            steps,
        });
    }
    Step::Augmix {
        weight: (1.0 - share) as f32,
        chains,
    }
}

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
    /// Returns options for three chains, each of one to three of all the operations, at severity 3,
    /// with an alpha of 1.
    pub fn new() -> Self {
        Self {
            severity: 3,
            width: 3,
            depth: 1..=3,
            alpha: 1.0,
            all_ops: true,
            fill: None,
        }
    }

    /// Sets how many of the ten magnitudes are drawn from, counting from the weakest.
    pub fn severity(self, severity: usize) -> Self {
        Self { severity, ..self }
    }

    /// Sets the number of chains.
    pub fn width(self, width: usize) -> Self {
        Self { width, ..self }
    }

    /// Sets the number of operations in a chain.
    pub fn depth(self, depth: RangeInclusive<usize>) -> Self {
        Self { depth, ..self }
    }

    /// Sets the parameter of the Beta and Dirichlet distributions that the weights are drawn from.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// Sets whether brightness, saturation, contrast and sharpness are among the operations.
    pub fn all_ops(self, all_ops: bool) -> Self {
        Self { all_ops, ..self }
    }

    /// Sets the colour of what was outside the image, from 0 to 1, in place of black.
    pub fn fill(self, fill: [f32; 3]) -> Self {
        Self {
            fill: Some(fill),
            ..self
        }
    }
}

impl Default for AugMix {
    fn default() -> Self {
        Self::new()
    }
}
