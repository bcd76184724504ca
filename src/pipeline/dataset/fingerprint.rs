//! What a checkpoint says of the pipeline that made it.

use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Outline;
use crate::pipeline::random::mix;
use crate::pipeline::runtime::Stage;

/// A checkpoint stays small: it cannot say which of the stages after these differs.
const MOST_STAGES_TRACED: usize = 32;

/// Hashes of what files are now, which a copy of them shares.
#[derive(Clone, Copy)]
pub(crate) struct Survey {
    pub sizes: u64,
    pub some_bytes: u64,
}

/// `None` if they cannot be looked at cheaply.
pub(crate) type SurveyFiles = Arc<dyn Fn() -> Option<Survey> + Send + Sync>;

/// The stages that decide the elements, each with a few bits of the pipeline's fingerprint up to it.
#[derive(Clone, Default)]
pub(super) struct Trace(Arc<Vec<(Stage, u16)>>);

impl Trace {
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

/// It is stored as one string of words, since a new field would not open in formats that do not name their fields.
/// Only the first word is required.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "String", into = "String")]
pub(super) struct Fingerprint {
    /// Of the pipeline and its seed, and then of a [`Survey`]'s parts, with dashes between. They are in hexadecimal,
    /// because many JSON readers round large integers.
    pub hashes: String,
    seed: Option<u64>,
    /// How many elements of the epoch are still to come, if that is known.
    pub left: Option<usize>,
    /// The [`Trace`], as words such as `batch:03fa`, each after a space.
    stages: String,
}

impl Fingerprint {
    pub fn at_start(outline: &Outline) -> Self {
        let seed = outline.settings.seed.unwrap_or(0);
        let mut hashes = format!("{:016x}", mix([outline.fingerprint, seed]));
        let surveys: Option<Vec<_>> = outline.surveys.iter_with_repeats().map(|survey| survey()).collect();
        if let Some(all) = surveys.filter(|all| !all.is_empty()) {
            let sizes = mix(all.iter().map(|one| one.sizes));
            let bytes = mix(all.iter().map(|one| one.some_bytes));
            hashes += &format!("-{sizes:016x}-{bytes:016x}");
        }
        let stages = outline.trace.0.iter().map(|(stage, hash)| format!(" {}:{hash:04x}", stage.name));
        Self { hashes, seed: Some(seed), left: outline.len, stages: stages.collect() }
    }

    /// Each one's name and hash.
    fn stages(&self) -> impl Iterator<Item = (&str, &str)> {
        self.stages.split(' ').filter_map(|word| word.split_once(':'))
    }

    /// Names the first thing in which this pipeline differs from the one that `saved` is of.
    pub fn difference_from(&self, saved: &Self) -> String {
        let (Some(seed), Some(saved_seed)) = (self.seed, saved.seed) else {
            return "the files, the stages, their arguments or the seed differ".to_owned();
        };
        if seed != saved_seed {
            return format!("its seed was {saved_seed}, and this one's is {seed}");
        }
        let shared = self.stages().zip(saved.stages()).take_while(|(ours, theirs)| ours == theirs).count();
        match (saved.stages().nth(shared), self.stages().nth(shared)) {
            _ if shared == 0 => "its source had other files, or another number of elements".to_owned(),
            (Some((was, _)), Some((is, _))) if was == is => format!("its {was} had other arguments"),
            (Some((was, _)), Some((is, _))) => format!("it had {was} where this one has {is}"),
            (Some((was, _)), None) => format!("it went on with {was}, which this one lacks"),
            (None, Some((is, _))) => format!("it ended before this one's {is}"),
            (None, None) => "its last stages or their arguments differ".to_owned(),
        }
    }
}

impl fmt::Display for Fingerprint {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.hashes)?;
        if let Some(seed) = self.seed {
            write!(f, " seed={seed}")?;
        }
        if let Some(left) = self.left {
            write!(f, " left={left}")?;
        }
        f.write_str(&self.stages)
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
        let mut read = Self { hashes: words.next().unwrap_or_default().to_owned(), ..Self::default() };
        for word in words {
            if let Some(seed) = word.strip_prefix("seed=") {
                read.seed = seed.parse().ok();
            } else if let Some(left) = word.strip_prefix("left=") {
                read.left = left.parse().ok();
            } else {
                read.stages.extend([" ", word]);
            }
        }
        read
    }
}
