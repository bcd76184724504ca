//! The operations that spread an image's values over the whole range.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, POSITIVE, check_grid, check_range};
use super::definition::Definition;
use super::draws::varies;
use crate::augment::options::{EqualizeTable, is_default};
use crate::augment::steps::{Adjustment, Step, StepList};
use crate::pipeline::random::Rng;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Autocontrast;

impl Definition for Autocontrast {
    fn check(&self) -> ArgumentCheck {
        Ok(())
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        steps.push(Adjustment::Autocontrast);
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Equalize {
    #[serde(default, skip_serializing_if = "is_default")]
    table: EqualizeTable,
    #[serde(default, skip_serializing_if = "is_default")]
    luma_only: bool,
}

impl Definition for Equalize {
    fn check(&self) -> ArgumentCheck {
        Ok(())
    }

    fn is_random(&self) -> bool {
        false
    }

    fn draw(&self, steps: &mut StepList, _: &mut Rng) {
        steps.push(Step::Equalize {
            table: self.table,
            luma_only: self.luma_only,
        });
    }
}

impl Equalize {
    pub fn new(options: Equalization) -> Self {
        Self {
            table: options.table,
            luma_only: options.luma_only,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Clahe {
    pub clip_limit: RangeInclusive<f64>,
    pub grid: [usize; 2],
}

impl Definition for Clahe {
    fn check(&self) -> ArgumentCheck {
        check_range("clip_limit", &self.clip_limit, POSITIVE)?;
        check_grid(self.grid, 64)
    }

    fn is_random(&self) -> bool {
        varies(&self.clip_limit)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        steps.push(Step::Clahe {
            clip_limit: rng.uniform(self.clip_limit.clone()),
            grid: self.grid,
        });
    }
}

/// The options of [`equalize_with`](crate::Augment::equalize_with).
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Equalization {
    table: EqualizeTable,
    luma_only: bool,
}

impl Equalization {
    /// Returns options that equalize each channel as Pillow and torchvision do.
    pub fn new() -> Self {
        Self::default()
    }

    /// Uses OpenCV's table, which leaves out the darkest level where Pillow's leaves out the
    /// brightest.
    pub fn opencv(self) -> Self {
        Self {
            table: EqualizeTable::OpenCv,
            ..self
        }
    }

    /// Uses the table of Albumentations' mode "pil". It is brighter than Pillow's, since each level
    /// counts its own pixels as well as the darker ones.
    pub fn inclusive(self) -> Self {
        Self {
            table: EqualizeTable::Inclusive,
            ..self
        }
    }

    /// Equalizes the luma alone, which keeps the colours.
    pub fn luma_only(self) -> Self {
        Self {
            luma_only: true,
            ..self
        }
    }
}
