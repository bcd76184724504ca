//! The part of a buffer's input that a resumed pass must go through again.

use std::collections::{BTreeMap, VecDeque};
use std::sync::Arc;

use super::Rewind;
use super::lengths::{FileLengths, StoredLengths};
use crate::pipeline::dataset::{Pass, Position};

/// This bounds a checkpoint's size where files have few records each. A file whose length is left
/// out is read again.
const MOST_LENGTHS_STORED: usize = 1024;

/// A buffer's input, from the oldest element that it holds to the newest. Elements are known by
/// their indices in that input.
pub(crate) struct Window {
    rank: usize,
    /// The input's position before each element that is held.
    held: BTreeMap<usize, Position>,
    /// The next element's index, and the input's position before it.
    next: usize,
    latest: Position,
    lengths: Arc<FileLengths>,
    /// The files that ended within the window, the oldest first.
    ended: VecDeque<EndedFile>,
    /// The first of those as they are stored, until they change.
    stored: Option<StoredLengths>,
}

struct EndedFile {
    /// The index of the element that was being read when it ended.
    index: usize,
    key: u64,
    len: usize,
}

impl Window {
    /// Begins an empty window at `start`. Also returns the pass with which to open the input.
    pub fn new(rank: usize, start: &Rewind, pass: &Pass) -> (Self, Pass) {
        let lengths = Arc::new(FileLengths::new(&start.lengths, pass.lengths.clone()));
        let pass = Pass {
            lengths: Some(lengths.clone()),
            ..pass.clone()
        };
        let window = Self {
            rank,
            held: BTreeMap::new(),
            next: start.read,
            latest: start.input(),
            lengths,
            ended: VecDeque::new(),
            stored: None,
        };
        (window, pass)
    }

    /// Notes a read of the input, which gave an element with this position, or none.
    pub fn note_read(&mut self, position: Option<&Position>) {
        let index = self.next;
        for (key, len) in self.lengths.take_ended() {
            if self.ended.len() < MOST_LENGTHS_STORED {
                self.stored = None;
            }
            self.ended.push_back(EndedFile { index, key, len });
        }
        if let Some(position) = position {
            let before = std::mem::replace(&mut self.latest, position.clone());
            self.held.insert(index, before);
            self.next += 1;
        }
    }

    /// Notes that an element has left the buffer.
    pub fn note_given(&mut self, index: usize) {
        self.held.remove(&index);
        let (oldest, _) = self.start();
        while self.ended.front().is_some_and(|file| file.index < oldest) {
            self.ended.pop_front();
            self.stored = None;
        }
    }

    /// The place from which the buffer can be filled again as it is now.
    pub fn rewind(&mut self) -> Rewind {
        // The oldest files are the likeliest to have no element left in the buffer.
        let oldest_files = self.ended.iter().take(MOST_LENGTHS_STORED);
        let lengths = self
            .stored
            .get_or_insert_with(|| StoredLengths::of(oldest_files.map(|file| (file.key, file.len))))
            .clone();
        let (oldest, before) = self.start();
        Rewind {
            lengths,
            ..Rewind::new(self.rank, oldest, before.clone())
        }
    }

    /// The index of the first element that has not been given, and the position before it.
    fn start(&self) -> (usize, &Position) {
        match self.held.first_key_value() {
            Some((&index, before)) => (index, before),
            None => (self.next, &self.latest),
        }
    }
}
