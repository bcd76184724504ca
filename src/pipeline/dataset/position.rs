//! The counters from which a pass resumes.

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

/// A stack of counters, one from each stage that needs one, with the last stage's on top.
///
/// A stage pops its counter when it is opened, and pushes it on each element's position. An empty
/// position is the start.
#[derive(Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<usize>", into = "Vec<usize>")]
pub(crate) struct Position(SmallVec<[usize; 4]>);

impl Position {
    #[inline]
    pub fn of(counter: usize) -> Self {
        Self(SmallVec::from_buf_and_len([counter, 0, 0, 0], 1))
    }

    pub fn is_start(&self) -> bool {
        self.0.is_empty()
    }

    #[inline]
    pub fn push(&mut self, counter: usize) {
        self.0.push(counter);
    }

    /// Takes the top counter. At the start, every counter is zero.
    pub fn pop(&mut self) -> usize {
        self.0.pop().unwrap_or(0)
    }

    /// Pushes the whole position of a second input.
    pub fn push_all(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
        self.push(other.0.len());
    }

    /// Undoes [`push_all`](Self::push_all).
    pub fn pop_all(&mut self) -> Self {
        let len = self.pop();
        let start = self.0.len().saturating_sub(len);
        Self(self.0.drain(start..).collect())
    }
}

impl Clone for Position {
    fn clone(&self) -> Self {
        // `SmallVec`'s own `clone` pushes one item at a time.
        Self(SmallVec::from_slice(&self.0))
    }
}

impl From<Vec<usize>> for Position {
    fn from(counters: Vec<usize>) -> Self {
        Self(counters.into())
    }
}

impl From<Position> for Vec<usize> {
    fn from(position: Position) -> Self {
        position.0.into_vec()
    }
}
