//! How workers enter Python: only as many at once as the GIL leaves room for.
//!
//! Threads that wait for the GIL get it in no order, so each one makes the trainer's turn rarer.
//! Calls that hold it throughout therefore run one at a time. Now and then another worker tries the
//! GIL, and if it is free, as it is while the calls wait or run native code, one more may run.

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
/// Long enough for a thread that waits for the GIL to wake and take it.
const SECOND_LOOK: Duration = Duration::from_micros(300);
const TRY_EVERY: Duration = Duration::from_millis(20);
/// After this many tries in a row that found the GIL busy, fewer calls may run.
const MOST_FAILED_TRIES: usize = 4;
/// After this many calls, the limit falls to what they made use of.
const CALLS_A_REVIEW: usize = 16;
/// If no call begins or ends for this long, they may be waiting for one that is kept out.
const PATIENCE: Duration = Duration::from_secs(1);
/// How long exiting waits for the calls that have begun.
const GRACE: Duration = Duration::from_millis(500);

struct Gate {
    state: Mutex<State>,
    process: u32,
    /// A child of `fork` has none of the threads that are counted here, or that hold the lock.
    of_child: OnceLock<Box<Gate>>,
}

struct State {
    running: usize,
    limit: usize,
    /// Whether a worker is waiting for the GIL itself. The others wait at the gate.
    is_one_entering: bool,
    /// Those, in the order that they came.
    line: VecDeque<Thread>,
    is_closed: bool,
    next_try: Instant,
    last_change: Instant,
    failed_tries: usize,
    /// Since the last review: how many calls began, and the most at once.
    begun: usize,
    most_running: usize,
    /// The most CPU time that a recent call took. No call can have held the GIL for longer.
    longest: Duration,
}

/// One call, until dropped.
struct Call {
    gate: &'static Gate,
    clock: Option<ThreadTime>,
}

/// Runs Python on a thread that does not hold the GIL. An exception becomes a bad sample that carries it,
/// unless it is one that no sample is to blame for, such as `SystemExit`.
pub fn with_python<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> feedline::Result<T> {
    let (gate, asked, mut work) = (Gate::get(), Instant::now(), Some(work));
    while let Some(is_a_try) = gate.wait_for_turn() {
        let (was_free, tried) = (!is_a_try || look_at_gil(), Instant::now());
        let outcome = Python::attach(|py| {
            let _call = gate.admit(is_a_try, was_free && tried.elapsed() < SOON)?;
            feedline::__python::waited_for_gil(asked.elapsed());
            Some(work.take()?(py).map_err(|raised| {
                let is_a_bad_sample =
                    raised.is_instance_of::<PyException>(py) && !raised.is_instance_of::<PyMemoryError>(py);
                // Normalized here, so that printing the error later runs no Python that could fail.
                raised.value(py);
                if is_a_bad_sample { Error::other(raised) } else { Error::other(raised).ending_pass() }
            }))
        });
        // Only now, so that a trainer that waits for the GIL is woken first.
        gate.state().wake_the_first();
        if let Some(outcome) = outcome {
            return outcome;
        }
    }
    Err(Error::other("Python is exiting"))
}

/// Whether it is free. That it is so once may only mean that its next holder has yet to wake.
fn look_at_gil() -> bool {
    let start = Instant::now();
    let is_free = Python::attach(|_| start.elapsed() < SOON);
    thread::sleep(SECOND_LOOK);
    is_free
}

/// Keeps workers out of the interpreter from now on, which would hang or kill them as it is torn down.
#[pyfunction]
pub fn shut_down(py: Python<'_>) {
    py.detach(|| {
        let (gate, start) = (Gate::get(), Instant::now());
        gate.state().is_closed = true;
        let is_in_use = |state: &State| state.running > 0 || state.is_one_entering;
        while is_in_use(&gate.state()) && start.elapsed() < GRACE {
            thread::sleep(Duration::from_millis(1));
        }
    });
}

impl Gate {
    fn new() -> Self {
        let state = State {
            running: 0,
            limit: 1,
            is_one_entering: false,
            line: VecDeque::new(),
            is_closed: false,
            next_try: Instant::now(),
            last_change: Instant::now(),
            begun: 0,
            failed_tries: 0,
            most_running: 1,
            longest: 2 * SOON,
        };
        Self { state: Mutex::new(state), process: std::process::id(), of_child: OnceLock::new() }
    }

    fn get() -> &'static Self {
        static FIRST: LazyLock<Gate> = LazyLock::new(Gate::new);
        let mut gate = &*FIRST;
        while gate.process != std::process::id() {
            gate = gate.of_child.get_or_init(|| Box::new(Self::new()));
        }
        gate
    }

    fn state(&self) -> MutexGuard<'_, State> {
        lock(&self.state)
    }

    /// Waits until this worker may ask for the GIL, and says whether that is to try for a higher limit.
    /// `None` if Python is exiting.
    fn wait_for_turn(&self) -> Option<bool> {
        let (own, mut state) = (thread::current(), self.state());
        state.line.push_back(own.clone());
        while !state.is_closed {
            let (now, is_full) = (Instant::now(), state.running >= state.limit);
            // The first has the oldest element. Brief calls may pass it, since waking it takes longer than they do.
            let is_next = state.line[0].id() == own.id() || state.longest < SOON;
            if is_next && !state.is_one_entering && (!is_full || now >= state.next_try) {
                state.line.retain(|waiting| waiting.id() != own.id());
                state.is_one_entering = true;
                if is_full {
                    state.next_try = now + TRY_EVERY;
                }
                return Some(is_full);
            }
            drop(state);
            thread::park_timeout(TRY_EVERY);
            state = self.state();
        }
        None
    }

    /// For the worker whose turn it is, which now holds the GIL.
    fn admit(&'static self, is_a_try: bool, was_free: bool) -> Option<Call> {
        let (mut state, now) = (self.state(), Instant::now());
        state.is_one_entering = false;
        if is_a_try {
            state.learn_from_try(was_free, now);
        }
        if state.running >= state.limit && now - state.last_change < PATIENCE {
            return None;
        }
        state.count_call(now);
        if state.running < state.limit || now >= state.next_try {
            state.wake_the_first();
        }
        Some(Call { gate: self, clock: ThreadTime::try_now().ok() })
    }
}

impl State {
    fn wake_the_first(&self) {
        if let Some(first) = self.line.front() {
            first.unpark();
        }
    }

    fn learn_from_try(&mut self, was_free: bool, now: Instant) {
        // If the calls are brief, it is the trainer that keeps the GIL busy.
        if !was_free && self.longest >= SOON {
            self.failed_tries += 1;
            if self.failed_tries >= MOST_FAILED_TRIES {
                (self.limit, self.failed_tries) = ((self.limit - self.limit.div_ceil(8)).max(1), 0);
            }
        } else if self.running >= self.limit {
            (self.limit, self.failed_tries, self.next_try) = (self.running + 1, 0, now);
        }
    }

    fn count_call(&mut self, now: Instant) {
        (self.running, self.begun, self.last_change) = (self.running + 1, self.begun + 1, now);
        self.most_running = self.most_running.max(self.running);
        if self.begun >= CALLS_A_REVIEW {
            (self.limit, self.most_running, self.begun) = (self.limit.min(self.most_running), 1, 0);
        }
    }
}

impl Drop for Call {
    fn drop(&mut self) {
        let computed = self.clock.and_then(|clock| clock.try_elapsed().ok()).unwrap_or_default();
        let mut state = self.gate.state();
        (state.running, state.last_change) = (state.running - 1, Instant::now());
        state.longest = computed.max(state.longest.mul_f64(0.99));
    }
}
