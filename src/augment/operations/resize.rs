//! The operations that resize a whole image. Sizes are `[height, width]`.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, POSITIVE, SIDES, check_fill, check_range, check_size};
use super::crop::centre_crop;
use super::definition::{Definition, OperationKind};
use super::draws::{draw_integer, round, varies};
use crate::augment::options::{Filter, Padding, Rounding, is_default};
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
    /// Whether it rounds as Albumentations does, and not as timm.
    #[serde(default, skip_serializing_if = "is_default")]
    pub multiplies: bool,
}

impl Definition for ResizeToFit {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        let image = steps.size();
        let [down, across] = Scaling::to_sides(self.size, image, self.multiplies);
        let smaller = if down.is_below(across) { down } else { across };
        steps.push(smaller.step(image, self.filter));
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
    /// Whether it rounds as Albumentations does, and not as timm.
    #[serde(default, skip_serializing_if = "is_default")]
    pub multiplies: bool,
}

impl Definition for ResizeToCover {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        let image = steps.size();
        let [down, across] = Scaling::to_sides(self.size, image, self.multiplies);
        let larger = if down.is_below(across) { across } else { down };
        steps.push(larger.step(image, self.filter));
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

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let fit = ResizeToFit {
            size: self.size,
            filter: self.filter,
            multiplies: true,
        };
        fit.draw(steps, rng);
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

/// The scaling of both sides that takes one of them from `from` pixels to `to`.
#[derive(Clone, Copy)]
struct Scaling {
    from: usize,
    to: usize,
    /// Multiplying by `to / from` can round half a pixel otherwise than dividing by `from / to`.
    multiplies: bool,
}

impl Scaling {
    /// Returns the scalings that give the image the target's height, and its width.
    fn to_sides([height, width]: [usize; 2], image: Size, multiplies: bool) -> [Self; 2] {
        [(image.height, height), (image.width, width)].map(|(from, to)| Self {
            from,
            to,
            multiplies,
        })
    }

    fn is_below(self, other: Self) -> bool {
        self.to * other.from < other.to * self.from
    }

    fn step(self, image: Size, filter: Filter) -> Step {
        Step::Resize {
            height: self.of(image.height),
            width: self.of(image.width),
            filter,
        }
    }

    fn of(self, side: usize) -> usize {
        let [side, from, to] = [side, self.from, self.to].map(|pixels| pixels as f64);
        let scaled = if self.multiplies {
            side * (to / from)
        } else {
            side / (from / to)
        };
        round(scaled).max(1)
    }
}
