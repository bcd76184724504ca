//! Finds the shards that a pattern's matches lack, by the numbers in their names.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;
use std::path::Path;

use glob::Pattern;

use super::shard::Shard;
use crate::error::Error;
use crate::sources::shards::pattern::expand_braces;

/// Shorter numbers are as likely to be those of classes.
const LEAST_DIGITS_IN_A_COUNT: usize = 3;
/// A name can state any total, so the search for a missing one must have an end.
const MOST_MATCHES_TRIED: usize = 1 << 20;

/// What the names of one set of shards share.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct ShardSeries<'a> {
    folder: Option<&'a Path>,
    /// What precedes the number.
    before: &'a str,
    /// The total, if the names have `NUMBER-of-TOTAL`.
    total: Option<&'a str>,
    /// This tells a shard from its index, or from half a download.
    extension: &'a str,
}

/// A shard whose name has been taken apart.
struct NumberedShard<'a> {
    shard: &'a Shard,
    series: ShardSeries<'a>,
    number: u64,
    digits: usize,
    /// All that follows the number. It may have a hash that differs from shard to shard.
    after: &'a str,
}

/// Returns the error for the first missing shard. `name_pattern` is the last part of the pattern.
/// A shard that it would not have matched was left out on purpose.
pub fn first_missing(shards: &[Shard], name_pattern: &str) -> Option<Error> {
    let wildcards = wildcards_in(name_pattern);
    if wildcards.is_empty() {
        return None;
    }
    let mut by_series = BTreeMap::<_, Vec<_>>::new();
    for shard in shards.iter().filter_map(NumberedShard::of) {
        by_series.entry(shard.series).or_default().push(shard);
    }
    let mut tries_left = MOST_MATCHES_TRIED / wildcards.len();
    for (series, members) in by_series {
        let example = &members[0];
        let numbers: BTreeSet<_> = members.iter().map(|member| member.number).collect();
        let digits = members.iter().map(|member| member.digits).min()?;
        let Some(expected) = series.expected_numbers(&numbers, digits) else {
            continue;
        };
        let total = expected.end - expected.start;
        for number in expected.filter(|number| !numbers.contains(number)) {
            tries_left = tries_left.checked_sub(1)?;
            let start = format!("{}{number:0digits$}", series.before);
            let likely_name = format!("{start}{}", example.after);
            if wildcards
                .iter()
                .any(|pattern| pattern.matches(&likely_name))
            {
                let path = example
                    .shard
                    .shown()
                    .with_file_name(series.name_from(&start));
                return Some(missing_shard(&path, numbers.len(), total));
            }
        }
    }
    None
}

/// Returns those of a pattern's spellings that match whatever is there.
fn wildcards_in(name_pattern: &str) -> Vec<Pattern> {
    // A range in braces names each shard that it wants.
    if name_pattern.contains("..") {
        return Vec::new();
    }
    let mut spellings = expand_braces(name_pattern).unwrap_or_default();
    spellings.retain(|spelling| spelling.contains(['*', '?', '[']));
    spellings
        .iter()
        .filter_map(|spelling| Pattern::new(spelling).ok())
        .collect()
}

fn missing_shard(path: &Path, found: usize, total: u64) -> Error {
    let reason = format!(
        "there is no such shard, and the pattern finds {found} of the {total}: \
         fetch or write it again, or call the Shards' allow_missing() to read the others"
    );
    Error::io(path, reason).ending_pass()
}

impl<'a> NumberedShard<'a> {
    /// Finds the number before `-of-`, or else the last one in the name.
    fn of(shard: &'a Shard) -> Option<Self> {
        let path = Path::new(shard.name());
        let name = path.file_name()?.to_str()?;
        let is_digit = |sign: char| sign.is_ascii_digit();
        let (up_to_number, total) = match name.rsplit_once("-of-") {
            Some((start, rest)) if start.ends_with(is_digit) && rest.starts_with(is_digit) => {
                (start, rest.split(|sign| !is_digit(sign)).next())
            }
            _ => (name.trim_end_matches(|sign| !is_digit(sign)), None),
        };
        let before = up_to_number.trim_end_matches(is_digit);
        let number = &up_to_number[before.len()..];
        let after = &name[up_to_number.len()..];
        let extension = after.find('.').map_or("", |dot| &after[dot..]);
        let series = ShardSeries {
            folder: path.parent(),
            before,
            total,
            extension,
        };
        Some(Self {
            shard,
            series,
            number: number.parse().ok()?,
            digits: number.len(),
            after,
        })
    }
}

impl ShardSeries<'_> {
    /// Returns the numbers that the series should have. It is `None` if it has them all by its own
    /// total, or if its numbers are no count.
    fn expected_numbers(&self, found: &BTreeSet<u64>, digits: usize) -> Option<Range<u64>> {
        let least = *found.first()?;
        let most = *found.last()?;
        let count = found.len() as u64;
        if let Some(total) = self.total {
            let total: u64 = total.parse().ok()?;
            if count >= total {
                return None;
            }
            // Some writers count from 1.
            let first = if least > 0 && most == total { 1 } else { 0 };
            return Some(first..total.saturating_add(first));
        }
        // Identifiers such as `n01440764` begin anywhere, and lie far apart.
        let is_count = least <= 1 && digits >= LEAST_DIGITS_IN_A_COUNT && most < 2 * count;
        if is_count {
            Some(least..most + 1)
        } else {
            None
        }
    }

    /// Completes a name that ends with a shard's number.
    fn name_from(&self, start: &str) -> String {
        match self.total {
            Some(total) => format!("{start}-of-{total}{}", self.extension),
            None => format!("{start}{}", self.extension),
        }
    }
}
