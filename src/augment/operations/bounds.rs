//! The values that arguments may have, and the messages for those that they may not.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use crate::augment::options::{Filter, Padding};

pub(crate) const SIDES: RangeInclusive<usize> = 1..=16_384;
pub(super) const MARGINS: RangeInclusive<usize> = 0..=*SIDES.end();
pub(super) const UNIT: RangeInclusive<f64> = 0.0..=1.0;
pub(super) const SHIFTS: RangeInclusive<f64> = -1.0..=1.0;
pub(super) const DEGREES: RangeInclusive<f64> = -360.0..=360.0;
pub(super) const FACTORS: RangeInclusive<f64> = 0.0..=1000.0;
pub(super) const POSITIVE: RangeInclusive<f64> = 0.001..=1000.0;
/// These fit in an `f16`.
pub(super) const VALUES: RangeInclusive<f32> = -60_000.0..=60_000.0;

/// The error says what is wrong. The caller puts the operation's name before it.
pub(crate) type ArgumentCheck = Result<(), String>;

pub(crate) fn require(holds: bool, otherwise: &str) -> ArgumentCheck {
    if holds {
        Ok(())
    } else {
        Err(otherwise.to_owned())
    }
}

/// Checks that a value is within bounds. NaN is within none.
pub(super) fn check_value<T: PartialOrd + Debug>(
    what: &str,
    value: T,
    bounds: RangeInclusive<T>,
) -> ArgumentCheck {
    if bounds.contains(&value) {
        return Ok(());
    }
    Err(format!(
        "{what} must be from {:?} to {:?}, not {value:?}",
        bounds.start(),
        bounds.end()
    ))
}

/// Checks that both ends of a range are within bounds, and in order.
pub(super) fn check_range<T: PartialOrd + Debug + Copy>(
    what: &str,
    range: &RangeInclusive<T>,
    bounds: RangeInclusive<T>,
) -> ArgumentCheck {
    check_value(what, *range.start(), bounds.clone())?;
    check_value(what, *range.end(), bounds)?;
    if range.start() > range.end() {
        return Err(format!("the range of {what}, {range:?}, is reversed"));
    }
    Ok(())
}

pub(super) fn check_probability(probability: f64) -> ArgumentCheck {
    check_value("the probability", probability, UNIT)
}

pub(super) fn check_size([height, width]: [usize; 2]) -> ArgumentCheck {
    check_value("the height", height, SIDES)?;
    check_value("the width", width, SIDES)
}

pub(super) fn check_fill(fill: [f32; 3]) -> ArgumentCheck {
    fill.into_iter()
        .try_for_each(|value| check_value("a fill value", value, 0.0..=1.0))
}

pub(super) fn check_padding(padding: Padding) -> ArgumentCheck {
    match padding {
        Padding::Constant(fill) => check_fill(fill),
        Padding::Reflect | Padding::Symmetric | Padding::Edge | Padding::Wrap => Ok(()),
    }
}

pub(super) fn check_warp_filter(filter: Filter) -> ArgumentCheck {
    require(
        filter.can_warp(),
        "only resizing antialiases, or has this filter: use the nearest, bilinear or bicubic filter",
    )
}

/// Checks the numbers of a grid's rows and columns.
pub(super) fn check_grid([rows, columns]: [usize; 2], most: usize) -> ArgumentCheck {
    check_value("the grid's rows", rows, 1..=most)?;
    check_value("the grid's columns", columns, 1..=most)
}

/// Checks that both ends of a range of kernel sizes are odd, and no more than `most`.
pub(super) fn check_kernel_sizes(sizes: &RangeInclusive<usize>, most: usize) -> ArgumentCheck {
    check_range("the kernel size", sizes, 1..=most)?;
    require(
        sizes.start() % 2 == 1 && sizes.end() % 2 == 1,
        "the kernel size must be odd",
    )
}
