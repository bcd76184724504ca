//! Stages that make a dataset of each element, and read several of those in turn.

use std::collections::VecDeque;
use std::sync::Arc;

use crate::error::Result;
use crate::pipeline::dataset::settings::MOST_THREADS;
use crate::pipeline::dataset::weigh::InnerWeigh;
use crate::pipeline::dataset::{Cursor, Dataset, Element, Pass, Position, Value};
use crate::pipeline::runtime::{Amount, Run, Stage, Tuner};

/// How many elements a parallel input reads ahead, unless two blocks are more.
const LEAST_READ_AHEAD: usize = 4;

impl<T: Send + 'static> Dataset<T> {
    /// Makes a dataset of each element with `f`, keeps `cycle` of them open, and takes `block`
    /// elements from each in turn. One that ends gives its place to the next.
    ///
    /// ```
    /// use feedline::Dataset;
    ///
    /// let mixed = Dataset::range(1..6).interleave(2, 2, |n| Dataset::from_vec(vec![n; n]));
    /// let expected = [1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 4, 4, 5, 5, 5];
    /// assert!(mixed.epoch(0).map(Result::unwrap).eq(expected));
    /// ```
    pub fn interleave<U: Send + 'static>(
        &self,
        cycle: usize,
        block: usize,
        f: impl Fn(T) -> Dataset<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.interleaved(cycle, block, None, f)
    }

    /// As [`interleave`](Self::interleave), with the same result, reading up to `calls` datasets at
    /// once and opening the next ones early. [`Auto`](crate::Auto) reads all the open ones at once.
    pub fn par_interleave<U: Send + 'static>(
        &self,
        cycle: usize,
        block: usize,
        calls: impl Into<Amount>,
        f: impl Fn(T) -> Dataset<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.interleaved(cycle, block, Some(calls.into()), f)
    }

    fn interleaved<U: Send + 'static>(
        &self,
        cycle: usize,
        block: usize,
        calls: Option<Amount>,
        f: impl Fn(T) -> Dataset<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let cycle_rule = format!("the cycle must be from 1 to {MOST_THREADS}");
        let mut outline = self
            .outline
            .with_arrangement("interleave", [cycle as u64, block as u64])
            .require((1..=MOST_THREADS).contains(&cycle), &cycle_rule)
            .require(block > 0, "the block must be at least 1")
            .require_calls(calls.unwrap_or(1.into()))
            .with_demand_met()
            .with_variable_length("move the shard after this stage");
        outline.len = None;
        let inner_weigh = InnerWeigh::new();
        let stage = Arc::new(InterleaveStage {
            stage: outline.stage(),
            place: outline.take_nest(),
            block,
            calls,
            tuner: Arc::default(),
            make: Box::new(inner_weigh.watching(f)),
        });
        let input = self.clone();
        let stream = Dataset::stream(outline, move |pass, mut from| {
            let outer_pass = pass.rekeyed(pass.request).with_burst(0);
            let mut interleaver = Interleaver {
                stage: stage.clone(),
                outer: input.open_parallel(&outer_pass, Position::default())?,
                pass: pass.clone(),
                slots: (0..cycle).map(|_| None).collect(),
                upcoming: VecDeque::new(),
                turn: 0,
                taken_this_turn: 0,
                given: 0,
                resume_at: from.pop(),
            };
            Ok(Cursor::new(move || interleaver.next()))
        });
        stream.weigh_also_with(inner_weigh)
    }
}

/// What all passes share.
struct InterleaveStage<T, U> {
    stage: Stage,
    place: u64,
    block: usize,
    /// `None` unless the inputs are read in parallel.
    calls: Option<Amount>,
    tuner: Arc<Tuner>,
    make: Box<dyn Fn(T) -> Dataset<U> + Send + Sync>,
}

/// Its position is the count of elements given. It resumes by reading those again, with no threads.
struct Interleaver<T, U> {
    stage: Arc<InterleaveStage<T, U>>,
    outer: Cursor<T>,
    pass: Pass,
    /// The inputs that take turns.
    slots: Vec<Option<InnerInput<U>>>,
    /// Inputs that were opened ahead of their turn.
    upcoming: VecDeque<InnerInput<U>>,
    turn: usize,
    taken_this_turn: usize,
    given: usize,
    resume_at: usize,
}

impl<T: Send + 'static, U: Send + 'static> Interleaver<T, U> {
    fn next(&mut self) -> Result<Option<Element<U>>> {
        let mut empty_slots = 0;
        while empty_slots < self.slots.len() {
            if self.slots[self.turn].is_none() {
                self.slots[self.turn] = self.upcoming.pop_front().or_else(|| self.open_next());
                self.read_ahead()?;
            }
            let has_resumed = self.has_resumed();
            let Some(input) = &mut self.slots[self.turn] else {
                empty_slots += 1;
                self.end_turn();
                continue;
            };
            empty_slots = 0;
            if has_resumed {
                input.start(&self.stage)?;
            }
            let Some(element) = input.cursor.next()? else {
                self.slots[self.turn] = None;
                self.end_turn();
                continue;
            };
            self.taken_this_turn += 1;
            if self.taken_this_turn == self.stage.block {
                self.end_turn();
            }
            self.given += 1;
            if has_resumed {
                return Ok(Some(element.at(Position::of(self.given))));
            }
        }
        Ok(None)
    }

    /// Whether it is past the elements that were given before the pass was resumed.
    fn has_resumed(&self) -> bool {
        self.given >= self.resume_at
    }

    fn end_turn(&mut self) {
        self.turn = (self.turn + 1) % self.slots.len();
        self.taken_this_turn = 0;
    }

    /// If the stage is parallel, starts an input for every slot, and as many more as are read at
    /// once.
    fn read_ahead(&mut self) -> Result<()> {
        let Some(Amount(calls)) = self.stage.calls else {
            return Ok(());
        };
        if !self.has_resumed() {
            return Ok(());
        }
        let cycle = self.slots.len();
        let empty_slots = self.slots.iter().filter(|slot| slot.is_none()).count();
        let wanted = empty_slots + calls.unwrap_or(cycle).min(cycle);
        while self.upcoming.len() < wanted {
            let Some(input) = self.open_next() else { break };
            self.upcoming.push_back(input);
        }
        for input in self.slots.iter_mut().flatten().chain(&mut self.upcoming) {
            input.start(&self.stage)?;
        }
        Ok(())
    }

    fn open_next(&mut self) -> Option<InnerInput<U>> {
        self.try_open_next().unwrap_or_else(|error| {
            // The error comes at the input's turn, so that reading ahead changes nothing.
            self.outer = Cursor::empty();
            Some(InnerInput {
                cursor: Cursor::new(move || Err(error.clone())),
                unstarted: None,
            })
        })
    }

    fn try_open_next(&mut self) -> Result<Option<InnerInput<U>>> {
        let Some(Element { tag, value, .. }) = self.outer.next()? else {
            return Ok(None);
        };
        let value = match value.outcome(&self.pass.run)? {
            Ok(value) => value,
            Err(error) => {
                let bad_sample = Element::new(tag, Value::Ready(Err(error)));
                return Ok(Some(InnerInput {
                    cursor: Cursor::of([bad_sample]),
                    unstarted: None,
                }));
            }
        };
        let inner = self
            .pass
            .run
            .attribute(self.stage.stage, || Ok((self.stage.make)(value)))?;
        let (pass, cursor) = inner.open_within(&self.pass, self.stage.place, &tag)?;
        Ok(Some(InnerInput {
            cursor,
            unstarted: Some((inner, pass)),
        }))
    }
}

/// One of the datasets that are interleaved.
struct InnerInput<U> {
    cursor: Cursor<U>,
    /// What it takes to start its threads, until they are started.
    unstarted: Option<(Dataset<U>, Pass)>,
}

impl<U: Send + 'static> InnerInput<U> {
    /// Starts to compute the elements ahead, if that is still to do.
    fn start<T>(&mut self, stage: &InterleaveStage<T, U>) -> Result<()> {
        let Some((inner, pass)) = self.unstarted.take() else {
            return Ok(());
        };
        let serial = std::mem::replace(&mut self.cursor, Cursor::empty());
        let mut cursor = inner.run_parallel(&pass, serial);
        if let Some(calls) = stage.calls {
            if let Amount(Some(most)) = calls {
                cursor = with_call_limit(cursor, pass.run.clone(), stage.stage, most);
            }
            let depth = stage.block.saturating_mul(2).max(LEAST_READ_AHEAD);
            cursor = inner.run_ahead(&pass, stage.stage, depth.into(), &stage.tuner, cursor)?;
        }
        self.cursor = cursor;
        Ok(())
    }
}

/// Reads and computes each element as one of at most `most` calls of the stage.
fn with_call_limit<U: Send + 'static>(
    mut cursor: Cursor<U>,
    run: Arc<Run>,
    stage: Stage,
    most: usize,
) -> Cursor<U> {
    Cursor::new(move || {
        run.limit_calls(stage, Some(most), || match cursor.next()? {
            Some(element) => element.computed(&run).map(Some),
            None => Ok(None),
        })
    })
}
