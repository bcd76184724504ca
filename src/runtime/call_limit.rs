use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::lock;
use crate::error::Result;

const CHECK_EVERY: Duration = Duration::from_millis(25);

/// Keeps a stage to its own number of calls, on workers that it shares with other stages.
pub(super) struct CallLimit {
    free: Mutex<usize>,
    freed: Condvar,
}

/// One call, until dropped.
pub(super) struct Permit<'a>(&'a CallLimit);

impl CallLimit {
    pub fn new(most: usize) -> Self {
        Self { free: Mutex::new(most), freed: Condvar::new() }
    }

    /// Waits for a call's turn, or until `check` fails.
    pub fn enter(&self, check: impl Fn() -> Result<()>) -> Result<Permit<'_>> {
        let mut free = lock(&self.free);
        loop {
            check()?;
            if *free > 0 {
                *free -= 1;
                return Ok(Permit(self));
            }
            free = self.freed.wait_timeout(free, CHECK_EVERY).unwrap_or_else(PoisonError::into_inner).0;
        }
    }
}

impl Drop for Permit<'_> {
    fn drop(&mut self) {
        *lock(&self.0.free) += 1;
        self.0.freed.notify_one();
    }
}
