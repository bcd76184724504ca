//! The values that operations' arguments may have.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use super::{Filter, Padding};

pub(super) const SIDES: RangeInclusive<usize> = 1..=16_384;
pub(super) const UNIT: RangeInclusive<f64> = 0.0..=1.0;
pub(super) const FACTORS: RangeInclusive<f64> = 0.0..=1000.0;
pub(super) const POSITIVE: RangeInclusive<f64> = 0.001..=1000.0;
pub(super) const HUES: RangeInclusive<f64> = -0.5..=0.5;
pub(super) const DEGREES: RangeInclusive<f64> = -360.0..=360.0;
pub(super) const SHEARS: RangeInclusive<f64> = -89.0..=89.0;
pub(super) const VALUES: RangeInclusive<f32> = -60_000.0..=60_000.0;

/// What is wrong, without the operation's name.
pub(super) type Verdict = Result<(), String>;

pub(super) fn require(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

/// NaN is within nothing.
pub(super) fn within<T: PartialOrd + Debug>(what: &str, value: &T, bounds: RangeInclusive<T>) -> Verdict {
    require(
        bounds.contains(value),
        &format!("{what} must be from {:?} to {:?}, not {value:?}", bounds.start(), bounds.end()),
    )
}

pub(super) fn range<T: PartialOrd + Debug + Clone>(
    what: &str,
    range: &RangeInclusive<T>,
    bounds: RangeInclusive<T>,
) -> Verdict {
    within(what, range.start(), bounds.clone()).and(within(what, range.end(), bounds))?;
    require(range.start() <= range.end(), &format!("the range of {what}, {range:?}, is reversed"))
}

pub(super) fn sides(size: &[usize; 2]) -> Verdict {
    within("the height", &size[0], SIDES).and(within("the width", &size[1], SIDES))
}

pub(super) fn colour(fill: &[f32; 3]) -> Verdict {
    fill.iter().try_for_each(|value| within("a fill value", value, 0.0..=1.0))
}

pub(super) fn padding_colour(padding: &Padding) -> Verdict {
    if let Padding::Constant(fill) = padding { colour(fill) } else { Ok(()) }
}

pub(super) fn warp_filter(filter: Filter) -> Verdict {
    let antialiases =
        matches!(filter, Filter::BilinearAntialias | Filter::BicubicAntialias | Filter::LanczosAntialias);
    require(!antialiases, "only resizing antialiases: use the nearest, bilinear or bicubic filter")
}
