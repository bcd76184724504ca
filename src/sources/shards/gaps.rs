//! Finds the shards that a pattern's matches lack, by the numbers in their names.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use glob::Pattern;

use super::Shard;
use super::census::allowing;
use super::location::expand_braces;
use crate::error::Error;

/// Shorter numbers are as likely to be those of classes.
const LEAST_DIGITS_IN_A_COUNT: usize = 3;
/// A name can state any total.
const MOST_NAMES_TRIED: usize = 1 << 20;

/// What the names of one set of shards share.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
struct Series<'a> {
    folder: Option<&'a Path>,
    before: &'a str,
    /// If the names are `NUMBER-of-TOTAL`.
    total: Option<&'a str>,
    /// Tells a shard from its index, or from half a download.
    extension: &'a str,
}

/// The numbers that a series has.
struct Found<'a> {
    numbers: BTreeSet<u64>,
    /// Of the shortest.
    digits: usize,
    any_shard: &'a Shard,
    /// What follows the number in that shard's name.
    after: &'a str,
}

/// A shard that `name_pattern` would not have matched was left out on purpose.
pub(super) fn first_missing(shards: &[Shard], name_pattern: &str) -> Option<Error> {
    // A range in braces names each shard that it wants.
    if name_pattern.contains("..") {
        return None;
    }
    let spellings = expand_braces(name_pattern).ok()?;
    let has_wildcard = |spelling: &&String| spelling.contains(['*', '?', '[']);
    let patterns: Vec<_> =
        spellings.iter().filter(has_wildcard).flat_map(|text| Pattern::new(text)).collect();
    if patterns.is_empty() {
        return None;
    }

    let mut all = BTreeMap::new();
    for (series, one) in shards.iter().filter_map(numbered) {
        let found = all.entry(series).or_insert(Found { numbers: BTreeSet::new(), ..one });
        found.digits = found.digits.min(one.digits);
        found.numbers.extend(one.numbers);
    }
    let mut names_left = MOST_NAMES_TRIED / patterns.len();
    for (series, found) in &all {
        let Some((first, total)) = series.expected(found) else { continue };
        let Found { numbers, digits, any_shard, after } = found;
        for number in (first..first.saturating_add(total)).filter(|number| !numbers.contains(number)) {
            names_left = names_left.checked_sub(1)?;
            let start = format!("{}{number:0digits$}", series.before);
            if patterns.iter().any(|pattern| pattern.matches(&format!("{start}{after}"))) {
                let stated_total = series.total.map(|total| format!("-of-{total}")).unwrap_or_default();
                let name = format!("{start}{stated_total}{}", series.extension);
                let reason = format!(
                    "there is no such shard, and the pattern finds {} of the {total}: fetch or write it again, or {}",
                    numbers.len(),
                    allowing("the others")
                );
                return Some(Error::io(any_shard.shown().with_file_name(name), reason).ending_pass());
            }
        }
    }
    None
}

/// A shard's series, and its number there.
fn numbered(shard: &Shard) -> Option<(Series<'_>, Found<'_>)> {
    let path = Path::new(shard.name());
    let name = path.file_name()?.to_str()?;
    let is_digit = |sign: char| sign.is_ascii_digit();
    let (start, total) = match name.rsplit_once("-of-") {
        Some((start, rest)) if start.ends_with(is_digit) && rest.starts_with(is_digit) => {
            (start, rest.split(|sign| !is_digit(sign)).next())
        }
        _ => (name.trim_end_matches(|sign| !is_digit(sign)), None),
    };
    let before = start.trim_end_matches(is_digit);
    let number = &start[before.len()..];
    let after = &name[start.len()..];
    let extension = after.find('.').map_or("", |dot| &after[dot..]);
    let found =
        Found { numbers: [number.parse().ok()?].into(), digits: number.len(), any_shard: shard, after };
    Some((Series { folder: path.parent(), before, total, extension }, found))
}

impl Series<'_> {
    /// The first number that it should have, and how many in all. `None` if the numbers are no count.
    fn expected(&self, found: &Found) -> Option<(u64, u64)> {
        let least = *found.numbers.first()?;
        let most = *found.numbers.last()?;
        let count = found.numbers.len() as u64;
        match self.total {
            Some(total) => {
                let total = total.parse().ok().filter(|&total| count < total)?;
                // Some writers count from 1.
                Some((u64::from(least > 0 && most == total), total))
            }
            None if least <= 1 && found.digits >= LEAST_DIGITS_IN_A_COUNT && most < 2 * count => {
                Some((least, most + 1 - least))
            }
            None => None,
        }
    }
}
