//! The operations that mix an image with its partner in the batch.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, POSITIVE, check_value};
use super::definition::{Definition, OperationKind};
use crate::augment::steps::{Step, StepList};
use crate::image::Rect;
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Mixup {
    pub alpha: f64,
}

impl Definition for Mixup {
    fn check(&self) -> ArgumentCheck {
        check_value("alpha", self.alpha, POSITIVE)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Step::Mixup {
            weight: rng.symmetric_beta(self.alpha) as f32,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Mixing
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cutmix {
    pub alpha: f64,
}

impl Definition for Cutmix {
    fn check(&self) -> ArgumentCheck {
        check_value("alpha", self.alpha, POSITIVE)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let image = steps.size();
        let pasted_share = 1.0 - rng.symmetric_beta(self.alpha);
        let reach = 0.5 * pasted_share.sqrt();
        let rows = draw_span(image.height, reach, rng);
        let columns = draw_span(image.width, reach, rng);
        let rect = Rect::spanning(rows, columns);
        // The edges may have cut the rectangle, so the weight comes from what is left of it.
        let weight = 1.0 - rect.size().area() as f32 / image.area() as f32;
        steps.push(Step::Cutmix { rect, weight });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Mixing
    }
}

/// Draws a centre along a side, and returns the pixels within the share `reach` of the side from
/// it.
fn draw_span(side: usize, reach: f64, rng: &mut Rng) -> Range<usize> {
    let centre = rng.below(side);
    let pixels = (reach * side as f64) as usize;
    centre.saturating_sub(pixels)..side.min(centre + pixels)
}
