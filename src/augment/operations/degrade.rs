//! The operations that spoil an image as a poor camera or a small file would.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, FACTORS, POSITIVE, SHIFTS, check_range};
use super::definition::{Definition, OperationKind};
use super::draws::{draw_integer, draw_number, varies};
use crate::augment::options::{Filter, is_default};
use crate::augment::steps::{Step, StepList};
use crate::augment::varying::Varying;
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GaussianNoise {
    pub mean: Varying<f64>,
    pub sigma: RangeInclusive<f64>,
    /// Whether a pixel's channels get the same noise.
    #[serde(default, skip_serializing_if = "is_default")]
    pub shared: bool,
}

impl Definition for GaussianNoise {
    fn check(&self) -> ArgumentCheck {
        check_range("the mean", &self.mean.range(), SHIFTS)?;
        check_range("sigma", &self.sigma, FACTORS)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let sigma = draw_number(&self.sigma, rng);
        let seed = rng.next_u64() as u32;
        let mean = self.mean.or_drawn(|range| rng.uniform(range.clone())) as f32;
        steps.push(Step::GaussianNoise {
            mean,
            sigma,
            seed,
            shared: self.shared,
        });
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Downscale {
    pub factor: RangeInclusive<f64>,
    pub down: Filter,
    pub up: Filter,
}

impl Definition for Downscale {
    fn check(&self) -> ArgumentCheck {
        check_range("factor", &self.factor, *POSITIVE.start()..=1.0)
    }

    fn is_random(&self) -> bool {
        varies(&self.factor)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let image = steps.size();
        steps.push(Step::Shrink {
            factor: rng.uniform(self.factor.clone()),
            filter: self.down,
        });
        steps.push(Step::Resize {
            height: image.height,
            width: image.width,
            filter: self.up,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct JpegCompression {
    pub quality: RangeInclusive<usize>,
}

impl Definition for JpegCompression {
    fn check(&self) -> ArgumentCheck {
        check_range("quality", &self.quality, 1..=100)
    }

    fn is_random(&self) -> bool {
        varies(&self.quality)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Step::Jpeg {
            quality: draw_integer(&self.quality, rng),
        });
    }
}
