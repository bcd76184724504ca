//! Starting a pass, and the iterator that delivers its elements.

use std::fmt;
use std::iter::FusedIterator;
use std::sync::{Arc, Weak};

use super::{Checkpoint, Cursor, Dataset, Element, Pass, Tag};
use crate::error::{ErrorKind, Result, catch_panic};
use crate::pipeline::profile::{Meter, Profiler, Role, Span};
use crate::pipeline::runtime::{Run, RunSetup, check_not_forked, ranks};

impl<T: Send + 'static> Dataset<T> {
    /// Starts a pass. The epoch's number decides its shuffles and draws, so running one again
    /// gives the same elements.
    pub fn epoch(&self, epoch: u64) -> Iter<T> {
        self.start(Checkpoint::at_start(&self.outline, epoch), ranks::world())
    }

    /// Starts a pass at the element after the checkpoint's. Over a [`Source`](crate::Source) that
    /// is a seek. A stream is read up to there, without doing its deferred work, and one of
    /// [`Shards`](crate::Shards) passes over those whose records were all delivered.
    ///
    /// The pipeline must have the same files, stages and seed. Its rank, world size, device,
    /// budgets, parallelism, prefetching and caches may differ, unless a `prefetch` takes random
    /// access from a `skip`, `shard`, `split` or `replace_errors`. Closures are not compared.
    /// A checkpoint from an epoch's end fits any pipeline, and gives an empty pass.
    ///
    /// Within an epoch, the sources' classes and local shards must be as they were.
    pub fn resume(&self, checkpoint: &Checkpoint) -> Result<Iter<T>> {
        self.check()?;
        match checkpoint.adopted_by(&self.outline) {
            Ok(adopted) => Ok(self.start(adopted, ranks::world())),
            Err(_) if checkpoint.is_finished() => Ok(Iter::new(None, checkpoint.clone())),
            Err(reason) => Err(reason),
        }
    }

    /// Fails where [`resume`](Self::resume) would. It starts no pass, since that would settle the
    /// choice of a device.
    pub(crate) fn check_resumes(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.check()?;
        if checkpoint.is_finished() {
            return Ok(());
        }
        checkpoint.adopted_by(&self.outline).map(drop)
    }

    /// Starts epoch 0 for a caller that trains nothing, and so need not keep in step with other
    /// ranks.
    pub(super) fn look(&self) -> Iter<T> {
        self.start(Checkpoint::at_start(&self.outline, 0), 1)
    }

    fn start(&self, checkpoint: Checkpoint, world: usize) -> Iter<T> {
        let facts = &self.outline.facts;
        let run = self.new_run();
        let clock = facts.settings.profiler.as_ref().map(ConsumerClock::start);
        let pass = Pass::new(run.clone(), self.outline.seed(), checkpoint.epoch());
        let opened = catch_panic(ErrorKind::Panic, || {
            self.check()?;
            self.outline.check_among(world)?;
            self.open_parallel(&pass, checkpoint.position())
        });
        // A failure to open is the pass's only item.
        let cursor = opened.unwrap_or_else(|error| Cursor::new(move || Err(error.clone())));
        let running = RunningPass {
            cursor,
            run,
            clock,
            batch_size: facts.batch_size,
        };
        Iter::new(Some(running), checkpoint)
    }

    pub(super) fn new_run(&self) -> Arc<Run> {
        let outline = self.outline.clone();
        let facts = &self.outline.facts;
        Run::new(RunSetup {
            budgets: facts.settings.budgets,
            kept: outline
                .stages()
                .filter_map(|stage| stage.kept.clone())
                .collect(),
            profiler: facts.settings.profiler.clone(),
            warnings: facts.warnings.clone(),
            watches_classes: outline.any_stage(|stage| stage.watches_classes),
            stage_names: Box::new(move || outline.stage_names().into_iter().collect()),
        })
    }
}

/// One running pass over a [`Dataset`].
///
/// An `Err` item is a bad sample, after which the pass goes on, or an error that
/// [ends it](crate::Error::ends_pass). Dropping the iterator stops and joins its threads; one that
/// is stuck in a read or a closure is left behind after half a second.
#[must_use = "dropping the iterator stops the pass"]
pub struct Iter<T> {
    /// `None` once the pass has ended.
    running: Option<RunningPass<T>>,
    checkpoint: Checkpoint,
    last_tag: Tag,
    /// The id of the process that started it.
    process: u32,
}

struct RunningPass<T> {
    cursor: Cursor<T>,
    run: Arc<Run>,
    clock: Option<ConsumerClock>,
    batch_size: Option<usize>,
}

impl<T> Iter<T> {
    fn new(running: Option<RunningPass<T>>, checkpoint: Checkpoint) -> Self {
        Self {
            running,
            checkpoint,
            last_tag: Tag::default(),
            process: std::process::id(),
        }
    }

    /// The place after the last element delivered, however far the workers have run ahead.
    pub fn checkpoint(&self) -> Checkpoint {
        self.checkpoint.clone()
    }

    /// A handle with which another thread can end this pass.
    pub fn stopper(&self) -> Stopper {
        let run = match &self.running {
            Some(running) => Arc::downgrade(&running.run),
            None => Weak::new(),
        };
        Stopper {
            run,
            process: self.process,
        }
    }

    /// The tag of the element that was delivered last.
    pub(super) fn last_tag(&self) -> &Tag {
        &self.last_tag
    }

    fn stop(&mut self) {
        let Some(running) = self.running.take() else {
            return;
        };
        if self.process == std::process::id() {
            running.run.stop(|| drop(running.cursor));
        } else {
            // Its threads do not exist in this process, and may have held locks at the fork.
            std::mem::forget(running);
        }
    }
}

impl<T: Send + 'static> Iter<T> {
    /// Gets the next item. The outer error ends the pass, and the inner one is a bad sample.
    fn advance(&mut self) -> Result<Option<Result<T>>> {
        let Some(running) = &mut self.running else {
            return Ok(None);
        };
        check_not_forked(self.process, "pass")?;
        running.run.check()?;
        let waiting = running.clock.as_mut().map(ConsumerClock::begin_wait);
        let Some(Element {
            tag,
            position,
            value,
        }) = running.cursor.next()?
        else {
            running.run.wait_for_watchers()?;
            self.checkpoint.finish();
            return Ok(None);
        };
        let item = value.outcome(&running.run)?;
        if item.is_ok() {
            let is_short_batch = match (&tag.members, running.batch_size) {
                (Some(members), Some(size)) => members.len() < size,
                _ => false,
            };
            self.checkpoint.advance(position, is_short_batch);
        } else {
            self.checkpoint.advance_past_error(position);
        }
        self.last_tag = tag;
        drop(waiting);
        if let Some(clock) = &mut running.clock {
            clock.begin_step();
        }
        Ok(Some(item))
    }
}

impl<T: Send + 'static> Iterator for Iter<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        let last_item = match catch_panic(ErrorKind::Panic, || self.advance()) {
            Ok(Some(item)) => return Some(item),
            Ok(None) => None,
            Err(error) => Some(Err(error)),
        };
        self.stop();
        last_item
    }
}

impl<T: Send + 'static> FusedIterator for Iter<T> {}

impl<T> Drop for Iter<T> {
    fn drop(&mut self) {
        self.stop();
    }
}

impl<T> fmt::Debug for Iter<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Iter")
            .field("checkpoint", &self.checkpoint)
            .finish_non_exhaustive()
    }
}

/// Ends a pass from another thread, such as one that handles Ctrl-C.
///
/// ```
/// let mut endless = feedline::Dataset::range(0..9).repeat_forever().filter(|_| false).epoch(0);
/// let stopper = endless.stopper();
/// std::thread::spawn(move || stopper.stop());
/// assert!(endless.next().unwrap().is_err_and(|error| error.ends_pass()));
/// ```
#[derive(Clone, Debug)]
pub struct Stopper {
    run: Weak<Run>,
    process: u32,
}

impl Stopper {
    /// Makes an error the pass's next and last item, even if its consumer is already waiting.
    pub fn stop(&self) {
        // In a child of `fork`, the run's locks may be held for good.
        if self.process != std::process::id() {
            return;
        }
        if let Some(run) = self.run.upgrade() {
            run.interrupt();
        }
    }
}

/// Puts the consumer on the profiler's timeline.
struct ConsumerClock {
    wait: Meter,
    train: Meter,
    /// The consumer's own work on the last element, while that lasts.
    step: Option<Span>,
    _epoch: Span,
}

impl ConsumerClock {
    fn start(profiler: &Profiler) -> Self {
        Self {
            _epoch: profiler.meter("epoch", Role::Epoch).start(),
            wait: profiler.meter("wait for input", Role::Wait),
            train: profiler.meter("train", Role::Train),
            step: None,
        }
    }

    fn begin_wait(&mut self) -> Span {
        self.step = None;
        self.wait.clone().start()
    }

    fn begin_step(&mut self) {
        self.step = Some(self.train.clone().start());
    }
}
