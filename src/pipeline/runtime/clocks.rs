//! Tells the time that a thread computes from the time that it waits, and what for.

use std::cell::Cell;
use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

/// The steps in which a thread's CPU time grows.
pub(super) const TICK: Duration = if cfg!(windows) { Duration::from_micros(15_625) } else { Duration::ZERO };

thread_local! {
    static IN_LINE: Cell<Duration> = const { Cell::new(Duration::ZERO) };
    static GIL_WAITS: Cell<GilWaits> = const { Cell::new(GilWaits { count: 0, time: Duration::ZERO }) };
}

/// This thread's so far.
#[derive(Clone, Copy)]
pub(super) struct GilWaits {
    pub count: u64,
    pub time: Duration,
}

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
        // Only Linux reports the time queued.
        let schedstat = std::fs::read_to_string("/proc/thread-self/schedstat").unwrap_or_default();
        let queued = schedstat.split(' ').nth(1).and_then(|nanos| nanos.parse().ok());
        Some(Self {
            wall: Instant::now(),
            computing: ThreadTime::try_now().ok()?.as_duration(),
            queued: Duration::from_nanos(queued.unwrap_or(0)),
            in_line: IN_LINE.get() + gil_waits().time,
        })
    }

    pub fn elapsed(&self) -> Option<Spent> {
        let now = Self::now()?;
        let (queued, in_line) = (now.queued.saturating_sub(self.queued), now.in_line - self.in_line);
        Some(Spent {
            working: (now.wall - self.wall).saturating_sub(queued + in_line),
            computing: now.computing.saturating_sub(self.computing),
            in_line,
        })
    }
}

/// Runs a wait for other calls to end.
pub(super) fn wait_in_line<T>(wait: impl FnOnce() -> T) -> T {
    let (start, result) = (Instant::now(), wait());
    IN_LINE.set(IN_LINE.get() + start.elapsed());
    result
}

pub(crate) fn waited_for_gil(time: Duration) {
    let before = gil_waits();
    GIL_WAITS.set(GilWaits { count: before.count + 1, time: before.time + time });
}

pub(super) fn gil_waits() -> GilWaits {
    GIL_WAITS.get()
}
