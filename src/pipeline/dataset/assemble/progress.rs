//! One batch in flight: the countdown of its ranges, and what they have made.

use std::sync::{Arc, Mutex};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded};

use super::{Assembly, Shared};
use crate::error::Result;
use crate::pipeline::random::Key;
use crate::pipeline::runtime::{Lease, Task, lock};

pub(super) struct Progress<A: Assembly> {
    pub assembly: A,
    /// Gets all the ranges, in order, or the first one's error.
    pub outcome: Receiver<Result<Vec<A::Rows>>>,
    finished: Sender<Result<Vec<A::Rows>>>,
    shared: Arc<Shared>,
    state: Mutex<State<A::Rows>>,
}

struct State<R> {
    /// Each with a number that sorts it.
    made: Vec<(usize, Result<R>)>,
    unfinished: usize,
    is_closed: bool,
    members: usize,
    bytes: usize,
    /// For the whole batch, from the start, as far as its size can be told.
    lease: Lease,
}

impl<A: Assembly> Progress<A> {
    pub fn new(shared: Arc<Shared>, assembly: A, lease: Lease) -> Arc<Self> {
        let (finished, outcome) = bounded(1);
        let state = State { made: Vec::new(), unfinished: 0, is_closed: false, members: 0, bytes: 0, lease };
        Arc::new(Self { assembly, outcome, finished, shared, state: Mutex::new(state) })
    }

    /// The task for these members. If it `closes` the batch, it may have none.
    pub fn add_range(
        self: &Arc<Self>,
        first: usize,
        keys: Vec<Key>,
        members: Vec<A::Member>,
        closes: bool,
    ) -> Task {
        let mut state = lock(&self.state);
        state.unfinished += 1;
        state.members += members.len();
        state.is_closed = closes;
        let this = self.clone();
        Box::new(move || {
            if members.is_empty() {
                return this.count_down(None, 0);
            }
            let start = Instant::now();
            let rows = this.shared.attribute(|| this.assembly.make(first, &keys, members));
            let bytes = rows.as_ref().map_or(0, A::weigh);
            this.shared.tuner.saw_range(keys.len(), start.elapsed(), bytes / keys.len());
            this.count_down(Some((first, rows)), bytes);
        })
    }

    /// Gives up the batch's part of the memory budget, and returns how many members it has.
    pub fn release(&self) -> usize {
        let mut state = lock(&self.state);
        if let Some(meter) = self.shared.run.meter(self.shared.stage) {
            let choice = self.shared.choose(state.members);
            let buffered_bytes = self.shared.backlog.len() * choice.element_bytes;
            meter.buffering(choice.limits.calls, choice.depth, buffered_bytes);
        }
        state.lease.resize(0);
        state.members
    }

    fn count_down(self: &Arc<Self>, made: Option<(usize, Result<A::Rows>)>, bytes: usize) {
        let mut state = lock(&self.state);
        state.made.extend(made);
        state.bytes += bytes;
        let held = state.bytes.max(state.lease.bytes());
        state.lease.resize(held);
        state.unfinished -= 1;
        if state.unfinished > 0 || !state.is_closed {
            return;
        }
        let made = std::mem::take(&mut state.made);
        drop(state);
        if let Some(outcome) = self.review(made).transpose() {
            self.finished.send(outcome).expect("a batch owns both ends of its channel");
        }
    }

    /// `None` if the ranges have gone back to the workers.
    fn review(self: &Arc<Self>, mut made: Vec<(usize, Result<A::Rows>)>) -> Result<Option<Vec<A::Rows>>> {
        made.sort_unstable_by_key(|(order, _)| *order);
        let mut ranges: Vec<_> = made.into_iter().map(|(_, rows)| rows).collect::<Result<_>>()?;
        if !self.shared.attribute(|| self.assembly.review(&mut ranges))? {
            return Ok(Some(ranges));
        }
        lock(&self.state).unfinished = ranges.len();
        for (order, mut rows) in ranges.into_iter().enumerate() {
            let this = self.clone();
            self.shared.queue.push(Box::new(move || {
                let revised = this.shared.attribute(|| this.assembly.revise(&mut rows));
                this.count_down(Some((order, revised.map(|()| rows))), 0);
            }));
        }
        Ok(None)
    }
}
