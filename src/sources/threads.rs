//! Opening a large source mostly waits for the disk or for memory, so threads share the work.

use std::panic::resume_unwind;
use std::thread;

use crate::error::Result;

/// Even a few cores can wait for this many reads.
const THREADS_ON_A_SMALL_HOST: usize = 16;
const REQUESTS_AT_ONCE: usize = 64;

/// Calls `work` with each index below `len`, and returns the results in order, or the first error.
/// It starts a thread only for `least_per_thread` indices or more.
pub(super) fn map_in_parallel<T: Send>(
    len: usize,
    least_per_thread: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let cores = thread::available_parallelism().map_or(1, usize::from);
    let per_thread = len
        .div_ceil(cores.max(THREADS_ON_A_SMALL_HOST))
        .max(least_per_thread);
    map_in_runs(len, per_thread, work)
}

/// Does the same for work that waits for a server.
pub(super) fn map_over_the_network<T: Send>(
    len: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    map_in_runs(len, len.div_ceil(REQUESTS_AT_ONCE), work)
}

fn map_in_runs<T: Send>(
    len: usize,
    per_thread: usize,
    work: impl Fn(usize) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    if len <= per_thread {
        return (0..len).map(work).collect();
    }
    let work = &work;
    thread::scope(|scope| {
        let mut threads = Vec::new();
        for first in (0..len).step_by(per_thread) {
            let indices = first..len.min(first + per_thread);
            let run = move || indices.map(work).collect::<Result<Vec<_>>>();
            threads.push(thread::Builder::new().spawn_scoped(scope, run)?);
        }
        let mut results = Vec::with_capacity(len);
        for thread in threads {
            let outcome = thread.join().unwrap_or_else(|panic| resume_unwind(panic));
            results.extend(outcome?);
        }
        Ok(results)
    })
}
