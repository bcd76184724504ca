//! The operations that put every value through one curve.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, FACTORS, POSITIVE, SHIFTS, UNIT, check_range, require};
use super::definition::Definition;
use super::draws::{draw_integer, draw_number, varies};
use crate::augment::options::is_default;
use crate::augment::steps::{Adjustment, StepList};
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BrightnessContrast {
    pub brightness: RangeInclusive<f64>,
    pub contrast: RangeInclusive<f64>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub relative_to_mean: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    pub safe_range: bool,
}

impl Definition for BrightnessContrast {
    fn check(&self) -> ArgumentCheck {
        // The room beyond 1 lets an importer allow for another library's rounding.
        check_range(
            "brightness",
            &self.brightness,
            2.0 * SHIFTS.start()..=2.0 * SHIFTS.end(),
        )?;
        check_range("contrast", &self.contrast, FACTORS)?;
        require(
            !(self.relative_to_mean && self.safe_range),
            "a brightness that is relative to the mean cannot have a safe range",
        )
    }

    fn is_random(&self) -> bool {
        varies(&self.brightness) || varies(&self.contrast)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let mut contrast = draw_number(&self.contrast, rng);
        let mut brightness = draw_number(&self.brightness, rng);
        if self.safe_range {
            brightness = brightness.clamp(0.0, 1.0);
            contrast = contrast.min(1.0 - brightness);
        }
        steps.push(Adjustment::BrightnessContrast {
            brightness,
            contrast,
            relative_to_mean: self.relative_to_mean,
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Gamma {
    pub gamma: RangeInclusive<f64>,
}

impl Definition for Gamma {
    fn check(&self) -> ArgumentCheck {
        check_range("gamma", &self.gamma, POSITIVE)
    }

    fn is_random(&self) -> bool {
        varies(&self.gamma)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Adjustment::Gamma {
            gamma: draw_number(&self.gamma, rng),
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Solarize {
    pub threshold: RangeInclusive<f64>,
}

impl Definition for Solarize {
    fn check(&self) -> ArgumentCheck {
        check_range("threshold", &self.threshold, UNIT)
    }

    fn is_random(&self) -> bool {
        varies(&self.threshold)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Adjustment::Solarize {
            threshold: draw_number(&self.threshold, rng),
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Posterize {
    pub bits: RangeInclusive<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub on_levels: bool,
}

impl Definition for Posterize {
    fn check(&self) -> ArgumentCheck {
        check_range("bits", &self.bits, 0..=8)
    }

    fn is_random(&self) -> bool {
        varies(&self.bits)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let bits = draw_integer(&self.bits, rng);
        steps.push(if self.on_levels {
            Adjustment::KeepBits { bits }
        } else {
            Adjustment::Posterize { bits }
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Invert;

impl Definition for Invert {
    fn check(&self) -> ArgumentCheck {
        Ok(())
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        steps.push(Adjustment::Invert);
    }
}
