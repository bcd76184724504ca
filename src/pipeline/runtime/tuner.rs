//! Chooses how many calls a stage gets, how much a worker claims at once, and how far ahead they
//! work.

use std::sync::Mutex;
use std::time::{Duration, Instant};

use super::clocks::{Clocks, Spent, TICK};
use super::lock;
use super::schedule::{Limits, WHOLE_CORE};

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

/// What is fixed about a stage that works ahead; the tuner chooses the rest.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Sizing {
    /// One thread keeps this many elements ready.
    Prefetch(Amount),
    Parallel {
        /// Calls that the user asked for by number.
        fixed: usize,
        /// Whether to add as many calls as keep the cores busy.
        auto: bool,
        /// Whether each call waits for a server, which takes many more at once than a disk does.
        asks_a_server: bool,
        /// How many elements the consumer takes at a time.
        burst: usize,
        /// Whether the input can keep the next element waiting, so that each is claimed by itself.
        input_blocks: bool,
    },
    /// The rows of batches of this size, which only compute.
    Rows(usize),
}

/// Calls at once for a stage that only waits, unless the machine has more cores than half this.
const MOST_WAITING_CALLS: usize = 64;
/// A server answers in 30 ms or more, in which time a core could have decoded 50 files.
const MOST_REQUESTS_A_CORE: usize = 64;
const MOST_REQUESTS: usize = 1024;
const FIRST_PREFETCH_DEPTH: usize = 2;
const MOST_PREFETCH_DEPTH: usize = 16;
/// How many ranges a stage begins ahead of its consumer, for each of its calls.
const RANGES_A_CALL: usize = 4;
/// Shortages multiply that by at most this.
const MOST_DEPTH_GROWTH: usize = 4;
/// An element can take this many times as long as the others before a worker runs out of them.
const ELEMENTS_PAST_A_SLOW_ONE: usize = 512;
/// How long a range should take. That is long against the locks and wake-ups that a claim costs,
/// and short against a batch.
pub(super) const RANGE_TIME: Duration = Duration::from_micros(500);
const MOST_RANGE_ELEMENTS: usize = 256;
const MOST_RANGE_BYTES: usize = 512 << 10;
/// Reading the clocks costs tens of microseconds, so after the first few ranges it is done
/// sparingly.
const RANGES_ALWAYS_CLOCKED: usize = 8;
const CLOCK_EVERY: Duration = Duration::from_millis(20);
/// A range that waited less than this was only unlucky with a lock or a page fault.
const LEAST_REAL_WAIT: Duration = Duration::from_micros(200);
/// Where the CPU time grows in ticks, ranges are added up until they span this many, of which a
/// quarter may be chance.
const TICKS_A_SAMPLE: u32 = 32;
/// What is left of a decaying sum each time that something is added to it.
const DECAY: f64 = 0.75;

/// What has been learned about one stage. It outlives a pass.
#[derive(Default)]
pub(crate) struct Tuner(Mutex<Learned>);

#[derive(Default)]
struct Learned {
    /// Decaying sums of the time that clocked ranges computed, waited, and stood in line.
    computed: f64,
    waited: f64,
    in_line: f64,
    /// Ranges that are too short so far for the CPU clock.
    unrecorded: Spent,
    ranges_clocked: usize,
    last_clocked: Option<Instant>,
    /// Decaying sums over all ranges.
    seconds: f64,
    elements: f64,
    /// Times that a full buffer then ran dry.
    shortages: usize,
    element_bytes: usize,
}

/// What the tuner has chosen for a stage, as things stand.
#[derive(Clone, Copy)]
pub(crate) struct Tuning {
    pub limits: Limits,
    /// The most elements that a worker claims at once.
    pub range: usize,
    /// The bytes at which it stops adding to them.
    pub range_bytes: usize,
    /// The most undelivered elements.
    pub depth: usize,
    /// The depth while the consumer waits for the oldest.
    pub held_up_depth: usize,
    /// What one element is expected to hold.
    pub element_bytes: usize,
}

impl Tuner {
    pub fn choose(&self, sizing: Sizing, cores: usize, memory: usize) -> Tuning {
        let learned = lock(&self.0);
        let limits = learned.limits(sizing, cores);
        let element_bytes = learned.element_bytes;
        // The ranges in the workers' hands are a small part of the budget.
        let range_bytes = MOST_RANGE_BYTES.min(memory / (8 * limits.calls));
        let affordable = learned
            .elements_in(RANGE_TIME)
            .min(range_bytes / element_bytes.max(1));
        let range = match sizing {
            Sizing::Parallel {
                fixed: 0,
                input_blocks: false,
                ..
            } => affordable.clamp(1, MOST_RANGE_ELEMENTS),
            // Calls that were asked for by number may count on running at once.
            Sizing::Parallel { .. } | Sizing::Prefetch(_) => 1,
            Sizing::Rows(batch) => learned
                .elements_in(RANGE_TIME)
                .min(batch)
                .clamp(1, MOST_RANGE_ELEMENTS),
        };
        let enough = RANGES_A_CALL * limits.calls * range;
        let depth = match sizing {
            Sizing::Prefetch(Amount(depth)) => {
                depth.unwrap_or((FIRST_PREFETCH_DEPTH + learned.shortages).min(MOST_PREFETCH_DEPTH))
            }
            Sizing::Parallel { burst, .. } => {
                burst.saturating_add(enough * (1 + learned.shortages).min(MOST_DEPTH_GROWTH))
            }
            Sizing::Rows(batch) => enough.max(batch),
        };
        let held_up_depth = depth.saturating_add(ELEMENTS_PAST_A_SLOW_ONE * (limits.calls - 1));
        Tuning {
            limits,
            range,
            range_bytes,
            depth,
            held_up_depth,
            element_bytes,
        }
    }

    /// Runs a range, and now and then measures how much of it is waiting.
    pub(super) fn observe<T>(&self, range: impl FnOnce() -> T) -> T {
        let mut learned = lock(&self.0);
        if !learned.is_due() {
            drop(learned);
            return range();
        }
        learned.last_clocked = Some(Instant::now());
        drop(learned);
        let before = Clocks::now();
        let result = range();
        if let Some(spent) = before.and_then(|before| before.elapsed()) {
            lock(&self.0).record(spent, TICK);
        }
        result
    }

    /// Notes a range's cost, and keeps the estimate of an element's size at the recent maximum.
    pub fn saw_range(&self, elements: usize, took: Duration, largest_bytes: usize) {
        let learned = &mut *lock(&self.0);
        learned.seconds = DECAY * learned.seconds + took.as_secs_f64();
        learned.elements = DECAY * learned.elements + elements as f64;
        learned.element_bytes =
            largest_bytes.max(learned.element_bytes - learned.element_bytes / 32);
    }

    /// Notes that the consumer found empty a buffer that had been full: a deeper one would have
    /// covered the gap.
    pub(super) fn saw_shortage(&self) {
        lock(&self.0).shortages += 1;
    }
}

impl Learned {
    fn limits(&self, sizing: Sizing, cores: usize) -> Limits {
        match sizing {
            Sizing::Prefetch(_) => Limits {
                calls: 1,
                core_share: 0,
            },
            Sizing::Parallel {
                fixed, auto: false, ..
            } => Limits {
                calls: fixed.max(1),
                core_share: 0,
            },
            Sizing::Parallel {
                fixed,
                asks_a_server: true,
                ..
            } if self.waited > self.computed => self.limits_for_a_server(fixed, cores),
            Sizing::Parallel {
                fixed, auto: true, ..
            } => self.tuned_limits(fixed, cores),
            Sizing::Rows(_) => Limits {
                calls: cores,
                core_share: WHOLE_CORE,
            },
        }
    }

    /// The limits of a stage that has `fixed` calls, and as many more as keep the cores busy.
    fn tuned_limits(&self, fixed: usize, cores: usize) -> Limits {
        let computed = self.computed.max(1e-9);
        // It takes `1 / f` calls to fill a core, if each computes for a fraction `f` of its time.
        let calls_a_core = 1.0 + self.waited / computed;
        let wanted = (cores as f64 * calls_a_core).round() as usize;
        let calls = fixed + wanted.clamp(cores, MOST_WAITING_CALLS.max(2 * cores));
        // A call that stands in line is no reason for more, but leaves its core to other stages.
        let used = (WHOLE_CORE as f64 / (calls_a_core + self.in_line / computed)) as usize;
        Limits {
            calls,
            core_share: used.min(cores * WHOLE_CORE / calls),
        }
    }

    /// The limits of a stage that mostly waits for a server.
    ///
    /// It gets twice the calls that would fill the cores, since replies come in bursts. They take no
    /// share of the cores: no request would begin while a later stage had those, and they would
    /// then stand idle until the first reply.
    fn limits_for_a_server(&self, fixed: usize, cores: usize) -> Limits {
        let calls_a_core = 1.0 + self.waited / self.computed.max(1e-9);
        let wanted = (2.0 * cores as f64 * calls_a_core) as usize;
        let most = MOST_REQUESTS.min(cores * MOST_REQUESTS_A_CORE);
        Limits {
            calls: fixed + wanted.min(most).max(cores),
            core_share: 0,
        }
    }

    /// How many elements a worker does in this time. It is zero until something has been measured.
    fn elements_in(&self, time: Duration) -> usize {
        (self.elements * time.as_secs_f64() / self.seconds.max(1e-9)) as usize
    }

    /// Whether the next range should be clocked.
    fn is_due(&self) -> bool {
        self.ranges_clocked < RANGES_ALWAYS_CLOCKED
            || !self.unrecorded.working.is_zero()
            || self
                .last_clocked
                .is_none_or(|last| last.elapsed() >= CLOCK_EVERY)
    }

    /// Adds a clocked range. `tick` is the step in which the CPU clock grows.
    fn record(&mut self, spent: Spent, tick: Duration) {
        self.unrecorded.working += spent.working;
        self.unrecorded.computing += spent.computing;
        self.unrecorded.in_line += spent.in_line;
        if self.unrecorded.working < TICKS_A_SAMPLE * tick {
            return;
        }
        let Spent {
            working,
            computing,
            in_line,
        } = std::mem::take(&mut self.unrecorded);
        let mut waited = working.saturating_sub(computing);
        if waited < LEAST_REAL_WAIT + TICKS_A_SAMPLE / 4 * tick {
            waited = Duration::ZERO;
        }
        self.in_line = DECAY * self.in_line + in_line.as_secs_f64();
        self.computed = DECAY * self.computed + computing.as_secs_f64();
        self.waited = DECAY * self.waited + waited.as_secs_f64();
        self.ranges_clocked += 1;
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const AUTO: Sizing = Sizing::Parallel {
        fixed: 0,
        auto: true,
        asks_a_server: false,
        burst: 0,
        input_blocks: false,
    };

    fn tuning(tuner: &Tuner, sizing: Sizing) -> Tuning {
        tuner.choose(sizing, 4, 1 << 30)
    }

    fn limits_after(tuner: &Tuner, milliseconds: [u64; 3]) -> Limits {
        let [computing, waiting, in_line] = milliseconds.map(Duration::from_millis);
        for _ in 0..40 {
            lock(&tuner.0).record(
                Spent {
                    working: computing + waiting,
                    computing,
                    in_line,
                },
                Duration::ZERO,
            );
        }
        tuning(tuner, AUTO).limits
    }

    fn workers_after(tuner: &Tuner, computed_ms: u64, waited_ms: u64) -> usize {
        limits_after(tuner, [computed_ms, waited_ms, 0]).calls
    }

    #[test]
    fn standing_in_line_adds_no_workers_and_takes_no_core() {
        let Limits { calls, core_share } = limits_after(&Tuner::default(), [10, 0, 40]);
        assert_eq!((calls, core_share), (4, WHOLE_CORE / 5));
    }

    #[test]
    fn a_coarse_clock_does_not_make_computing_look_like_waiting() {
        let tick = Duration::from_micros(15_625);
        let working = Duration::from_micros(500);
        let workers_if_computing = |micros| {
            let tuner = Tuner::default();
            let read = |ranges: u32| tick * (ranges * micros / 15_625);
            let workers_after_range = |nth| {
                let spent = Spent {
                    working,
                    computing: read(nth + 1) - read(nth),
                    in_line: Duration::ZERO,
                };
                lock(&tuner.0).record(spent, tick);
                tuning(&tuner, AUTO).limits.calls
            };
            (0..5_000).map(workers_after_range).max()
        };
        assert_eq!([500, 125].map(workers_if_computing), [Some(4), Some(16)]);
    }

    #[test]
    fn workers_follow_the_share_of_time_spent_waiting() {
        let tuner = Tuner::default();
        assert_eq!(tuning(&tuner, AUTO).limits.calls, 4);
        assert_eq!(workers_after(&tuner, 10, 30), 16);
        assert_eq!(workers_after(&tuner, 0, 30), MOST_WAITING_CALLS);
        assert_eq!(workers_after(&tuner, 10, 0), 4);
    }

    #[test]
    fn a_server_gets_twice_the_requests_that_fill_the_cores_until_it_is_mirrored() {
        let sizing = Sizing::Parallel {
            fixed: 0,
            auto: true,
            asks_a_server: true,
            burst: 0,
            input_blocks: false,
        };
        let tuner = Tuner::default();
        let limits = [[1, 15, 0], [1, 900, 0], [1, 0, 0]].map(|milliseconds| {
            limits_after(&tuner, milliseconds);
            let Limits { calls, core_share } = tuning(&tuner, sizing).limits;
            (calls.next_multiple_of(4), core_share > WHOLE_CORE / 2)
        });
        assert!(matches!(
            limits,
            [(128..=132, false), (256, false), (4, true)]
        ));
    }

    #[test]
    fn shortages_deepen_only_an_automatic_prefetch() {
        let tuner = Tuner::default();
        let depth = |amount: Amount| tuning(&tuner, Sizing::Prefetch(amount)).depth;
        assert_eq!(depth(Auto.into()), 2);
        for _ in 0..100 {
            tuner.saw_shortage();
        }
        assert_eq!(
            (depth(Auto.into()), depth(3.into())),
            (MOST_PREFETCH_DEPTH, 3)
        );
    }

    #[test]
    fn ranges_are_sized_by_time_and_by_bytes() {
        let range_after = |micros, bytes| {
            let tuner = Tuner::default();
            tuner.saw_range(10, 10 * Duration::from_micros(micros), bytes);
            tuning(&tuner, AUTO).range
        };
        assert_eq!(tuning(&Tuner::default(), AUTO).range, 1);
        assert_eq!(
            [range_after(1, 8), range_after(40, 8), range_after(900, 8)],
            [256, 12, 1]
        );
        assert_eq!([range_after(1, 100 << 10), range_after(1, 9 << 20)], [5, 1]);
    }
}
