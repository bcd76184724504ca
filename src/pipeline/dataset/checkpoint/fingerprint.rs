//! What a checkpoint says of the pipeline that made it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::pipeline::dataset::Outline;
use crate::pipeline::dataset::shortcut::Shortcut;
use crate::pipeline::random::mix;
use crate::pipeline::runtime::Stage;

/// A checkpoint stays small, so it cannot say which of the stages after these differs.
const MOST_STAGES_TRACED: usize = 32;

/// The stages that decide the elements, each with a few bits of the pipeline's fingerprint up to
/// it.
#[derive(Clone, Default)]
pub(crate) struct Trace(Arc<Vec<(Stage, u16)>>);

impl Trace {
    /// Notes the fingerprint after a stage, in place of any earlier note on that stage.
    pub fn note(&mut self, stage: Stage, fingerprint: u64) {
        if self.0.len() < MOST_STAGES_TRACED {
            let steps = Arc::make_mut(&mut self.0);
            steps.pop_if(|(last, _)| last.id == stage.id);
            steps.push((stage, fingerprint as u16));
        }
    }

    pub fn names(&self) -> impl Iterator<Item = &'static str> {
        self.0.iter().map(|(stage, _)| stage.name)
    }
}

/// What is compared when a checkpoint is resumed.
///
/// It is stored as one string of words, since a new field would not open in formats that do not
/// name their fields. Only the first hash is required, and older checkpoints lack some of the rest.
/// Hashes are in hexadecimal, because many JSON readers round large integers.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct Fingerprint {
    /// The hash of the pipeline and its seed.
    pub pipeline: String,
    /// The hash of the sizes of the sources' files, if they can be looked at.
    file_sizes: Option<String>,
    /// The hash of some of those files' bytes.
    file_bytes: Option<String>,
    /// The hash of the sources' classes, if they have any.
    labels: Option<String>,
    seed: Option<u64>,
    /// How many elements of the epoch are still to come, if that is known.
    pub left: Option<usize>,
    /// The position's shortcut, as JSON without a space. One that cannot be read is left out.
    pub shortcut: Option<Arc<Shortcut>>,
    /// The [`Trace`], as words such as `batch:03fa`, each after a space.
    stages: String,
}

impl Fingerprint {
    pub fn at_start(outline: &Outline) -> Self {
        let sources = || outline.sources.iter_with_repeats();
        let readers = sources().filter_map(|source| source.checksums.as_ref());
        // If some files cannot be looked at, none are compared.
        let checksums: Vec<_> = readers
            .map(|read| read())
            .collect::<Option<_>>()
            .unwrap_or_default();
        let some_bytes: Option<Vec<_>> = checksums.iter().map(|files| files.some_bytes).collect();
        let stages = outline
            .trace
            .0
            .iter()
            .map(|(stage, hash)| format!(" {}:{hash:04x}", stage.name));
        Self {
            pipeline: hexadecimal(mix([outline.fingerprint, outline.seed()])),
            file_sizes: hash_of_any(checksums.iter().map(|files| files.sizes)),
            file_bytes: hash_of_any(some_bytes.into_iter().flatten()),
            labels: hash_of_any(sources().filter_map(|source| source.labels)),
            seed: Some(outline.seed()),
            left: outline.len,
            shortcut: None,
            stages: stages.collect(),
        }
    }

    /// Says how the data behind one pipeline has changed since `saved`, if it has.
    pub fn change_in_data(&self, saved: &Self) -> Option<&'static str> {
        let differ = |ours: &Option<String>, theirs: &Option<String>| {
            ours.is_some() && theirs.is_some() && ours != theirs
        };
        if differ(&self.file_sizes, &saved.file_sizes) {
            return Some(
                "the shards have other sizes than when it was made, so going on from it would \
                 repeat some samples and miss others",
            );
        }
        if differ(&self.file_bytes, &saved.file_bytes) {
            return Some(
                "the shards have other bytes than when it was made, so going on from it could \
                 repeat some samples and miss others",
            );
        }
        if differ(&self.labels, &saved.labels) {
            return Some(
                "the samples have other labels than when it was made, as when the classes are \
                 numbered differently",
            );
        }
        None
    }

    /// Names the first thing in which this pipeline differs from the one that `saved` is of.
    pub fn difference_from(&self, saved: &Self) -> String {
        let (Some(seed), Some(saved_seed)) = (self.seed, saved.seed) else {
            return "the files, the stages, their arguments or the seed differ".to_owned();
        };
        if seed != saved_seed {
            return format!("its seed was {saved_seed}, and this one's is {seed}");
        }
        let shared = self
            .stages()
            .zip(saved.stages())
            .take_while(|(ours, theirs)| ours == theirs)
            .count();
        if shared == 0 {
            return "its source had other files, or another number of elements".to_owned();
        }
        let was = saved.stages().nth(shared).map(|(name, _)| name);
        let is = self.stages().nth(shared).map(|(name, _)| name);
        match (was, is) {
            (Some(was), Some(is)) if was == is => format!("its {was} had other arguments"),
            (Some(was), Some(is)) => format!("it had {was} where this one has {is}"),
            (Some(was), None) => format!("it went on with {was}, which this one lacks"),
            (None, Some(is)) => format!("it ended before this one's {is}"),
            (None, None) => "its last stages or their arguments differ".to_owned(),
        }
    }

    /// Each stage's name and hash.
    fn stages(&self) -> impl Iterator<Item = (&str, &str)> {
        self.stages
            .split(' ')
            .filter_map(|word| word.split_once(':'))
    }
}

fn hexadecimal(hash: u64) -> String {
    format!("{hash:016x}")
}

/// `None` if there are no hashes.
fn hash_of_any(hashes: impl Iterator<Item = u64>) -> Option<String> {
    let mut hashes = hashes.peekable();
    hashes.peek()?;
    Some(hexadecimal(mix(hashes)))
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pipeline)?;
        for hash in self.file_sizes.iter().chain(&self.file_bytes) {
            write!(f, "-{hash}")?;
        }
        if let Some(seed) = self.seed {
            write!(f, " seed={seed}")?;
        }
        if let Some(left) = self.left {
            write!(f, " left={left}")?;
        }
        if let Some(labels) = &self.labels {
            write!(f, " labels={labels}")?;
        }
        f.write_str(&self.stages)?;
        if let Some(shortcut) = &self.shortcut {
            let json = serde_json::to_string(shortcut).expect("numbers always serialize");
            write!(f, " shortcut={json}")?;
        }
        Ok(())
    }
}

impl From<Fingerprint> for String {
    fn from(fingerprint: Fingerprint) -> Self {
        fingerprint.to_string()
    }
}

impl From<String> for Fingerprint {
    fn from(text: String) -> Self {
        let mut words = text.split(' ');
        let mut hashes = words
            .next()
            .unwrap_or_default()
            .split('-')
            .map(str::to_owned);
        let mut read = Self {
            pipeline: hashes.next().unwrap_or_default(),
            file_sizes: hashes.next(),
            file_bytes: hashes.next(),
            ..Self::default()
        };
        for word in words {
            match word.split_once('=') {
                Some(("seed", seed)) => read.seed = seed.parse().ok(),
                Some(("left", left)) => read.left = left.parse().ok(),
                Some(("labels", labels)) => read.labels = Some(labels.to_owned()),
                Some(("shortcut", json)) => read.shortcut = serde_json::from_str(json).ok(),
                _ => read.stages.extend([" ", word]),
            }
        }
        read
    }
}
