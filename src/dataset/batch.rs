//! Stages that group elements into vectors, and take them apart again.

use super::element::Value;
use super::{Cursor, Dataset, Element, Outline, Pass, Position, Tag};
use crate::error::{Error, Result};
use crate::runtime::Lease;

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
                "the closure returned {count} elements for {given}: use batch, map and unbatch"
            )))
        });
        let unbatched = mapped.named("map_batched").unbatch();
        unbatched.configured(|outline| {
            outline.len = self.len();
            // Ends with the stage that does the work, so that `named` names that one.
            let last = outline.stages.len() - 1;
            outline.stages.swap(last - 1, last);
        })
    }

    fn batches(&self, size: usize, least: usize) -> Dataset<Vec<T>> {
        let outline = self.outline.arranged("batch", [size as u64, least as u64]);
        let mut outline = outline.require(size > 0, "the size must be at least 1").computing().grouping();
        outline.batch_size = size;
        outline.batches_are_indexed = self.lookup.is_some();
        outline.has_extra_errors = outline.sharding.is_some();
        outline.len =
            self.len().filter(|_| size > 0).map(|len| len / size + usize::from(len % size >= least));
        let (upstream, scales) = (self.clone(), self.clone());
        Dataset::stream(outline, move |pass, mut from| {
            let errors_delivered = from.pop();
            let upstream_pass = Pass { burst: size, is_cached: None, ..pass.clone() };
            let mut batcher = Batcher {
                cursor: upstream.open_parallel(&upstream_pass, from.clone())?,
                scales: upstream.clone(),
                size,
                least,
                end: from.clone(),
                start: from,
                errors_seen: 0,
                errors_delivered,
                values: Vec::new(),
                tags: Vec::new(),
                lease: pass.run.memory.lease(0),
            };
            Ok(Cursor::new(move || batcher.next()))
        })
        .weigh_with(move |values| values.iter().map(|value| scales.weight_of(value)).sum())
    }
}

/// Its position is its input's at the start of the batch being filled, and how many errors it has
/// delivered since.
struct Batcher<T> {
    cursor: Cursor<T>,
    scales: Dataset<T>,
    size: usize,
    least: usize,
    start: Position,
    end: Position,
    errors_seen: usize,
    errors_delivered: usize,
    values: Vec<T>,
    tags: Vec<Tag>,
    lease: Lease,
}

impl<T: Send + 'static> Batcher<T> {
    fn next(&mut self) -> Result<Option<Element<Vec<T>>>> {
        while self.values.len() < self.size {
            let Some(Element { tag, position, value }) = self.cursor.next()? else { break };
            self.end = position;
            match value.outcome()? {
                Ok(value) => {
                    self.lease.resize(self.lease.bytes().saturating_add(self.scales.weight_of(&value)));
                    self.values.push(value);
                    self.tags.push(tag);
                }
                Err(error) => {
                    self.errors_seen += 1;
                    if self.errors_seen > self.errors_delivered {
                        let bad = Element::new(tag, Value::Ready(Err(error)));
                        return Ok(Some(bad.at(self.start.clone()).counted(self.errors_seen)));
                    }
                }
            }
        }
        if self.values.len() < self.least {
            return Ok(None);
        }
        (self.errors_seen, self.errors_delivered) = (0, 0);
        self.start = self.end.clone();
        self.lease.resize(0);
        let tag = Tag::joining(&self.tags);
        let tag = Tag { members: Some(self.tags.drain(..).collect()), ..tag };
        let capacity = self.values.len();
        let values = std::mem::replace(&mut self.values, Vec::with_capacity(capacity));
        Ok(Some(Element::new(tag, Value::Ready(Ok(values))).at(self.end.clone()).counted(0)))
    }
}

impl<T: Send + 'static> Dataset<Vec<T>> {
    /// Gives the items of each vector one by one: the inverse of [`batch`](Self::batch).
    pub fn unbatch(&self) -> Dataset<T> {
        let outline =
            Outline { has_extra_errors: false, ..self.outline.arranged("unbatch", []).tied_to_world() };
        self.expand(outline, |_, tag, values, given| {
            let tagged = tag.of_members(values.len()).into_iter().zip(values).skip(given);
            Ok(Cursor::of(tagged.map(|(tag, value)| Element::new(tag, Value::Ready(Ok(value))))))
        })
    }
}
