//! The operations that move each part of an image by an amount of its own.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{
    ArgumentCheck, SHIFTS, check_grid, check_padding, check_range, check_value, check_warp_filter,
};
use super::definition::{Definition, OperationKind};
use super::draws::varies;
use crate::augment::options::{Filter, Lens, Padding, is_default};
use crate::augment::steps::{Distortion, ElasticField, Step, StepList};
use crate::pipeline::random::Rng;

/// The most cells along a side of a grid.
const MOST_CELLS: usize = 1024;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct ElasticDistortion {
    pub options: Elastic,
    pub filter: Filter,
    pub border: Padding,
}

impl Definition for ElasticDistortion {
    fn check(&self) -> ArgumentCheck {
        check_value("alpha", self.options.alpha, 0.0..=1e6)?;
        check_value("sigma", self.options.sigma, 1.0..=1e4)?;
        check_warp_filter(self.filter)?;
        check_padding(self.border)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let Elastic {
            alpha,
            sigma,
            gaussian,
            same_axes,
            repeats_edges,
        } = self.options;
        let fields = if same_axes { 1.0 } else { 2.0 };
        let values = fields * steps.size().height as f64 * steps.size().width as f64;
        // Once it is blurred, only the noise's deviation tells the two kinds apart.
        let deviation = if gaussian {
            draw_largest_normal(values, rng).recip()
        } else {
            3f64.sqrt().recip()
        };
        let field = ElasticField {
            deviation: alpha * deviation,
            sigma,
            same_axes,
            repeats_edges,
            seed: rng.next_u64() as u32,
        };
        steps.push(Step::Distort {
            by: Distortion::Elastic(field),
            filter: self.filter,
            border: self.border,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

/// Draws the largest magnitude among so many standard normal values, without drawing those.
fn draw_largest_normal(values: f64, rng: &mut Rng) -> f64 {
    // The number of values that one expects beyond the largest is an exponential draw. Beyond `m`
    // lies about the share `exp(-m² / 2) / sqrt(π m² / 2)` of them, which is solved for `m²`.
    let expected_beyond = -(1.0 - rng.unit()).ln();
    let rarity = (values / expected_beyond.max(1e-12)).ln();
    let mut square = 1.0;
    for _ in 0..4 {
        square = (2.0 * rarity - (std::f64::consts::FRAC_PI_2 * square).ln()).max(1.0);
    }
    square.sqrt()
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GridDistortion {
    pub cells: usize,
    pub distortion: RangeInclusive<f64>,
    pub normalized: bool,
    pub filter: Filter,
    pub border: Padding,
}

impl Definition for GridDistortion {
    fn check(&self) -> ArgumentCheck {
        check_value("the cells", self.cells, 1..=MOST_CELLS)?;
        check_range("distortion", &self.distortion, SHIFTS)?;
        check_warp_filter(self.filter)?;
        check_padding(self.border)
    }

    fn is_random(&self) -> bool {
        varies(&self.distortion)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        // One more cell has the pixels that are left over.
        let mut draw_factors = || {
            (0..=self.cells)
                .map(|_| 1.0 + rng.uniform(self.distortion.clone()))
                .collect()
        };
        let by = Distortion::Grid {
            across: draw_factors(),
            down: draw_factors(),
            normalized: self.normalized,
        };
        steps.push(Step::Distort {
            by,
            filter: self.filter,
            border: self.border,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct OpticalDistortion {
    pub distortion: RangeInclusive<f64>,
    pub lens: Lens,
    pub filter: Filter,
    pub border: Padding,
}

impl Definition for OpticalDistortion {
    fn check(&self) -> ArgumentCheck {
        check_range("distortion", &self.distortion, -100.0..=100.0)?;
        check_warp_filter(self.filter)?;
        check_padding(self.border)
    }

    fn is_random(&self) -> bool {
        varies(&self.distortion)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let by = Distortion::Optical {
            strength: rng.uniform(self.distortion.clone()),
            lens: self.lens,
        };
        steps.push(Step::Distort {
            by,
            filter: self.filter,
            border: self.border,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct GridShuffle {
    pub grid: [usize; 2],
}

impl Definition for GridShuffle {
    fn check(&self) -> ArgumentCheck {
        check_grid(self.grid, MOST_CELLS)
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let by = Distortion::Shuffle {
            grid: self.grid,
            seed: rng.next_u64() as u32,
        };
        steps.push(Step::Distort {
            by,
            filter: Filter::Nearest,
            border: Padding::Edge,
        });
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

/// The options of [`elastic`](crate::Augment::elastic).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Elastic {
    alpha: f64,
    sigma: f64,
    #[serde(default, skip_serializing_if = "is_default")]
    gaussian: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    same_axes: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    repeats_edges: bool,
}

impl Elastic {
    /// Returns options that blur uniform noise from -1 to 1 by `sigma` pixels, and shift by `alpha`
    /// times the result. torchvision's `alpha` is twice this one.
    pub fn new(alpha: f64, sigma: f64) -> Self {
        Self {
            alpha,
            sigma,
            gaussian: false,
            same_axes: false,
            repeats_edges: false,
        }
    }

    /// Starts from normal noise that is divided by its largest value, as Albumentations does.
    pub fn gaussian(self) -> Self {
        Self {
            gaussian: true,
            ..self
        }
    }

    /// Shifts each pixel as far down as to the right.
    pub fn same_axes(self) -> Self {
        Self {
            same_axes: true,
            ..self
        }
    }

    /// Blurs as Albumentations does, with the noise's edge repeated and not mirrored. That makes
    /// the shifts far larger near the edges. A fill then blends in as in OpenCV, not torchvision.
    pub fn repeats_edges(self) -> Self {
        Self {
            repeats_edges: true,
            ..self
        }
    }
}
