//! The operations that cut many holes in an image.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, SIDES, UNIT, check_fill, check_grid, check_range, check_value};
use super::definition::{Definition, OperationKind};
use super::draws::{draw_integer, draw_position};
use crate::augment::options::{GridCells, HoleFill};
use crate::augment::steps::{Step, StepList};
use crate::image::Size;
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct CoarseDropout {
    pub count: RangeInclusive<usize>,
    pub height: RangeInclusive<f64>,
    pub width: RangeInclusive<f64>,
    pub fill: HoleFill,
}

impl Definition for CoarseDropout {
    fn check(&self) -> ArgumentCheck {
        check_range("count", &self.count, 0..=16_384)?;
        check_range("height", &self.height, 0.0..=1e6)?;
        if self.is_in_pixels() {
            check_range("width", &self.width, 0.0..=1e6)?;
        } else {
            check_range("width, if the height is a share,", &self.width, UNIT)?;
        }
        check_hole_fill(self.fill)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let image = steps.size();
        let count = draw_integer(&self.count, rng);
        let mut holes = Vec::with_capacity(count);
        for _ in 0..count {
            let height = self.draw_side(&self.height, image.height, rng);
            let width = self.draw_side(&self.width, image.width, rng);
            holes.push(draw_position(image, Size { height, width }, rng));
        }
        steps.push(Step::CoarseDropout {
            holes,
            fill: self.fill,
            seed: rng.next_u64() as u32,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Erasing
    }
}

impl CoarseDropout {
    fn is_in_pixels(&self) -> bool {
        *self.height.end() >= 1.0
    }

    /// Draws a side of a hole, which is no longer than the image's.
    fn draw_side(&self, range: &RangeInclusive<f64>, image_side: usize, rng: &mut Rng) -> usize {
        if !self.is_in_pixels() {
            return (rng.uniform(range.clone()) * image_side as f64) as usize;
        }
        let limited = |pixels: f64| (pixels as usize).min(image_side);
        draw_integer(&(limited(*range.start())..=limited(*range.end())), rng)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GridDropout {
    /// A hole's sides over its cell's.
    pub ratio: f64,
    pub cells: GridCells,
    /// How far down and across each hole lies in its cell. `None` draws that for each.
    pub offset: Option<[usize; 2]>,
    pub fill: HoleFill,
}

impl Definition for GridDropout {
    fn check(&self) -> ArgumentCheck {
        check_value("the ratio", self.ratio, UNIT)?;
        match &self.cells {
            GridCells::Count(grid) => check_grid(*grid, *SIDES.end())?,
            GridCells::Side(sides) => check_range("a cell's side", sides, 2..=*SIDES.end())?,
            GridCells::Tenths => {}
        }
        for &offset in self.offset.iter().flatten() {
            check_value("the offset", offset, 0..=*SIDES.end())?;
        }
        check_hole_fill(self.fill)
    }

    fn is_random(&self) -> bool {
        // Even with fixed arguments, it is drawn which cells get the pixels that are left over.
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let sides = [steps.size().height, steps.size().width];
        let grid = match &self.cells {
            GridCells::Count(grid) => *grid,
            GridCells::Side(range) => {
                let cell = draw_integer(range, rng);
                sides.map(|side| side / cell)
            }
            GridCells::Tenths => sides.map(|side| side / (side / 10).max(2)),
        };
        let Self {
            ratio,
            offset,
            fill,
            ..
        } = *self;
        steps.push(Step::GridDropout {
            grid,
            ratio,
            offset,
            fill,
            seed: rng.next_u64() as u32,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Erasing
    }
}

fn check_hole_fill(fill: HoleFill) -> ArgumentCheck {
    match fill {
        HoleFill::Constant(colour) => check_fill(colour),
        HoleFill::Noise | HoleFill::RandomColor => Ok(()),
    }
}
