//! The operations that crop. Sizes are `[height, width]`.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{
    ArgumentCheck, FACTORS, MARGINS, POSITIVE, SIDES, check_padding, check_range, check_size,
    check_value,
};
use super::definition::{Definition, OperationKind};
use super::draws::{ATTEMPTS, draw_integer, draw_position, draw_sides, round};
use crate::augment::options::{Filter, Padding, Rounding};
use crate::augment::steps::{Step, StepList};
use crate::image::{Rect, Size};
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CenterCrop {
    pub size: [usize; 2],
}

impl Definition for CenterCrop {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        steps.push(centre_crop(
            steps.size(),
            self.size,
            Rounding::Even,
            Padding::ZERO,
        ));
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CenterCropWith {
    pub size: [usize; 2],
    pub rounding: Rounding,
    pub padding: Padding,
}

impl Definition for CenterCropWith {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)?;
        check_padding(self.padding)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        steps.push(centre_crop(
            steps.size(),
            self.size,
            self.rounding,
            self.padding,
        ));
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

/// Returns the step that keeps a window of this size in the middle of the image.
pub(super) fn centre_crop(
    image: Size,
    [height, width]: [usize; 2],
    rounding: Rounding,
    padding: Padding,
) -> Step {
    let start = |side: usize, kept: usize| {
        let spare = side as isize - kept as isize;
        match rounding {
            Rounding::Even if spare > 0 => round(spare as f64 / 2.0) as isize,
            Rounding::Even | Rounding::TowardZero => spare / 2,
            Rounding::Down => spare.div_euclid(2),
        }
    };
    Step::Crop {
        top: start(image.height, height),
        left: start(image.width, width),
        height,
        width,
        padding,
    }
}

/// Keeps one corner, for `five_crop_views`. A smaller image stays in that corner, and is padded
/// with black.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CornerCrop {
    pub size: [usize; 2],
    pub bottom: bool,
    pub right: bool,
}

impl Definition for CornerCrop {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        let image = steps.size();
        let [height, width] = self.size;
        let top = if self.bottom {
            image.height as isize - height as isize
        } else {
            0
        };
        let left = if self.right {
            image.width as isize - width as isize
        } else {
            0
        };
        steps.push(Step::Crop {
            top,
            left,
            height,
            width,
            padding: Padding::ZERO,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct FixedCrop {
    pub top: usize,
    pub left: usize,
    pub size: [usize; 2],
}

impl Definition for FixedCrop {
    fn check(&self) -> ArgumentCheck {
        check_value("the top", self.top, 0..=1 << 30)?;
        check_value("the left", self.left, 0..=1 << 30)?;
        check_size(self.size)
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        let [height, width] = self.size;
        steps.push(crop_to(Rect {
            top: self.top,
            left: self.left,
            height,
            width,
        }));
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

/// Returns the step that keeps a region.
fn crop_to(region: Rect) -> Step {
    let Rect {
        top,
        left,
        height,
        width,
    } = region;
    Step::Crop {
        top: top as isize,
        left: left as isize,
        height,
        width,
        padding: Padding::ZERO,
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomCrop {
    pub size: [usize; 2],
    pub margin: usize,
    pub padding: Padding,
}

impl Definition for RandomCrop {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)?;
        check_value("the margin", self.margin, MARGINS)?;
        check_padding(self.padding)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let image = steps.size();
        let [height, width] = self.size;
        let top = self.draw_start(image.height, height, rng);
        let left = self.draw_start(image.width, width, rng);
        steps.push(Step::Crop {
            top,
            left,
            height,
            width,
            padding: self.padding,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

impl RandomCrop {
    /// Draws where the window starts along one side. A start in the padding is negative.
    fn draw_start(&self, side: usize, kept: usize, rng: &mut Rng) -> isize {
        // As torchvision's `pad_if_needed` does, this adds all that is missing to both ends.
        let missing = kept.saturating_sub(side + 2 * self.margin);
        let margin = self.margin + missing;
        rng.below(side + 2 * margin - kept + 1) as isize - margin as isize
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomResizedCrop {
    pub size: [usize; 2],
    /// The region's share of the area.
    pub scale: RangeInclusive<f64>,
    /// The region's width over its height.
    pub ratio: RangeInclusive<f64>,
    pub filter: Filter,
}

impl Definition for RandomResizedCrop {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)?;
        check_range("scale", &self.scale, FACTORS)?;
        check_range("ratio", &self.ratio, POSITIVE)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(crop_to(self.draw_region(steps.size(), rng)));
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

impl RandomResizedCrop {
    fn draw_region(&self, image: Size, rng: &mut Rng) -> Rect {
        for _ in 0..ATTEMPTS {
            let [width, height] = draw_sides(image, &self.scale, &self.ratio, rng);
            if (1..=image.width).contains(&width) && (1..=image.height).contains(&height) {
                return draw_position(image, Size { height, width }, rng);
            }
        }
        // None fitted, so take the largest central region whose ratio is allowed.
        let height = round(image.width as f64 / self.ratio.start()).clamp(1, image.height);
        let width = round(image.height as f64 * self.ratio.end()).clamp(1, image.width);
        Rect {
            top: (image.height - height) / 2,
            left: (image.width - width) / 2,
            height,
            width,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomSizedCrop {
    pub size: [usize; 2],
    pub heights: RangeInclusive<usize>,
    /// The region's width over its height.
    pub ratio: f64,
    pub filter: Filter,
}

impl Definition for RandomSizedCrop {
    fn check(&self) -> ArgumentCheck {
        check_size(self.size)?;
        check_range("heights", &self.heights, SIDES)?;
        check_value("the ratio", self.ratio, POSITIVE)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let image = steps.size();
        let drawn = draw_integer(&self.heights, rng);
        let region = Size {
            height: drawn.min(image.height),
            width: ((drawn as f64 * self.ratio) as usize).clamp(1, image.width),
        };
        steps.push(crop_to(draw_position(image, region, rng)));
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
