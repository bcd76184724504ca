//! The operation that rotates, shifts, scales and shears at once.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::bounds::{
    ArgumentCheck, DEGREES, POSITIVE, UNIT, check_fill, check_padding, check_range, check_value,
    check_warp_filter, require,
};
use super::definition::{Definition, OperationKind};
use super::draws::varies;
use crate::augment::options::{AffineExtent, Filter, Padding, is_default};
use crate::augment::steps::{AffineStep, Step, StepList};

use crate::pipeline::random::Rng;

const SHEARS: RangeInclusive<f64> = -89.0..=89.0;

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
        if let Some(scale_y) = &ranges.scale_y {
            check_range("scale_y", scale_y, POSITIVE)?;
        }
        for skew in [&ranges.skew_x, &ranges.skew_y].into_iter().flatten() {
            check_range("skew", skew, SHEARS)?;
        }
        ranges.shift.as_ref().map_or(Ok(()), ShiftRanges::check)?;
        ranges.border.map_or(Ok(()), check_padding)?;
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
        let Affine {
            shift,
            scale_y,
            skew_x,
            skew_y,
            ..
        } = &self.ranges;
        *translate != [0.0; 2]
            || [degrees, scale, shear_x, shear_y].into_iter().any(varies)
            || [scale_y, skew_x, skew_y].into_iter().flatten().any(varies)
            || shift
                .as_ref()
                .is_some_and(|shift| varies(&shift.x) || varies(&shift.y))
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        let ranges = &self.ranges;
        let image = steps.size();
        let [down, across] = ranges.translate;
        // The numbers are drawn in the order in which the fields are written.
        let mut step = AffineStep {
            translate_y: draw_shift(down, image.height, rng),
            translate_x: draw_shift(across, image.width, rng),
            degrees: rng.uniform(ranges.degrees.clone()),
            scale: self.draw_scale(&ranges.scale, rng),
            shear_x: rng.uniform(ranges.shear_x.clone()),
            shear_y: rng.uniform(ranges.shear_y.clone()),
            scale_y: ranges
                .scale_y
                .as_ref()
                .map(|range| self.draw_scale(range, rng)),
            skew: [&ranges.skew_x, &ranges.skew_y]
                .map(|range| range.clone().map_or(0.0, |range| rng.uniform(range))),
            border: ranges.border,
            ..AffineStep::identity(self.filter, Some(ranges.fill))
        };
        if let Some(shift) = &ranges.shift {
            step.translate_x += shift.draw(&shift.x, image.width, rng);
            step.translate_y += shift.draw(&shift.y, image.height, rng);
        }
        step.window = match ranges.extent {
            AffineExtent::Same => None,
            AffineExtent::Whole => Some(step.window_around(image)),
            AffineExtent::Inside => Some(step.window_inside(image)),
        };
        steps.push(Step::Affine(step));
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Resampling
    }
}

impl RandomAffine {
    fn draw_scale(&self, range: &RangeInclusive<f64>, rng: &mut Rng) -> f64 {
        let (least, most) = range.clone().into_inner();
        if !self.ranges.balanced_scale || least >= 1.0 || most <= 1.0 {
            return rng.uniform(least..=most);
        }
        let half = if rng.chance(0.5) {
            least..=1.0
        } else {
            1.0..=most
        };
        rng.uniform(half)
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct ShiftRanges {
    x: RangeInclusive<f64>,
    y: RangeInclusive<f64>,
    /// Whether the ranges are whole pixels. If not, they are fractions of the sides.
    in_pixels: bool,
}

impl ShiftRanges {
    fn check(&self) -> ArgumentCheck {
        let most = if self.in_pixels { 1e6 } else { 100.0 };
        for range in [&self.x, &self.y] {
            check_range("shift", range, -most..=most)?;
            let is_whole = range.start().fract() == 0.0 && range.end().fract() == 0.0;
            require(
                is_whole || !self.in_pixels,
                "a shift in pixels must be a whole number",
            )?;
        }
        Ok(())
    }

    /// Draws whole pixels from one of the two ranges.
    fn draw(&self, range: &RangeInclusive<f64>, side: usize, rng: &mut Rng) -> f64 {
        if self.in_pixels {
            return range.start() + rng.below((range.end() - range.start()) as usize + 1) as f64;
        }
        (rng.uniform(range.clone()) * side as f64).trunc()
    }
}

/// Draws a shift of up to this fraction of a side either way, in whole pixels.
fn draw_shift(fraction: f64, side: usize, rng: &mut Rng) -> f64 {
    (rng.uniform(-fraction..=fraction) * side as f64).round_ties_even()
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
    #[serde(default, skip_serializing_if = "is_default")]
    border: Option<Padding>,
    #[serde(default, skip_serializing_if = "is_default")]
    shift: Option<ShiftRanges>,
    #[serde(default, skip_serializing_if = "is_default")]
    scale_y: Option<RangeInclusive<f64>>,
    #[serde(default, skip_serializing_if = "is_default")]
    balanced_scale: bool,
    #[serde(default, skip_serializing_if = "is_default")]
    skew_x: Option<RangeInclusive<f64>>,
    #[serde(default, skip_serializing_if = "is_default")]
    skew_y: Option<RangeInclusive<f64>>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) extent: AffineExtent,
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
            border: None,
            shift: None,
            scale_y: None,
            balanced_scale: false,
            skew_x: None,
            skew_y: None,
            extent: AffineExtent::Same,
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

    /// Sets what lies outside the image, as OpenCV does. It takes the place of the fill.
    pub fn border(self, border: Padding) -> Self {
        Self {
            border: Some(border),
            ..self
        }
    }

    /// Shifts right and down by these fractions of the width and the height, in whole pixels.
    pub fn shift(self, x: RangeInclusive<f64>, y: RangeInclusive<f64>) -> Self {
        Self {
            shift: Some(ShiftRanges {
                x,
                y,
                in_pixels: false,
            }),
            ..self
        }
    }

    /// Shifts right and down by these numbers of pixels.
    pub fn shift_pixels(self, x: RangeInclusive<i32>, y: RangeInclusive<i32>) -> Self {
        let [x, y] = [x, y].map(|range| f64::from(*range.start())..=f64::from(*range.end()));
        Self {
            shift: Some(ShiftRanges {
                x,
                y,
                in_pixels: true,
            }),
            ..self
        }
    }

    /// Magnifies the height by a draw of its own, which leaves `scale` to the width.
    pub fn scale_y(self, scale_y: RangeInclusive<f64>) -> Self {
        Self {
            scale_y: Some(scale_y),
            ..self
        }
    }

    /// Makes shrinking as likely as enlarging, if a scale's range has both.
    pub fn balanced_scale(self) -> Self {
        Self {
            balanced_scale: true,
            ..self
        }
    }

    /// Shears along both axes at once and after the rotation, in degrees. This is Albumentations'
    /// `shear`.
    pub fn skew(self, x: RangeInclusive<f64>, y: RangeInclusive<f64>) -> Self {
        Self {
            skew_x: Some(x),
            skew_y: Some(y),
            ..self
        }
    }

    /// Sets how much of the result is kept, which may change the size.
    pub fn extent(self, extent: AffineExtent) -> Self {
        Self { extent, ..self }
    }
}

impl Default for Affine {
    fn default() -> Self {
        Self::new()
    }
}
