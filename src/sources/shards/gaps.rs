//! Finds the shards that a pattern's matches lack, by the numbers in their names.

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::fs;
use std::path::Path;

use super::Shard;
use crate::runtime::Warning;

/// Shorter numbers are as likely to be those of classes.
const LEAST_DIGITS_IN_A_COUNT: usize = 3;

/// What the names of one set of shards share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Series {
    before: String,
    /// As the names spell it, if they are `NUMBER-of-TOTAL`.
    total: Option<String>,
    /// Tells a shard from its index, or from half a download.
    extension: String,
}

/// The numbers that a series has.
struct Found<'a> {
    numbers: BTreeSet<u64>,
    /// Of the shortest.
    digits: usize,
    any_shard: &'a Shard,
}

/// Local shards that exist and do not match were left out on purpose. So were all but one remote shard.
pub(super) fn warning(shards: &[Shard]) -> Option<Warning> {
    let mut all = BTreeMap::new();
    for shard in shards {
        let name = Path::new(shard.name());
        if let Some((series, number, digits)) = name.file_name().and_then(numbered) {
            let none = Found { numbers: BTreeSet::new(), digits, any_shard: shard };
            let found = all.entry((name.parent(), series)).or_insert(none);
            found.numbers.insert(number);
            found.digits = found.digits.min(digits);
        }
    }
    let text = all.into_iter().find_map(|((_, series), mut found)| {
        series.gap(&found)?;
        match found.any_shard.local_path() {
            Some(path) => found.numbers.extend(series.numbers_in(path.parent()?)),
            None if shards.len() == 1 => return None,
            None => {}
        }
        let (name, total) = series.gap(&found)?;
        Some(format!(
            "{}: there is no such shard, so its samples are left out ({} of the {total} shards missing): \
             fetch or write it again",
            found.any_shard.shown().with_file_name(name).display(),
            total - found.numbers.len() as u64,
        ))
    })?;
    Some(Warning::raise("missing shards", &text))
}

/// A file's series, its number there, and how many digits spell that.
fn numbered(name: &OsStr) -> Option<(Series, u64, usize)> {
    let (name, is_digit) = (name.to_str()?, |sign: char| sign.is_ascii_digit());
    let (start, total) = match name.rsplit_once("-of-") {
        Some((start, rest)) if start.ends_with(is_digit) && rest.starts_with(is_digit) => {
            (start, rest.split(|sign| !is_digit(sign)).next())
        }
        _ => (name.trim_end_matches(|sign| !is_digit(sign)), None),
    };
    let before = start.trim_end_matches(is_digit);
    let (number, after) = (&start[before.len()..], &name[start.len()..]);
    let extension = after.find('.').map_or("", |dot| &after[dot..]).to_owned();
    let series = Series { before: before.to_owned(), total: total.map(str::to_owned), extension };
    Some((series, number.parse().ok()?, number.len()))
}

impl Series {
    /// The first missing shard's name, and how many there should be in all.
    fn gap(&self, &Found { ref numbers, digits, .. }: &Found) -> Option<(String, u64)> {
        let (least, most, count) = (*numbers.first()?, *numbers.last()?, numbers.len() as u64);
        let (first, total) = match &self.total {
            // Some writers count from 1.
            Some(total) => total.parse().ok().map(|total| (u64::from(least > 0 && most == total), total))?,
            None if least <= 1 && digits >= LEAST_DIGITS_IN_A_COUNT && most < 2 * count => {
                (least, most + 1 - least)
            }
            None => return None,
        };
        let missing = (first..).find(|number| !numbers.contains(number)).filter(|_| count < total)?;
        let after = self.total.as_ref().map_or_else(String::new, |total| format!("-of-{total}"));
        Some((format!("{}{missing:0digits$}{after}{}", self.before, self.extension), total))
    }

    fn numbers_in(&self, folder: &Path) -> impl Iterator<Item = u64> {
        let files = fs::read_dir(folder).into_iter().flatten().flatten();
        let numbered = files.filter_map(|file| numbered(&file.file_name()));
        numbered.filter(move |(series, ..)| series == self).map(|(_, number, _)| number)
    }
}
