//! Tells the time that a thread computes from the time that it waits, and what for.

use std::cell::Cell;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

use crate::pipeline::profile::GlobalLock;

/// The steps in which a thread's CPU time grows.
pub(super) const TICK: Duration = if cfg!(windows) {
    Duration::from_micros(15_625)
} else {
    Duration::ZERO
};

thread_local! {
    /// How long this thread has waited for other calls to end.
    static IN_LINE: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static LOCK_WAITS: Cell<LockWaits> = const { Cell::new(LockWaits::NONE) };
}

/// This thread's waits for a [`GlobalLock`] so far.
#[derive(Clone, Copy)]
pub(super) struct LockWaits {
    pub lock: Option<&'static GlobalLock>,
    pub count: u64,
    pub time: Duration,
}

impl LockWaits {
    const NONE: Self = Self {
        lock: None,
        count: 0,
        time: Duration::ZERO,
    };
}

/// A reading of one thread's clocks.
pub(super) struct Clocks {
    wall: Instant,
    computing: Duration,
    /// Time spent ready to run while something else had the core. More calls would not fill it.
    queued: Duration,
    in_line: Duration,
}

/// A stretch of one thread's time.
#[derive(Clone, Copy, Default)]
pub(super) struct Spent {
    /// Computing, or waiting for something that more calls could wait for too.
    pub working: Duration,
    pub computing: Duration,
    /// Waiting for other calls to end, which more calls would only make longer.
    pub in_line: Duration,
}

impl Clocks {
    pub fn now() -> Option<Self> {
        // Only Linux reports the time queued, as the second of this file's numbers.
        let schedstat = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
        let queued = schedstat
            .split(' ')
            .nth(1)
            .and_then(|nanos| nanos.parse().ok());
        Some(Self {
            wall: Instant::now(),
            computing: ThreadTime::try_now().ok()?.as_duration(),
            queued: Duration::from_nanos(queued.unwrap_or(0)),
            in_line: IN_LINE.get() + lock_waits().time,
        })
    }

    /// How this thread has spent the time since the reading.
    pub fn elapsed(&self) -> Option<Spent> {
        let now = Self::now()?;
        let queued = now.queued.saturating_sub(self.queued);
        let in_line = now.in_line - self.in_line;
        Some(Spent {
            working: (now.wall - self.wall).saturating_sub(queued + in_line),
            computing: now.computing.saturating_sub(self.computing),
            in_line,
        })
    }
}

/// Runs a wait for other calls to end, and counts its time as such.
pub(super) fn wait_in_line<T>(wait: impl FnOnce() -> T) -> T {
    let start = Instant::now();
    let result = wait();
    IN_LINE.set(IN_LINE.get() + start.elapsed());
    result
}

/// Tells the tuner and the profiler that this thread has taken the lock, after such a wait.
pub(crate) fn waited_for_lock(lock: &'static GlobalLock, time: Duration) {
    let before = lock_waits();
    LOCK_WAITS.set(LockWaits {
        lock: Some(lock),
        count: before.count + 1,
        time: before.time + time,
    });
}

pub(super) fn lock_waits() -> LockWaits {
    LOCK_WAITS.get()
}
