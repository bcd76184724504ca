//! Stages that make a dataset of each element, and read several of those in turn.

mod bookmark;
mod file;
mod input;

use std::collections::VecDeque;
use std::sync::Arc;

pub(crate) use self::file::RecordFile;
use self::input::InnerInput;
use crate::error::Result;
use crate::pipeline::dataset::settings::MOST_THREADS;
use crate::pipeline::dataset::shortcut::Shortcut;
use crate::pipeline::dataset::weigh::InnerWeigh;
use crate::pipeline::dataset::{Cursor, Dataset, Element, Pass, Position, Request, Tag, Value};
use crate::pipeline::random::mix;
use crate::pipeline::runtime::{Amount, Run, Stage, Tuner};

type DescribeFile<T> = Box<dyn Fn(&T, Request) -> RecordFile + Send + Sync>;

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
        self.interleaved(cycle, block, None, None, f)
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
        self.interleaved(cycle, block, Some(calls.into()), None, f)
    }

    /// As [`par_interleave`](Self::par_interleave) with a block of 1, for files of records, of each
    /// of which `read` makes a generator. Its positions have shortcuts.
    pub(crate) fn interleave_files<U: Send + 'static>(
        &self,
        cycle: usize,
        calls: Amount,
        describe: impl Fn(&T, Request) -> RecordFile + Send + Sync + 'static,
        read: impl Fn(T) -> Dataset<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        self.interleaved(cycle, 1, Some(calls), Some(Box::new(describe)), read)
    }

    fn interleaved<U: Send + 'static>(
        &self,
        cycle: usize,
        block: usize,
        calls: Option<Amount>,
        describe: Option<DescribeFile<T>>,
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
            describe,
            fingerprint: outline.fingerprint,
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
                opened: 0,
                turn: 0,
                taken_this_turn: 0,
                given: 0,
                resume_at: from.pop(),
                shortcut: from.shortcut,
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
    /// Present if the inputs are files of records.
    describe: Option<DescribeFile<T>>,
    fingerprint: u64,
}

impl<T, U: Send + 'static> InterleaveStage<T, U> {
    /// Reads and computes each element as one of the stage's calls, if those are limited.
    fn within_call_limit(&self, mut cursor: Cursor<U>, run: &Arc<Run>) -> Cursor<U> {
        let Some(Amount(Some(most))) = self.calls else {
            return cursor;
        };
        let run = run.clone();
        let stage = self.stage;
        Cursor::new(move || {
            run.limit_calls(stage, Some(most), || match cursor.next()? {
                Some(element) => element.computed(&run).map(Some),
                None => Ok(None),
            })
        })
    }
}

/// Its position is the count of elements given. Without a bookmark, it resumes by reading those
/// again, with no threads.
struct Interleaver<T, U> {
    stage: Arc<InterleaveStage<T, U>>,
    outer: Cursor<T>,
    pass: Pass,
    /// The inputs that take turns.
    slots: Vec<Option<InnerInput<U>>>,
    /// Inputs that were opened ahead of their turn.
    upcoming: VecDeque<InnerInput<U>>,
    /// How many elements of `outer` have been read.
    opened: usize,
    turn: usize,
    taken_this_turn: usize,
    given: usize,
    resume_at: usize,
    /// It is taken for the first element, since reading `outer` may block.
    shortcut: Option<Arc<Shortcut>>,
}

impl<T: Send + 'static, U: Send + 'static> Interleaver<T, U> {
    fn next(&mut self) -> Result<Option<Element<U>>> {
        if let Some(Shortcut::Bookmark(bookmark)) = self.shortcut.take().as_deref() {
            self.restore(bookmark)?;
        }
        let mut empty_slots = 0;
        while empty_slots < self.slots.len() {
            if self.slots[self.turn].is_none() {
                self.slots[self.turn] = self.upcoming.pop_front().or_else(|| self.open_next(0));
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
            let Some(element) = input.next(&self.pass)? else {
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
                return Ok(Some(element.at(self.position())));
            }
        }
        Ok(None)
    }

    fn position(&self) -> Position {
        let position = Position::of(self.given);
        if self.stage.describe.is_none() {
            return position;
        }
        position.with_shortcut(Shortcut::Bookmark(self.bookmark()))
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
            let Some(input) = self.open_next(0) else {
                break;
            };
            self.upcoming.push_back(input);
        }
        for input in self.slots.iter_mut().flatten().chain(&mut self.upcoming) {
            input.start(&self.stage)?;
        }
        Ok(())
    }

    /// Opens the next input, less the first `taken` elements if it is a file.
    fn open_next(&mut self, taken: usize) -> Option<InnerInput<U>> {
        let mut input = self.try_open_next(taken).unwrap_or_else(|error| {
            // The error comes at the input's turn, so that reading ahead changes nothing.
            self.outer = Cursor::empty();
            Some(InnerInput::new(Cursor::new(move || Err(error.clone()))))
        })?;
        input.number = self.opened;
        input.key = self.key_of_next();
        input.taken = taken;
        self.opened += 1;
        Some(input)
    }

    fn try_open_next(&mut self, taken: usize) -> Result<Option<InnerInput<U>>> {
        let Some(Element { tag, value, .. }) = self.outer.next()? else {
            return Ok(None);
        };
        let value = match value.outcome(&self.pass.run)? {
            Ok(value) => value,
            Err(error) => {
                let bad_sample = Element::new(tag, Value::Ready(Err(error)));
                return Ok(Some(InnerInput::without_file(Cursor::of([bad_sample]), 1)));
            }
        };
        let describe = self.stage.describe.as_ref();
        let file = describe.map(|describe| Arc::new(describe(&value, self.pass.request)));
        let inner = self
            .pass
            .run
            .attribute(self.stage.stage, || Ok((self.stage.make)(value)))?;
        let (pass, cursor) = inner.open_within(&self.pass, self.stage.place, &tag)?;
        let mut input = match (file, self.known_len_of_next()) {
            (None, _) => InnerInput::new(cursor),
            (Some(file), None) => InnerInput::reading(file, cursor, taken),
            (Some(file), Some(len)) => {
                let tag = Tag::new(0, pass.request.occurrence).within(&tag);
                let records = self.stage.within_call_limit(cursor, &pass.run);
                let input = InnerInput::new(file::read_on_demand(file, records, taken, len, tag));
                // It reads nothing ahead, so it has no thread to start.
                return Ok(Some(input.ending_at(len, true)));
            }
        };
        input.unstarted = Some((inner, pass));
        Ok(Some(input))
    }

    /// Tells the next input from all others of the pass, in any round or branch of the pipeline.
    fn key_of_next(&self) -> u64 {
        let request = self.pass.request;
        let first = mix([
            self.stage.fingerprint,
            request.seed,
            request.occurrence,
            request.copies,
            request.scope,
        ]);
        first.wrapping_add(self.opened as u64)
    }

    fn known_len_of_next(&self) -> Option<usize> {
        self.pass.lengths.as_ref()?.get(self.key_of_next())
    }
}
