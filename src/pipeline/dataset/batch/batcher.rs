//! Fills batches from a stage's elements, a few members at a time.

use std::sync::Arc;

use super::parts::{AfterPart, Part, Parts};
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Cursor, Dataset, Pass, Position, Tag, ValueCheck};

/// A batch's size may be far more than the elements that there are.
const MOST_MEMBERS_RESERVED: usize = 256;

#[derive(Clone, Copy)]
pub(super) struct BatchSize {
    pub most: usize,
    /// A last batch with fewer members is dropped.
    pub least: usize,
}

impl BatchSize {
    /// How many batches `len` elements make.
    pub fn batches_of(self, len: usize) -> Option<usize> {
        let full = len.checked_div(self.most)?;
        Some(full + usize::from(len % self.most >= self.least))
    }
}

/// Its position is its input's at the start of the batch that is being filled, and how many bad
/// samples it has delivered since.
pub(super) struct Batcher<T> {
    input: Dataset<T>,
    cursor: Cursor<T>,
    pass: Pass,
    size: BatchSize,
    check: ValueCheck<T>,
    /// The input's position before this batch.
    start: Position,
    /// The input's position after the last element read.
    end: Position,
    errors_seen: usize,
    /// The bad samples of this batch that came out before the pass was resumed.
    errors_delivered: usize,
    /// The tags of this batch's members so far.
    tags: Vec<Tag>,
}

impl<T: Send + 'static> Batcher<T> {
    pub fn open(
        input: &Dataset<T>,
        size: BatchSize,
        check: ValueCheck<T>,
        pass: &Pass,
        mut from: Position,
    ) -> Result<Self> {
        let errors_delivered = from.pop();
        Ok(Self {
            input: input.clone(),
            cursor: input.open_parallel(&pass.rekeyed(pass.request), from.clone())?,
            pass: pass.clone(),
            size,
            check,
            start: from.clone(),
            end: from,
            errors_seen: 0,
            errors_delivered,
            tags: Vec::new(),
        })
    }

    /// Adds members to `part`. Returns `None` if the batch is full or the input has ended.
    fn fill(
        &mut self,
        part: &mut Part<Vec<T>>,
        most: usize,
        most_bytes: usize,
    ) -> Result<Option<AfterPart>> {
        while self.tags.len() < self.size.most {
            if part.members.len() == most || part.bytes > most_bytes {
                return Ok(Some(AfterPart::More));
            }
            let Some(mut element) = self.cursor.next()? else {
                break;
            };
            if self.pass.is_forecast() {
                self.end = element.position;
                self.tags.push(element.tag);
                continue;
            }
            element.compute(&self.pass.run)?;
            self.check.apply(&self.pass, &mut element);
            self.end = element.position;
            match element.value.compute(&self.pass.run) {
                Ok(value) => {
                    part.bytes = part.bytes.saturating_add(self.input.weight_of(&value));
                    part.members.push(value);
                    part.keys.push(element.tag.key);
                    self.tags.push(element.tag);
                }
                Err(error) => {
                    if let Some(bad_sample) = self.count_error(element.tag, error) {
                        return Ok(Some(bad_sample));
                    }
                }
            }
        }
        Ok(None)
    }

    /// Returns the bad sample, unless it was delivered before the pass was resumed.
    fn count_error(&mut self, tag: Tag, error: Error) -> Option<AfterPart> {
        self.errors_seen += 1;
        if self.errors_seen <= self.errors_delivered {
            return None;
        }
        Some(AfterPart::BadSample {
            tag,
            position: self.position(),
            error,
        })
    }

    fn end_batch(&mut self) -> AfterPart {
        self.errors_seen = 0;
        self.errors_delivered = 0;
        self.start = self.end.clone();
        // The next batch is most likely as long as this one.
        let next_tags = Vec::with_capacity(self.tags.len());
        let members = std::mem::replace(&mut self.tags, next_tags);
        let mut tag = Tag::joining(&members);
        tag.members = Some(Arc::new(members));
        AfterPart::End {
            tag,
            position: self.position(),
        }
    }

    fn position(&self) -> Position {
        let mut position = self.start.clone();
        position.push(self.errors_seen);
        position
    }
}

impl<T: Send + 'static> Parts<Vec<T>> for Batcher<T> {
    fn next(&mut self, most: usize, most_bytes: usize) -> Result<Option<Part<Vec<T>>>> {
        let missing = self.size.most - self.tags.len();
        let reserved = most.min(missing).min(MOST_MEMBERS_RESERVED);
        let mut part = Part {
            members: Vec::with_capacity(reserved),
            keys: Vec::with_capacity(reserved),
            bytes: 0,
            capacity: self
                .input
                .len()
                .map_or(self.size.most, |len| len.min(self.size.most)),
            after: AfterPart::More,
        };
        part.after = match self.fill(&mut part, most, most_bytes)? {
            Some(after) => after,
            None if self.tags.len() < self.size.least => return Ok(None),
            None => self.end_batch(),
        };
        Ok(Some(part))
    }
}
