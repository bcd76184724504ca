//! What lets a stream of files resume without reading it from its start.
//!
//! An interleave or a buffer counts the elements that it has given, and can always resume by giving
//! them again. Over files of records, its position also has a [`Shortcut`] to the same place:
//!
//! - The interleave's [`Bookmark`] says which files are open, and how far each has been read.
//! - A buffer's [`Rewind`] has its input's position before the oldest element that it still holds,
//!   and the [`FileLengths`] of the files that have ended since. From those the interleave makes the
//!   files' elements without their values, so a file is opened only if one of them is computed.
//!
//! Every other stage moves the shortcut with the position, and need not know of it. Losing one
//! costs only time.

mod lengths;
mod window;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub(super) use self::lengths::FileLengths;
use self::lengths::StoredLengths;
pub(super) use self::window::Window;
use super::Position;

/// A faster way to the place that a position's counters name. Checkpoints store it.
#[derive(Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Shortcut {
    Bookmark(Bookmark),
    Rewind(Rewind),
    /// Those of a stage's two inputs.
    Pair(Option<Arc<Self>>, Option<Arc<Self>>),
}

/// The state of an interleave of files, which are numbered in the order that it takes them.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Bookmark {
    /// How many files have had a slot.
    pub begun: usize,
    /// The slot whose turn it is.
    pub turn: usize,
    /// For each file with more to give: its slot, its number, and how many elements it has given.
    pub open: Vec<(usize, usize, usize)>,
    /// The slots whose files have given their last element, and still take one more turn.
    pub spent: Vec<usize>,
}

/// A place from which a stage can read its input again. The default is the start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Rewind {
    /// The rank whose input it is. Ranks that are in step share counters, but not their files.
    rank: usize,
    /// How many of the input's elements come before it.
    pub read: usize,
    /// The input's position, in two parts, since a position is stored as its counters alone.
    counters: Position,
    shortcut: Option<Arc<Shortcut>>,
    lengths: StoredLengths,
}

impl Rewind {
    /// The place after the first `read` elements of `rank`'s input, whose position is then `input`.
    pub fn new(rank: usize, read: usize, mut input: Position) -> Self {
        Self {
            rank,
            read,
            shortcut: input.shortcut.take(),
            counters: input,
            lengths: StoredLengths::default(),
        }
    }

    /// The place that a stage's position has for `rank`, or else the start.
    pub fn of(position: &Position, rank: usize) -> Self {
        match position.shortcut.as_deref() {
            Some(Shortcut::Rewind(rewind)) if rewind.rank == rank => rewind.clone(),
            _ => Self::default(),
        }
    }

    /// Where to open the input.
    pub fn input(&self) -> Position {
        let mut position = self.counters.clone();
        position.shortcut = self.shortcut.clone();
        position
    }
}
