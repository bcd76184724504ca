//! Reads the text by which timm names a policy, such as `rand-m9-mstd0.5-inc1`.

use std::fmt::Debug;
use std::ops::RangeInclusive;
use std::str::FromStr;

use super::change::Change;
use super::tables::{self, Entry};
use crate::augment::augmix::LENGTHS;
use crate::augment::bounds::{POSITIVE, UNIT, require, within};

#[derive(Clone, Debug, PartialEq)]
pub(super) struct Config {
    pub choice: Choice,
    /// Of the noise in each magnitude. If it is infinite, a magnitude is uniform up to its own.
    pub deviation: f64,
    pub most_magnitude: f64,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Choice {
    /// One of the lists, whole.
    List(Vec<Vec<Entry>>),
    /// This many entries, each as likely every time.
    Repeating(usize, Vec<Entry>),
    /// This many different entries, by their weights.
    Weighted(usize, Vec<(Entry, f64)>),
    /// Chains of AugMix's changes.
    Mixture { width: usize, depth: RangeInclusive<usize>, alpha: f64, magnitude: u8 },
}

/// timm passes over what it cannot read. This refuses it.
pub(super) fn parse(text: &str) -> Result<Config, String> {
    let mut parts = text.split('-');
    let revised = |(change, probability, magnitude): Entry| match change {
        Change::Posterize | Change::PosterizeOriginal => (change.increasing(), probability, magnitude),
        _ => (change, probability, magnitude),
    };
    let lists = match parts.next().unwrap_or_default() {
        "rand" => return rand_augment(parts),
        "augmix" => return augmix(parts),
        "original" => tables::ORIGINAL.map(Vec::from).into(),
        "originalr" => tables::ORIGINAL.map(|pair| pair.map(revised).into()).into(),
        "v0" => tables::V0.map(Vec::from).into(),
        "v0r" => tables::V0.map(|pair| pair.map(revised).into()).into(),
        "3a" => tables::THREE_AUGMENT.map(Vec::from).into(),
        name => {
            return Err(format!(
                "the policy must be rand, augmix, original, originalr, v0, v0r or 3a, not {name:?}"
            ));
        }
    };
    let mut deviation = None;
    for part in parts {
        let ("mstd", value) = setting(part) else {
            return Err(format!("this policy's only setting is mstd, not {part:?}"));
        };
        deviation.get_or_insert(number("mstd", value, 0.0..=f64::MAX)?);
    }
    Ok(Config { choice: Choice::List(lists), deviation: deviation.unwrap_or(0.0), most_magnitude: 10.0 })
}

fn rand_augment<'a>(parts: impl Iterator<Item = &'a str>) -> Result<Config, String> {
    let (mut magnitude, mut count, mut probability, mut increases) = (10, 2, 0.5, false);
    // As in timm, the first of these counts, and the last of the others.
    let (mut deviation, mut most, mut set) = (None, None, None);
    for part in parts {
        match setting(part) {
            ("m", value) => magnitude = number("m", value, 0..=100)?,
            ("n", value) => count = number("n", value, 0..=64)?,
            ("p", value) => probability = number("p", value, UNIT)?,
            ("inc", value) => increases = number("inc", value, 0..=1)? == 1,
            ("mstd", value) => deviation = deviation.or(Some(number("mstd", value, 0.0..=f64::MAX)?)),
            ("mmax", value) => most = most.or(Some(number("mmax", value, 1..=100)?)),
            _ if matches!(part, "t3a" | "t3aw" | "tweights") => set = set.or(Some(part)),
            _ => {
                return Err(format!(
                    "rand's settings are m, n, p, mstd, mmax, inc, t3a, t3aw and tweights, not {part:?}"
                ));
            }
        }
    }
    let entry = |change: Change| (change, probability, magnitude);
    let weighted = |(change, weight)| (entry(change), weight);
    let choice = match set {
        Some("t3a") => Choice::Repeating(count, tables::THREE.map(entry).into()),
        Some("t3aw") => Choice::Weighted(count, tables::WEIGHTED_THREE.map(weighted).into()),
        Some(_) => Choice::Weighted(count, tables::WEIGHTED.map(weighted).into()),
        None if increases => {
            Choice::Repeating(count, tables::PLAIN.map(Change::increasing).map(entry).into())
        }
        None => Choice::Repeating(count, tables::PLAIN.map(entry).into()),
    };
    if let Choice::Weighted(_, entries) = &choice {
        require(
            count <= entries.len(),
            &format!("n must be at most {}, since no operation repeats", entries.len()),
        )?;
    }
    let deviation =
        deviation.map_or(0.0, |deviation| if deviation > 100.0 { f64::INFINITY } else { deviation });
    Ok(Config { choice, deviation, most_magnitude: f64::from(most.unwrap_or(10u8)) })
}

fn augmix<'a>(parts: impl Iterator<Item = &'a str>) -> Result<Config, String> {
    let (mut magnitude, mut width, mut depth, mut alpha, mut deviation) = (3, 3, 1..=3, 1.0, None);
    for part in parts {
        match setting(part) {
            ("m", value) => magnitude = number("m", value, 0..=100)?,
            ("w", value) => width = number("w", value, LENGTHS)?,
            ("d", "0") => depth = 1..=3,
            ("d", value) => depth = number("d", value, LENGTHS).map(|depth| depth..=depth)?,
            ("a", value) => alpha = number("a", value, POSITIVE)?,
            ("mstd", value) => deviation = deviation.or(Some(number("mstd", value, 0.0..=f64::MAX)?)),
            // It chooses between two ways to compute the same blend.
            ("b", "0" | "1") => {}
            _ => return Err(format!("augmix's settings are m, w, d, a, b0, b1 and mstd, not {part:?}")),
        }
    }
    let choice = Choice::Mixture { width, depth, alpha, magnitude };
    Ok(Config { choice, deviation: deviation.unwrap_or(f64::INFINITY), most_magnitude: 10.0 })
}

/// A name, and the number after it.
fn setting(part: &str) -> (&str, &str) {
    part.split_at(part.find(|letter: char| letter.is_ascii_digit()).unwrap_or(part.len()))
}

fn number<T: FromStr + PartialOrd + Debug>(
    name: &str,
    text: &str,
    bounds: RangeInclusive<T>,
) -> Result<T, String> {
    let value = text.parse().map_err(|_| format!("{text:?} is not a value that {name} can have"))?;
    within(name, &value, bounds).map(|()| value)
}
