//! Trouble that is worked around, with a right result.
//!
//! Each stage keeps its own warnings, so datasets that share the stage share them.

use std::borrow::Cow;
use std::collections::HashMap;
use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed, Ordering::SeqCst};
use std::sync::{Arc, Mutex, OnceLock};

use super::{SharedList, Stage, lock};

/// Trouble that a pipeline works around, from
/// [`Dataset::warnings`](crate::Dataset::warnings). It prints as a sentence that names the cure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    id: u64,
    topic: Cow<'static, str>,
    text: Arc<str>,
}

impl Warning {
    /// Makes a warning, and says it through `tracing`.
    pub(crate) fn raise(topic: impl Into<Cow<'static, str>>, text: &str) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let text = crate::error::secrets::printable(text);
        tracing::warn!("{text}");
        Self {
            id: NEXT_ID.fetch_add(1, Relaxed),
            topic: topic.into(),
            text: text.into(),
        }
    }

    /// A number that no other warning of this process has, and that is the same on every dataset
    /// that has this one. Keep those that you have shown, to tell which are new.
    pub fn id(&self) -> u64 {
        self.id
    }

    pub(crate) fn topic(&self) -> &str {
        &self.topic
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// One stage's warnings, at most one on a topic.
type WarningLog = Mutex<Vec<Warning>>;

/// How often any log of the process has grown.
static CHANGES: AtomicU64 = AtomicU64::new(0);

/// The warnings of a pipeline's stages.
#[derive(Clone, Default)]
pub(crate) struct Warnings {
    /// Each stage's id and log.
    logs: SharedList<(u64, Arc<WarningLog>)>,
    first_stage: Option<u64>,
    /// The log for the stages of datasets that a closure made, which are not listed.
    nest: Option<Arc<WarningLog>>,
    cache: Arc<WarningCache>,
}

/// Saves going through thousands of logs for each element, and for each stage that is added.
#[derive(Default)]
struct WarningCache {
    log_of_stage: OnceLock<HashMap<u64, Arc<WarningLog>>>,
    snapshot: Mutex<WarningSnapshot>,
}

/// All of a pipeline's warnings, as they were at one count of [`CHANGES`].
#[derive(Clone, Default)]
struct WarningSnapshot {
    changes: u64,
    all: Arc<[Warning]>,
}

impl WarningCache {
    fn of(snapshot: WarningSnapshot) -> Arc<Self> {
        Arc::new(Self {
            log_of_stage: OnceLock::new(),
            snapshot: Mutex::new(snapshot),
        })
    }
}

impl Warnings {
    pub fn add_stage(&mut self, stage: Stage) {
        self.logs.push((stage.id, Arc::default()));
        self.first_stage.get_or_insert(stage.id);
        // The new log is empty, so the snapshot still holds.
        let snapshot = lock(&self.cache.snapshot).clone();
        self.cache = WarningCache::of(snapshot);
    }

    /// Notes that this stage makes a dataset of each element.
    pub fn add_nest(&mut self, stage: Stage) {
        self.nest = self
            .logs
            .iter()
            .find(|(id, _)| *id == stage.id)
            .map(|(_, log)| log.clone());
    }

    /// The warnings of two inputs together.
    pub fn and(&self, other: &Self) -> Self {
        let changes = CHANGES.load(SeqCst);
        let all = in_order([self.all(), other.all()].concat());
        Self {
            logs: self.logs.and(&other.logs),
            first_stage: self.first_stage.or(other.first_stage),
            nest: self.nest.clone().or_else(|| other.nest.clone()),
            cache: WarningCache::of(WarningSnapshot { changes, all }),
        }
    }

    /// Raises a warning, unless the stage has warned of this topic.
    pub fn raise(&self, stage: Stage, topic: &'static str, text: &str) {
        self.add(stage.id, topic, || Warning::raise(topic, text));
    }

    /// Warns of what no stage can be blamed for. Every dataset made from this one has its first
    /// stage.
    pub fn raise_on_first_stage(&self, topic: &'static str, text: &str) {
        if let Some(first) = self.first_stage {
            self.add(first, topic, || Warning::raise(topic, text));
        }
    }

    /// Gives a stage a warning that was raised elsewhere.
    pub fn adopt(&self, stage: Stage, warning: &Warning) {
        self.add(stage.id, &warning.topic, || warning.clone());
    }

    /// Raises another process's warning, unless any stage has warned of this topic.
    pub fn relay(&self, stage: Stage, topic: String, text: &str) {
        if self.all().iter().all(|known| known.topic != topic) {
            self.add(stage.id, &topic, || Warning::raise(topic.clone(), text));
        }
    }

    fn add(&self, stage: u64, topic: &str, warning: impl FnOnce() -> Warning) {
        let logs = self
            .cache
            .log_of_stage
            .get_or_init(|| self.logs.iter().cloned().collect());
        let Some(log) = logs.get(&stage).or(self.nest.as_ref()) else {
            return;
        };
        let mut raised = lock(log);
        if raised.iter().all(|earlier| earlier.topic != topic) {
            raised.push(warning());
            CHANGES.fetch_add(1, SeqCst);
        }
    }

    /// All the warnings, in the order raised.
    pub fn all(&self) -> Vec<Warning> {
        let changes = CHANGES.load(SeqCst);
        let mut snapshot = lock(&self.cache.snapshot);
        if snapshot.changes != changes {
            let all = self.logs.iter().flat_map(|(_, log)| lock(log).clone());
            *snapshot = WarningSnapshot {
                changes,
                all: in_order(all.collect()),
            };
        }
        snapshot.all.to_vec()
    }
}

fn in_order(mut warnings: Vec<Warning>) -> Arc<[Warning]> {
    warnings.sort_by_key(Warning::id);
    warnings.dedup();
    warnings.into()
}
