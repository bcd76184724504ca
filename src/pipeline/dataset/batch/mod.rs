//! Stages that group elements into vectors, and take them apart again.

mod batcher;
mod inbox;
mod parts;

use std::sync::Arc;

use self::batcher::{BatchSize, Batcher};
pub(crate) use self::inbox::Inbox;
pub use self::inbox::{BadRow, PoppedBatch, PushedBatch};
pub(super) use self::parts::{AfterPart, OpenParts, Part, Parts};
use super::offer::{Group, Offer};
use super::{Cursor, Dataset, Element, Outline, Pass, Value, ValueCheck};
use crate::error::Error;

/// A batch that is being filled counts against the memory budget in steps of this many bytes.
const LEASE_STEP: usize = 64 << 10;

impl<T: Send + 'static> Dataset<T> {
    /// Groups consecutive elements into vectors of `size`; the last may be shorter.
    ///
    /// A bad sample comes out as an `Err` of its own, ahead of the batch, which fills on.
    pub fn batch(&self, size: usize) -> Dataset<Vec<T>> {
        self.batches(BatchSize {
            most: size,
            least: 1,
        })
    }

    /// As [`batch`](Self::batch), without a short last batch.
    pub fn batch_drop_remainder(&self, size: usize) -> Dataset<Vec<T>> {
        self.batches(BatchSize {
            most: size,
            least: size,
        })
    }

    /// The vectorized map: calls `f` once for every `size` elements, and gives its results one by
    /// one. It must return as many as it got, in the same order.
    ///
    /// ```
    /// let double = |xs: Vec<usize>| xs.iter().map(|x| 2 * x).collect();
    /// let doubled = feedline::Dataset::range(0..5).map_batched(2, double);
    /// assert!(doubled.epoch(0).map(Result::unwrap).eq([0, 2, 4, 6, 8]));
    /// ```
    pub fn map_batched<U: Send + 'static>(
        &self,
        size: usize,
        f: impl Fn(Vec<T>) -> Vec<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let call = move |inputs: Vec<T>| {
            let given = inputs.len();
            let outputs = f(inputs);
            if outputs.len() != given {
                return Err(Error::invalid(format!(
                    "the function returned {} elements for {given}: use batch, map and unbatch",
                    outputs.len()
                )));
            }
            Ok(outputs)
        };
        let mapped = self.batch(size).try_map(call).named("map_batched");
        mapped.unbatch().configured(|outline| {
            outline.len = self.len();
            // It ends with the stage that does the work, so that `named` names that one.
            outline.make_last(mapped.outline.last.clone());
        })
    }

    fn batches(&self, size: BatchSize) -> Dataset<Vec<T>> {
        let mut outline = self
            .outline
            .with_arrangement("batch", [size.most as u64, size.least as u64])
            .require(size.most > 0, "the size must be at least 1")
            .with_demand_met()
            .with_grouped_elements();
        outline.facts.batch_size = Some(size.most);
        outline.len = self.len().and_then(|len| size.batches_of(len));
        let stage = BatchStage {
            input: self.clone(),
            outline,
            size,
        };
        let members = self.clone();
        stage
            .over(self.clone(), ValueCheck::none())
            .with_offer(stage)
            .weighed_by(move |values| values.iter().map(|value| members.weight_of(value)).sum())
    }
}

/// All that it takes to build the stage, over either form of its input.
struct BatchStage<T> {
    input: Dataset<T>,
    outline: Outline,
    size: BatchSize,
}

impl<T: Send + 'static> BatchStage<T> {
    fn over(&self, input: Dataset<T>, check: ValueCheck<T>) -> Dataset<Vec<T>> {
        let size = self.size;
        let open_parts: OpenParts<Vec<T>> = Arc::new(move |pass, from| {
            Ok(Box::new(Batcher::open(
                &input,
                size,
                check.clone(),
                pass,
                from,
            )?))
        });
        let parts = Some(open_parts.clone());
        let whole = Dataset::stream(self.outline.clone(), move |pass, from| {
            let parts = open_parts(&pass.with_burst(size.most), from)?;
            Ok(whole_batches(parts, pass))
        });
        Dataset { parts, ..whole }
    }
}

impl<T: Send + 'static> Offer<Vec<T>> for BatchStage<T> {
    fn take(&self, _: ValueCheck<Vec<T>>) -> Dataset<Vec<T>> {
        self.take_checking_members(ValueCheck::none())
    }

    fn take_checking_members(
        &self,
        check: ValueCheck<<Vec<T> as Group>::Member>,
    ) -> Dataset<Vec<T>> {
        self.over(self.input.unfinished_checking(check.clone()), check)
    }
}

/// Puts the parts of each batch together.
fn whole_batches<T: Send + 'static>(
    mut parts: Box<dyn Parts<Vec<T>>>,
    pass: &Pass,
) -> Cursor<Vec<T>> {
    let mut values = Vec::new();
    let mut lease = pass.run.memory.lease(0);
    Cursor::new(move || {
        while let Some(mut part) = parts.next(usize::MAX, LEASE_STEP)? {
            values.append(&mut part.members);
            lease.resize(lease.bytes().saturating_add(part.bytes));
            match part.after {
                AfterPart::More => {}
                AfterPart::BadSample {
                    tag,
                    position,
                    error,
                } => {
                    return Ok(Some(Element {
                        tag,
                        position,
                        value: Value::Ready(Err(error)),
                    }));
                }
                AfterPart::End { tag, position } => {
                    lease.resize(0);
                    let value = Value::Ready(Ok(std::mem::take(&mut values)));
                    return Ok(Some(Element {
                        tag,
                        position,
                        value,
                    }));
                }
            }
        }
        Ok(None)
    })
}

impl<T: Send + 'static> Dataset<Vec<T>> {
    /// Gives the items of each vector one by one: the inverse of [`batch`](Self::batch).
    pub fn unbatch(&self) -> Dataset<T> {
        let mut outline = self
            .outline
            .with_arrangement("unbatch", [])
            .with_demand_met()
            .tied_to_world();
        outline.facts.batch_size = None;
        self.moving_as(move |input| {
            input.expand(outline.clone(), |_, tag, values, given| {
                let members = tag
                    .of_members(values.len())
                    .into_iter()
                    .zip(values)
                    .skip(given);
                Ok(Cursor::of(members.map(|(tag, value)| {
                    Element::new(tag, Value::Ready(Ok(value)))
                })))
            })
        })
    }
}
