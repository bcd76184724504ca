//! Refuses a recipe that could not run, before any image is read.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use super::operation::Operation;
use super::recipe::FORMAT_VERSION;
use super::{Affine, Augment, Erasing, Filter, Padding, describe};
use crate::error::{Error, Result};
use crate::image::DType;

const SIDES: RangeInclusive<usize> = 1..=16_384;
const UNIT: RangeInclusive<f64> = 0.0..=1.0;
const FACTORS: RangeInclusive<f64> = 0.0..=1000.0;
const POSITIVE: RangeInclusive<f64> = 0.001..=1000.0;
const HUES: RangeInclusive<f64> = -0.5..=0.5;
const DEGREES: RangeInclusive<f64> = -360.0..=360.0;
const SHEARS: RangeInclusive<f64> = -89.0..=89.0;
const VALUES: RangeInclusive<f32> = -60_000.0..=60_000.0;

/// What is wrong, without the operation's name.
type Verdict = Result<(), String>;

pub(super) fn version(version: u32) -> Result<()> {
    if version == FORMAT_VERSION {
        return Ok(());
    }
    Err(Error::invalid(format!(
        "the recipe's format is version {version}, and this feedline reads {FORMAT_VERSION}: upgrade feedline"
    )))
}

pub(super) fn recipe(recipe: &Augment) -> Result<()> {
    version(recipe.version)?;
    let is_normalized = sequence(&recipe.operations, false)?;
    if is_normalized && recipe.dtype == DType::U8 {
        return Err(Error::invalid("normalize: it needs f32 or f16 output, not u8"));
    }
    Ok(())
}

/// Checks operations that run in turn, and returns whether values may be normalized after them.
fn sequence(operations: &[Operation], mut is_normalized: bool) -> Result<bool> {
    for operation in operations {
        let verdict = arguments(operation).and_then(|()| place(operation, is_normalized));
        verdict.map_err(|reason| Error::invalid(format!("{}: {reason}", describe::name(operation))))?;
        operation.branches().iter().try_for_each(|branch| sequence(branch, is_normalized).map(drop))?;
        is_normalized |= operation.normalizes();
    }
    Ok(is_normalized)
}

fn place(operation: &Operation, is_normalized: bool) -> Verdict {
    use Operation::{Cutmix, Mixup, RandomApply, RandomChoice, RandomErasing};
    let takes_any_values = matches!(
        operation,
        RandomErasing { .. } | Mixup { .. } | Cutmix { .. } | RandomApply { .. } | RandomChoice { .. }
    );
    require(
        takes_any_values || !is_normalized,
        "only erasing, MixUp and CutMix may follow normalize: move normalize after it",
    )?;
    let is_one_mix = |branch: &Vec<Operation>| branch.len() <= 1 && branch.iter().all(Operation::mixes);
    require(
        !operation.mixes() || operation.branches().iter().all(is_one_mix),
        "a choice that holds MixUp or CutMix can hold nothing else, since all samples reach the mixing together",
    )
}

fn arguments(operation: &Operation) -> Verdict {
    use Operation::*;
    match operation {
        FlipHorizontal { probability } | FlipVertical { probability } | RandomApply { probability, .. } => {
            within("the probability", probability, UNIT)
        }
        Resize { size, .. } | CenterCrop { size } => sides(size),
        ResizeShorterSide { length, .. } => within("the length", length, SIDES),
        Letterbox { size, fill, .. } => sides(size).and(colour(fill)),
        RandomCrop { size, margin, padding } => {
            let fill = if let Padding::Constant(fill) = padding { colour(fill) } else { Ok(()) };
            sides(size).and(within("the margin", margin, 0..=*SIDES.end())).and(fill)
        }
        RandomResizedCrop { size, scale, ratio, .. } => {
            sides(size).and(range("scale", scale, UNIT)).and(range("ratio", ratio, POSITIVE))
        }
        QuarterTurns { turns } => range("turns", turns, 0..=3),
        RandomRotation { degrees, filter, fill } => {
            range("degrees", degrees, DEGREES).and(warp_filter(*filter)).and(colour(fill))
        }
        RandomAffine { ranges: Affine { degrees, translate, scale, shear_x, shear_y, fill }, filter } => {
            range("degrees", degrees, DEGREES)?;
            translate.iter().try_for_each(|fraction| within("translate", fraction, UNIT))?;
            range("scale", scale, POSITIVE)?;
            range("shear_x", shear_x, SHEARS).and(range("shear_y", shear_y, SHEARS))?;
            colour(fill).and(warp_filter(*filter))
        }
        Brightness { delta } => range("delta", delta, -1.0..=1.0),
        Saturation { factor } | Contrast { factor } | AdjustSharpness { factor } => {
            range("factor", factor, FACTORS)
        }
        Hue { turns } => range("turns", turns, HUES),
        ColorJitter { brightness, contrast, saturation, hue } => {
            range("brightness", brightness, FACTORS).and(range("contrast", contrast, FACTORS))?;
            range("saturation", saturation, FACTORS).and(range("hue", hue, HUES))
        }
        Grayscale { channels } => require(matches!(channels, 1 | 3), "there must be 1 or 3 channels"),
        GaussianBlur { kernel_size, sigma } => {
            within("the kernel size", kernel_size, 1..=255)
                .and(require(kernel_size % 2 == 1, "the kernel size must be odd"))?;
            range("sigma", sigma, POSITIVE)
        }
        Solarize { threshold } => range("threshold", threshold, UNIT),
        Posterize { bits } => range("bits", bits, 0..=8),
        Equalize | Autocontrast | Invert => Ok(()),
        RandomErasing { probability, options: Erasing { scale, ratio, value } } => {
            within("the probability", probability, UNIT)
                .and(range("scale", scale, UNIT))
                .and(range("ratio", ratio, POSITIVE))?;
            value.iter().flatten().try_for_each(|value| within("the value", value, VALUES))
        }
        Normalize { mean, std } => {
            require(
                [mean, std].iter().all(|values| matches!(values.len(), 1 | 3)),
                "mean and std must have 1 or 3 values",
            )?;
            mean.iter().try_for_each(|mean| within("a mean", mean, VALUES))?;
            std.iter().try_for_each(|std| within("a std", std, 0.0001..=*VALUES.end()))
        }
        RandomChoice { choices } => require(!choices.is_empty(), "there must be at least one choice"),
        TrivialAugmentWide { filter } => warp_filter(*filter),
        RandAugment { count, magnitude, filter } => within("the count", count, 0..=64)
            .and(within("the magnitude", magnitude, 0..=30))
            .and(warp_filter(*filter)),
        Mixup { alpha } | Cutmix { alpha } => within("alpha", alpha, POSITIVE),
    }
}

fn require(holds: bool, otherwise: &str) -> Verdict {
    if holds { Ok(()) } else { Err(otherwise.to_owned()) }
}

/// NaN is within nothing.
fn within<T: PartialOrd + Debug>(what: &str, value: &T, bounds: RangeInclusive<T>) -> Verdict {
    require(
        bounds.contains(value),
        &format!("{what} must be from {:?} to {:?}, not {value:?}", bounds.start(), bounds.end()),
    )
}

fn range<T: PartialOrd + Debug + Clone>(
    what: &str,
    range: &RangeInclusive<T>,
    bounds: RangeInclusive<T>,
) -> Verdict {
    within(what, range.start(), bounds.clone()).and(within(what, range.end(), bounds))?;
    require(range.start() <= range.end(), &format!("the range of {what}, {range:?}, is reversed"))
}

fn sides(size: &[usize; 2]) -> Verdict {
    within("the height", &size[0], SIDES).and(within("the width", &size[1], SIDES))
}

fn colour(fill: &[f32; 3]) -> Verdict {
    fill.iter().try_for_each(|value| within("a fill value", value, 0.0..=1.0))
}

fn warp_filter(filter: Filter) -> Verdict {
    let antialiases = matches!(filter, Filter::BilinearAntialias | Filter::BicubicAntialias);
    require(!antialiases, "only resizing antialiases: use Nearest, Bilinear or Bicubic")
}
