//! A limit on a stage's calls at once.

use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::{Run, clocks, lock};
use crate::error::Result;

/// How often a call that waits for its turn looks whether the pass has stopped.
const CHECK_EVERY: Duration = Duration::from_millis(25);

/// Keeps a stage to its own number of calls, on workers that it shares with other stages.
pub(crate) struct CallLimit {
    free: Mutex<usize>,
    freed: Condvar,
}

/// One call, until dropped.
struct Permit<'a>(&'a CallLimit);

impl CallLimit {
    pub fn new(most: usize) -> Self {
        Self {
            free: Mutex::new(most),
            freed: Condvar::new(),
        }
    }

    /// Waits for a call's turn, or until the pass stops, and does the `work`.
    pub fn within<T>(&self, run: &Run, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _permit = clocks::wait_in_line(|| self.enter(run))?;
        work()
    }

    fn enter(&self, run: &Run) -> Result<Permit<'_>> {
        let mut free = lock(&self.free);
        loop {
            run.check()?;
            if *free > 0 {
                *free -= 1;
                return Ok(Permit(self));
            }
            let waited = self.freed.wait_timeout(free, CHECK_EVERY);
            (free, _) = waited.unwrap_or_else(PoisonError::into_inner);
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *lock(&self.0.free) += 1;
        self.0.freed.notify_one();
    }
}
