//! Which arguments each operation takes. No match here has a catch-all arm.

use super::bounds::{
    DEGREES, FACTORS, HUES, POSITIVE, SHEARS, SIDES, UNIT, VALUES, Verdict, colour, padding_colour, range,
    require, sides, warp_filter, within,
};
use super::operation::Operation;
use super::{Affine, Erasing, wgsl};

impl Operation {
    pub fn check_arguments(&self) -> Verdict {
        use Operation::*;
        match self {
            FlipHorizontal { probability }
            | FlipVertical { probability }
            | RandomApply { probability, .. } => within("the probability", probability, UNIT),
            Resize { size, .. }
            | ResizeToFit { size, .. }
            | ResizeToCover { size, .. }
            | CenterCrop { size } => sides(size),
            CornerCrop { size, .. } => sides(size),
            CenterCropWith { size, padding, .. } => sides(size).and(padding_colour(padding)),
            Pad { margins, padding } => {
                margins.iter().try_for_each(|margin| within("a margin", margin, 0..=*SIDES.end()))?;
                padding_colour(padding)
            }
            ResizeShorterSide { length, .. } => within("the length", length, SIDES),
            Letterbox { size, fill, .. } => sides(size).and(colour(fill)),
            RandomCrop { size, margin, padding } => {
                sides(size).and(within("the margin", margin, 0..=*SIDES.end())).and(padding_colour(padding))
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
            RandomPerspective { distortion, filter, fill } => {
                within("the distortion", distortion, UNIT).and(warp_filter(*filter)).and(colour(fill))
            }
            GaussianNoise { mean, sigma } => {
                within("the mean", mean, -1.0..=1.0).and(range("sigma", sigma, FACTORS))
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
            RandomErasing { probability, options: Erasing { scale, ratio, value, random_color, count } } => {
                range("count", count, 1..=64)?;
                require(!random_color || value.is_none(), "a random colour cannot have a value")?;
                within("the probability", probability, UNIT)
                    .and(range("scale", scale, UNIT))
                    .and(range("ratio", ratio, POSITIVE))?;
                value.iter().flatten().try_for_each(|value| within("the value", value, VALUES))
            }
            Wgsl { code, ranges } => {
                within("the number of ranges", &ranges.len(), 0..=wgsl::MOST_NUMBERS)?;
                ranges.iter().try_for_each(|numbers| range("a number", numbers, -1e30..=1e30))?;
                wgsl::check(code)
            }
            Normalize { mean, std } => {
                require(
                    [mean, std].iter().all(|values| matches!(values.len(), 1 | 3)),
                    "mean and std must have 1 or 3 values",
                )?;
                // Far enough past 1 to leave room for shifts and scales that are meant.
                require(
                    !mean.iter().any(|&mean| mean > 4.0) && !std.iter().any(|&std| std > 16.0),
                    "values run from 0 to 1, and this mean or std is on the scale of 255: divide both by 255",
                )?;
                mean.iter().try_for_each(|mean| within("a mean", mean, VALUES))?;
                std.iter().try_for_each(|std| within("a std", std, 0.0001..=*VALUES.end()))
            }
            RandomChoice { choices } => require(!choices.is_empty(), "there must be at least one choice"),
            TrivialAugmentWide { filter } => warp_filter(*filter),
            RandAugment { count, magnitude, filter } => within("the count", count, 0..=64)
                .and(within("the magnitude", magnitude, 0..=30))
                .and(warp_filter(*filter)),
            AutoAugment { filter, fill, .. } => warp_filter(*filter).and(fill.iter().try_for_each(colour)),
            Augmix { options, filter } => options.check().and(warp_filter(*filter)),
            TimmAutoAugment { config, filters, fill } => {
                config.check().and(require(!filters.is_empty(), "there must be at least one filter"))?;
                filters.iter().copied().try_for_each(warp_filter).and(colour(fill))
            }
            Mixup { alpha } | Cutmix { alpha } => within("alpha", alpha, POSITIVE),
        }
    }
}
