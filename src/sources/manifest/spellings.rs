//! The ways in which an id may spell a file's name, and an index of them.

use std::borrow::Cow;

use crate::pipeline::random::hash_bytes;
use crate::sources::classes::composed;

/// A path's spellings, the most exact first.
fn spellings(name: &str) -> [&str; 4] {
    let file_name = &name[name.bytes().rposition(|byte| byte == b'/').map_or(0, |slash| slash + 1)..];
    [name, without_extension(name), file_name, without_extension(file_name)]
}

fn without_extension(name: &str) -> &str {
    &name[..name.bytes().rposition(|byte| byte == b'.').unwrap_or(name.len())]
}

fn loosely(name: &str) -> String {
    match composed(name) {
        Cow::Borrowed(ascii) => ascii.to_ascii_lowercase(),
        Cow::Owned(other) => other.to_lowercase(),
    }
}

/// How far a name is from an id, if it fits at all.
pub(super) fn looseness(name: &str, id: &str, is_whole_path: bool) -> Option<usize> {
    let allowed = if is_whole_path { 2 } else { 4 };
    let place = |name: &str, id: &str| spellings(name)[..allowed].iter().position(|&spelling| spelling == id);
    place(name, id)
        .or_else(|| place(&name.to_lowercase(), &id.to_lowercase()).map(|_| 4))
        .or_else(|| place(&composed(name), &composed(id)).map(|place| 5 + place))
        .or_else(|| place(&loosely(name), &loosely(id)).map(|_| 9))
}

/// It keeps hashes, since strings would take ten times the memory.
pub(super) struct SpellingIndex {
    /// A spelling's hash above its name's index, sorted.
    entries: Vec<u64>,
    /// Where each range of hashes starts, and the last ends. Searching all the entries misses the cache at every step.
    starts: Vec<u32>,
}

fn hash_of(spelling: &str) -> u64 {
    hash_bytes(spelling) >> 32
}

fn range_of(hash: u64, ranges: usize) -> usize {
    ((hash * ranges as u64) >> 32) as usize
}

impl SpellingIndex {
    pub fn of<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let (ranges, mut entries) = (names.len() + 1, Vec::with_capacity(4 * names.len()));
        for (index, name) in (0..).zip(names) {
            entries.extend(spellings(&loosely(name)).map(|spelling| hash_of(spelling) << 32 | index));
        }
        entries.sort_unstable();
        entries.dedup();
        let mut starts = Vec::with_capacity(ranges + 1);
        for (at, entry) in (0..).zip(&entries) {
            starts.resize(range_of(entry >> 32, ranges) + 1, at);
        }
        starts.resize(ranges + 1, entries.len() as u32);
        Self { entries, starts }
    }

    /// The indices of the names that may fit.
    pub fn candidates(&self, id: &str) -> impl Iterator<Item = usize> {
        let hash = hash_of(&loosely(id));
        let range = range_of(hash, self.starts.len() - 1);
        let near = &self.entries[self.starts[range] as usize..self.starts[range + 1] as usize];
        let first = near.partition_point(|entry| entry >> 32 < hash);
        let equal = near[first..].iter().take_while(move |&entry| entry >> 32 == hash);
        equal.map(|&entry| entry as u32 as usize)
    }
}
