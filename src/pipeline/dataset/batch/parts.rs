//! Batches that are read a few members at a time, so that work on one can start before it is full.

use std::iter::Zip;
use std::sync::Arc;
use std::vec;

use crate::error::{Error, Result};
use crate::pipeline::dataset::{Cursor, Dataset, Element, Pass, Position, Tag};
use crate::pipeline::random::Key;

const TOO_LARGE_TO_COME_WHOLE: &str = "A stage between batch and augment_on holds whole batches, \
    which are larger than the memory budget: move it after augment_on.";

pub(crate) type OpenParts<B> =
    Arc<dyn Fn(&Pass, Position) -> Result<Box<dyn Parts<B>>> + Send + Sync>;

/// Gives batches of the type `B`, in parts of the same type.
pub(crate) trait Parts<B>: Send {
    /// Gives up to `most` members, or fewer once they hold `most_bytes`.
    ///
    /// `None` is the end. Any members that came after the last complete batch are then void.
    fn next(&mut self, most: usize, most_bytes: usize) -> Result<Option<Part<B>>>;
}

/// Consecutive members of one batch.
pub(crate) struct Part<B> {
    pub members: B,
    pub keys: Vec<Key>,
    pub bytes: usize,
    /// The most members that their batch can have.
    pub capacity: usize,
    pub after: AfterPart,
}

/// What follows a part's members.
pub(crate) enum AfterPart {
    More,
    /// An element of its own, which comes out ahead of the batch. The batch fills on.
    BadSample {
        tag: Tag,
        position: Position,
        error: Error,
    },
    /// The batch is complete, and has this tag and position.
    End {
        tag: Tag,
        position: Position,
    },
}

impl<T: Send + 'static> Dataset<Vec<T>> {
    /// Starts to read the batches in parts.
    pub(crate) fn open_parts(&self, pass: &Pass, from: Position) -> Result<Box<dyn Parts<Vec<T>>>> {
        if let Some(open) = &self.parts {
            return open(pass, from);
        }
        let cursor = self.open_parallel(pass, from)?;
        Ok(Box::new(Divider {
            input: self.clone(),
            cursor,
            pass: pass.clone(),
            current: None,
        }))
    }
}

/// Divides batches that come whole, as they do after a `map` or a `prefetch`.
struct Divider<T> {
    input: Dataset<Vec<T>>,
    cursor: Cursor<Vec<T>>,
    pass: Pass,
    current: Option<DividedBatch<T>>,
}

struct DividedBatch<T> {
    rest: Zip<vec::IntoIter<Tag>, vec::IntoIter<T>>,
    len: usize,
    member_bytes: usize,
    tag: Tag,
    position: Position,
}

impl<T: Send + 'static> Parts<Vec<T>> for Divider<T> {
    fn next(&mut self, most: usize, most_bytes: usize) -> Result<Option<Part<Vec<T>>>> {
        if let Some(batch) = self.current.take() {
            return Ok(Some(self.part_of(batch, most, most_bytes)));
        }
        let Some(Element {
            tag,
            position,
            value,
        }) = self.cursor.next()?
        else {
            return Ok(None);
        };
        let run = &self.pass.run;
        let members = match value.outcome(run)? {
            Ok(members) => members,
            Err(error) => {
                let after = AfterPart::BadSample {
                    tag,
                    position,
                    error,
                };
                return Ok(Some(Part {
                    members: Vec::new(),
                    keys: Vec::new(),
                    bytes: 0,
                    capacity: 0,
                    after,
                }));
            }
        };
        let len = members.len();
        let bytes = self.input.weight_of(&members);
        if bytes > run.memory.limit {
            run.advise(
                self.input.outline.stage(),
                "whole batches",
                TOO_LARGE_TO_COME_WHOLE,
            );
        }
        let rest = tag.of_members(len).into_iter().zip(members);
        let batch = DividedBatch {
            rest,
            len,
            member_bytes: bytes / len.max(1),
            tag,
            position,
        };
        Ok(Some(self.part_of(batch, most, most_bytes)))
    }
}

impl<T> Divider<T> {
    /// Takes the batch's next members, and keeps the batch if it has more.
    fn part_of(
        &mut self,
        mut batch: DividedBatch<T>,
        most: usize,
        most_bytes: usize,
    ) -> Part<Vec<T>> {
        let count = most.min(most_bytes / batch.member_bytes.max(1) + 1);
        let taken = batch.rest.by_ref().take(count);
        let (keys, members): (Vec<_>, _) = taken.map(|(tag, member)| (tag.key, member)).unzip();
        let bytes = keys.len() * batch.member_bytes;
        let capacity = batch.len;
        let after = if batch.rest.len() == 0 {
            AfterPart::End {
                tag: batch.tag,
                position: batch.position,
            }
        } else {
            self.current = Some(batch);
            AfterPart::More
        };
        Part {
            members,
            keys,
            bytes,
            capacity,
            after,
        }
    }
}
