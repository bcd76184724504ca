//! Runs jobs on the workers, ahead of their consumer, and hands the results on in order.
//!
//! A worker claims a range of jobs from the [`JobFeed`], does them, and leaves the results in the
//! [`RangeBuffer`], from which the consumer takes them.

mod ranges;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::vec;

use crossbeam_channel::{Receiver, Sender, bounded};

use self::ranges::{JobRange, RangeBuffer, RunningRange};
use super::tuner::RANGE_TIME;
use super::{
    Backlog, Claim, Feed, Lease, OpenQueue, Queue, Run, Sizing, Stage, Tuner, Tuning, lock,
};
use crate::error::{ErrorKind, Result, catch_panic};
use crate::pipeline::profile::Meter;

/// A range that has taken this long was misjudged, and its rest is left to other workers.
const OVERRUN: Duration = RANGE_TIME.saturating_mul(4);
const JOBS_BETWEEN_CLOCK_READS: usize = 4;

/// Work for other threads.
pub(crate) struct Jobs<T> {
    /// Gives the jobs, one at a time.
    pub pull: PullJob<T>,
    /// Turns a job into its result, and says how many bytes that holds.
    pub work: DoJob<T>,
}

type PullJob<T> = Box<dyn FnMut() -> Result<Option<T>> + Send>;
type DoJob<T> = Box<dyn Fn(&mut T) -> Result<usize> + Send + Sync>;

/// The consumer's end. Dropping it takes its jobs from the workers.
pub(crate) struct FanOut<T> {
    shared: Arc<FanOutState<T>>,
    /// Gets a message when the range that the consumer wants next may be there.
    has_finished: Receiver<()>,
    /// The rest of the range that is being delivered.
    current: vec::IntoIter<T>,
    /// Present if nothing follows that range.
    ending: Option<Result<()>>,
    _open: OpenQueue,
}

/// What the consumer and the workers share.
struct FanOutState<T> {
    run: Arc<Run>,
    queue: Queue,
    tuner: Arc<Tuner>,
    sizing: Sizing,
    meter: Option<Meter>,
    work: DoJob<T>,
    backlog: Backlog,
    ranges: Mutex<RangeBuffer<T>>,
    finished: Sender<()>,
}

/// The workers' end, which one of them at a time claims ranges from.
struct JobFeed<T> {
    shared: Arc<FanOutState<T>>,
    /// `None` after the input's end.
    pull: Option<PullJob<T>>,
    pulled: usize,
}

impl<T: Send + 'static> FanOut<T> {
    pub fn start(
        run: &Arc<Run>,
        stage: Stage,
        sizing: Sizing,
        tuner: &Arc<Tuner>,
        jobs: Jobs<T>,
    ) -> Self {
        let (finished, has_finished) = bounded(1);
        let shared = Arc::new(FanOutState {
            run: run.clone(),
            queue: run.queue(stage),
            tuner: tuner.clone(),
            sizing,
            meter: run.meter(stage),
            work: jobs.work,
            backlog: Backlog::default(),
            ranges: Mutex::new(RangeBuffer::new()),
            finished,
        });
        let feed = JobFeed {
            shared: shared.clone(),
            pull: Some(jobs.pull),
            pulled: 0,
        };
        let input_blocks = matches!(
            sizing,
            Sizing::Parallel {
                input_blocks: true,
                ..
            }
        );
        let open = shared
            .queue
            .open_with(feed, input_blocks, shared.choose().limits);
        Self {
            shared,
            has_finished,
            current: Vec::new().into_iter(),
            ending: None,
            _open: open,
        }
    }

    pub fn next(&mut self) -> Result<Option<T>> {
        while self.current.len() == 0 {
            if let Some(ending) = &self.ending {
                return ending.clone().map(|()| None);
            }
            let range = self.next_range()?;
            self.current = range.jobs.into_iter();
            self.ending = range.ending;
        }
        Ok(self.current.next())
    }

    fn next_range(&self) -> Result<JobRange<T>> {
        let FanOutState {
            run,
            queue,
            tuner,
            meter,
            backlog,
            ranges,
            ..
        } = &*self.shared;
        let asked_at = meter.as_ref().map(|meter| (meter, Instant::now()));
        run.check()?;
        let range = loop {
            if let Some(range) = lock(ranges).take_wanted() {
                break range;
            }
            let was_full = backlog.hold_up();
            if was_full {
                tuner.saw_shortage();
                queue.wake();
            }
            run.receive_or_relieve(&self.has_finished, || self.shared.relieve())?;
        };
        backlog.delivered(range.jobs.len());
        queue.wake();
        if let Some((meter, asked_at)) = asked_at {
            meter.delivered(range.jobs.len(), asked_at.elapsed());
        }
        Ok(range)
    }
}

impl<T: Send + 'static> Feed for JobFeed<T> {
    fn claim(&mut self) -> Option<Claim> {
        let shared = self.shared.clone();
        shared.run.check().ok()?;
        let tuning = shared.choose();
        let mut ranges = lock(&shared.ranges);
        // Jobs that a worker gave back go before new ones.
        let returned = ranges.first_returned();
        let bytes = tuning.range.saturating_mul(tuning.element_bytes);
        let lease = if returned.unwrap_or(self.pulled) == ranges.wanted {
            // The oldest always proceeds, whatever the budget.
            shared.run.memory.lease(bytes)
        } else if returned.is_some() || shared.backlog.request_room(&tuning) {
            shared.run.memory.try_lease(bytes)?
        } else {
            return None;
        };
        let returned = ranges.take_returned(tuning.range);
        // Pulling may wait for an earlier stage, and the consumer must not wait with it.
        drop(ranges);
        let range = match returned {
            Some(range) => range,
            None => self.pull_range(tuning.range)?,
        };
        Some(Claim {
            task: Box::new(move || shared.run_range(range, lease, &tuning)),
            limits: tuning.limits,
        })
    }
}

impl<T> JobFeed<T> {
    fn pull_range(&mut self, most: usize) -> Option<JobRange<T>> {
        let pull = self.pull.as_mut()?;
        let mut jobs = Vec::with_capacity(most);
        let has_more = catch_panic(ErrorKind::Panic, || {
            while jobs.len() < most {
                let Some(job) = pull()? else { return Ok(false) };
                jobs.push(job);
            }
            Ok(true)
        });
        let ending = match has_more {
            Ok(true) => None,
            Ok(false) => Some(Ok(())),
            Err(error) => Some(Err(error)),
        };
        if ending.is_some() {
            self.pull = None;
        }
        let first = self.pulled;
        self.pulled += jobs.len();
        self.shared.backlog.began(jobs.len());
        Some(JobRange {
            first,
            jobs,
            ending,
        })
    }
}

impl<T> FanOutState<T> {
    fn choose(&self) -> Tuning {
        self.tuner
            .choose(self.sizing, self.run.threads, self.run.memory.limit)
    }

    fn run_range(&self, range: JobRange<T>, mut lease: Lease, tuning: &Tuning) {
        let done = lock(&self.ranges).start(&range);
        let mut jobs = range.jobs.into_iter();
        let mut work = || {
            catch_panic(ErrorKind::Panic, || {
                self.work_through(&mut jobs, &done, tuning)
            })
        };
        let is_tuned = matches!(self.sizing, Sizing::Parallel { auto: true, .. });
        let outcome = if is_tuned {
            self.tuner.observe(work)
        } else {
            work()
        };
        lease.resize(*outcome.as_ref().unwrap_or(&0));
        let (left, ending) = match outcome {
            Ok(_) => (Vec::from_iter(jobs), range.ending),
            Err(error) => (Vec::new(), Some(Err(error))),
        };
        let is_cut_short = !left.is_empty();

        let mut ranges = lock(&self.ranges);
        let is_wanted = ranges.finish(&done, lease, left, ending);
        let buffered_bytes = ranges.finished_bytes;
        drop(ranges);
        if let Some(meter) = &self.meter {
            meter.buffering(tuning.limits.calls, tuning.depth, buffered_bytes);
        }
        if is_wanted {
            self.wake_consumer();
        }
        if is_cut_short {
            self.queue.wake();
        }
    }

    /// Does jobs until they run out, or prove far slower or larger than expected. Returns the
    /// results' bytes.
    fn work_through(
        &self,
        jobs: &mut vec::IntoIter<T>,
        done: &RunningRange<T>,
        tuning: &Tuning,
    ) -> Result<usize> {
        let start = Instant::now();
        let mut count = 0;
        let mut bytes = 0_usize;
        let mut largest = 0;
        for mut job in jobs {
            self.run.check()?;
            let weight = (self.work)(&mut job)?;
            lock(done).jobs.push(job);
            count += 1;
            bytes = bytes.saturating_add(weight);
            largest = largest.max(weight);
            let is_slow = count % JOBS_BETWEEN_CLOCK_READS == 1 && start.elapsed() > OVERRUN;
            if is_slow || bytes / 2 > tuning.range_bytes {
                break;
            }
        }
        self.tuner.saw_range(count, start.elapsed(), largest);
        Ok(bytes)
    }

    fn wake_consumer(&self) {
        // If the channel is full, the consumer will wake anyway.
        let _ = self.finished.try_send(());
    }

    /// Helps a consumer that has waited long.
    fn relieve(&self) -> Result<()> {
        lock(&self.ranges).finish_early();
        self.wake_consumer();
        self.queue.relieve()
    }
}
