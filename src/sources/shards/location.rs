//! Where shards are, and the patterns that name them.

use std::fmt;
use std::fs::File;
use std::io::Read;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;

#[cfg(feature = "remote")]
use super::remote::{Object, Remote};
use super::spelling::{advised, padding_advice};
use crate::disk;
use crate::error::secrets::{discreet_path, is_command, is_url};
use crate::error::{Error, Result};
use crate::sources::files;
use crate::sources::listing::name_of;

const MOST_SHARDS: usize = 1 << 20;
/// Of all the names together, each taken to be as long as the longest.
const MOST_NAME_BYTES: usize = 64 << 20;

/// A path, a pattern or a URL, made from a string or a path.
///
/// `*` and `?` match within a name, `{a,b}` gives alternatives, and `{000..127}` counts, keeping
/// the zeros. URLs need the `remote` feature.
#[derive(Clone, Debug)]
pub struct Location(Place);

#[derive(Clone)]
enum Place {
    Local(PathBuf),
    #[cfg(feature = "remote")]
    Remote(Remote),
}

/// What is taken for a path may be a command or a URL, with credentials.
impl fmt::Debug for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Local(path) => f.debug_tuple("Local").field(&discreet_path(path.clone())).finish(),
            #[cfg(feature = "remote")]
            Self::Remote(remote) => f.debug_tuple("Remote").field(remote).finish(),
        }
    }
}

impl<P: AsRef<Path>> From<P> for Location {
    fn from(path: P) -> Self {
        #[cfg(feature = "remote")]
        if let Some(url) = path.as_ref().to_str().filter(|text| text.contains("://")) {
            return Remote::new(url).into();
        }
        Self(Place::Local(disk::expand_home(path.as_ref())))
    }
}

#[cfg(feature = "remote")]
impl From<Remote> for Location {
    fn from(remote: Remote) -> Self {
        Self(Place::Remote(remote))
    }
}

impl Location {
    /// The part of the pattern that the files' own names match.
    pub(super) fn name_pattern(&self) -> String {
        match &self.0 {
            Place::Local(path) => path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
            #[cfg(feature = "remote")]
            Place::Remote(remote) => remote.name_pattern().unwrap_or_default(),
        }
    }

    pub(super) fn shards(self) -> Result<Vec<Shard>> {
        match self.0 {
            Place::Local(pattern) => local_shards(&pattern).map_err(|error| {
                if is_command(&pattern.to_string_lossy()) { refusal_of_command() } else { error }
            }),
            #[cfg(feature = "remote")]
            Place::Remote(remote) => remote.shards(),
        }
    }
}

/// Shows none of the command, which may hold a token anywhere.
pub(super) fn refusal_of_command() -> Error {
    Error::invalid(
        "feedline runs no command, as WebDataset's pipe: does: give the URL alone, \
         and each of curl's -H as a header of a Remote",
    )
}

fn local_shards(pattern: &Path) -> Result<Vec<Shard>> {
    let text = pattern.to_string_lossy();
    if text.contains("://") {
        return Err(Error::invalid("reading a URL needs feedline's `remote` feature"));
    }
    let refusal = |reason: &str| Error::invalid(reason).with_file(pattern);
    if is_url(&text) && !pattern.exists() {
        return Err(refusal(
            "it is a URL that lacks a slash, as a path object leaves it: give the URL as a string",
        ));
    }
    if pattern.is_dir() {
        return Err(refusal("it is a folder: name its shards with a pattern, such as FOLDER/train-*"));
    }
    // What exists is taken as it is spelled, whatever signs its name has.
    let base = pattern.ancestors().skip(1).find(|folder| folder.is_dir()).unwrap_or(Path::new(""));
    let rest = pattern.strip_prefix(base).unwrap_or(pattern);
    if pattern.exists() {
        return Ok(vec![Shard::local(base, rest)?]);
    }
    let mut shards = Vec::new();
    for rest in expand_braces(&rest.to_string_lossy()).map_err(|error| error.with_file(pattern))? {
        let glob = escaped(base).join(&rest);
        let visible = glob::MatchOptions { require_literal_leading_dot: true, ..glob::MatchOptions::new() };
        let before = shards.len();
        for path in glob::glob_with(&glob.to_string_lossy(), visible).map_err(|cause| refusal(cause.msg))? {
            let path = path.map_err(|cause| Error::io(cause.path(), cause.error().to_string()))?;
            // The matches do not keep a leading "./".
            let base = if path.starts_with(base) { base } else { base.strip_prefix(".").unwrap_or(base) };
            if !path.is_dir() {
                shards.push(Shard::local(base, path.strip_prefix(base).unwrap_or(&path))?);
            }
        }
        if shards.len() == before {
            let cause = advised("there is no such file", padding_advice(&text).as_deref());
            return Err(Error::io(base.join(rest), cause));
        }
    }
    distinct(shards)
}

/// A pattern that matches just `folder`. A Windows prefix is never a pattern, though it may hold a `?`.
fn escaped(folder: &Path) -> PathBuf {
    let parts = folder.components().map(|part| match part {
        Component::Normal(name) => glob::Pattern::escape(&name.to_string_lossy()).into(),
        other => other.as_os_str().to_owned(),
    });
    parts.collect()
}

/// A shard that came twice would have the same ids, and be the same samples, twice.
pub(super) fn distinct(shards: Vec<Shard>) -> Result<Vec<Shard>> {
    let mut names = std::collections::HashSet::new();
    match shards.iter().find(|shard| !names.insert(shard.identity())) {
        Some(twice) => Err(twice.blame(Error::invalid("the pattern names it twice"))),
        None => Ok(shards),
    }
}

/// All the spellings of a pattern with `{a,b}` and `{00..99}`, in order.
pub(super) fn expand_braces(pattern: &str) -> Result<Vec<String>> {
    let too_many = || Error::invalid(format!("the pattern names more than {MOST_SHARDS} shards"));
    let (mut braces, mut count, mut longest, mut rest) = (Vec::new(), 1usize, 0, pattern);
    while let Some((before, after)) = rest.split_once('{') {
        let (inside, after) =
            after.split_once('}').ok_or_else(|| Error::invalid("a brace in the pattern is not closed"))?;
        let choices: Vec<String> = match inside.split_once("..") {
            Some((first, last)) => match (first.parse::<usize>(), last.parse::<usize>()) {
                (Ok(start), Ok(end)) if start <= end && end - start >= MOST_SHARDS => return Err(too_many()),
                (Ok(start), Ok(end)) if start <= end && first.len() <= 20 => {
                    (start..=end).map(|number| format!("{number:0width$}", width = first.len())).collect()
                }
                _ => {
                    return Err(Error::invalid(format!(
                        "{{{inside}}} is not a rising range, such as {{000..127}}"
                    )));
                }
            },
            None => inside.split(',').map(str::to_owned).collect(),
        };
        count =
            count.checked_mul(choices.len()).filter(|&count| count <= MOST_SHARDS).ok_or_else(too_many)?;
        // Even an empty brace takes a step to spell.
        longest += before.len() + choices.iter().map(String::len).fold(1, usize::max);
        braces.push((before, choices));
        rest = after;
    }
    if count.saturating_mul(longest + rest.len()) > MOST_NAME_BYTES {
        return Err(Error::invalid(format!(
            "the pattern's names take more than {} MiB",
            MOST_NAME_BYTES >> 20
        )));
    }
    let spelling = |index: usize| {
        let (mut text, mut repeats) = (String::new(), count);
        for (before, choices) in &braces {
            repeats /= choices.len();
            text.extend([before, &*choices[index / repeats % choices.len()]]);
        }
        text + rest
    };
    Ok((0..count).map(spelling).collect())
}

/// One file of [`Shards`](crate::Shards).
#[derive(Clone)]
pub struct Shard(Arc<(String, Storage)>);

impl fmt::Debug for Shard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Shard").field(&(self.name(), &self.0.1)).finish()
    }
}

#[derive(Debug)]
pub(super) enum Storage {
    Local(PathBuf),
    #[cfg(feature = "remote")]
    Remote(Object),
}

impl Shard {
    pub(super) fn new(name: String, storage: Storage) -> Self {
        Self(Arc::new((name, storage)))
    }

    pub(super) fn local(base: &Path, relative: &Path) -> Result<Self> {
        let path = base.join(relative);
        let path = std::path::absolute(&path).map_err(|cause| Error::io(path, cause))?;
        Ok(Self::new(name_of(relative), Storage::Local(path)))
    }

    /// Its path from the last folder that the pattern spells out, without any secret that a URL has there.
    pub fn name(&self) -> &str {
        match &self.0.1 {
            Storage::Local(_) => self.identity(),
            #[cfg(feature = "remote")]
            Storage::Remote(object) => &object.shown_name,
        }
    }

    /// Its name with nothing hidden, from which ids and fingerprints come. It is never shown.
    pub(super) fn identity(&self) -> &str {
        &self.0.0
    }

    /// What identifies one of its records.
    pub(super) fn key_of(&self, number: usize) -> String {
        format!("{}#{number}", self.identity())
    }

    pub(super) fn local_path(&self) -> Option<&Path> {
        match &self.0.1 {
            Storage::Local(path) => Some(path),
            #[cfg(feature = "remote")]
            Storage::Remote(_) => None,
        }
    }

    /// Its path, or its URL without credentials.
    pub(super) fn shown(&self) -> &Path {
        match &self.0.1 {
            Storage::Local(path) => path,
            #[cfg(feature = "remote")]
            Storage::Remote(object) => object.shown.as_ref(),
        }
    }

    pub(super) fn blame(&self, error: Error) -> Error {
        error.with_file(self.shown())
    }

    pub(super) fn open(&self) -> Result<Box<dyn Read + Send>> {
        Ok(match &self.0.1 {
            Storage::Local(path) => Box::new(File::open(path)?),
            #[cfg(feature = "remote")]
            Storage::Remote(object) => Box::new(object.open()?),
        })
    }

    pub(super) fn version(&self) -> u64 {
        match &self.0.1 {
            Storage::Local(path) => files::version(path),
            #[cfg(feature = "remote")]
            Storage::Remote(object) => object.version(),
        }
    }
}
