//! What an outline keeps of each stage and of each source.

use std::collections::HashSet;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use crate::error::Error;
use crate::pipeline::runtime::{Kept, Stage, lock};

/// What one stage says of itself. It says nothing of the stages before it.
#[derive(Clone)]
pub(crate) struct StageRecord {
    pub stage: Stage,
    /// What `named` has called it.
    pub given_name: Option<Arc<str>>,
    /// Whether its values depend on a function or on data that the fingerprint says nothing of.
    pub is_opaque: bool,
    /// Whether it puts the elements in a new random order in each epoch.
    pub shuffles: bool,
    /// Whether it puts other elements in the place of bad ones in each epoch.
    pub draws_substitutes: bool,
    /// If it shuffles or draws, the pipeline's fingerprint up to there.
    pub random_from: Option<u64>,
    /// Says why it gives an id other values in other epochs, and what to do about it.
    pub why_uncacheable: Option<&'static str>,
    /// Whether it can give two elements that are of one file.
    pub may_list_copies: bool,
    /// Of a cache: whether its input has no random access.
    pub caches_a_stream: bool,
    /// Of `switch_at_epoch`.
    pub switch_epoch: Option<u64>,
    /// Of `shard`: whether it can leave this rank nothing of an input that has elements.
    pub may_starve: Option<Arc<AtomicBool>>,
    /// The bad samples that it has skipped or replaced.
    pub bad_samples: Option<Arc<ErrorLog>>,
    /// The samples that it has loaded, though they are damaged.
    pub damaged_samples: Option<Arc<ErrorLog>>,
    /// Frees what a log of errors need not keep, for the stages after this one.
    pub lighten_error: Option<fn(&Error)>,
    /// The bytes that it keeps from pass to pass.
    pub kept: Option<Kept>,

    // `intended` lifts the rest.
    /// Why the stage is refused.
    pub likely_mistake: Option<Error>,
    /// Of `shuffle_buffer`: whether a pass checks that it mixes the classes.
    pub watches_classes: bool,
    /// Of `shard`: whether its input was divided among ranks already.
    pub is_second_shard: bool,
    /// Of a `shard` of shuffled elements.
    pub shared_order: Option<SharedOrder>,
}

/// The shuffled input of a shard, which all ranks must have in the same order.
#[derive(Clone, Copy)]
pub(crate) struct SharedOrder {
    /// A hash of the names of the stages up to the shard, by which other ranks know the pipeline.
    pub stages: u64,
    pub fingerprint: u64,
    pub world: usize,
}

impl StageRecord {
    pub(super) fn new(stage: Stage) -> Self {
        Self {
            stage,
            given_name: None,
            is_opaque: false,
            shuffles: false,
            draws_substitutes: false,
            random_from: None,
            why_uncacheable: None,
            may_list_copies: false,
            caches_a_stream: false,
            switch_epoch: None,
            may_starve: None,
            bad_samples: None,
            damaged_samples: None,
            lighten_error: None,
            kept: None,
            likely_mistake: None,
            watches_classes: false,
            is_second_shard: false,
            shared_order: None,
        }
    }

    pub fn accept_as_intended(&mut self) {
        self.likely_mistake = None;
        self.watches_classes = false;
        self.is_second_shard = false;
        self.shared_order = None;
    }
}

/// What is known of one source of elements.
#[derive(Clone, Default)]
pub(crate) struct SourceRecord {
    pub kind: SourceKind,
    /// Whether its names begin with folders that depend on where it lies, or on how it was spelled.
    pub has_common_folder: bool,
    /// Hashes the current versions of all its elements, for a disk cache.
    pub version: Option<Arc<dyn Fn() -> u64 + Send + Sync>>,
    /// A hash of its elements' classes, if it has any, which a checkpoint compares.
    pub labels: Option<u64>,
    /// Tells what its files hold, which a checkpoint compares too.
    pub checksums: Option<ReadChecksums>,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(crate) enum SourceKind {
    #[default]
    RandomAccess,
    /// A generator of the user's.
    Generator,
    /// The records of shards, read in order.
    ShardStream,
}

/// Hashes of what some files hold, which a copy of them shares.
#[derive(Clone, Copy)]
pub(crate) struct FileChecksums {
    pub sizes: u64,
    /// `None` if it would take a download.
    pub some_bytes: Option<u64>,
}

/// Gives `None` if the files cannot be looked at cheaply.
pub(crate) type ReadChecksums = Arc<dyn Fn() -> Option<FileChecksums> + Send + Sync>;

/// The samples that a stage has had trouble with in any pass, each once.
#[derive(Default)]
pub(crate) struct ErrorLog(Mutex<LoggedErrors>);

#[derive(Default)]
struct LoggedErrors {
    ids: HashSet<u64>,
    errors: Vec<Error>,
}

impl ErrorLog {
    /// Adds a sample's error, and returns how many came before it. Returns `None` if the sample is
    /// in the log already.
    pub fn add(&self, id: u64, error: &Error) -> Option<usize> {
        let mut logged = lock(&self.0);
        if !logged.ids.insert(id) {
            return None;
        }
        logged.errors.push(error.clone());
        Some(logged.errors.len() - 1)
    }

    pub fn errors(&self) -> Vec<Error> {
        lock(&self.0).errors.clone()
    }
}
