//! How many records the files had that were read to their ends.
//!
//! A file is known by a key, which stands for its place in one pass over one list of files.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::pipeline::runtime::lock;

/// What a buffer and the interleaves before it tell each other in one pass.
pub(crate) struct FileLengths {
    /// Those that the checkpoint had.
    known: HashMap<u64, usize>,
    /// The files that have ended since the buffer last asked.
    ended: Mutex<Vec<(u64, usize)>>,
    /// Those of a later buffer, which may hold elements of the same files.
    later: Option<Arc<Self>>,
}

impl FileLengths {
    pub(super) fn new(stored: &StoredLengths, later: Option<Arc<Self>>) -> Self {
        Self {
            known: stored.iter().collect(),
            ended: Mutex::default(),
            later,
        }
    }

    /// A file's length, if it had ended before the checkpoint.
    pub fn get(&self, key: u64) -> Option<usize> {
        match self.known.get(&key) {
            Some(&len) => Some(len),
            None => self.later.as_ref()?.get(key),
        }
    }

    /// Notes that a file has given the last of its `len` elements.
    pub fn note(&self, key: u64, len: usize) {
        lock(&self.ended).push((key, len));
        if let Some(later) = &self.later {
            later.note(key, len);
        }
    }

    pub(super) fn take_ended(&self) -> Vec<(u64, usize)> {
        std::mem::take(&mut lock(&self.ended))
    }
}

/// Keys and lengths as a checkpoint has them. Each key is written as the step from the one before,
/// which is a digit or two.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct StoredLengths(Arc<[(i64, usize)]>);

impl StoredLengths {
    pub fn of(lengths: impl Iterator<Item = (u64, usize)>) -> Self {
        let mut previous = 0;
        let steps = lengths.map(|(key, len)| {
            let step = key.wrapping_sub(previous) as i64;
            previous = key;
            (step, len)
        });
        Self(steps.collect())
    }

    fn iter(&self) -> impl Iterator<Item = (u64, usize)> {
        let mut key = 0_u64;
        self.0.iter().map(move |&(step, len)| {
            key = key.wrapping_add_signed(step);
            (key, len)
        })
    }
}
