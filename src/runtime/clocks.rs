//! Tells the time that a thread computes from the time that it waits.

use std::time::{Duration, Instant};

use cpu_time::ThreadTime;

pub(super) struct Clocks {
    wall: Instant,
    computing: Duration,
    /// Time spent ready to run while something else had the core. More calls would not fill it.
    queued: Duration,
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
        })
    }

    /// How long this thread has computed since, and how long it has waited.
    pub fn elapsed(&self) -> Option<(Duration, Duration)> {
        let now = Self::now()?;
        let computed = now.computing.saturating_sub(self.computing);
        let queued = now.queued.saturating_sub(self.queued);
        Some((computed, (now.wall - self.wall).saturating_sub(computed + queued)))
    }
}
