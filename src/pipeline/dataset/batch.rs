//! Stages that group elements into vectors, and take them apart again.

use std::sync::Arc;

use super::element::Value;
use super::parts::{OpenParts, Part, Parts, Then};
use super::{Cursor, Dataset, Element, Outline, Pass, Position, Request, Tag};
use crate::error::{Error, Result};

/// A batch that is being filled counts against the memory budget in steps of this.
const BYTES_A_LEASE_UPDATE: usize = 64 << 10;
/// A batch's size may be far more than the elements that there are.
const MOST_MEMBERS_RESERVED: usize = 256;

impl<T: Send + 'static> Dataset<T> {
    /// Groups consecutive elements into vectors of `size`; the last may be shorter.
    ///
    /// A bad sample comes out as an `Err` of its own, ahead of the batch, which fills on.
    pub fn batch(&self, size: usize) -> Dataset<Vec<T>> {
        self.batches(size, 1)
    }

    /// As [`batch`](Self::batch), without a short last batch.
    pub fn batch_drop_remainder(&self, size: usize) -> Dataset<Vec<T>> {
        self.batches(size, size)
    }

    /// The vectorized map: calls `f` once for every `size` elements, and gives its results one by
    /// one. It must return as many as it got, in the same order.
    ///
    /// ```
    /// let doubled = feedline::Dataset::range(0..5).map_batched(2, |xs| xs.iter().map(|x| 2 * x).collect());
    /// assert!(doubled.epoch(0).map(Result::unwrap).eq([0, 2, 4, 6, 8]));
    /// ```
    pub fn map_batched<U: Send + 'static>(
        &self,
        size: usize,
        f: impl Fn(Vec<T>) -> Vec<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let mapped = self.batch(size).try_map(move |inputs| {
            let given = inputs.len();
            let outputs = f(inputs);
            if outputs.len() == given {
                return Ok(outputs);
            }
            let count = outputs.len();
            Err(Error::invalid(format!(
                "the function returned {count} elements for {given}: use batch, map and unbatch"
            )))
        });
        let unbatched = mapped.named("map_batched").unbatch();
        unbatched.configured(|outline| {
            outline.len = self.len();
            // Ends with the stage that does the work, so that `named` names that one.
            outline.last_stage = mapped.outline.last_stage;
        })
    }

    fn batches(&self, size: usize, least: usize) -> Dataset<Vec<T>> {
        let outline = self.outline.with_arrangement("batch", [size as u64, least as u64]);
        let mut outline = outline
            .require(size > 0, "the size must be at least 1")
            .with_demand_met()
            .with_grouped_elements();
        outline.batch_size = Some(size);
        outline.len =
            self.len().filter(|_| size > 0).map(|len| len / size + usize::from(len % size >= least));
        let (upstream, scales) = (self.clone(), self.clone());
        let open_parts: OpenParts<Vec<T>> =
            Arc::new(move |pass, from| Ok(Box::new(Batcher::open(&upstream, size, least, pass, from)?)));
        let parts = Some(open_parts.clone());
        let batches = Dataset::stream(outline, move |pass, from| {
            Ok(whole_batches(open_parts(&Pass { burst: size, ..pass.clone() }, from)?, pass))
        });
        Dataset { parts, ..batches }
            .weighed_by(move |values| values.iter().map(|value| scales.weight_of(value)).sum())
    }
}

fn whole_batches<T: Send + 'static>(mut parts: Box<dyn Parts<Vec<T>>>, pass: &Pass) -> Cursor<Vec<T>> {
    let (mut values, mut lease) = (Vec::new(), pass.run.memory.lease(0));
    Cursor::new(move || {
        while let Some(Part { mut members, bytes, then, .. }) =
            parts.next(usize::MAX, BYTES_A_LEASE_UPDATE)?
        {
            values.append(&mut members);
            lease.resize(lease.bytes().saturating_add(bytes));
            let (tag, position, value) = match then {
                Then::More => continue,
                Then::BadSample(tag, position, error) => (tag, position, Err(error)),
                Then::Close(tag, position) => {
                    lease.resize(0);
                    (tag, position, Ok(std::mem::take(&mut values)))
                }
            };
            return Ok(Some(Element { tag, position, value: Value::Ready(value) }));
        }
        Ok(None)
    })
}

/// Its position is its input's at the start of the batch being filled, and how many errors it has
/// delivered since.
struct Batcher<T> {
    cursor: Cursor<T>,
    upstream: Dataset<T>,
    pass: Pass,
    size: usize,
    least: usize,
    start: Position,
    end: Position,
    errors_seen: usize,
    errors_delivered: usize,
    /// Of the members given so far.
    tags: Vec<Tag>,
}

impl<T: Send + 'static> Batcher<T> {
    fn open(
        upstream: &Dataset<T>,
        size: usize,
        least: usize,
        pass: &Pass,
        mut from: Position,
    ) -> Result<Self> {
        let errors_delivered = from.pop();
        // A member keeps its key.
        let members = Pass { admits: pass.admits.clone(), ..pass.rekeyed(pass.request) };
        Ok(Self {
            cursor: upstream.open_parallel(&members, from.clone())?,
            upstream: upstream.clone(),
            pass: pass.clone(),
            size,
            least,
            end: from.clone(),
            start: from,
            errors_seen: 0,
            errors_delivered,
            tags: Vec::new(),
        })
    }

    fn close(&mut self) -> Then {
        (self.errors_seen, self.errors_delivered) = (0, 0);
        self.start = self.end.clone();
        let tag = Tag::joining(&self.tags);
        Then::Close(Tag { members: Some(self.tags.drain(..).collect()), ..tag }, self.position())
    }

    fn position(&self) -> Position {
        let mut position = self.start.clone();
        position.push(self.errors_seen);
        position
    }
}

impl<T: Send + 'static> Parts<Vec<T>> for Batcher<T> {
    fn next(&mut self, most: usize, most_bytes: usize) -> Result<Option<Part<Vec<T>>>> {
        let capacity = self.upstream.len().map_or(self.size, |len| len.min(self.size));
        let (given, mut bytes) = (self.tags.len(), 0_usize);
        let mut members = Vec::with_capacity(most.min(self.size - given).min(MOST_MEMBERS_RESERVED));
        let then = loop {
            if self.tags.len() == self.size {
                break None;
            }
            if members.len() == most || bytes > most_bytes {
                break Some(Then::More);
            }
            let Some(element) = self.cursor.next()? else { break None };
            let Element { tag, position, value } = self.pass.admit(element.computed(&self.pass.run)?);
            self.end = position;
            match value.compute(&self.pass.run) {
                Ok(value) => {
                    bytes = bytes.saturating_add(self.upstream.weight_of(&value));
                    members.push(value);
                    self.tags.push(tag);
                }
                Err(error) => {
                    self.errors_seen += 1;
                    if self.errors_seen > self.errors_delivered {
                        break Some(Then::BadSample(tag, self.position(), error));
                    }
                }
            }
        };
        if then.is_none() && self.tags.len() < self.least {
            return Ok(None);
        }
        let keys = self.tags[given..].iter().map(|tag| tag.key).collect();
        Ok(Some(Part { members, keys, bytes, capacity, then: then.unwrap_or_else(|| self.close()) }))
    }
}

impl<T: Send + 'static> Dataset<Vec<T>> {
    /// Gives the items of each vector one by one: the inverse of [`batch`](Self::batch).
    pub fn unbatch(&self) -> Dataset<T> {
        let outline = Outline {
            batch_size: None,
            ..self.outline.with_arrangement("unbatch", []).with_demand_met().tied_to_world()
        };
        self.expand(outline, Request::at_full_scale, |_, tag, values, given| {
            let tagged = tag.of_members(values.len()).into_iter().zip(values).skip(given);
            Ok(Cursor::of(tagged.map(|(tag, value)| Element::new(tag, Value::Ready(Ok(value))))))
        })
    }
}
