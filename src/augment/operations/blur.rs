//! The operations that blur or sharpen.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{
    ArgumentCheck, DEGREES, FACTORS, POSITIVE, SHIFTS, UNIT, check_kernel_sizes, check_range,
    check_value,
};
use super::definition::{Definition, OperationKind};
use super::draws::{draw_number, draw_odd, varies};
use crate::augment::options::is_default;
use crate::augment::steps::{Step, StepList};
use crate::augment::varying::Varying;
use crate::pipeline::random::Rng;

/// The widest kernel whose cost for a pixel grows with its side.
const WIDEST_KERNEL: usize = 255;
/// The widest kernel whose cost for a pixel grows with its area.
const WIDEST_SQUARE: usize = 31;
/// The kernel size that stands for one which is wide enough for the sigma.
const FROM_SIGMA: Varying<usize> = Varying::Fixed(0);

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GaussianBlur {
    pub kernel_size: Varying<usize>,
    pub sigma: RangeInclusive<f64>,
    /// If it is given, `kernel_size` is only the width.
    #[serde(default, skip_serializing_if = "is_default")]
    pub kernel_height: Option<usize>,
}

impl Definition for GaussianBlur {
    fn check(&self) -> ArgumentCheck {
        if let Some(height) = self.kernel_height {
            check_kernel_sizes(&(height..=height), WIDEST_KERNEL)?;
        }
        if self.kernel_size == FROM_SIGMA {
            return check_range(
                "sigma, with a kernel size of 0,",
                &self.sigma,
                *POSITIVE.start()..=36.0,
            );
        }
        check_kernel_sizes(&self.kernel_size.range(), WIDEST_KERNEL)?;
        check_range("sigma", &self.sigma, POSITIVE)
    }

    fn is_random(&self) -> bool {
        varies(&self.sigma) || varies(&self.kernel_size.range())
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let sigma = rng.uniform(self.sigma.clone());
        let kernel_size = if self.kernel_size == FROM_SIGMA {
            2 * (3.5 * sigma) as usize + 1
        } else {
            draw_odd(&self.kernel_size, rng)
        };
        steps.push(Step::GaussianBlur {
            kernel_size,
            sigma,
            kernel_height: self.kernel_height,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct BoxBlur {
    pub kernel_size: Varying<usize>,
}

impl Definition for BoxBlur {
    fn check(&self) -> ArgumentCheck {
        check_kernel_sizes(&self.kernel_size.range(), WIDEST_KERNEL)
    }

    fn is_random(&self) -> bool {
        varies(&self.kernel_size.range())
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Step::BoxBlur {
            kernel_size: draw_odd(&self.kernel_size, rng),
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MedianBlur {
    pub kernel_size: Varying<usize>,
}

impl Definition for MedianBlur {
    fn check(&self) -> ArgumentCheck {
        check_kernel_sizes(&self.kernel_size.range(), WIDEST_SQUARE)
    }

    fn is_random(&self) -> bool {
        varies(&self.kernel_size.range())
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Step::MedianBlur {
            kernel_size: draw_odd(&self.kernel_size, rng),
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct MotionBlur {
    pub kernel_size: Varying<usize>,
    pub degrees: RangeInclusive<f64>,
    pub direction: RangeInclusive<f64>,
    pub shifted: bool,
}

impl Definition for MotionBlur {
    fn check(&self) -> ArgumentCheck {
        check_kernel_sizes(&self.kernel_size.range(), WIDEST_KERNEL)?;
        check_range("degrees", &self.degrees, DEGREES)?;
        check_range("direction", &self.direction, SHIFTS)
    }

    fn is_random(&self) -> bool {
        self.shifted
            || varies(&self.kernel_size.range())
            || varies(&self.degrees)
            || varies(&self.direction)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let kernel_size = draw_odd(&self.kernel_size, rng);
        let degrees = rng.uniform(self.degrees.clone());
        let direction = rng.uniform(self.direction.clone());
        let most_shift = if self.shifted {
            (kernel_size / 2) as f64 / 2.0
        } else {
            0.0
        };
        let shift = [(); 2].map(|()| rng.uniform(-most_shift..=most_shift));
        steps.push(Step::MotionBlur {
            kernel_size,
            degrees,
            direction,
            shift,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Sharpen {
    pub alpha: RangeInclusive<f64>,
    pub lightness: RangeInclusive<f64>,
}

impl Definition for Sharpen {
    fn check(&self) -> ArgumentCheck {
        check_range("alpha", &self.alpha, UNIT)?;
        check_range("lightness", &self.lightness, FACTORS)
    }

    fn is_random(&self) -> bool {
        varies(&self.alpha) || varies(&self.lightness)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Step::Sharpen {
            alpha: draw_number(&self.alpha, rng),
            lightness: draw_number(&self.lightness, rng),
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct UnsharpMask {
    pub amount: RangeInclusive<f64>,
    pub kernel_size: usize,
    pub sigma: f64,
}

impl Definition for UnsharpMask {
    fn check(&self) -> ArgumentCheck {
        check_range("amount", &self.amount, FACTORS)?;
        check_kernel_sizes(&(self.kernel_size..=self.kernel_size), WIDEST_SQUARE)?;
        check_value("sigma", self.sigma, POSITIVE)
    }

    fn is_random(&self) -> bool {
        varies(&self.amount)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let amount = rng.uniform(self.amount.clone());
        steps.push(Step::UnsharpMask {
            amount,
            kernel_size: self.kernel_size,
            sigma: self.sigma,
        });
    }
}
