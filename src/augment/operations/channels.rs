//! The operations that merge, repeat, reorder or shift an image's channels.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, SHIFTS, check_range, require};
use super::definition::{Definition, OperationKind};
use super::draws::{draw_number, varies};
use crate::augment::options::{GrayMethod, is_default};
use crate::augment::steps::{Adjustment, Step, StepList};
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Grayscale {
    /// `None` keeps the image's number of channels.
    pub channels: Option<usize>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub method: GrayMethod,
}

impl Definition for Grayscale {
    fn check(&self) -> ArgumentCheck {
        require(
            matches!(self.channels, None | Some(1 | 3)),
            "there must be 1 or 3 channels",
        )
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        steps.push(Step::Grayscale {
            channels: self.channels,
            method: self.method,
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct ToRgb;

impl Definition for ToRgb {
    fn check(&self) -> ArgumentCheck {
        Ok(())
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        steps.push(Step::ToRgb);
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PermuteChannels {
    /// `None` draws an order.
    pub order: Option<[usize; 3]>,
}

impl Definition for PermuteChannels {
    fn check(&self) -> ArgumentCheck {
        let has_all = |order: [usize; 3]| (0..3).all(|channel| order.contains(&channel));
        require(
            self.order.is_none_or(has_all),
            "the order must have each of 0, 1 and 2",
        )
    }

    fn is_random(&self) -> bool {
        self.order.is_none()
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let mut order = self.order.unwrap_or([0, 1, 2]);
        if self.order.is_none() {
            rng.shuffle(&mut order);
        }
        steps.push(Adjustment::PermuteChannels { order });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ShiftRgb {
    pub red: RangeInclusive<f64>,
    pub green: RangeInclusive<f64>,
    pub blue: RangeInclusive<f64>,
}

impl Definition for ShiftRgb {
    fn check(&self) -> ArgumentCheck {
        check_range("red", &self.red, SHIFTS)?;
        check_range("green", &self.green, SHIFTS)?;
        check_range("blue", &self.blue, SHIFTS)
    }

    fn is_random(&self) -> bool {
        [&self.red, &self.green, &self.blue].into_iter().any(varies)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let shifts = [&self.red, &self.green, &self.blue].map(|range| draw_number(range, rng));
        steps.push(Adjustment::ShiftRgb { shifts });
    }
}
