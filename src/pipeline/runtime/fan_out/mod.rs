//! Runs jobs on the workers, ahead of their consumer, and hands the results on in order.

mod shelf;

use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};
use std::vec;

use crossbeam_channel::{Receiver, Sender, bounded};

use self::shelf::{Done, Range, Shelf};
use super::tuner::RANGE_TIME;
use super::{Backlog, Choice, Claim, Feed, Lease, OpenQueue, Queue, Run, Sizing, Stage, Tuner, lock};
use crate::error::{ErrorKind, Result, catch_panic};
use crate::pipeline::profile::Meter;

/// A range that has taken this long was misjudged, and its rest is left to other workers.
const OVERRUN: Duration = RANGE_TIME.saturating_mul(4);
const JOBS_BETWEEN_CLOCK_READS: usize = 4;

/// `pull` gives the jobs one at a time; `work` does one, and says how many bytes the result holds.
pub(crate) struct Jobs<T> {
    pub pull: Pull<T>,
    pub work: Work<T>,
}

type Pull<T> = Box<dyn FnMut() -> Result<Option<T>> + Send>;
type Work<T> = Box<dyn Fn(T) -> Result<(T, usize)> + Send + Sync>;

/// The consumer's end. Dropping it takes its jobs from the workers.
pub(crate) struct FanOut<T> {
    shared: Arc<Shared<T>>,
    has_finished: Receiver<()>,
    /// The rest of the range that is being delivered, and what follows it.
    current: vec::IntoIter<T>,
    ending: Option<Result<()>>,
    _open: OpenQueue,
}

struct Shared<T> {
    run: Arc<Run>,
    queue: Queue,
    tuner: Arc<Tuner>,
    sizing: Sizing,
    meter: Option<Meter>,
    work: Work<T>,
    backlog: Backlog,
    shelf: Mutex<Shelf<T>>,
    finished: Sender<()>,
}

struct Input<T> {
    shared: Arc<Shared<T>>,
    /// `None` after its end.
    pull: Option<Pull<T>>,
    pulled: usize,
}

impl<T: Send + 'static> FanOut<T> {
    pub fn start(run: &Arc<Run>, stage: Stage, sizing: Sizing, tuner: &Arc<Tuner>, jobs: Jobs<T>) -> Self {
        let (finished, has_finished) = bounded(1);
        let shared = Arc::new(Shared {
            run: run.clone(),
            queue: run.queue(stage),
            tuner: tuner.clone(),
            sizing,
            meter: run.meter(stage),
            work: jobs.work,
            backlog: Backlog::default(),
            shelf: Mutex::new(Shelf::new()),
            finished,
        });
        let input = Input { shared: shared.clone(), pull: Some(jobs.pull), pulled: 0 };
        let input_blocks = matches!(sizing, Sizing::Parallel { input_blocks: true, .. });
        let open = shared.queue.open_with(input, input_blocks, shared.choose().limits);
        Self { shared, has_finished, current: Vec::new().into_iter(), ending: None, _open: open }
    }

    pub fn next(&mut self) -> Result<Option<T>> {
        loop {
            if let Some(result) = self.current.next() {
                return Ok(Some(result));
            }
            if let Some(ending) = &self.ending {
                return ending.clone().map(|()| None);
            }
            let Range { jobs, ending, .. } = self.next_range()?;
            (self.current, self.ending) = (jobs.into_iter(), ending);
        }
    }

    fn next_range(&self) -> Result<Range<T>> {
        let Shared { run, queue, tuner, meter, backlog, .. } = &*self.shared;
        let asked_at = meter.as_ref().map(|meter| (meter, Instant::now()));
        run.check()?;
        let range = loop {
            if let Some(range) = lock(&self.shared.shelf).take_wanted() {
                break range;
            }
            if backlog.hold_up() {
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

impl<T: Send + 'static> Feed for Input<T> {
    fn claim(&mut self) -> Option<Claim> {
        let shared = self.shared.clone();
        shared.run.check().ok()?;
        let choice = shared.choose();
        let mut shelf = lock(&shared.shelf);
        let returned = shelf.first_returned();
        let bytes = choice.range.saturating_mul(choice.element_bytes);
        let lease = if returned.unwrap_or(self.pulled) == shelf.wanted {
            // The oldest always proceeds, whatever the budget.
            shared.run.memory.lease(bytes)
        } else if returned.is_some() || shared.backlog.has_room(&choice) {
            shared.run.memory.try_lease(bytes)?
        } else {
            return None;
        };
        let returned = shelf.take_returned(choice.range);
        drop(shelf);
        let range = returned.or_else(|| self.pull_range(choice.range))?;
        Some(Claim { task: Box::new(move || shared.run_range(range, lease, &choice)), limits: choice.limits })
    }
}

impl<T> Input<T> {
    fn pull_range(&mut self, most: usize) -> Option<Range<T>> {
        let (pull, mut jobs) = (self.pull.as_mut()?, Vec::with_capacity(most));
        let has_more = catch_panic(ErrorKind::Panic, || {
            while jobs.len() < most {
                let Some(job) = pull()? else { return Ok(false) };
                jobs.push(job);
            }
            Ok(true)
        });
        let ending = if matches!(has_more, Ok(true)) { None } else { Some(has_more.map(drop)) };
        if ending.is_some() {
            self.pull = None;
        }
        self.shared.backlog.began(jobs.len());
        self.pulled += jobs.len();
        Some(Range { first: self.pulled - jobs.len(), jobs, ending })
    }
}

impl<T> Shared<T> {
    fn choose(&self) -> Choice {
        self.tuner.choose(self.sizing, self.run.threads, self.run.memory.limit)
    }

    fn run_range(&self, range: Range<T>, mut lease: Lease, choice: &Choice) {
        let done = lock(&self.shelf).start(&range);
        let mut jobs = range.jobs.into_iter();
        let mut work = || catch_panic(ErrorKind::Panic, || self.work_through(&mut jobs, &done, choice));
        let is_tuned = matches!(self.sizing, Sizing::Parallel { auto: true, .. });
        let outcome = if is_tuned { self.tuner.observe(work) } else { work() };
        lease.resize(*outcome.as_ref().unwrap_or(&0));
        let (left, ending) = match outcome {
            Ok(_) => (Vec::from_iter(jobs), range.ending),
            Err(error) => (Vec::new(), Some(Err(error))),
        };

        let (is_cut_short, mut shelf) = (!left.is_empty(), lock(&self.shelf));
        let (is_wanted, buffered_bytes) = (shelf.finish(&done, lease, left, ending), shelf.finished_bytes);
        drop(shelf);
        if let Some(meter) = &self.meter {
            meter.buffering(choice.limits.calls, choice.depth, buffered_bytes);
        }
        if is_wanted {
            self.wake_consumer();
        }
        if is_cut_short {
            self.queue.wake();
        }
    }

    /// Does jobs until they run out or prove far larger than expected, and returns the results' bytes.
    fn work_through(&self, jobs: &mut vec::IntoIter<T>, done: &Done<T>, choice: &Choice) -> Result<usize> {
        let (start, mut count, mut bytes, mut largest) = (Instant::now(), 0, 0_usize, 0);
        for job in jobs {
            self.run.check()?;
            let (result, weight) = (self.work)(job)?;
            lock(done).jobs.push(result);
            (count, bytes, largest) = (count + 1, bytes.saturating_add(weight), largest.max(weight));
            let is_slow = count % JOBS_BETWEEN_CLOCK_READS == 1 && start.elapsed() > OVERRUN;
            if is_slow || bytes / 2 > choice.range_bytes {
                break;
            }
        }
        self.tuner.saw_range(count, start.elapsed(), largest);
        Ok(bytes)
    }

    fn wake_consumer(&self) {
        // If the channel is full, it will wake anyway.
        let _ = self.finished.try_send(());
    }

    /// For a consumer that has waited long.
    fn relieve(&self) -> Result<()> {
        lock(&self.shelf).finish_early();
        self.wake_consumer();
        self.queue.relieve()
    }
}
