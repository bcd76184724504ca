//! Chooses how many workers a stage gets and how far ahead it works.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

use super::cores::WHOLE_CORE;
use super::lock;

/// Lets feedline choose an [`Amount`] while the pipeline runs.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Auto;

/// A number of parallel calls or of buffered elements: pass a `usize` or [`Auto`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Amount(pub(crate) Option<usize>);

impl From<Auto> for Amount {
    fn from(_: Auto) -> Self {
        Self(None)
    }
}

impl From<usize> for Amount {
    fn from(count: usize) -> Self {
        Self(Some(count))
    }
}

/// What the user fixed about a window; the tuner chooses the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sizing {
    /// One worker keeps this many elements ready.
    Prefetch(Amount),
    Parallel {
        /// Workers that the user asked for by number.
        fixed: usize,
        /// Whether to add as many workers as keep the cores busy.
        auto: bool,
        /// How many elements the consumer takes at a time.
        burst: usize,
        /// Whether getting the next job can itself wait, and so needs a worker of its own.
        pull_waits: bool,
    },
}

/// Calls at once for a stage that only waits, unless the machine has more cores than half this.
const MOST_WAITING_CALLS: usize = 64;
const FIRST_PREFETCH_DEPTH: usize = 2;
const MOST_PREFETCH_DEPTH: usize = 16;
const MOST_DEPTH_GROWTH: usize = 4;
/// A job can take this many times as long as the others before a worker runs out of them.
const JOBS_PAST_A_SLOW_ONE: usize = 512;
/// Measuring a job costs tens of microseconds, so after the first few it is done sparingly.
const JOBS_ALWAYS_MEASURED: usize = 8;
const MEASURE_EVERY: Duration = Duration::from_millis(20);
/// A job that waited less than this was only unlucky with a lock or a page fault.
const LEAST_REAL_WAIT: Duration = Duration::from_micros(200);

/// What has been learned about one stage. It outlives a pass.
#[derive(Default)]
pub(crate) struct Tuner(Mutex<Learned>);

#[derive(Default)]
struct Learned {
    /// Decaying sums of the time that measured jobs computed and waited.
    computed: f64,
    waited: f64,
    jobs_measured: usize,
    last_measured: Option<Instant>,
    /// Times that a full window then ran dry.
    shortages: usize,
    element_bytes: usize,
}

pub(super) struct Choice {
    pub workers: usize,
    pub depth: usize,
    /// The depth while the consumer waits for the oldest job.
    pub held_up_depth: usize,
    /// The part of a core that a job takes from the budget, if it is subject to it.
    pub core_share: Option<usize>,
    pub element_bytes: usize,
}

impl Tuner {
    pub(super) fn choose(&self, sizing: Sizing, cores: usize) -> Choice {
        let learned = lock(&self.0);
        let element_bytes = learned.element_bytes;
        match sizing {
            Sizing::Prefetch(Amount(depth)) => {
                let tuned = (FIRST_PREFETCH_DEPTH + learned.shortages).min(MOST_PREFETCH_DEPTH);
                let depth = depth.unwrap_or(tuned);
                Choice { workers: 1, depth, held_up_depth: depth, core_share: None, element_bytes }
            }
            Sizing::Parallel { fixed, auto, burst, pull_waits } => {
                let tuned = if auto { learned.calls_to_fill(cores) } else { 0 };
                let workers = fixed + tuned + usize::from(pull_waits);
                let growth = (1 + learned.shortages).min(MOST_DEPTH_GROWTH);
                let depth = burst.saturating_add(4 * workers * growth);
                let core_share = auto.then(|| cores * WHOLE_CORE / (fixed + tuned));
                let held_up_depth = depth.saturating_add(JOBS_PAST_A_SLOW_ONE * (workers - 1));
                Choice { workers, depth, held_up_depth, core_share, element_bytes }
            }
        }
    }

    /// Runs a job, and now and then measures how much of it is waiting.
    pub(super) fn observe<T>(&self, job: impl FnOnce() -> T) -> T {
        if !lock(&self.0).is_due() {
            return job();
        }
        let before = Clocks::now();
        let result = job();
        if let (Some(before), Some(after)) = (before, Clocks::now()) {
            let computed = after.computing.saturating_sub(before.computing);
            let queued = after.queued.saturating_sub(before.queued);
            lock(&self.0).record(computed, (after.wall - before.wall).saturating_sub(computed + queued));
        }
        result
    }

    /// Keeps the estimate of an element's size at the recent maximum, so that it errs high.
    pub(super) fn saw_element(&self, bytes: usize) {
        let estimate = &mut lock(&self.0).element_bytes;
        *estimate = bytes.max(*estimate - *estimate / 32);
    }

    /// Notes that the consumer found empty a window that had been full: a deeper one would have
    /// covered the gap.
    pub(super) fn saw_shortage(&self) {
        lock(&self.0).shortages += 1;
    }
}

impl Learned {
    fn is_due(&mut self) -> bool {
        let now = Instant::now();
        let is_due = self.jobs_measured < JOBS_ALWAYS_MEASURED
            || self.last_measured.is_none_or(|last| now - last >= MEASURE_EVERY);
        if is_due {
            self.last_measured = Some(now);
        }
        is_due
    }

    fn record(&mut self, computed: Duration, waited: Duration) {
        let waited = if waited < LEAST_REAL_WAIT { Duration::ZERO } else { waited };
        self.computed = 0.75 * self.computed + computed.as_secs_f64();
        self.waited = 0.75 * self.waited + waited.as_secs_f64();
        self.jobs_measured += 1;
    }

    /// A job that computes for a fraction `f` of its time needs `1 / f` calls to fill a core.
    fn calls_to_fill(&self, cores: usize) -> usize {
        let calls = cores as f64 * (1.0 + self.waited / self.computed.max(1e-9));
        (calls.round() as usize).clamp(cores, MOST_WAITING_CALLS.max(2 * cores))
    }
}

struct Clocks {
    wall: Instant,
    computing: Duration,
    /// Time spent ready to run while something else had the core. More calls would not fill it.
    queued: Duration,
}

impl Clocks {
    fn now() -> Option<Self> {
        // Only Linux reports the time queued.
        let schedstat = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
        let queued = schedstat.split(' ').nth(1).and_then(|nanos| nanos.parse().ok());
        Some(Self {
            wall: Instant::now(),
            computing: ThreadTime::try_now().ok()?.as_duration(),
            queued: Duration::from_nanos(queued.unwrap_or(0)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AUTO: Sizing = Sizing::Parallel { fixed: 0, auto: true, burst: 0, pull_waits: false };

    fn workers_after(tuner: &Tuner, computed_ms: u64, waited_ms: u64) -> usize {
        for _ in 0..40 {
            lock(&tuner.0).record(Duration::from_millis(computed_ms), Duration::from_millis(waited_ms));
        }
        tuner.choose(AUTO, 4).workers
    }

    #[test]
    fn workers_follow_the_share_of_time_spent_waiting() {
        let tuner = Tuner::default();
        assert_eq!(tuner.choose(AUTO, 4).workers, 4);
        assert_eq!(workers_after(&tuner, 10, 30), 16);
        assert_eq!(workers_after(&tuner, 0, 30), MOST_WAITING_CALLS);
        assert_eq!(workers_after(&tuner, 10, 0), 4);
    }

    #[test]
    fn shortages_deepen_only_an_automatic_prefetch() {
        let tuner = Tuner::default();
        let depth = |amount: Amount| tuner.choose(Sizing::Prefetch(amount), 4).depth;
        assert_eq!(depth(Auto.into()), 2);
        (0..100).for_each(|_| tuner.saw_shortage());
        assert_eq!((depth(Auto.into()), depth(3.into())), (MOST_PREFETCH_DEPTH, 3));
    }
}
