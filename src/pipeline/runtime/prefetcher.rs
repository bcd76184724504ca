//! Runs jobs one after another, ahead of their consumer.
//!
//! It has a thread of its own and no worker, since its input may be tied to the thread that opened
//! it.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use super::{Amount, Backlog, Jobs, Lease, Run, Sizing, Stage, Tuner, Tuning};
use crate::error::{ErrorKind, Result, catch_panic};
use crate::pipeline::profile::Meter;

/// The consumer's end. Dropping it makes the thread leave.
pub(crate) struct Prefetcher<T> {
    shared: Arc<PrefetchState>,
    results: Receiver<Result<(T, Lease)>>,
    /// Wakes the producer, which waits on the other end while it is far enough ahead.
    made_room: Sender<()>,
}

/// What the consumer and the producer share.
struct PrefetchState {
    run: Arc<Run>,
    tuner: Arc<Tuner>,
    depth: Amount,
    meter: Option<Meter>,
    backlog: Backlog,
    buffered_bytes: AtomicUsize,
}

impl<T: Send + 'static> Prefetcher<T> {
    pub fn start(
        run: &Arc<Run>,
        stage: Stage,
        depth: Amount,
        tuner: &Arc<Tuner>,
        jobs: Jobs<T>,
    ) -> Result<Self> {
        let shared = Arc::new(PrefetchState {
            run: run.clone(),
            tuner: tuner.clone(),
            depth,
            meter: run.meter(stage),
            backlog: Backlog::default(),
            buffered_bytes: AtomicUsize::new(0),
        });
        let (sender, results) = unbounded();
        let (made_room, room) = bounded(1);
        let producer = shared.clone();
        run.spawn(move || producer.produce(jobs, &sender, &room))?;
        Ok(Self {
            shared,
            results,
            made_room,
        })
    }

    pub fn next(&mut self) -> Result<Option<T>> {
        let PrefetchState {
            run,
            tuner,
            meter,
            backlog,
            buffered_bytes,
            ..
        } = &*self.shared;
        let asked_at = meter.as_ref().map(|meter| (meter, Instant::now()));
        if self.results.is_empty() {
            let was_full = backlog.hold_up();
            if was_full {
                tuner.saw_shortage();
                self.wake_producer();
            }
        }
        let Some(made) = run.receive(&self.results)? else {
            return Ok(None);
        };
        let (result, lease) = made?;
        buffered_bytes.fetch_sub(lease.bytes(), Relaxed);
        drop(lease);
        backlog.delivered(1);
        self.wake_producer();
        if let Some((meter, asked_at)) = asked_at {
            meter.delivered(1, asked_at.elapsed());
        }
        Ok(Some(result))
    }

    fn wake_producer(&self) {
        // If the channel is full, it will wake anyway.
        let _ = self.made_room.try_send(());
    }
}

impl PrefetchState {
    /// The producer's loop. It ends at the input's end, after an error, or when the consumer has
    /// gone.
    fn produce<T>(
        &self,
        mut jobs: Jobs<T>,
        results: &Sender<Result<(T, Lease)>>,
        room: &Receiver<()>,
    ) {
        while let Some(result) =
            catch_panic(ErrorKind::Panic, || self.make(&mut jobs, room)).transpose()
        {
            let is_last = result.is_err();
            let sent = results.send(result);
            if is_last || sent.is_err() {
                return;
            }
        }
    }

    /// Does the next job. Gives `None` at the input's end, or when the consumer has gone.
    fn make<T>(&self, jobs: &mut Jobs<T>, room: &Receiver<()>) -> Result<Option<(T, Lease)>> {
        let Some((mut lease, tuning)) = self.wait_for_room(room)? else {
            return Ok(None);
        };
        self.backlog.began(1);
        let Some(mut job) = (jobs.pull)()? else {
            return Ok(None);
        };
        self.run.check()?;
        let bytes = (jobs.work)(&mut job)?;
        self.tuner.saw_range(1, Duration::ZERO, bytes);
        lease.resize(bytes);
        let buffered_bytes = self.buffered_bytes.fetch_add(bytes, Relaxed) + bytes;
        if let Some(meter) = &self.meter {
            meter.buffering(1, tuning.depth, buffered_bytes);
        }
        Ok(Some((job, lease)))
    }

    fn wait_for_room(&self, room: &Receiver<()>) -> Result<Option<(Lease, Tuning)>> {
        let Self {
            run,
            tuner,
            backlog,
            ..
        } = self;
        loop {
            run.check()?;
            let tuning = tuner.choose(Sizing::Prefetch(self.depth), run.threads, run.memory.limit);
            if backlog.len() == 0 {
                // The oldest always proceeds, whatever the budget.
                return Ok(Some((run.memory.lease(tuning.element_bytes), tuning)));
            }
            if backlog.request_room(&tuning)
                && let Some(lease) = run.memory.try_lease(tuning.element_bytes)
            {
                return Ok(Some((lease, tuning)));
            }
            if run.receive(room)?.is_none() {
                return Ok(None);
            }
        }
    }
}
