//! Runs jobs ahead of their consumer, on several threads, and hands the results on in order.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};
use std::time::Instant;

use crossbeam_channel::{Receiver, Sender, bounded, unbounded};

use super::cores::CoreShare;
use super::tuner::{Choice, Sizing, Tuner};
use super::{Lease, Run, Stage};
use crate::error::{ErrorKind, Result, catch_panic};
use crate::profile::Meter;

/// What a window runs: `pull` gives the jobs one at a time, `work` does them in parallel.
pub(crate) struct Jobs<T> {
    pub pull: Box<dyn FnMut() -> Result<Option<T>> + Send>,
    pub work: Box<dyn Fn(T) -> Result<T> + Send + Sync>,
    pub weigh: Box<dyn Fn(&T) -> usize + Send + Sync>,
}

type Outcome<T> = Result<(T, Lease)>;
type Channel<M> = (Sender<M>, Receiver<M>);

/// The consumer's end. Dropping it makes the workers leave.
pub(crate) struct Window<T> {
    counts: Arc<Counts>,
    /// One slot for each job started, in order.
    slots: Receiver<Receiver<Outcome<T>>>,
    made_room: Sender<()>,
}

struct Counts {
    run: Arc<Run>,
    tuner: Arc<Tuner>,
    meter: Option<Meter>,
    /// Jobs started and not yet taken by the consumer.
    undelivered: AtomicUsize,
    finished_bytes: AtomicUsize,
    was_full: AtomicBool,
    /// Whether the consumer is waiting for the oldest job.
    is_held_up: AtomicBool,
}

/// The right to start the next job, which one worker holds at a time.
struct Feed<T> {
    pull: Box<dyn FnMut() -> Result<Option<T>> + Send>,
    slots: Sender<Receiver<Outcome<T>>>,
    room: Receiver<()>,
}

struct Workers<T> {
    counts: Arc<Counts>,
    sizing: Sizing,
    work: Box<dyn Fn(T) -> Result<T> + Send + Sync>,
    weigh: Box<dyn Fn(&T) -> usize + Send + Sync>,
    /// A channel and not a mutex, so that waiting for it ends when the pass stops. It carries
    /// `None` once there are no more jobs.
    feed: Channel<Option<Feed<T>>>,
    count: AtomicUsize,
    busy: AtomicUsize,
}

struct Started<'a, T> {
    job: T,
    slot: Sender<Outcome<T>>,
    lease: Lease,
    core: Option<CoreShare<'a>>,
}

impl<T: Send + 'static> Window<T> {
    pub fn start(
        run: &Arc<Run>,
        stage: Stage,
        sizing: Sizing,
        tuner: &Arc<Tuner>,
        jobs: Jobs<T>,
    ) -> Result<Self> {
        let counts = Arc::new(Counts {
            run: run.clone(),
            tuner: tuner.clone(),
            meter: run.meter(stage),
            undelivered: AtomicUsize::new(0),
            finished_bytes: AtomicUsize::new(0),
            was_full: AtomicBool::new(false),
            is_held_up: AtomicBool::new(false),
        });
        let ((slot_sender, slots), (made_room, room)) = (unbounded(), bounded(1));
        let workers = Arc::new(Workers {
            counts: counts.clone(),
            sizing,
            work: jobs.work,
            weigh: jobs.weigh,
            feed: bounded(1),
            count: AtomicUsize::new(1),
            busy: AtomicUsize::new(0),
        });
        workers.pass_on(Some(Feed { pull: jobs.pull, slots: slot_sender, room }));
        run.spawn(move || workers.serve())?;
        Ok(Self { counts, slots, made_room })
    }

    pub fn next(&mut self) -> Result<Option<T>> {
        let Counts { run, tuner, meter, undelivered, finished_bytes, was_full, is_held_up } = &*self.counts;
        let asked_at = meter.as_ref().map(|meter| (meter, Instant::now()));
        let none_started = self.slots.is_empty();
        let Some(slot) = run.receive(&self.slots)? else { return Ok(None) };
        is_held_up.store(slot.is_empty(), SeqCst);
        if (none_started || slot.is_empty()) && was_full.swap(false, SeqCst) {
            tuner.saw_shortage();
            let _ = self.made_room.try_send(());
        }
        let Some(outcome) = run.receive(&slot)? else { return Ok(None) };
        is_held_up.store(false, SeqCst);
        let (result, lease) = outcome?;
        finished_bytes.fetch_sub(lease.bytes(), SeqCst);
        drop(lease);
        undelivered.fetch_sub(1, SeqCst);
        // If the channel is full, the worker will wake anyway.
        let _ = self.made_room.try_send(());
        if let Some((meter, asked_at)) = asked_at {
            meter.delivered(asked_at.elapsed());
        }
        Ok(Some(result))
    }
}

impl<T: Send + 'static> Workers<T> {
    fn serve(self: Arc<Self>) {
        let Counts { run, tuner, meter, finished_bytes, .. } = &*self.counts;
        while let Ok(Some(mut feed)) = run.receive(&self.feed.1) {
            let choice = tuner.choose(self.sizing, run.threads);
            let started = feed.as_mut().and_then(|feed| self.start_next(feed, &choice));
            self.pass_on(feed.filter(|_| started.is_some()));
            let Some(Started { job, slot, mut lease, core }) = started else { return };
            self.hire(choice.workers);

            let work =
                || catch_panic(ErrorKind::Panic, || (self.work)(job).map(|done| ((self.weigh)(&done), done)));
            let result = if core.is_some() { tuner.observe(work) } else { work() };
            self.busy.fetch_sub(1, SeqCst);
            drop(core);
            let outcome = result.map(|(bytes, done)| {
                tuner.saw_element(bytes);
                lease.resize(bytes);
                let buffered = finished_bytes.fetch_add(bytes, SeqCst) + bytes;
                meter.iter().for_each(|meter| meter.buffering(choice.workers, choice.depth, buffered));
                (done, lease)
            });
            let one_fewer = |count: usize| (count > choice.workers).then(|| count - 1);
            // A closed slot means that the consumer has gone, which the next start finds out.
            let _ = slot.send(outcome);
            if self.count.fetch_update(SeqCst, SeqCst, one_fewer).is_ok() {
                return;
            }
        }
    }

    fn pass_on(&self, feed: Option<Feed<T>>) {
        self.feed.0.send(feed).expect("the workers own both ends of the channel");
    }

    /// Gets the next job and the means to run it, or `None` if there will be no more.
    fn start_next(&self, feed: &mut Feed<T>, choice: &Choice) -> Option<Started<'_, T>> {
        let run = &self.counts.run;
        let lease = self.wait_for_room(feed, choice)?;
        let pulled = catch_panic(ErrorKind::Panic, &mut feed.pull).transpose()?;
        let (slot, filled) = bounded(1);
        feed.slots.send(filled).ok()?;
        let job = pulled.map_err(|error| slot.send(Err(error))).ok()?;
        // A stage with nothing running may overdraw, or another's stuck reads would stall it.
        let may_overdraw = || self.busy.load(SeqCst) == 0 || run.check().is_err();
        let core = choice.core_share.map(|share| run.cores.take(share, may_overdraw));
        run.check().ok()?;
        self.busy.fetch_add(1, SeqCst);
        Some(Started { job, slot, lease, core })
    }

    fn wait_for_room(&self, feed: &Feed<T>, choice: &Choice) -> Option<Lease> {
        let Counts { run, undelivered, was_full, is_held_up, .. } = &*self.counts;
        loop {
            let lease = match undelivered.load(SeqCst) {
                // The oldest element always proceeds, whatever the budget.
                0 => Some(run.memory.lease(choice.element_bytes)),
                count if count < choice.depth => run.memory.try_lease(choice.element_bytes),
                count => {
                    was_full.store(true, SeqCst);
                    // One slow job must not idle the other workers.
                    let may_overtake = count < choice.held_up_depth && is_held_up.load(SeqCst);
                    may_overtake.then(|| run.memory.try_lease(choice.element_bytes)).flatten()
                }
            };
            if lease.is_some() {
                undelivered.fetch_add(1, SeqCst);
                return lease;
            }
            run.receive(&feed.room).ok()??;
        }
    }

    /// Adds a worker if none is free to take the feed and more are wanted.
    fn hire(self: &Arc<Self>, wanted: usize) {
        let one_more = |count: usize| (count < wanted && count <= self.busy.load(SeqCst)).then(|| count + 1);
        if self.count.fetch_update(SeqCst, SeqCst, one_more).is_ok() {
            let workers = self.clone();
            if self.counts.run.spawn(move || workers.serve()).is_err() {
                // The work goes on with the threads that there are.
                self.count.fetch_sub(1, SeqCst);
            }
        }
    }
}
