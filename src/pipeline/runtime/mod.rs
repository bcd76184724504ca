//! Threads, budgets and tuning: how work runs, whatever the work is.

mod attachment;
mod backlog;
mod call_limit;
mod class_watch;
mod clocks;
mod fan_out;
mod host;
mod journal;
mod memory;
mod pool;
mod prefetcher;
pub(crate) mod ranks;
mod read_at;
mod run;
mod schedule;
mod shared_list;
mod split_buffer;
mod stage;
mod sweep;
mod threads;
mod tuner;
mod warnings;
mod workers;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub(crate) use attachment::Attachment;
pub(crate) use backlog::Backlog;
pub(crate) use call_limit::CallLimit;
pub(crate) use clocks::waited_for_lock;
pub(crate) use fan_out::{FanOut, Jobs};
pub(crate) use journal::LoggedSample;
pub(crate) use memory::{Kept, Lease};
pub(crate) use pool::{Buffer, Pool};
pub(crate) use prefetcher::Prefetcher;
pub(crate) use read_at::read_at;
pub(crate) use run::{Budgets, Run, RunSetup, check_not_forked};
pub(crate) use schedule::{Claim, Feed, Task};
pub(crate) use shared_list::SharedList;
pub(crate) use split_buffer::{Piece, SplitBuffer};
pub(crate) use stage::Stage;
pub(crate) use sweep::swept;
pub use tuner::{Amount, Auto};
pub(crate) use tuner::{Sizing, Tuner, Tuning};
pub use warnings::Warning;
pub(crate) use warnings::Warnings;
pub(crate) use workers::{OpenQueue, Queue};

/// Locks a mutex that stays consistent even if a holder panics: the panic is reported by itself.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
