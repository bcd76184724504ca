use std::collections::VecDeque;
use std::sync::Arc;

use super::element::Value;
use super::settings::MOST_THREADS;
use super::weigh::InnerScale;
use super::{Cursor, Dataset, Element, Outline, Pass, Position};
use crate::error::Result;
use crate::pipeline::runtime::{Amount, Run, Stage, Tuner};

/// Elements that a parallel input reads ahead, unless two blocks are more.
const LEAST_READ_AHEAD: usize = 4;

impl<T: Send + 'static> Dataset<T> {
    /// Makes a dataset of each element with `f`, keeps `cycle` of them open, and takes `block`
    /// elements from each in turn. One that ends gives its place to the next.
    ///
    /// ```
    /// use feedline::Dataset;
    ///
    /// let mixed = Dataset::range(1..6).interleave(2, 2, |n| Dataset::from_vec(vec![n; n]));
    /// assert!(mixed.epoch(0).map(Result::unwrap).eq([1, 2, 2, 3, 3, 3, 4, 4, 5, 5, 4, 4, 5, 5, 5]));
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
        let mut outline = self
            .outline
            .with_arrangement("interleave", [cycle as u64, block as u64])
            .require(
                (1..=MOST_THREADS).contains(&cycle),
                &format!("the cycle must be from 1 to {MOST_THREADS}"),
            )
            .require(block > 0, "the block must be at least 1")
            .require_calls(calls.unwrap_or(1.into()))
            .with_demand_met()
            .with_variable_length("move the shard after this stage");
        let shape =
            Shape { stage: outline.stage(), place: outline.take_nest(), block, calls, tuner: Arc::default() };
        let (upstream, scale) = (self.clone(), InnerScale::new());
        let make: Make<T, U> = Arc::new(scale.watching(f));
        Dataset::stream(Outline { len: None, ..outline }, move |pass, mut from| {
            let mut interleaver = Interleaver {
                outer: upstream.open_parallel(
                    &Pass { burst: 0, ..pass.rekeyed(pass.request.eager()) },
                    Position::default(),
                )?,
                pass: pass.clone(),
                make: make.clone(),
                shape: shape.clone(),
                slots: (0..cycle).map(|_| None).collect(),
                upcoming: VecDeque::new(),
                turn: 0,
                taken_this_turn: 0,
                given: 0,
                resume_at: from.pop(),
            };
            Ok(Cursor::new(move || interleaver.next()))
        })
        .weigh_also_with(scale)
    }
}

type Make<T, U> = Arc<dyn Fn(T) -> Dataset<U> + Send + Sync>;

#[derive(Clone)]
struct Shape {
    stage: Stage,
    place: u64,
    block: usize,
    calls: Option<Amount>,
    tuner: Arc<Tuner>,
}

struct Input<U> {
    cursor: Cursor<U>,
    /// What it takes to start its threads, until they are started.
    unstarted: Option<(Dataset<U>, Pass)>,
}

/// Its position is the count of elements given; it resumes by replay, with no threads.
struct Interleaver<T, U> {
    outer: Cursor<T>,
    pass: Pass,
    make: Make<T, U>,
    shape: Shape,
    slots: Vec<Option<Input<U>>>,
    /// Inputs opened ahead of their turn.
    upcoming: VecDeque<Input<U>>,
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
            let is_live = self.given >= self.resume_at;
            let Some(input) = &mut self.slots[self.turn] else {
                empty_slots += 1;
                self.end_turn();
                continue;
            };
            empty_slots = 0;
            if is_live {
                input.start(&self.shape)?;
            }
            let Some(element) = input.cursor.next()? else {
                self.slots[self.turn] = None;
                self.end_turn();
                continue;
            };
            self.taken_this_turn += 1;
            if self.taken_this_turn == self.shape.block {
                self.end_turn();
            }
            self.given += 1;
            if is_live {
                return Ok(Some(element.at(Position::of(self.given))));
            }
        }
        Ok(None)
    }

    fn end_turn(&mut self) {
        self.turn = (self.turn + 1) % self.slots.len();
        self.taken_this_turn = 0;
    }

    /// When parallel, starts an input for every slot, and as many more as are read at once.
    fn read_ahead(&mut self) -> Result<()> {
        let Some(Amount(calls)) = self.shape.calls.filter(|_| self.given >= self.resume_at) else {
            return Ok(());
        };
        let cycle = self.slots.len();
        let wanted =
            self.slots.iter().filter(|slot| slot.is_none()).count() + calls.unwrap_or(cycle).min(cycle);
        while self.upcoming.len() < wanted {
            let Some(input) = self.open_next() else { break };
            self.upcoming.push_back(input);
        }
        for input in self.slots.iter_mut().flatten().chain(&mut self.upcoming) {
            input.start(&self.shape)?;
        }
        Ok(())
    }

    fn open_next(&mut self) -> Option<Input<U>> {
        self.try_open_next().unwrap_or_else(|error| {
            // Raised at the input's turn, so that reading ahead changes nothing.
            self.outer = Cursor::empty();
            Some(Input { cursor: Cursor::new(move || Err(error.clone())), unstarted: None })
        })
    }

    fn try_open_next(&mut self) -> Result<Option<Input<U>>> {
        let Some(Element { tag, value, .. }) = self.outer.next()? else { return Ok(None) };
        Ok(Some(match value.outcome(&self.pass.run)? {
            Ok(value) => {
                let inner = self.pass.run.attribute(self.shape.stage, || Ok((self.make)(value)))?;
                let (pass, cursor) = inner.open_within(&self.pass, self.shape.place, &tag)?;
                Input { cursor, unstarted: Some((inner, pass)) }
            }
            Err(error) => {
                Input { cursor: Cursor::of([Element::new(tag, Value::Ready(Err(error)))]), unstarted: None }
            }
        }))
    }
}

impl<U: Send + 'static> Input<U> {
    fn start(&mut self, shape: &Shape) -> Result<()> {
        let Some((inner, pass)) = self.unstarted.take() else { return Ok(()) };
        let mut cursor = inner.run_parallel(&pass, std::mem::replace(&mut self.cursor, Cursor::empty()));
        let &Shape { stage, block, calls, ref tuner, .. } = shape;
        if let Some(Amount(Some(most))) = calls {
            let (run, mut unlimited) = (pass.run.clone(), cursor);
            let mut read =
                move |run: &Run| unlimited.next()?.map(|element| element.computed(run)).transpose();
            cursor = Cursor::new(move || run.limit_calls(stage, Some(most), || read(&run)));
        }
        if calls.is_some() {
            let depth = block.saturating_mul(2).max(LEAST_READ_AHEAD).into();
            cursor = inner.run_ahead(&pass, stage, depth, tuner, cursor)?;
        }
        self.cursor = cursor;
        Ok(())
    }
}
