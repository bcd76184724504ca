//! One input of an interleave, and how far it has been read.

use std::sync::{Arc, OnceLock};

use super::InterleaveStage;
use super::file::{self, FileEnd, RecordFile};
use crate::error::Result;
use crate::pipeline::dataset::{Cursor, Dataset, Element, Pass};

/// How many elements a parallel input reads ahead, unless two blocks are more.
const LEAST_READ_AHEAD: usize = 4;

/// One of the datasets that are interleaved.
pub(super) struct InnerInput<U> {
    cursor: Cursor<U>,
    /// What it takes to start its threads, until they are started.
    pub unstarted: Option<(Dataset<U>, Pass)>,
    /// How many inputs come before it.
    pub number: usize,
    /// What a later buffer knows it by.
    pub key: u64,
    /// How many elements it has given.
    pub taken: usize,
    /// Of a file, this is set before its last element is given.
    end: Arc<OnceLock<FileEnd>>,
}

impl<U: Send + 'static> InnerInput<U> {
    pub fn new(cursor: Cursor<U>) -> Self {
        Self {
            cursor,
            unstarted: None,
            number: 0,
            key: 0,
            taken: 0,
            end: Arc::default(),
        }
    }

    /// The `records` of a file, less the first `taken`.
    pub fn reading(file: Arc<RecordFile>, records: Cursor<U>, taken: usize) -> Self {
        let end = Arc::<OnceLock<FileEnd>>::default();
        let cursor = file::read(file, records, taken, end.clone());
        Self {
            end,
            ..Self::new(cursor)
        }
    }

    /// Elements that are at hand, of which there are `len`.
    pub fn without_file(cursor: Cursor<U>, len: usize) -> Self {
        Self::new(cursor).ending_at(len, false)
    }

    pub fn ending_at(self, len: usize, is_sound: bool) -> Self {
        self.end.get_or_init(|| FileEnd { len, is_sound });
        self
    }

    /// Gives the next element, and tells a later buffer if a sound file ends with it.
    pub fn next(&mut self, pass: &Pass) -> Result<Option<Element<U>>> {
        let element = self.cursor.next()?;
        if element.is_some() {
            self.taken += 1;
        } else if self.taken > 0 {
            return Ok(None);
        }
        if let (Some(lengths), Some(end)) = (&pass.lengths, self.end.get())
            && end.is_sound
            && end.len == self.taken
        {
            lengths.note(self.key, end.len);
        }
        Ok(element)
    }

    /// Whether it is known to have given its last element.
    pub fn is_spent(&self) -> bool {
        self.end.get().is_some_and(|end| end.len == self.taken)
    }

    /// Starts to compute the elements ahead, if that is still to do.
    pub fn start<T>(&mut self, stage: &InterleaveStage<T, U>) -> Result<()> {
        let Some((inner, pass)) = self.unstarted.take() else {
            return Ok(());
        };
        let serial = std::mem::replace(&mut self.cursor, Cursor::empty());
        let mut cursor = inner.run_parallel(&pass, serial);
        if stage.calls.is_some() {
            cursor = stage.within_call_limit(cursor, &pass.run);
            let depth = stage.block.saturating_mul(2).max(LEAST_READ_AHEAD);
            cursor = inner.run_ahead(&pass, stage.stage, depth.into(), &stage.tuner, cursor)?;
        }
        self.cursor = cursor;
        Ok(())
    }
}
