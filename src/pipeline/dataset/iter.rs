use std::fmt;
use std::iter::FusedIterator;
use std::sync::{Arc, Weak};

use super::{Checkpoint, Cursor, Dataset, Element, Pass};
use crate::error::{ErrorKind, Result, catch_panic};
use crate::pipeline::profile::{Meter, Role, Span};
use crate::pipeline::runtime::{Run, StageNames, check_not_forked, ranks};

impl<T: Send + 'static> Dataset<T> {
    /// Starts a pass. The epoch's number decides its shuffles and draws, so running one again
    /// gives the same elements.
    pub fn epoch(&self, epoch: u64) -> Iter<T> {
        self.start(Checkpoint::at_start(&self.outline, epoch), ranks::world())
    }

    /// Epoch 0 for a caller that trains nothing, and so need not keep in step with other ranks.
    pub(super) fn look(&self) -> Iter<T> {
        self.start(Checkpoint::at_start(&self.outline, 0), 1)
    }

    /// Starts a pass at the element after the checkpoint's. Over a [`Source`](crate::Source) that
    /// is a seek; a stream is read up to there, without doing its deferred work.
    ///
    /// The pipeline must have the same files, stages and seed. Its rank, world size, device,
    /// budgets, parallelism, prefetching and caches may differ, unless a `prefetch` takes random
    /// access from a `skip`, `shard`, `split` or `replace_errors`. Closures are not compared.
    /// A checkpoint from an epoch's end fits any pipeline, and gives an empty pass.
    ///
    /// Within an epoch, local shards must be as they were.
    pub fn resume(&self, checkpoint: &Checkpoint) -> Result<Iter<T>> {
        self.check()?;
        match checkpoint.adopted_by(&self.outline) {
            Ok(adopted) => Ok(self.start(adopted, ranks::world())),
            Err(_) if checkpoint.is_finished() => {
                Ok(Iter { running: None, checkpoint: checkpoint.clone(), process: std::process::id() })
            }
            Err(reason) => Err(reason),
        }
    }

    /// Fails where [`resume`](Self::resume) would. It starts no pass, which would settle the choice of a card.
    pub(crate) fn check_resumes(&self, checkpoint: &Checkpoint) -> Result<()> {
        self.check()?;
        if checkpoint.is_finished() {
            return Ok(());
        }
        checkpoint.adopted_by(&self.outline).map(drop)
    }

    fn start(&self, checkpoint: Checkpoint, world: usize) -> Iter<T> {
        let settings = &self.outline.settings;
        let outline = self.outline.clone();
        let names: StageNames = Box::new(move || outline.stage_names().into_iter().collect());
        let run = Run::new(
            settings.budgets,
            self.outline.kept.iter().cloned().collect(),
            settings.profiler.clone(),
            names,
            self.outline.warnings.clone(),
            self.outline.watches_classes,
        );
        let clock = settings.profiler.as_ref().map(|profiler| ConsumerClock {
            _epoch: profiler.meter("epoch", Role::Epoch).start(),
            wait: profiler.meter("wait for input", Role::Wait),
            train: profiler.meter("train", Role::Train),
            step: None,
        });
        let pass = Pass::new(run.clone(), settings.seed.unwrap_or(0), checkpoint.epoch());
        let open = || {
            self.check()?;
            self.outline.check_among(world)?;
            self.open_parallel(&pass, checkpoint.position.clone())
        };
        let cursor = catch_panic(ErrorKind::Panic, open)
            .unwrap_or_else(|error| Cursor::new(move || Err(error.clone())));
        let running = Running { cursor, run, clock, batch_size: self.outline.batch_size };
        Iter { running: Some(running), checkpoint, process: std::process::id() }
    }
}

/// One running pass over a [`Dataset`].
///
/// An `Err` item is a bad sample, after which the pass goes on, or an error that
/// [ends it](crate::Error::ends_pass). Dropping the iterator stops and joins its threads; one that
/// is stuck in a read or a closure is left behind after half a second.
#[must_use = "dropping the iterator stops the pass"]
pub struct Iter<T> {
    running: Option<Running<T>>,
    checkpoint: Checkpoint,
    process: u32,
}

struct Running<T> {
    cursor: Cursor<T>,
    run: Arc<Run>,
    clock: Option<ConsumerClock>,
    batch_size: Option<usize>,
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
        if let Some(run) = self.run.upgrade().filter(|_| self.process == std::process::id()) {
            run.interrupt();
        }
    }
}

/// Puts the consumer on the timeline.
struct ConsumerClock {
    wait: Meter,
    train: Meter,
    step: Option<Span>,
    _epoch: Span,
}

impl<T> Iter<T> {
    /// The place after the last element delivered, however far the workers have run ahead.
    pub fn checkpoint(&self) -> Checkpoint {
        self.checkpoint.clone()
    }

    /// A handle with which another thread can end this pass.
    pub fn stopper(&self) -> Stopper {
        let run = self.running.as_ref().map_or_else(Weak::new, |running| Arc::downgrade(&running.run));
        Stopper { run, process: self.process }
    }

    fn stop(&mut self) {
        let Some(running) = self.running.take() else { return };
        if self.process == std::process::id() {
            running.run.stop(|| drop(running.cursor));
        } else {
            // Its threads do not exist in this process, and may have held locks at the fork.
            std::mem::forget(running);
        }
    }
}

impl<T: Send + 'static> Iter<T> {
    fn advance(&mut self) -> Result<Option<Result<T>>> {
        let Some(Running { cursor, clock, run, batch_size }) = &mut self.running else { return Ok(None) };
        check_not_forked(self.process, "pass")?;
        run.check()?;
        let waiting = clock.as_mut().map(|clock| {
            clock.step = None;
            clock.wait.clone().start()
        });
        let Some(Element { tag, position, value }) = cursor.next()? else {
            run.wait_for_watchers()?;
            self.checkpoint.finish();
            return Ok(None);
        };
        let item = value.outcome(run)?;
        if item.is_ok() {
            let is_short = tag.members.zip(*batch_size).is_some_and(|(members, size)| members.len() < size);
            self.checkpoint.advance(position, is_short);
        } else {
            self.checkpoint.advance_past_error(position);
        }
        drop(waiting);
        if let Some(clock) = clock {
            clock.step = Some(clock.train.clone().start());
        }
        Ok(Some(item))
    }
}

impl<T: Send + 'static> Iterator for Iter<T> {
    type Item = Result<T>;

    fn next(&mut self) -> Option<Result<T>> {
        match catch_panic(ErrorKind::Panic, || self.advance()).transpose() {
            Some(Ok(item)) => Some(item),
            end => {
                self.stop();
                end.map(Result::flatten)
            }
        }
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
        f.debug_struct("Iter").field("checkpoint", &self.checkpoint).finish_non_exhaustive()
    }
}
