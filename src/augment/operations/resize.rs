//! The operations that resize a whole image. Sizes are `[height, width]`.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, POSITIVE, SIDES, check_fill, check_range, check_size};
use super::crop::centre_crop;
use super::definition::{Definition, OperationKind};
use super::draws::{draw_integer, round, varies};
use crate::augment::options::{Filter, Padding, Rounding};
use crate::augment::steps::{Step, StepList};
use crate::augment::varying::Varying;
use crate::image::Size;
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Resize {
    pub size: [usize; 2],
    pub filter: Filter,
}

impl Definition for Resize {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        let [height, width] = self.size;
        steps.push(Step::Resize {
            height,
            width,
            filter: self.filter,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResizeShorterSide {
    pub length: Varying<usize>,
    pub filter: Filter,
}

impl Definition for ResizeShorterSide {
    fn check(&self) -> ArgumentCheck {
        check_range("the length", &self.length.range(), SIDES)
    }

    fn is_random(&self) -> bool {
        varies(&self.length.range())
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let length = self.length.or_drawn(|range| draw_integer(range, rng));
        let Size { height, width } = steps.size();
        // torchvision rounds the longer side down.
        let scaled = |side: usize| side.saturating_mul(length) / height.min(width);
        steps.push(Step::Resize {
            height: scaled(height),
            width: scaled(width),
            filter: self.filter,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResizeToFit {
    pub size: [usize; 2],
    pub filter: Filter,
}

impl Definition for ResizeToFit {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        let [down, across] = excess_over(self.size, steps.size());
        steps.push(shrink_by(down.max(across), steps.size(), self.filter));
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ResizeToCover {
    pub size: [usize; 2],
    pub filter: Filter,
}

impl Definition for ResizeToCover {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        let [down, across] = excess_over(self.size, steps.size());
        steps.push(shrink_by(down.min(across), steps.size(), self.filter));
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Letterbox {
    pub size: [usize; 2],
    pub filter: Filter,
    pub fill: [f32; 3],
}

impl Definition for Letterbox {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)?;
        check_fill(self.fill)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        let image = steps.size();
        let [height, width] = self.size;
        // This multiplies where `ResizeToFit` divides, which can round a side differently.
        let scale = (height as f64 / image.height as f64).min(width as f64 / image.width as f64);
        let scaled = |side: usize| round(side as f64 * scale).max(1);
        steps.push(Step::Resize {
            height: scaled(image.height),
            width: scaled(image.width),
            filter: self.filter,
        });
        steps.push(centre_crop(
            steps.size(),
            self.size,
            Rounding::Even,
            Padding::Constant(self.fill),
        ));
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomScale {
    pub factor: RangeInclusive<f64>,
    pub filter: Filter,
}

impl Definition for RandomScale {
    fn check(&self) -> ArgumentCheck {
        check_range("factor", &self.factor, POSITIVE)
    }

    fn is_random(&self) -> bool {
        varies(&self.factor)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let Size { height, width } = steps.size();
        let factor = rng.uniform(self.factor.clone());
        let scaled = |side: usize| Step::side_of(side as f64 * factor);
        steps.push(Step::Resize {
            height: scaled(height),
            width: scaled(width),
            filter: self.filter,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

/// Returns the factors by which the image's height and width exceed those of `target`.
fn excess_over([height, width]: [usize; 2], image: Size) -> [f64; 2] {
    [
        image.height as f64 / height as f64,
        image.width as f64 / width as f64,
    ]
}

/// Returns the step that divides both sides by `factor`, to the nearest pixel.
fn shrink_by(factor: f64, image: Size, filter: Filter) -> Step {
    let shrunk = |side: usize| round(side as f64 / factor).max(1);
    Step::Resize {
        height: shrunk(image.height),
        width: shrunk(image.width),
        filter,
    }
}
