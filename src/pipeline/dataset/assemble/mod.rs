//! Makes one value of each batch, a range of rows at a time, with several batches in flight.
//!
//! A worker claims the next few members, of whichever batch is being filled, and works on them. The
//! last range of a batch to end finishes it, so no worker waits for another.

mod intake;
mod progress;
#[cfg(test)]
mod tests;

use std::num::NonZeroUsize;
use std::sync::Arc;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, unbounded};

use self::intake::Intake;
use self::progress::Progress;
use super::element::Value;
use super::outline::Pace;
use super::{Cursor, Dataset, Element, Outline, Pass, Position, Tag};
use crate::error::{Error, Result};
use crate::pipeline::random::Key;
use crate::pipeline::runtime::{Backlog, Choice, Claim, Feed, OpenQueue, Queue, Run, Sizing, Stage, Tuner};

/// The work on one batch. Any error ends the pass, in the batch's turn.
pub(crate) trait Assembly: Send + Sync + 'static {
    type Member: Send + 'static;
    /// What becomes of a range of members.
    type Rows: Send + 'static;
    type Output: Send + 'static;

    /// Works on the members from the `first`. Ranges come on any workers, in any order.
    fn make(&self, first: usize, keys: &[Key], members: Vec<Self::Member>) -> Result<Self::Rows>;

    /// The bytes that the batch holds for these rows until it is delivered.
    fn weigh(rows: &Self::Rows) -> usize;

    /// Called with all the ranges, in order. Returns whether each is to be [revised](Self::revise),
    /// after which this is called again.
    fn review(&self, ranges: &mut [Self::Rows]) -> Result<bool>;

    /// Works on a range again, for what needs the whole batch.
    fn revise(&self, _rows: &mut Self::Rows) -> Result<()> {
        Ok(())
    }

    /// Called when the consumer takes the batch, on its thread, having `waited` for the workers.
    fn deliver(&self, tag: &Tag, ranges: Vec<Self::Rows>, waited: Duration) -> Result<Self::Output>;
}

/// Begins a batch that has at most this many members.
type Begin<A> = Arc<dyn Fn(&Pass, usize) -> A + Send + Sync>;

/// A batch whose members have all been claimed, or a bad sample.
type Claimed<A> = Element<Arc<Progress<A>>>;

/// What a pass's batches share.
struct Shared {
    run: Arc<Run>,
    stage: Stage,
    queue: Queue,
    tuner: Arc<Tuner>,
    /// Counts rows, and each bad sample as one.
    backlog: Backlog,
}

impl Shared {
    fn choose(&self, batch_size: usize) -> Choice {
        self.tuner.choose(Sizing::Rows(batch_size), self.run.threads, self.run.memory.limit)
    }

    fn attribute<T>(&self, work: impl FnOnce() -> Result<T>) -> Result<T> {
        self.run.attribute(self.stage, work).map_err(Error::ending_pass)
    }
}

impl<T: Send + 'static> Dataset<Vec<T>> {
    /// Runs an [`Assembly`] on each batch, as the outline's last stage. Its members may be lazy,
    /// and be in the memory of `gpu`.
    pub(crate) fn assemble<A: Assembly<Member = T>>(
        &self,
        outline: Outline,
        gpu: Option<NonZeroUsize>,
        begin: impl Fn(&Pass, usize) -> A + Send + Sync + 'static,
    ) -> Dataset<A::Output> {
        let (upstream, stage, tuner) = (self.clone(), outline.stage(), Arc::<Tuner>::default());
        let (outline, begin): (_, Begin<A>) = (outline.with_demand_met(), Arc::new(begin));
        let is_tied_to_caller = outline.pace == Pace::OnCallersThread;
        Dataset::stream(outline, move |pass, from: Position| {
            let (run, queue) = (pass.run.clone(), pass.run.queue(stage));
            let shared =
                Arc::new(Shared { run, stage, queue, tuner: tuner.clone(), backlog: Backlog::default() });
            let parts =
                upstream.open_parts(&Pass { burst: 0, ..pass.rekeyed(pass.request.lazy(gpu)) }, from)?;
            let (send, claimed) = unbounded();
            let intake = Intake::new(shared.clone(), pass.clone(), begin.clone(), parts, send);
            let limits = shared.choose(1).limits;
            let (open, own_intake) = match is_tied_to_caller {
                true => (shared.queue.open(limits), Some(intake)),
                false => (shared.queue.open_with(intake, false, limits), None),
            };
            let mut outlet = Outlet { shared, claimed, own_intake, _open: open };
            Ok(Cursor::new(move || outlet.next()))
        })
    }
}

/// The consumer's end.
struct Outlet<A: Assembly> {
    shared: Arc<Shared>,
    claimed: Receiver<Result<Claimed<A>>>,
    /// Present if the input must be read on this thread, and no further ahead than was asked for.
    own_intake: Option<Intake<A>>,
    _open: OpenQueue,
}

impl<A: Assembly> Outlet<A> {
    fn next(&mut self) -> Result<Option<Element<A::Output>>> {
        let asked_at = Instant::now();
        self.claim_one_element();
        let Some(Element { tag, position, value }) = self.wait_for(&self.claimed)?.transpose()? else {
            return Ok(None);
        };
        let Shared { run, stage, queue, backlog, .. } = &*self.shared;
        let progress = match value.compute(run) {
            Ok(progress) => progress,
            Err(bad_sample) => {
                backlog.delivered(1);
                queue.wake();
                return Ok(Some(Element { tag, position, value: Value::Ready(Err(bad_sample)) }));
            }
        };
        let ranges = self.wait_for(&progress.outcome)?.expect("a batch owns both ends of its channel")?;
        let waited = asked_at.elapsed();
        if let Some(meter) = run.meter(*stage) {
            meter.delivered(1, waited);
        }
        backlog.delivered(progress.release());
        queue.wake();
        let output = self.shared.attribute(|| progress.assembly.deliver(&tag, ranges, waited))?;
        Ok(Some(Element { tag, position, value: Value::Ready(Ok(output)) }))
    }

    fn claim_one_element(&mut self) {
        let Some(intake) = &mut self.own_intake else { return };
        let mut is_first = true;
        while self.claimed.is_empty() {
            let Some(Claim { task, .. }) = intake.claim() else { return };
            // A batch of one range is not worth waking a worker for.
            if is_first && !self.claimed.is_empty() {
                task()
            } else {
                self.shared.queue.push(task)
            }
            is_first = false;
        }
    }

    fn wait_for<M>(&self, channel: &Receiver<M>) -> Result<Option<M>> {
        let Shared { run, queue, backlog, .. } = &*self.shared;
        if channel.is_empty() && backlog.hold_up() {
            queue.wake();
        }
        run.receive_or_relieve(channel, || queue.relieve())
    }
}
