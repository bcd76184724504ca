//! What is worth a word and no error. Each stage keeps its own, so datasets that share it share them.

use std::fmt;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use super::{Stage, lock};

/// A likely mistake, or trouble that a pipeline works around, from
/// [`Dataset::warnings`](crate::Dataset::warnings). It prints as a sentence that names the cure.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Warning {
    id: u64,
    topic: &'static str,
    text: Arc<str>,
}

impl Warning {
    /// Also says it through `tracing`.
    pub(crate) fn raise(topic: &'static str, text: &str) -> Self {
        static NEXT_ID: AtomicU64 = AtomicU64::new(0);
        let text = crate::error::secrets::printable(text);
        tracing::warn!("{text}");
        Self { id: NEXT_ID.fetch_add(1, Relaxed), topic, text: text.into() }
    }

    /// A number that no other warning of this process has, and that is the same on every dataset
    /// that has this one. Keep those that you have shown, to tell which are new.
    pub fn id(&self) -> u64 {
        self.id
    }
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// One stage's warnings, at most one on a topic. It is unset while there are none, so that looking takes no lock.
type Log = OnceLock<Mutex<Vec<Warning>>>;

/// The warnings of a pipeline's stages.
#[derive(Clone, Default)]
pub(crate) struct Warnings {
    /// By the stage's id.
    logs: Vec<(u64, Arc<Log>)>,
    /// For the stages of datasets that a closure made, which are not listed.
    nest: Option<Arc<Log>>,
}

impl Warnings {
    pub fn add_stage(&mut self, stage: Stage) {
        self.logs.push((stage.id, Arc::default()));
    }

    /// Notes that the last stage makes a dataset of each element.
    pub fn add_nest(&mut self) {
        self.nest = self.logs.last().map(|(_, log)| log.clone());
    }

    pub fn and(&self, other: &Self) -> Self {
        let others = other.logs.iter().filter(|(id, _)| self.logs.iter().all(|(listed, _)| listed != id));
        let logs = self.logs.iter().chain(others).cloned().collect();
        Self { logs, nest: self.nest.clone().or_else(|| other.nest.clone()) }
    }

    /// Does nothing if the stage has warned of this topic.
    pub fn raise(&self, stage: Stage, topic: &'static str, text: &str) {
        self.add(stage.id, topic, || Warning::raise(topic, text));
    }

    /// For what no stage can be blamed for. Every derived dataset shares the first.
    pub fn raise_on_first_stage(&self, topic: &'static str, text: &str) {
        if let Some(&(first, _)) = self.logs.first() {
            self.add(first, topic, || Warning::raise(topic, text));
        }
    }

    /// Gives a stage a warning that was raised elsewhere.
    pub fn adopt(&self, stage: Stage, warning: &Warning) {
        self.add(stage.id, warning.topic, || warning.clone());
    }

    fn add(&self, stage: u64, topic: &'static str, warning: impl FnOnce() -> Warning) {
        let listed = self.logs.iter().find(|(id, _)| *id == stage).map(|(_, log)| log);
        let Some(log) = listed.or(self.nest.as_ref()) else { return };
        let mut raised = lock(log.get_or_init(Mutex::default));
        if raised.iter().all(|earlier| earlier.topic != topic) {
            raised.push(warning());
        }
    }

    /// In the order raised.
    pub fn all(&self) -> Vec<Warning> {
        let logs = self.logs.iter().filter_map(|(_, log)| log.get());
        let mut all: Vec<_> = logs.flat_map(|log| lock(log).clone()).collect();
        all.sort_by_key(Warning::id);
        all.dedup();
        all
    }
}
