//! The counters from which a pass resumes.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::shortcut::Shortcut;

/// A stack of counters, one from each stage that needs one, with the last stage's on top.
///
/// A stage pops its counter when it is opened, and pushes it on each element's position. An empty
/// position is the start. The counters alone name the place, so only they are compared and
/// serialized.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(from = "Vec<usize>", into = "Vec<usize>")]
pub(crate) struct Position {
    counters: SmallVec<[usize; 4]>,
    /// It belongs to the stage whose counter is at the bottom.
    pub(super) shortcut: Option<Arc<Shortcut>>,
}

impl Position {
    #[inline]
    pub fn of(counter: usize) -> Self {
        Self {
            counters: SmallVec::from_buf_and_len([counter, 0, 0, 0], 1),
            shortcut: None,
        }
    }

    pub(super) fn with_shortcut(mut self, shortcut: Shortcut) -> Self {
        self.shortcut = Some(Arc::new(shortcut));
        self
    }

    pub fn is_start(&self) -> bool {
        self.counters.is_empty()
    }

    #[inline]
    pub fn push(&mut self, counter: usize) {
        self.counters.push(counter);
    }

    /// Takes the top counter. At the start, every counter is zero.
    pub fn pop(&mut self) -> usize {
        self.counters.pop().unwrap_or(0)
    }

    /// Pushes the whole position of a second input.
    pub fn push_all(&mut self, other: &Self) {
        self.counters.extend_from_slice(&other.counters);
        self.push(other.counters.len());
        if self.shortcut.is_some() || other.shortcut.is_some() {
            let pair = Shortcut::Pair(self.shortcut.take(), other.shortcut.clone());
            self.shortcut = Some(Arc::new(pair));
        }
    }

    /// Undoes [`push_all`](Self::push_all).
    pub fn pop_all(&mut self) -> Self {
        let len = self.pop();
        let start = self.counters.len().saturating_sub(len);
        let mut other = Self {
            counters: self.counters.drain(start..).collect(),
            shortcut: None,
        };
        if let Some(Shortcut::Pair(ours, theirs)) = self.shortcut.take().as_deref() {
            self.shortcut = ours.clone();
            other.shortcut = theirs.clone();
        }
        other
    }
}

impl Clone for Position {
    fn clone(&self) -> Self {
        Self {
            // `SmallVec`'s own `clone` pushes one item at a time.
            counters: SmallVec::from_slice(&self.counters),
            shortcut: self.shortcut.clone(),
        }
    }
}

impl PartialEq for Position {
    fn eq(&self, other: &Self) -> bool {
        self.counters == other.counters
    }
}

impl Eq for Position {}

impl From<Vec<usize>> for Position {
    fn from(counters: Vec<usize>) -> Self {
        Self {
            counters: counters.into(),
            shortcut: None,
        }
    }
}

impl From<Position> for Vec<usize> {
    fn from(position: Position) -> Self {
        position.counters.into_vec()
    }
}
