//! Threads, budgets and tuning: how work runs, whatever the work is.

mod cores;
mod host;
mod memory;
mod pool;
mod run;
mod simd;
mod stage;
mod tuner;
mod window;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use memory::Lease;
pub(crate) use pool::{Buffer, Pool};
pub(crate) use run::{Budgets, Run, check_not_forked};
pub(crate) use simd::Simd;
pub(crate) use stage::Stage;
pub use tuner::{Amount, Auto};
pub(crate) use tuner::{Sizing, Tuner};
pub(crate) use window::{Jobs, Window};

/// Locks a mutex that stays consistent even if a holder panics: the panic is reported by itself.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
