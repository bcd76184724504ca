//! The operations that blur, sharpen or add noise.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, FACTORS, POSITIVE, check_range, check_value, require};
use super::definition::Definition;
use super::draws::{draw_number, varies};
use crate::augment::steps::{Step, StepList};
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GaussianBlur {
    pub kernel_size: usize,
    pub sigma: RangeInclusive<f64>,
}

impl Definition for GaussianBlur {
    fn check(&self) -> ArgumentCheck {
        check_value("the kernel size", self.kernel_size, 1..=255)?;
        require(self.kernel_size % 2 == 1, "the kernel size must be odd")?;
        check_range("sigma", &self.sigma, POSITIVE)
    }

    fn is_random(&self) -> bool {
        varies(&self.sigma)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let sigma = rng.uniform(self.sigma.clone());
        steps.push(Step::GaussianBlur {
            kernel_size: self.kernel_size,
            sigma,
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GaussianNoise {
    pub mean: f64,
    pub sigma: RangeInclusive<f64>,
}

impl Definition for GaussianNoise {
    fn check(&self) -> ArgumentCheck {
        check_value("the mean", self.mean, -1.0..=1.0)?;
        check_range("sigma", &self.sigma, FACTORS)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let sigma = draw_number(&self.sigma, rng);
        let seed = rng.next_u64() as u32;
        steps.push(Step::GaussianNoise {
            mean: self.mean as f32,
            sigma,
            seed,
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct AdjustSharpness {
    pub factor: RangeInclusive<f64>,
}

impl Definition for AdjustSharpness {
    fn check(&self) -> ArgumentCheck {
        check_range("factor", &self.factor, FACTORS)
    }

    fn is_random(&self) -> bool {
        varies(&self.factor)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Step::AdjustSharpness {
            factor: draw_number(&self.factor, rng),
        });
    }
}
