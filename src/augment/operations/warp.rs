//! The operations that mirror or turn an image, or change its perspective.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{
    ArgumentCheck, DEGREES, FACTORS, UNIT, check_fill, check_padding, check_probability,
    check_range, check_value, check_warp_filter,
};
use super::definition::{Definition, OperationKind};
use super::draws::{draw_integer, is_uncertain, varies};
use crate::augment::options::{Filter, Padding};
use crate::augment::steps::{AffineStep, Step, StepList};
use crate::image::Size;
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FlipHorizontal {
    pub probability: f64,
}

impl Definition for FlipHorizontal {
    fn check(&self) -> ArgumentCheck {
        check_probability(self.probability)
    }

    fn is_random(&self) -> bool {
        is_uncertain(self.probability)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        if rng.chance(self.probability) {
            steps.push(Step::FlipHorizontal);
        }
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FlipVertical {
    pub probability: f64,
}

impl Definition for FlipVertical {
    fn check(&self) -> ArgumentCheck {
        check_probability(self.probability)
    }

    fn is_random(&self) -> bool {
        is_uncertain(self.probability)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        if rng.chance(self.probability) {
            steps.push(Step::FlipVertical);
        }
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct QuarterTurns {
    pub turns: RangeInclusive<usize>,
}

impl Definition for QuarterTurns {
    fn check(&self) -> ArgumentCheck {
        check_range("turns", &self.turns, 0..=3)
    }

    fn is_random(&self) -> bool {
        varies(&self.turns)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Step::QuarterTurns {
            turns: draw_integer(&self.turns, rng),
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomRotation {
    pub degrees: RangeInclusive<f64>,
    pub filter: Filter,
    pub fill: [f32; 3],
}

impl Definition for RandomRotation {
    fn check(&self) -> ArgumentCheck {
        check_range("degrees", &self.degrees, DEGREES)?;
        check_warp_filter(self.filter)?;
        check_fill(self.fill)
    }

    fn is_random(&self) -> bool {
        varies(&self.degrees)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        // torchvision's `rotate` turns counter-clockwise, and its `affine` clockwise.
        let degrees = -rng.uniform(self.degrees.clone());
        let identity = AffineStep::identity(self.filter, Some(self.fill));
        steps.push(Step::Affine(AffineStep {
            degrees,
            ..identity
        }));
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Transpose {
    pub probability: f64,
}

impl Definition for Transpose {
    fn check(&self) -> ArgumentCheck {
        check_probability(self.probability)
    }

    fn is_random(&self) -> bool {
        is_uncertain(self.probability)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        if rng.chance(self.probability) {
            steps.push(Step::Transpose);
        }
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomPerspective {
    pub distortion: f64,
    pub filter: Filter,
    pub fill: [f32; 3],
}

impl Definition for RandomPerspective {
    fn check(&self) -> ArgumentCheck {
        check_value("the distortion", self.distortion, UNIT)?;
        check_warp_filter(self.filter)?;
        check_fill(self.fill)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let Size { height, width } = steps.size();
        let mut inwards =
            |side: usize| rng.below((self.distortion * (side / 2) as f64) as usize + 1);
        let right = width - 1;
        let bottom = height - 1;
        let corners = [
            [inwards(width), inwards(height)],
            [right - inwards(width), inwards(height)],
            [right - inwards(width), bottom - inwards(height)],
            [inwards(width), bottom - inwards(height)],
        ];
        steps.push(Step::Perspective {
            corners,
            filter: self.filter,
            fill: self.fill,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct PerspectiveCrop {
    pub scale: RangeInclusive<f64>,
    pub keep_size: bool,
    pub filter: Filter,
    pub border: Padding,
}

impl Definition for PerspectiveCrop {
    fn check(&self) -> ArgumentCheck {
        check_range("scale", &self.scale, FACTORS)?;
        check_warp_filter(self.filter)?;
        check_padding(self.border)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let image = steps.size();
        let corners = self.draw_corners(image, rng);
        let [top_left, top_right, bottom_right, bottom_left] = corners;
        let length =
            |from: [f64; 2], to: [f64; 2]| (to[0] - from[0]).hypot(to[1] - from[1]).max(2.0);
        let longest = Size {
            height: length(top_left, bottom_left).max(length(top_right, bottom_right)) as usize,
            width: length(top_left, top_right).max(length(bottom_left, bottom_right)) as usize,
        };
        // The quadrilateral is stretched to the image's size, and a window with its own longest
        // sides is kept. To keep the size, that window is stretched in turn.
        let size = if self.keep_size { image } else { longest };
        let stretched = [
            image.width as f64 * size.width as f64 / longest.width as f64,
            image.height as f64 * size.height as f64 / longest.height as f64,
        ];
        steps.push(Step::PerspectiveCrop {
            corners,
            stretched,
            height: size.height,
            width: size.width,
            filter: self.filter,
            border: self.border,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

impl PerspectiveCrop {
    /// Draws corners `[x, y]`, clockwise from the top left.
    fn draw_corners(&self, image: Size, rng: &mut Rng) -> [[f64; 2]; 4] {
        let deviation = rng.uniform(self.scale.clone());
        // Staying under a third of the side keeps the quadrilateral convex.
        let mut inwards = |side: f64| (rng.normal() * deviation).abs() % 0.32 * side;
        let width = image.width as f64;
        let height = image.height as f64;
        [
            [inwards(width), inwards(height)],
            [width - inwards(width), inwards(height)],
            [width - inwards(width), height - inwards(height)],
            [inwards(width), height - inwards(height)],
        ]
    }
}
