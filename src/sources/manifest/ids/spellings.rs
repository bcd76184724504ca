//! The ways in which an id may spell a file's name, and an index of them.

use std::borrow::Cow;

use crate::pipeline::random::hash_bytes;
use crate::sources::names::composed;

/// What an id may be.
#[derive(Clone, Copy, PartialEq)]
pub enum IdScope {
    /// It must be the file's whole path under the folder.
    Path,
    /// It may also be the file's name alone.
    PathOrFileName,
}

/// How much of a file's path an id spells, the most first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Spelling {
    Path,
    PathWithoutExtension,
    FileName,
    FileStem,
}

/// How well an id fits a file, the best first.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum IdFit {
    Exact(Spelling),
    OtherCase,
    OtherUnicodeForm(Spelling),
    OtherCaseAndForm,
}

impl IdFit {
    /// Returns `None` if the id does not fit the file's name at all.
    pub fn of(name: &str, id: &str, scope: IdScope) -> Option<Self> {
        if let Some(spelling) = spelling_of(name, id, scope) {
            return Some(Self::Exact(spelling));
        }
        if spelling_of(&name.to_lowercase(), &id.to_lowercase(), scope).is_some() {
            return Some(Self::OtherCase);
        }
        if let Some(spelling) = spelling_of(&composed(name), &composed(id), scope) {
            return Some(Self::OtherUnicodeForm(spelling));
        }
        spelling_of(&loosely(name), &loosely(id), scope)?;
        Some(Self::OtherCaseAndForm)
    }
}

fn spelling_of(name: &str, id: &str, scope: IdScope) -> Option<Spelling> {
    if id == name {
        return Some(Spelling::Path);
    }
    if id == without_extension(name) {
        return Some(Spelling::PathWithoutExtension);
    }
    if scope == IdScope::Path {
        return None;
    }
    let file_name = file_name_of(name);
    if id == file_name {
        return Some(Spelling::FileName);
    }
    if id == without_extension(file_name) {
        return Some(Spelling::FileStem);
    }
    None
}

fn file_name_of(name: &str) -> &str {
    match name.bytes().rposition(|byte| byte == b'/') {
        Some(slash) => &name[slash + 1..],
        None => name,
    }
}

fn without_extension(name: &str) -> &str {
    match name.bytes().rposition(|byte| byte == b'.') {
        Some(dot) => &name[..dot],
        None => name,
    }
}

/// Puts a name in lower case and in one Unicode form.
fn loosely(name: &str) -> String {
    match composed(name) {
        Cow::Borrowed(ascii) => ascii.to_ascii_lowercase(),
        Cow::Owned(other) => other.to_lowercase(),
    }
}

/// Finds the files that an id may spell. It keeps hashes, since strings would take ten times the
/// memory.
pub struct SpellingIndex {
    /// An entry for each spelling of each file, sorted by hash.
    entries: Vec<SpellingEntry>,
    /// The hashes are cut into equal buckets, and this has where each starts in `entries`, and
    /// where the last ends. A binary search of all the entries would miss the cache at every step.
    bucket_starts: Vec<u32>,
}

/// From the top bit down, this has 31 bits of a spelling's hash, a bit that is set if the spelling
/// leaves out the file's folder, and 32 bits of the file's index.
///
/// The middle bit sorts whole paths first. So a search for a path never walks past the million
/// files that are called `image.png`, each in a folder of its own.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
struct SpellingEntry(u64);

const HASH_BITS: u32 = 31;

impl SpellingEntry {
    fn new(hash: u64, lacks_folder: bool, file: u32) -> Self {
        Self(hash << 33 | u64::from(lacks_folder) << 32 | u64::from(file))
    }

    fn hash(self) -> u64 {
        self.0 >> 33
    }

    fn file(self) -> usize {
        self.0 as u32 as usize
    }
}

fn hash_of(spelling: &str) -> u64 {
    hash_bytes(spelling) >> (u64::BITS - HASH_BITS)
}

fn bucket_of(hash: u64, buckets: usize) -> usize {
    ((hash * buckets as u64) >> HASH_BITS) as usize
}

impl SpellingIndex {
    pub fn new<'a>(names: impl ExactSizeIterator<Item = &'a str>) -> Self {
        let buckets = names.len() + 1;
        let mut entries = Vec::with_capacity(4 * names.len());
        for (file, name) in (0..).zip(names) {
            let path = loosely(name);
            let mut add = |text: &str, lacks_folder| {
                for spelling in [text, without_extension(text)] {
                    entries.push(SpellingEntry::new(hash_of(spelling), lacks_folder, file));
                }
            };
            add(&path, false);
            let file_name = file_name_of(&path);
            if file_name.len() < path.len() {
                add(file_name, true);
            }
        }
        entries.sort_unstable();

        let mut bucket_starts = Vec::with_capacity(buckets + 1);
        for (at, entry) in (0..).zip(&entries) {
            // This entry starts its bucket and any empty ones before, unless an earlier one has.
            bucket_starts.resize(bucket_of(entry.hash(), buckets) + 1, at);
        }
        bucket_starts.resize(buckets + 1, entries.len() as u32);
        Self {
            entries,
            bucket_starts,
        }
    }

    /// Returns the indices of the files that the id may fit. Hashes collide, so some do not fit,
    /// and one may come twice.
    pub fn candidates(&self, id: &str, scope: IdScope) -> impl Iterator<Item = usize> {
        let hash = hash_of(&loosely(id));
        let bucket = bucket_of(hash, self.bucket_starts.len() - 1);
        let start = self.bucket_starts[bucket] as usize;
        let end = self.bucket_starts[bucket + 1] as usize;
        let entries = &self.entries[start..end];

        let least = SpellingEntry::new(hash, false, 0);
        let most = SpellingEntry::new(hash, scope == IdScope::PathOrFileName, u32::MAX);
        let first = entries.partition_point(|&entry| entry < least);
        entries[first..]
            .iter()
            .take_while(move |&&entry| entry <= most)
            .map(|entry| entry.file())
    }
}
