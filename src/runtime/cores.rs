use std::sync::{Condvar, Mutex, PoisonError};
use std::time::Duration;

use super::lock;

/// One core, in the units that [`Cores`] counts.
pub(super) const WHOLE_CORE: usize = 1024;

/// The CPU budget that a pass's parallel stages share. A job that mostly waits takes a fraction
/// of a core.
pub(super) struct Cores {
    state: Mutex<State>,
    freed: Condvar,
}

struct State {
    /// Negative while the budget is overdrawn.
    free: isize,
    urgent_waiters: usize,
}

/// Part of the budget, held until dropped.
pub(super) struct CoreShare<'a> {
    cores: &'a Cores,
    share: usize,
}

impl Cores {
    /// How long a job waits before it suspects that the cores' holders are stuck in a read.
    const PATIENCE: Duration = Duration::from_millis(25);

    pub fn new(count: usize) -> Self {
        let state = State { free: (count * WHOLE_CORE) as isize, urgent_waiters: 0 };
        Self { state: Mutex::new(state), freed: Condvar::new() }
    }

    /// Waits for a share of a core, and overdraws the budget if `may_overdraw` says so after a
    /// long wait.
    pub fn take(&self, share: usize, may_overdraw: impl Fn() -> bool) -> CoreShare<'_> {
        let busy = |state: &mut State| state.free < share as isize || state.urgent_waiters > 0;
        let mut state = lock(&self.state);
        loop {
            let waited = self.freed.wait_timeout_while(state, Self::PATIENCE, busy);
            let timeout;
            (state, timeout) = waited.unwrap_or_else(PoisonError::into_inner);
            if !timeout.timed_out() || may_overdraw() {
                state.free -= share as isize;
                return CoreShare { cores: self, share };
            }
        }
    }

    /// Takes a whole core ahead of other waiters, for work that is next to be delivered.
    pub fn take_urgently(&self) -> CoreShare<'_> {
        let mut state = lock(&self.state);
        state.urgent_waiters += 1;
        let busy = |state: &mut State| state.free < WHOLE_CORE as isize;
        let waited = self.freed.wait_timeout_while(state, Self::PATIENCE, busy);
        let (mut state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        state.urgent_waiters -= 1;
        state.free -= WHOLE_CORE as isize;
        self.freed.notify_all();
        CoreShare { cores: self, share: WHOLE_CORE }
    }
}

impl Drop for CoreShare<'_> {
    fn drop(&mut self) {
        lock(&self.cores.state).free += self.share as isize;
        self.cores.freed.notify_all();
    }
}
