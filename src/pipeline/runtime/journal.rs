//! The samples that one pass has had trouble with, for a pass that reports to another process.

use std::sync::Mutex;

use super::{Stage, lock};
use crate::error::Error;

/// A sample that a stage has skipped, replaced, or loaded though it is damaged.
pub(crate) struct LoggedSample {
    pub stage: Stage,
    pub id: u64,
    pub error: Error,
}

/// It keeps nothing until it is started, since an endless pass would fill it without bound.
#[derive(Default)]
pub(crate) struct Journal(Mutex<Option<Vec<LoggedSample>>>);

impl Journal {
    pub fn start(&self) {
        *lock(&self.0) = Some(Vec::new());
    }

    pub fn add(&self, stage: Stage, id: u64, error: &Error) {
        if let Some(samples) = &mut *lock(&self.0) {
            samples.push(LoggedSample {
                stage,
                id,
                error: error.clone(),
            });
        }
    }

    pub fn take(&self) -> Vec<LoggedSample> {
        lock(&self.0).take().unwrap_or_default()
    }
}
