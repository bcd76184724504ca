//! Batches whose members the caller chooses, one batch to a pass.
//!
//! A pipeline is built once, from [`Inbox::members`] to [`Inbox::batched`] and on, so its stages
//! keep their buffers and what they have learned. Each [`Inbox::push`] then starts a brief pass of
//! it on the process's workers. Any number of them may run at once.

use std::sync::{Arc, Mutex};

use super::batcher::{BatchSize, Batcher};
use super::parts::OpenParts;
use super::whole_batches;
use crate::error::{Error, Result};
use crate::pipeline::dataset::offer::{Group, Offer};
use crate::pipeline::dataset::{
    Cursor, Dataset, Element, Iter, Outline, Stopper, Tag, Value, ValueCheck,
};
use crate::pipeline::profile::Role;
use crate::pipeline::random::Key;
use crate::pipeline::runtime::lock;

/// Hands a list of members to the pass that is being opened.
pub(crate) struct Inbox<T> {
    members: Mutex<Vec<(Key, T)>>,
    /// Held while a pass is opened, so that it finds its own members.
    turn: Mutex<()>,
}

impl<T: Send + 'static> Inbox<T> {
    pub fn new() -> Arc<Self> {
        Arc::new(Self {
            members: Mutex::default(),
            turn: Mutex::default(),
        })
    }

    /// The start of the pipeline.
    pub fn members(self: &Arc<Self>) -> Dataset<T> {
        let inbox = self.clone();
        let source = Dataset::stream(Outline::beginning_with("push", Role::Read), move |_, _| {
            let members = std::mem::take(&mut *lock(&inbox.members));
            let element = |(key, member): (Key, T)| {
                Element::new(Tag::new(key.id, key.occurrence), Value::Ready(Ok(member)))
            };
            Ok(Cursor::of(members.into_iter().map(element)))
        });
        source.on_borrowed_workers()
    }

    /// Makes one batch of all that `input` makes of a pass's members, or none if any is bad.
    pub fn batched<U: Send + 'static>(self: &Arc<Self>, input: &Dataset<U>) -> Dataset<Vec<U>> {
        let mut outline = input
            .outline
            .with_arrangement("batch", [])
            .with_demand_met()
            .with_grouped_elements();
        outline.len = Some(1);
        let stage = WholePassStage {
            inbox: self.clone(),
            input: input.clone(),
            outline,
        };
        stage
            .over(input.clone(), ValueCheck::none())
            .with_offer(stage)
    }

    /// Starts a pass of `pipeline` over these members. A member's draws depend on `seed` and on its
    /// row, which counts from `first_row`.
    pub fn push<O: Send + 'static>(
        &self,
        pipeline: &Dataset<O>,
        members: Vec<T>,
        seed: u64,
        first_row: usize,
    ) -> PushedBatch<O> {
        let keys = (first_row as u64..).map(|row| Key {
            id: seed,
            occurrence: row,
        });
        let _turn = lock(&self.turn);
        *lock(&self.members) = keys.zip(members).collect();
        PushedBatch {
            pass: pipeline.epoch(0),
        }
    }
}

/// As `batch`, with the size of each pass's list.
struct WholePassStage<T, U> {
    inbox: Arc<Inbox<T>>,
    input: Dataset<U>,
    outline: Outline,
}

impl<T: Send + 'static, U: Send + 'static> WholePassStage<T, U> {
    fn over(&self, input: Dataset<U>, check: ValueCheck<U>) -> Dataset<Vec<U>> {
        let inbox = self.inbox.clone();
        let open_parts: OpenParts<Vec<U>> = Arc::new(move |pass, from| {
            // They are counted first, since opening the input takes them.
            let len = lock(&inbox.members).len();
            let size = BatchSize {
                most: len,
                least: len.max(1),
            };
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
            Ok(whole_batches(open_parts(pass, from)?, pass))
        });
        Dataset { parts, ..whole }
    }
}

impl<T: Send + 'static, U: Send + 'static> Offer<Vec<U>> for WholePassStage<T, U> {
    fn take(&self, _: ValueCheck<Vec<U>>) -> Dataset<Vec<U>> {
        self.take_checking_members(ValueCheck::none())
    }

    fn take_checking_members(
        &self,
        check: ValueCheck<<Vec<U> as Group>::Member>,
    ) -> Dataset<Vec<U>> {
        self.over(self.input.unfinished_checking(check.clone()), check)
    }
}

/// A batch that the workers are making. Dropping it takes its work from them.
pub struct PushedBatch<O> {
    pass: Iter<O>,
}

/// What has become of a list of members.
pub enum PoppedBatch<O> {
    /// All were good.
    Whole(O),
    /// These were bad, and no batch was made.
    Bad(Vec<BadRow>),
}

/// A member that could not be used.
pub struct BadRow {
    /// It counts from the list's first row.
    pub row: usize,
    /// What is wrong with it.
    pub error: Error,
}

impl<O: Send + 'static> PushedBatch<O> {
    /// A handle with which another thread can end [`pop`](Self::pop).
    pub fn stopper(&self) -> Stopper {
        self.pass.stopper()
    }

    /// Waits for the workers. An error concerns the whole batch.
    pub fn pop(mut self) -> Result<PoppedBatch<O>> {
        let mut bad_rows = Vec::new();
        while let Some(item) = self.pass.next() {
            match item {
                Ok(batch) => return Ok(PoppedBatch::Whole(batch)),
                Err(error) if error.ends_pass() => return Err(error),
                Err(error) => {
                    let row = self.pass.last_tag().key.occurrence as usize;
                    bad_rows.push(BadRow { row, error });
                }
            }
        }
        if bad_rows.is_empty() {
            return Err(Error::invalid("a batch needs at least one sample"));
        }
        Ok(PoppedBatch::Bad(bad_rows))
    }
}
