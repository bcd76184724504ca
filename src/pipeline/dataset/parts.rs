//! Batches read a few members at a time, so that work on one can start before it is full.

use std::sync::Arc;
use std::vec;

use super::{Cursor, Dataset, Element, Pass, Position, Tag};
use crate::error::{Error, Result};
use crate::pipeline::random::Key;

const TOO_LARGE_TO_COME_WHOLE: &str = "A stage between batch and augment_on holds whole batches of images, which \
    are larger than the memory budget: move it after augment_on.";

pub(super) type OpenParts<B> = Arc<dyn Fn(&Pass, Position) -> Result<Box<dyn Parts<B>>> + Send + Sync>;

/// Batches of the type `B`, in parts of the same type.
pub(super) trait Parts<B>: Send {
    /// Up to `most` members, or fewer once they hold `most_bytes`. `None` is the end, and voids any
    /// members that no batch has closed.
    fn next(&mut self, most: usize, most_bytes: usize) -> Result<Option<Part<B>>>;
}

pub(super) struct Part<B> {
    pub members: B,
    pub keys: Vec<Key>,
    pub bytes: usize,
    /// The most members that their batch can have.
    pub capacity: usize,
    pub then: Then,
}

/// What follows a part's members.
pub(super) enum Then {
    More,
    /// An element of its own, ahead of the batch, which fills on.
    BadSample(Tag, Position, Error),
    /// The batch is complete, with this tag and position.
    Close(Tag, Position),
}

impl<T: Send + 'static> Dataset<Vec<T>> {
    pub(super) fn open_parts(&self, pass: &Pass, from: Position) -> Result<Box<dyn Parts<Vec<T>>>> {
        match &self.parts {
            Some(open) => open(pass, from),
            None => {
                let cursor = self.open_parallel(pass, from)?;
                Ok(Box::new(Splitter { cursor, pass: pass.clone(), scales: self.clone(), current: None }))
            }
        }
    }
}

/// Divides batches that come whole.
struct Splitter<T> {
    cursor: Cursor<Vec<T>>,
    pass: Pass,
    scales: Dataset<Vec<T>>,
    current: Option<Divided<T>>,
}

struct Divided<T> {
    rest: std::iter::Zip<vec::IntoIter<Tag>, vec::IntoIter<T>>,
    len: usize,
    member_bytes: usize,
    tag: Tag,
    position: Position,
}

impl<T: Send + 'static> Parts<Vec<T>> for Splitter<T> {
    fn next(&mut self, most: usize, most_bytes: usize) -> Result<Option<Part<Vec<T>>>> {
        if let Some(batch) = self.current.take() {
            return Ok(Some(self.part_of(batch, most, most_bytes)));
        }
        let Some(Element { tag, position, value }) = self.cursor.next()? else { return Ok(None) };
        Ok(Some(match value.outcome(&self.pass.run)? {
            Ok(members) => {
                let (len, bytes) = (members.len(), self.scales.weight_of(&members));
                if bytes > self.pass.run.memory.limit {
                    self.pass.run.advise(
                        self.scales.outline.stage(),
                        "whole batches",
                        TOO_LARGE_TO_COME_WHOLE,
                    );
                }
                let rest = tag.of_members(len).into_iter().zip(members);
                let batch = Divided { rest, len, member_bytes: bytes / len.max(1), tag, position };
                self.part_of(batch, most, most_bytes)
            }
            Err(error) => {
                let then = Then::BadSample(tag, position, error);
                Part { members: Vec::new(), keys: Vec::new(), bytes: 0, capacity: 0, then }
            }
        }))
    }
}

impl<T> Splitter<T> {
    fn part_of(&mut self, mut batch: Divided<T>, most: usize, most_bytes: usize) -> Part<Vec<T>> {
        let count = most.min(most_bytes / batch.member_bytes.max(1) + 1);
        let (keys, members): (Vec<_>, _) =
            batch.rest.by_ref().take(count).map(|(tag, member)| (tag.key, member)).unzip();
        let (bytes, capacity) = (keys.len() * batch.member_bytes, batch.len);
        let then = if batch.rest.len() == 0 {
            Then::Close(batch.tag, batch.position)
        } else {
            self.current = Some(batch);
            Then::More
        };
        Part { members, keys, bytes, capacity, then }
    }
}
