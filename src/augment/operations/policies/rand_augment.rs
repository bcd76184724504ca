//! torchvision's TrivialAugmentWide and RandAugment. They have the same transforms, with different
//! greatest strengths.

use serde::{Deserialize, Serialize};

use super::transform::PolicyTransform::{self, *};
use super::transform::Strengths;
use crate::augment::operations::bounds::{
    ArgumentCheck, check_fill, check_value, check_warp_filter,
};
use crate::augment::operations::definition::Definition;
use crate::augment::options::{Filter, is_default};
use crate::augment::steps::{AffineStep, StepList};
use crate::pipeline::random::Rng;

const GREATEST_MAGNITUDE: usize = 30;
/// The fourteenth choice is to do nothing.
const TRANSFORMS: [PolicyTransform; 13] = [
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
];

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct TrivialAugmentWide {
    pub filter: Filter,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fill: Option<[f32; 3]>,
}

impl Definition for TrivialAugmentWide {
    fn check(&self) -> ArgumentCheck {
        self.fill.map_or(Ok(()), check_fill)?;
        check_warp_filter(self.filter)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let greatest = GreatestStrengths {
            shear: 0.99,
            translate_x: 32.0,
            translate_y: 32.0,
            degrees: 135.0,
            colour: 0.99,
            bits_dropped: 6.0,
        };
        let magnitude = rng.below(GREATEST_MAGNITUDE + 1);
        add_random_step(
            steps,
            greatest.draw(magnitude, rng),
            AffineStep::identity(self.filter, self.fill),
            rng,
        );
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandAugment {
    pub count: usize,
    pub magnitude: usize,
    pub filter: Filter,
    #[serde(default, skip_serializing_if = "is_default")]
    pub fill: Option<[f32; 3]>,
}

impl Definition for RandAugment {
    fn check(&self) -> ArgumentCheck {
        check_value("the count", self.count, 0..=64)?;
        check_value("the magnitude", self.magnitude, 0..=GREATEST_MAGNITUDE)?;
        self.fill.map_or(Ok(()), check_fill)?;
        check_warp_filter(self.filter)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        // The paper shifts an image of 331 pixels by up to 150.
        let shift = |side: usize| 150.0 / 331.0 * side as f64;
        let greatest = GreatestStrengths {
            shear: 0.3,
            translate_x: shift(steps.size().width),
            translate_y: shift(steps.size().height),
            degrees: 30.0,
            colour: 0.9,
            bits_dropped: 4.0,
        };
        for _ in 0..self.count {
            add_random_step(
                steps,
                greatest.draw(self.magnitude, rng),
                AffineStep::identity(self.filter, self.fill),
                rng,
            );
        }
    }
}

/// How far each kind of transform goes at the greatest magnitude.
struct GreatestStrengths {
    shear: f64,
    translate_x: f64,
    translate_y: f64,
    degrees: f64,
    colour: f64,
    bits_dropped: f64,
}

impl GreatestStrengths {
    /// Scales them to a magnitude, and draws a sign.
    fn draw(&self, magnitude: usize, rng: &mut Rng) -> Strengths {
        let scaled = |greatest: f64| greatest * magnitude as f64 / GREATEST_MAGNITUDE as f64;
        let sign = if rng.chance(0.5) { -1.0 } else { 1.0 };
        Strengths {
            shear: sign * scaled(self.shear),
            translate_x: sign * scaled(self.translate_x).trunc(),
            translate_y: sign * scaled(self.translate_y).trunc(),
            degrees: sign * scaled(self.degrees),
            factor: 1.0 + sign * scaled(self.colour),
            bits: (8.0 - scaled(self.bits_dropped)).round_ties_even() as usize,
            threshold: 1.0 - scaled(1.0),
        }
    }
}

fn add_random_step(
    steps: &mut StepList,
    strengths: Strengths,
    identity: AffineStep,
    rng: &mut Rng,
) {
    let choice = rng.below(TRANSFORMS.len() + 1);
    if let Some(transform) = TRANSFORMS.get(choice) {
        steps.push(transform.step(&strengths, identity));
    }
}
