//! How workers enter Python: only as many at once as the GIL leaves room for.
//!
//! Threads that wait for the GIL get it in no order, so each one makes the trainer's turn rarer.
//! Workers therefore wait at a gate, and calls that hold the GIL throughout run one at a time. Now
//! and then another worker *probes* the GIL. If it is free, as it is while the calls wait or run
//! native code, one more call may run.

use std::collections::VecDeque;
use std::sync::{LazyLock, Mutex, MutexGuard, OnceLock};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;
use feedline::Error;
use pyo3::exceptions::{PyException, PyMemoryError};
use pyo3::prelude::*;

use crate::lock;

/// A GIL that comes sooner than this was free, or held only for a moment.
const SOON: Duration = Duration::from_micros(500);
/// This is long enough for a thread that waits for the GIL to wake and take it.
const SECOND_LOOK: Duration = Duration::from_micros(300);
const PROBE_EVERY: Duration = Duration::from_millis(20);
/// After this many probes in a row that found the GIL busy, fewer calls may run.
const MOST_FAILED_PROBES: usize = 4;
/// After this many calls, the limit falls to what they made use of.
const CALLS_A_REVIEW: usize = 16;
/// If no call begins or ends for this long, they may be waiting for one that is kept out.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long exiting waits for the calls that have begun.
const GRACE: Duration = Duration::from_millis(500);

/// Runs Python on a thread that does not hold the GIL.
///
/// An exception becomes a bad sample that carries it. One that no sample is to blame for, such as
/// `SystemExit`, ends the pass.
pub fn with_python<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> feedline::Result<T> {
    let gate = Gate::get();
    let asked = Instant::now();
    let mut work = Some(work);
    while let Some(turn) = gate.wait_for_turn() {
        let was_free = turn == Turn::Call || is_gil_free();
        let attaching = Instant::now();
        // This is `None` if the gate turns the worker away after all.
        let outcome = Python::attach(|py| {
            let _call = gate.admit(turn, was_free && attaching.elapsed() < SOON)?;
            feedline::__python::waited_for_gil(asked.elapsed());
            let work = work.take()?;
            Some(work(py).map_err(|raised| error_of(py, raised)))
        });
        // Only now, so that a trainer that waits for the GIL is woken first.
        gate.state().wake_the_first();
        if let Some(outcome) = outcome {
            return outcome;
        }
    }
    Err(Error::other("Python is exiting").ending_pass())
}

fn error_of(py: Python<'_>, raised: PyErr) -> Error {
    let is_a_bad_sample =
        raised.is_instance_of::<PyException>(py) && !raised.is_instance_of::<PyMemoryError>(py);
    // This makes the exception's object, so that printing it later runs no Python that could fail.
    raised.value(py);
    let error = Error::other(raised);
    if is_a_bad_sample {
        error
    } else {
        error.ending_pass()
    }
}

/// Takes a first look at the GIL, and waits until it is time for a second.
///
/// A GIL that is free once may only be waiting for its next holder to wake.
fn is_gil_free() -> bool {
    let start = Instant::now();
    let is_free = Python::attach(|_| start.elapsed() < SOON);
    thread::sleep(SECOND_LOOK);
    is_free
}

/// Keeps workers out of the interpreter, which would hang or kill them as it is torn down.
#[pyfunction]
pub fn shut_down(py: Python<'_>) {
    py.detach(|| {
        let gate = Gate::get();
        gate.state().is_closed = true;
        let start = Instant::now();
        while gate.state().is_in_use() && start.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(1));
        }
    });
}

/// Why a worker may ask for the GIL.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Turn {
    /// There is room for its call.
    Call,
    /// There is none, and it is to see whether the limit can rise.
    Probe,
}

/// One process's.
struct Gate {
    state: Mutex<GateState>,
    process: u32,
    /// A child of `fork` has none of the threads that are counted here, or that hold the lock.
    of_child: OnceLock<Box<Gate>>,
}

struct GateState {
    /// How many calls are running, and how many may.
    running: usize,
    limit: usize,
    /// Whether a worker is waiting for the GIL itself. Only one does at a time.
    is_one_entering: bool,
    /// The workers that wait at the gate, in the order that they came.
    waiting: VecDeque<Thread>,
    is_closed: bool,
    next_probe: Instant,
    failed_probes: usize,
    /// When a call last began or ended.
    last_change: Instant,
    /// Since the last review: how many calls began, and the most that ran at once.
    begun: usize,
    most_running: usize,
    /// The most CPU time that a recent call took. No call can have held the GIL for longer.
    longest: Duration,
}

/// Counts as a running call until it is dropped.
struct RunningCall {
    gate: &'static Gate,
    clock: Option<ThreadTime>,
}

impl Gate {
    fn new() -> Self {
        let state = GateState {
            running: 0,
            limit: 1,
            is_one_entering: false,
            waiting: VecDeque::new(),
            is_closed: false,
            next_probe: Instant::now(),
            failed_probes: 0,
            last_change: Instant::now(),
            begun: 0,
            most_running: 1,
            longest: 2 * SOON,
        };
        Self {
            state: Mutex::new(state),
            process: std::process::id(),
            of_child: OnceLock::new(),
        }
    }

    fn get() -> &'static Self {
        static FIRST: LazyLock<Gate> = LazyLock::new(Gate::new);
        let mut gate = &*FIRST;
        while gate.process != std::process::id() {
            gate = gate.of_child.get_or_init(|| Box::new(Self::new()));
        }
        gate
    }

    fn state(&self) -> MutexGuard<'_, GateState> {
        lock(&self.state)
    }

    /// Waits until this worker may ask for the GIL. It returns `None` if Python is exiting.
    fn wait_for_turn(&self) -> Option<Turn> {
        let worker = thread::current();
        let mut state = self.state();
        state.waiting.push_back(worker.clone());
        while !state.is_closed {
            let now = Instant::now();
            if let Some(turn) = state.turn_of(&worker, now) {
                state.waiting.retain(|waiting| waiting.id() != worker.id());
                state.is_one_entering = true;
                if turn == Turn::Probe {
                    state.next_probe = now + PROBE_EVERY;
                }
                return Some(turn);
            }
            drop(state);
            thread::park_timeout(PROBE_EVERY);
            state = self.state();
        }
        None
    }

    /// Decides whether the worker whose turn it is, and which now holds the GIL, makes its call.
    fn admit(&'static self, turn: Turn, was_free: bool) -> Option<RunningCall> {
        let mut state = self.state();
        let now = Instant::now();
        state.is_one_entering = false;
        if turn == Turn::Probe {
            state.learn_from_probe(was_free, now);
        }
        if state.is_full() && now - state.last_change < PATIENCE {
            return None;
        }
        state.count_call(now);
        if !state.is_full() || now >= state.next_probe {
            state.wake_the_first();
        }
        Some(RunningCall {
            gate: self,
            clock: ThreadTime::try_now().ok(),
        })
    }
}

impl GateState {
    fn is_full(&self) -> bool {
        self.running >= self.limit
    }

    fn is_in_use(&self) -> bool {
        self.running > 0 || self.is_one_entering
    }

    fn are_calls_brief(&self) -> bool {
        self.longest < SOON
    }

    /// What a waiting worker may do now, if anything.
    fn turn_of(&self, worker: &Thread, now: Instant) -> Option<Turn> {
        // The first has the oldest element. Brief calls may pass it, since waking it takes longer
        // than they do.
        let is_next = self.waiting[0].id() == worker.id() || self.are_calls_brief();
        if !is_next || self.is_one_entering {
            return None;
        }
        if !self.is_full() {
            return Some(Turn::Call);
        }
        if now >= self.next_probe {
            return Some(Turn::Probe);
        }
        None
    }

    fn wake_the_first(&self) {
        if let Some(first) = self.waiting.front() {
            first.unpark();
        }
    }

    fn learn_from_probe(&mut self, was_free: bool, now: Instant) {
        // If the calls are brief, it is the trainer that keeps the GIL busy.
        let is_held_by_calls = !was_free && !self.are_calls_brief();
        if is_held_by_calls {
            self.failed_probes += 1;
            if self.failed_probes >= MOST_FAILED_PROBES {
                self.limit = (self.limit - self.limit.div_ceil(8)).max(1);
                self.failed_probes = 0;
            }
        } else if self.is_full() {
            self.limit = self.running + 1;
            self.failed_probes = 0;
            // The next worker probes at once, so that many calls that wait start quickly.
            self.next_probe = now;
        }
    }

    fn count_call(&mut self, now: Instant) {
        self.running += 1;
        self.last_change = now;
        self.begun += 1;
        self.most_running = self.most_running.max(self.running);
        if self.begun >= CALLS_A_REVIEW {
            self.limit = self.limit.min(self.most_running);
            self.most_running = 1;
            self.begun = 0;
        }
    }
}

impl Drop for RunningCall {
    fn drop(&mut self) {
        let computed = self
            .clock
            .and_then(|clock| clock.try_elapsed().ok())
            .unwrap_or_default();
        let mut state = self.gate.state();
        state.running -= 1;
        state.last_change = Instant::now();
        // The longest fades, so that one slow call is forgotten after a few hundred.
        state.longest = computed.max(state.longest.mul_f64(0.99));
    }
}
