//! The operations that mirror, turn or distort an image.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{
    ArgumentCheck, POSITIVE, UNIT, check_fill, check_probability, check_range, check_value,
    check_warp_filter,
};
use super::definition::Definition;
use super::draws::{draw_integer, is_uncertain, varies};
use crate::augment::options::Filter;
use crate::augment::steps::{AffineStep, Step, StepList};
use crate::image::Size;
use crate::pipeline::random::Rng;

const DEGREES: RangeInclusive<f64> = -360.0..=360.0;
const SHEARS: RangeInclusive<f64> = -89.0..=89.0;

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
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomAffine {
    pub ranges: Affine,
    pub filter: Filter,
}

impl Definition for RandomAffine {
    fn check(&self) -> ArgumentCheck {
        let ranges = &self.ranges;
        check_range("degrees", &ranges.degrees, DEGREES)?;
        for fraction in ranges.translate {
            check_value("translate", fraction, UNIT)?;
        }
        check_range("scale", &ranges.scale, POSITIVE)?;
        check_range("shear_x", &ranges.shear_x, SHEARS)?;
        check_range("shear_y", &ranges.shear_y, SHEARS)?;
        check_fill(ranges.fill)?;
        check_warp_filter(self.filter)
    }

    fn is_random(&self) -> bool {
        let Affine {
            degrees,
            translate,
            scale,
            shear_x,
            shear_y,
            ..
        } = &self.ranges;
        *translate != [0.0; 2] || [degrees, scale, shear_x, shear_y].into_iter().any(varies)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let ranges = &self.ranges;
        let image = steps.size();
        let [down, across] = ranges.translate;
        // The numbers are drawn in the order in which the fields are written.
        steps.push(Step::Affine(AffineStep {
            translate_y: draw_shift(down, image.height, rng),
            translate_x: draw_shift(across, image.width, rng),
            degrees: rng.uniform(ranges.degrees.clone()),
            scale: rng.uniform(ranges.scale.clone()),
            shear_x: rng.uniform(ranges.shear_x.clone()),
            shear_y: rng.uniform(ranges.shear_y.clone()),
            ..AffineStep::identity(self.filter, Some(ranges.fill))
        }));
    }
}

/// Draws a shift of up to this fraction of a side either way, in whole pixels.
fn draw_shift(fraction: f64, side: usize, rng: &mut Rng) -> f64 {
    (rng.uniform(-fraction..=fraction) * side as f64).round_ties_even()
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
}

/// The ranges of [`random_affine`](crate::Augment::random_affine). By default nothing moves.
///
/// ```
/// use feedline::{Affine, Augment, Filter};
///
/// let wobble = Affine::new().degrees(-10.0..=10.0).translate([0.1, 0.1]).scale(0.9..=1.1);
/// Augment::new().random_affine(wobble, Filter::Bilinear).check()?;
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Affine {
    degrees: RangeInclusive<f64>,
    translate: [f64; 2],
    scale: RangeInclusive<f64>,
    shear_x: RangeInclusive<f64>,
    shear_y: RangeInclusive<f64>,
    fill: [f32; 3],
}

impl Affine {
    /// Returns ranges with no rotation, shift, scaling or shear, and a black fill.
    pub fn new() -> Self {
        Self {
            degrees: 0.0..=0.0,
            translate: [0.0; 2],
            scale: 1.0..=1.0,
            shear_x: 0.0..=0.0,
            shear_y: 0.0..=0.0,
            fill: [0.0; 3],
        }
    }

    /// Rotates clockwise about the centre.
    pub fn degrees(self, degrees: RangeInclusive<f64>) -> Self {
        Self { degrees, ..self }
    }

    /// Shifts either way by up to these fractions of `[height, width]`. (torchvision lists the
    /// width's first.)
    pub fn translate(self, translate: [f64; 2]) -> Self {
        Self { translate, ..self }
    }

    /// Magnifies about the centre.
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale, ..self }
    }

    /// Shears parallel to the x axis, in degrees.
    pub fn shear_x(self, shear_x: RangeInclusive<f64>) -> Self {
        Self { shear_x, ..self }
    }

    /// Shears parallel to the y axis, in degrees.
    pub fn shear_y(self, shear_y: RangeInclusive<f64>) -> Self {
        Self { shear_y, ..self }
    }

    /// Sets the colour of what was outside the image, from 0 to 1.
    pub fn fill(self, fill: [f32; 3]) -> Self {
        Self { fill, ..self }
    }
}

impl Default for Affine {
    fn default() -> Self {
        Self::new()
    }
}
