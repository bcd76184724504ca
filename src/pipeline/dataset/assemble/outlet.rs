//! The consumer's end: waits for each batch in turn, and delivers it.

use std::sync::Arc;
use std::time::Instant;

use crossbeam_channel::Receiver;

use super::Assembly;
use super::intake::{Claimed, Intake};
use super::progress::{AssemblyPass, Progress};
use crate::error::Result;
use crate::pipeline::dataset::{Element, Tag, Value};
use crate::pipeline::runtime::{Claim, Feed, OpenQueue};

pub(super) struct Outlet<A: Assembly> {
    shared: Arc<AssemblyPass>,
    claimed: Receiver<Result<Claimed<A>>>,
    /// Present if the input must be read on this thread, and no further ahead than was asked for.
    own_intake: Option<Intake<A>>,
    _open: OpenQueue,
}

impl<A: Assembly> Outlet<A> {
    /// Sets the workers going. They read the input too, unless it `is_tied_to_caller`.
    pub fn open(
        shared: Arc<AssemblyPass>,
        intake: Intake<A>,
        claimed: Receiver<Result<Claimed<A>>>,
        is_tied_to_caller: bool,
    ) -> Self {
        let limits = shared.choose(1).limits;
        if is_tied_to_caller {
            return Self {
                _open: shared.queue.open(limits),
                shared,
                claimed,
                own_intake: Some(intake),
            };
        }
        Self {
            _open: shared.queue.open_with(intake, false, limits),
            shared,
            claimed,
            own_intake: None,
        }
    }

    pub fn next(&mut self) -> Result<Option<Element<A::Output>>> {
        let asked_at = Instant::now();
        self.read_own_input();
        let Some(claimed) = self.wait_for(&self.claimed)? else {
            return Ok(None);
        };
        let Element {
            tag,
            position,
            value,
        } = claimed?;
        let output = match value.compute(&self.shared.run) {
            Ok(progress) => Ok(self.deliver(&tag, &progress, asked_at)?),
            Err(bad_sample) => {
                self.make_room(1);
                Err(bad_sample)
            }
        };
        Ok(Some(Element {
            tag,
            position,
            value: Value::Ready(output),
        }))
    }

    fn deliver(&self, tag: &Tag, progress: &Progress<A>, asked_at: Instant) -> Result<A::Output> {
        let ranges = self
            .wait_for(&progress.outcome)?
            .expect("a batch owns both ends of its channel")?;
        let waited = asked_at.elapsed();
        if let Some(meter) = self.shared.run.meter(self.shared.stage) {
            meter.delivered(1, waited);
        }
        self.make_room(progress.release());
        self.shared
            .attribute(|| progress.assembly.deliver(tag, ranges, waited))
    }

    /// Lets the workers go ahead by as many rows as were delivered.
    fn make_room(&self, rows: usize) {
        self.shared.backlog.delivered(rows);
        self.shared.queue.wake();
    }

    /// If this thread reads the input, claims the members of the next element.
    fn read_own_input(&mut self) {
        let Some(intake) = &mut self.own_intake else {
            return;
        };
        let mut is_first = true;
        while self.claimed.is_empty() {
            let Some(Claim { task, .. }) = intake.claim() else {
                return;
            };
            // A batch of one range is not worth waking a worker for.
            if is_first && !self.claimed.is_empty() {
                task();
            } else {
                self.shared.queue.push(task);
            }
            is_first = false;
        }
    }

    fn wait_for<M>(&self, channel: &Receiver<M>) -> Result<Option<M>> {
        let AssemblyPass {
            run,
            queue,
            backlog,
            ..
        } = &*self.shared;
        if channel.is_empty() {
            let was_full = backlog.hold_up();
            if was_full {
                queue.wake();
            }
        }
        run.receive_or_relieve(channel, || queue.relieve())
    }
}
