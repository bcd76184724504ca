//! Opening a large source mostly waits, for the disk or for memory, so its parts are done side by side.

use std::io;
use std::ops::Range;
use std::thread;

use crate::error::Result;

/// Even a few cores can wait for this many reads.
const THREADS_ON_A_SMALL_HOST: usize = 16;

/// What `work` makes of each share of `0..len`, in order, or the first error. A thread is worth `least_share` items.
pub(super) fn side_by_side<T: Send>(
    len: usize,
    least_share: usize,
    work: impl Fn(Range<usize>) -> Result<Vec<T>> + Sync,
) -> Result<impl Iterator<Item = T>> {
    let most_threads = thread::available_parallelism().map_or(1, usize::from).max(THREADS_ON_A_SMALL_HOST);
    let (share, work) = (len.div_ceil(most_threads).max(least_share), &work);
    if len <= share {
        return Ok(vec![work(0..len)?].into_iter().flatten());
    }
    thread::scope(|scope| {
        let start =
            |first| thread::Builder::new().spawn_scoped(scope, move || work(first..len.min(first + share)));
        let threads = (0..len).step_by(share).map(start).collect::<io::Result<Vec<_>>>()?;
        let mut shares = Vec::new();
        for thread in threads {
            shares.push(thread.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?);
        }
        Ok(shares.into_iter().flatten())
    })
}
