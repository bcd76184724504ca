//! One batch in flight: the countdown of its ranges, and what they have made.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::Assembly;
use crate::error::{Error, Result};
use crate::pipeline::random::Key;
use crate::pipeline::runtime::{
    Backlog, Lease, Queue, Run, Sizing, Stage, Task, Tuner, Tuning, lock,
};

/// What a pass's batches share.
pub(super) struct AssemblyPass {
    pub run: Arc<Run>,
    pub stage: Stage,
    pub queue: Queue,
    tuner: Arc<Tuner>,
    /// Counts rows, and each bad sample as one.
    pub backlog: Backlog,
}

impl AssemblyPass {
    pub fn new(run: Arc<Run>, stage: Stage, tuner: Arc<Tuner>) -> Self {
        Self {
            queue: run.queue(stage),
            run,
            stage,
            tuner,
            backlog: Backlog::default(),
        }
    }

    pub fn choose(&self, batch_size: usize) -> Tuning {
        self.tuner.choose(
            Sizing::Rows(batch_size),
            self.run.threads,
            self.run.memory.limit,
        )
    }

    /// Does work whose errors name the stage, and end the pass.
    pub fn attribute<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.run
            .attribute(self.stage, work)
            .map_err(Error::ending_pass)
    }
}

pub(super) struct Progress<A: Assembly> {
    pub assembly: A,
    /// Gets all the ranges, in order, or the first one's error. The consumer waits on it.
    pub outcome: Receiver<Result<Vec<A::Range>>>,
    /// The worker that ends the last range sends them.
    finished: Sender<Result<Vec<A::Range>>>,
    shared: Arc<AssemblyPass>,
    countdown: Mutex<Countdown<A::Range>>,
}

struct Countdown<R> {
    made: Vec<MadeRange<R>>,
    /// How many ranges are still with the workers.
    unfinished: usize,
    /// Whether the batch has all its members.
    is_complete: bool,
    members: usize,
    /// What the ranges that are made hold.
    bytes: usize,
    /// Covers the whole batch from the start, as far as its size can be told.
    lease: Lease,
}

struct MadeRange<R> {
    /// Sorts it among the batch's ranges.
    order: usize,
    range: Result<R>,
}

impl<A: Assembly> Progress<A> {
    pub fn new(shared: Arc<AssemblyPass>, assembly: A, lease: Lease) -> Arc<Self> {
        let (finished, outcome) = bounded(1);
        let countdown = Countdown {
            made: Vec::new(),
            unfinished: 0,
            is_complete: false,
            members: 0,
            bytes: 0,
            lease,
        };
        Arc::new(Self {
            assembly,
            outcome,
            finished,
            shared,
            countdown: Mutex::new(countdown),
        })
    }

    /// Returns the task for these members. The batch's last range may have none.
    pub fn add_range(
        self: &Arc<Self>,
        first: usize,
        keys: Vec<Key>,
        members: Vec<A::Member>,
        is_last: bool,
    ) -> Task {
        let mut countdown = lock(&self.countdown);
        countdown.unfinished += 1;
        countdown.members += members.len();
        countdown.is_complete = is_last;
        let this = self.clone();
        Box::new(move || this.make_range(first, &keys, members))
    }

    fn make_range(self: &Arc<Self>, first: usize, keys: &[Key], members: Vec<A::Member>) {
        if members.is_empty() {
            self.count_down(None, 0);
            return;
        }
        let start = Instant::now();
        let range = self
            .shared
            .attribute(|| self.assembly.make(first, keys, members));
        let bytes = range.as_ref().map_or(0, A::weigh);
        self.shared
            .tuner
            .saw_range(keys.len(), start.elapsed(), bytes / keys.len());
        self.count_down(
            Some(MadeRange {
                order: first,
                range,
            }),
            bytes,
        );
    }

    /// Gives up the batch's part of the memory budget, and returns how many members it has.
    pub fn release(&self) -> usize {
        let mut countdown = lock(&self.countdown);
        if let Some(meter) = self.shared.run.meter(self.shared.stage) {
            let tuning = self.shared.choose(countdown.members);
            let buffered_bytes = self.shared.backlog.len() * tuning.element_bytes;
            meter.buffering(tuning.limits.calls, tuning.depth, buffered_bytes);
        }
        countdown.lease.resize(0);
        countdown.members
    }

    /// Notes that a range has ended. If it was the last, this worker goes on to review the batch.
    fn count_down(self: &Arc<Self>, made: Option<MadeRange<A::Range>>, bytes: usize) {
        let mut countdown = lock(&self.countdown);
        countdown.made.extend(made);
        countdown.bytes += bytes;
        let held = countdown.bytes.max(countdown.lease.bytes());
        countdown.lease.resize(held);
        countdown.unfinished -= 1;
        if countdown.unfinished > 0 || !countdown.is_complete {
            return;
        }
        let made = std::mem::take(&mut countdown.made);
        drop(countdown);
        if let Some(outcome) = self.review(made).transpose() {
            self.finished
                .send(outcome)
                .expect("a batch owns both ends of its channel");
        }
    }

    /// Returns the finished ranges, or `None` if they have gone back to the workers.
    fn review(
        self: &Arc<Self>,
        mut made: Vec<MadeRange<A::Range>>,
    ) -> Result<Option<Vec<A::Range>>> {
        made.sort_unstable_by_key(|made| made.order);
        let mut ranges: Vec<_> = made
            .into_iter()
            .map(|made| made.range)
            .collect::<Result<_>>()?;
        let needs_revision = self
            .shared
            .attribute(|| self.assembly.review(&mut ranges))?;
        if !needs_revision {
            return Ok(Some(ranges));
        }
        lock(&self.countdown).unfinished = ranges.len();
        for (order, mut range) in ranges.into_iter().enumerate() {
            let this = self.clone();
            self.shared.queue.push(Box::new(move || {
                let revised = this.shared.attribute(|| this.assembly.revise(&mut range));
                this.count_down(
                    Some(MadeRange {
                        order,
                        range: revised.map(|()| range),
                    }),
                    0,
                );
            }));
        }
        Ok(None)
    }
}
