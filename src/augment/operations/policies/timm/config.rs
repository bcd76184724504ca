//! Reads the text by which timm names a policy, such as `rand-m9-mstd0.5-inc1`.
//!
//! The text is a name and then settings, with dashes between. timm passes over a setting that it
//! cannot read, and this refuses it. If one is given twice, the same one counts as in timm: the
//! first `mstd`, `mmax` or `t`, and the last of any other.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::tables::{self, TimmEntry};
use super::transform::TimmTransform;
use crate::augment::operations::bounds::{POSITIVE, UNIT, check_value};
use crate::augment::operations::policies::augmix::WIDTHS_AND_DEPTHS;

const USUAL_MOST_MAGNITUDE: u8 = 10;
/// timm takes a greater `mstd` of RandAugment's to mean uniform noise.
const MOST_NORMAL_DEVIATION: f64 = 100.0;

#[derive(Clone, Debug, PartialEq)]
pub(super) struct TimmConfig {
    pub choice: TransformChoice,
    /// The standard deviation of the noise in each magnitude. If it is infinite, a magnitude is
    /// uniform from 0 to its own value instead.
    pub deviation: f64,
    /// What a noisy magnitude is clamped to.
    pub most_magnitude: f64,
}

/// How a policy picks an image's transforms.
#[derive(Clone, Debug, PartialEq)]
pub(super) enum TransformChoice {
    /// Takes one of the lists, whole.
    OneList(Vec<Vec<TimmEntry>>),
    /// Takes `count` entries, each as likely every time.
    Uniform {
        count: usize,
        entries: Vec<TimmEntry>,
    },
    /// Takes `count` different entries, by their weights.
    Weighted {
        count: usize,
        entries: Vec<(TimmEntry, f64)>,
    },
    /// Makes AugMix's chains.
    Chains {
        width: usize,
        depth: RangeInclusive<usize>,
        alpha: f64,
        magnitude: u8,
    },
}

pub(super) fn parse(text: &str) -> Result<TimmConfig, String> {
    let mut parts = text.split('-');
    let name = parts.next().unwrap_or_default();
    match name {
        "rand" => rand_augment(parts),
        "augmix" => augmix(parts),
        _ => auto_augment(name, parts),
    }
}

fn auto_augment<'a>(
    name: &str,
    settings: impl Iterator<Item = &'a str>,
) -> Result<TimmConfig, String> {
    let lists = match name {
        "original" => tables::ORIGINAL.map(Vec::from).into(),
        "originalr" => tables::ORIGINAL.map(revised).into(),
        "v0" => tables::V0.map(Vec::from).into(),
        "v0r" => tables::V0.map(revised).into(),
        "3a" => tables::THREE_AUGMENT.map(Vec::from).into(),
        _ => {
            return Err(format!(
                "the policy must be rand, augmix, original, originalr, v0, v0r or 3a, not {name:?}"
            ));
        }
    };
    let mut deviation = None;
    for setting in settings {
        let ("mstd", value) = split(setting) else {
            return Err(format!(
                "this policy's only setting is mstd, not {setting:?}"
            ));
        };
        deviation.get_or_insert(parse_deviation(value)?);
    }
    Ok(TimmConfig {
        choice: TransformChoice::OneList(lists),
        deviation: deviation.unwrap_or(0.0),
        most_magnitude: USUAL_MOST_MAGNITUDE.into(),
    })
}

/// In a policy whose name ends in `r`, posterizing gets stronger as the magnitude grows.
fn revised(entries: [TimmEntry; 2]) -> Vec<TimmEntry> {
    let mut entries = Vec::from(entries);
    for (transform, ..) in &mut entries {
        if matches!(
            transform,
            TimmTransform::Posterize | TimmTransform::PosterizeOriginal
        ) {
            *transform = transform.increasing();
        }
    }
    entries
}

fn rand_augment<'a>(settings: impl Iterator<Item = &'a str>) -> Result<TimmConfig, String> {
    let mut magnitude = 10;
    let mut count = 2;
    let mut probability = 0.5;
    let mut increases = false;
    let mut deviation = None;
    let mut most_magnitude = None;
    let mut table = None;
    for setting in settings {
        match split(setting) {
            ("m", value) => magnitude = parse_number("m", value, 0..=100)?,
            ("n", value) => count = parse_number("n", value, 0..=64)?,
            ("p", value) => probability = parse_number("p", value, UNIT)?,
            ("inc", value) => increases = parse_number("inc", value, 0..=1)? == 1,
            ("mstd", value) => deviation = deviation.or(Some(parse_deviation(value)?)),
            ("mmax", value) => {
                most_magnitude = most_magnitude.or(Some(parse_number("mmax", value, 1..=100)?))
            }
            _ if matches!(setting, "t3a" | "t3aw" | "tweights") => table = table.or(Some(setting)),
            _ => {
                return Err(format!(
                    "rand's settings are m, n, p, mstd, mmax, inc, t3a, t3aw and tweights, \
                     not {setting:?}"
                ));
            }
        }
    }

    let entry = |transform: TimmTransform| (transform, probability, magnitude);
    let choice = match table {
        Some("t3a") => uniform(count, &tables::THREE, entry),
        Some("t3aw") => weighted(count, &tables::WEIGHTED_THREE, entry)?,
        Some(_) => weighted(count, &tables::WEIGHTED, entry)?,
        None if increases => uniform(count, &tables::PLAIN.map(TimmTransform::increasing), entry),
        None => uniform(count, &tables::PLAIN, entry),
    };
    let deviation = deviation.unwrap_or(0.0);
    Ok(TimmConfig {
        choice,
        deviation: if deviation > MOST_NORMAL_DEVIATION {
            f64::INFINITY
        } else {
            deviation
        },
        most_magnitude: most_magnitude.unwrap_or(USUAL_MOST_MAGNITUDE).into(),
    })
}

fn uniform(
    count: usize,
    table: &[TimmTransform],
    entry: impl Fn(TimmTransform) -> TimmEntry,
) -> TransformChoice {
    TransformChoice::Uniform {
        count,
        entries: table.iter().copied().map(entry).collect(),
    }
}

fn weighted(
    count: usize,
    table: &[(TimmTransform, f64)],
    entry: impl Fn(TimmTransform) -> TimmEntry,
) -> Result<TransformChoice, String> {
    if count > table.len() {
        return Err(format!(
            "n must be at most {}, since no operation repeats",
            table.len()
        ));
    }
    let entries = table
        .iter()
        .map(|&(transform, weight)| (entry(transform), weight))
        .collect();
    Ok(TransformChoice::Weighted { count, entries })
}

fn augmix<'a>(settings: impl Iterator<Item = &'a str>) -> Result<TimmConfig, String> {
    let mut magnitude = 3;
    let mut width = 3;
    let mut depth = 1..=3;
    let mut alpha = 1.0;
    let mut deviation = None;
    for setting in settings {
        match split(setting) {
            ("m", value) => magnitude = parse_number("m", value, 0..=100)?,
            ("w", value) => width = parse_number("w", value, WIDTHS_AND_DEPTHS)?,
            ("d", "0") => depth = 1..=3,
            ("d", value) => {
                let fixed = parse_number("d", value, WIDTHS_AND_DEPTHS)?;
                depth = fixed..=fixed;
            }
            ("a", value) => alpha = parse_number("a", value, POSITIVE)?,
            ("mstd", value) => deviation = deviation.or(Some(parse_deviation(value)?)),
            // It only chooses between two ways to compute the same blend.
            ("b", "0" | "1") => {}
            _ => {
                return Err(format!(
                    "augmix's settings are m, w, d, a, b0, b1 and mstd, not {setting:?}"
                ));
            }
        }
    }
    Ok(TimmConfig {
        choice: TransformChoice::Chains {
            width,
            depth,
            alpha,
            magnitude,
        },
        deviation: deviation.unwrap_or(f64::INFINITY),
        most_magnitude: USUAL_MOST_MAGNITUDE.into(),
    })
}

/// Splits a setting before its first digit, into a name and a value.
fn split(setting: &str) -> (&str, &str) {
    let first_digit = setting.find(|letter: char| letter.is_ascii_digit());
    setting.split_at(first_digit.unwrap_or(setting.len()))
}

fn parse_deviation(text: &str) -> Result<f64, String> {
    parse_number("mstd", text, 0.0..=f64::MAX)
}

fn parse_number<T: FromStr + PartialOrd + Debug + Copy>(
    name: &str,
    text: &str,
    bounds: RangeInclusive<T>,
) -> Result<T, String> {
    let Ok(value) = text.parse() else {
        return Err(format!("{text:?} is not a value that {name} can have"));
    };
    check_value(name, value, bounds)?;
    Ok(value)
}
