//! Brings a set of shards into the mirror, several at a time, and shows the progress on a terminal.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};
use std::thread;
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, RecvTimeoutError, unbounded};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::plan::{PlannedJob, UnpackPlan};
use super::unpacked::{UnpackWatcher, UnpackedShard, not_stored};
use crate::disk::mirror::Mirror;
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::pipeline::runtime::ranks;
use crate::sources::files::ByteLimit;
use crate::sources::shards::formats::ShardFormat;
use crate::sources::shards::location::Shard;

const LOOK_EVERY: Duration = Duration::from_millis(100);
/// A shorter wait shows nothing.
const SHOW_AFTER: Duration = Duration::from_secs(2);
const BAR: &str = "feedline: mirroring shards {wide_bar} {bytes} of {total_bytes}, {eta} left";

/// What the threads tell the caller, and it them.
#[derive(Default)]
struct SharedProgress {
    /// How many of the shards' own bytes are done.
    done: AtomicU64,
    /// How many bytes the copies are expected to have together.
    needed: AtomicU64,
    is_stopped: AtomicBool,
}

/// One job's part of the progress.
struct JobProgress<'a> {
    shared: &'a SharedProgress,
    size: u64,
    done: u64,
    needed: u64,
}

impl UnpackWatcher for JobProgress<'_> {
    fn is_stopped(&self) -> bool {
        self.shared.is_stopped.load(Relaxed)
    }

    fn has_written(&mut self, bytes: u64) -> Result<()> {
        if self.is_stopped() {
            return Err(Error::other("the caller has given up"));
        }
        // A compressed shard's copy is larger than the shard.
        let done = bytes.clamp(self.done, self.size);
        let needed = bytes.max(self.needed);
        self.shared.done.fetch_add(done - self.done, Relaxed);
        self.shared.needed.fetch_add(needed - self.needed, Relaxed);
        self.done = done;
        self.needed = needed;
        Ok(())
    }
}

/// Returns each shard's copy, in order. Shards that do not fit are refused before any is fetched.
pub fn unpack_all(
    shards: &[Shard],
    format: ShardFormat,
    limit: ByteLimit,
    interruption: &dyn Fn() -> Result<()>,
) -> Result<Vec<UnpackedShard>> {
    let Some(first) = shards.first() else {
        return Ok(Vec::new());
    };
    let mirror = Mirror::open().map_err(|error| match error.kind() {
        ErrorKind::Invalid => error,
        _ => first.blame(not_stored(error)),
    })?;
    let plan = UnpackPlan::of(shards, format, limit, &mirror, interruption)?;
    let expected = plan.jobs.iter().map(|planned| planned.bytes).sum();
    let progress = Arc::new(SharedProgress {
        needed: AtomicU64::new(expected),
        ..SharedProgress::default()
    });
    let sizes = plan.jobs.iter().map(|planned| planned.job.version.size);
    let mut bar = LateBar::new(sizes.flatten().sum());
    let outcome = start(plan, &progress).and_then(|finished| {
        collect(&finished, shards.len(), || {
            interruption()?;
            bar.show(progress.done.load(Relaxed));
            let needed = progress.needed.load(Relaxed);
            if needed > expected {
                mirror.check_fits(needed).map_err(not_stored)?;
            }
            Ok(())
        })
    });
    // The threads are not joined, since one may be waiting for a silent server.
    progress.is_stopped.store(true, Relaxed);
    outcome
}

/// A job's index, and its outcome.
type FinishedJob = (usize, Result<UnpackedShard>);

fn start(plan: UnpackPlan, progress: &Arc<SharedProgress>) -> Result<Receiver<FinishedJob>> {
    let (queue, waiting) = unbounded();
    for job in plan.jobs.into_iter().enumerate() {
        queue.send(job).expect("the receiver is at hand");
    }
    let (report, finished) = unbounded();
    for _ in 0..plan.threads {
        let waiting = waiting.clone();
        let report = report.clone();
        let progress = progress.clone();
        let work = move || {
            for (index, planned) in waiting.try_iter() {
                let outcome = catch_panic(ErrorKind::Panic, || run(&planned, &progress));
                if report.send((index, outcome)).is_err() {
                    return;
                }
            }
        };
        let thread = thread::Builder::new().name("feedline-mirror".to_owned());
        thread.spawn(work)?;
    }
    Ok(finished)
}

fn run(planned: &PlannedJob, shared: &SharedProgress) -> Result<UnpackedShard> {
    let job = &planned.job;
    let size = job.version.size.unwrap_or(0);
    let mut progress = JobProgress {
        shared,
        size,
        done: 0,
        needed: planned.bytes,
    };
    let unpacked = job.run(&mut progress)?;
    // A copy that was there, or is smaller than its shard, has not counted all of that as done.
    shared.done.fetch_add(size - progress.done, Relaxed);
    let more = unpacked.bytes().saturating_sub(progress.needed);
    shared.needed.fetch_add(more, Relaxed);
    Ok(unpacked)
}

/// Waits for all the jobs, and calls `look` now and then, and at the end.
fn collect(
    finished: &Receiver<FinishedJob>,
    count: usize,
    mut look: impl FnMut() -> Result<()>,
) -> Result<Vec<UnpackedShard>> {
    let mut copies = Vec::with_capacity(count);
    let mut next_look = Instant::now() + LOOK_EVERY;
    while copies.len() < count {
        match finished.recv_deadline(next_look) {
            Ok((index, outcome)) => copies.push((index, outcome?)),
            Err(RecvTimeoutError::Timeout) => {}
            Err(RecvTimeoutError::Disconnected) => unreachable!("every job is reported"),
        }
        if copies.len() == count || Instant::now() >= next_look {
            look()?;
            next_look = Instant::now() + LOOK_EVERY;
        }
    }
    copies.sort_unstable_by_key(|(index, _)| *index);
    Ok(copies.into_iter().map(|(_, copy)| copy).collect())
}

/// A bar that appears once the wait has been long, if standard error is a terminal.
struct LateBar {
    began: Instant,
    total: u64,
    bar: Option<ProgressBar>,
}

impl LateBar {
    fn new(total: u64) -> Self {
        Self {
            began: Instant::now(),
            total,
            bar: None,
        }
    }

    fn show(&mut self, done: u64) {
        // A host's ranks share their terminal, and their downloads.
        if self.began.elapsed() < SHOW_AFTER || ranks::local().own != 0 {
            return;
        }
        let bar = self.bar.get_or_insert_with(|| {
            let style = ProgressStyle::with_template(BAR).expect("the template is valid");
            ProgressBar::new(self.total)
                .with_style(style)
                .with_finish(ProgressFinish::AndClear)
        });
        bar.set_position(done);
    }
}
