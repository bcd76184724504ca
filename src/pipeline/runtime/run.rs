//! What the stages of one running pass share.

use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, LazyLock, Mutex};
use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, TryRecvError, bounded, select_biased};

use super::call_limit::CallLimit;
use super::class_watch::ClassWatch;
use super::clocks::LockWaits;
use super::journal::Journal;
use super::memory::{Kept, MemoryBudget};
use super::threads::Threads;
use super::workers::{Queue, Workers};
use super::{Stage, Warnings, clocks, host, lock};
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::pipeline::profile::{Meter, Profiler, Role, Span};

/// How long a wait for the workers lasts before it suspects that some are stuck in reads.
const PATIENCE: Duration = Duration::from_millis(25);

const LEFT_BEHIND: &str = "a worker is stuck in a read or in one of your functions, and was left \
    behind";

/// What a pass may use; `None` is this process's share of the host.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budgets {
    pub threads: Option<usize>,
    pub memory: Option<usize>,
    /// Whether the pass is too brief to start workers, and uses those that the process keeps.
    pub borrows_workers: bool,
}

/// Lists the stages' names by their ids. It is called late, since only errors and profiles need
/// them, and there may be thousands.
type StageNames = Box<dyn FnOnce() -> HashMap<u64, String> + Send>;

/// What a pipeline's outline says of its passes.
pub(crate) struct RunSetup {
    pub budgets: Budgets,
    /// What the stages keep from pass to pass, which counts against the memory budget.
    pub kept: Vec<Kept>,
    pub profiler: Option<Profiler>,
    pub warnings: Warnings,
    pub watches_classes: bool,
    pub stage_names: StageNames,
}

/// What the stages of one running pass share: its workers, budgets and profiler.
pub(crate) struct Run {
    pub threads: usize,
    pub memory: Arc<MemoryBudget>,
    pub warnings: Warnings,
    pub journal: Journal,
    /// Present if the pass relies on a `shuffle_buffer` to mix its classes.
    pub class_watch: Option<ClassWatch>,
    workers: Arc<Workers>,
    borrows_workers: bool,
    /// All the threads that the pass has started.
    started: Arc<Threads>,
    profiler: Option<Profiler>,
    stage_names: LazyLock<HashMap<u64, String>, StageNames>,
    is_stopped: AtomicBool,
    /// Dropped to stop the pass.
    stop: Mutex<Option<Sender<()>>>,
    /// Disconnects when the pass stops, which wakes every wait.
    stopped: Receiver<()>,
    /// Each watcher holds a clone.
    watching: Mutex<Option<Sender<()>>>,
    /// Disconnects when the elements have run out and every watcher has ended.
    watched: Receiver<()>,
    /// By the stage's id.
    call_limits: Mutex<HashMap<u64, Arc<CallLimit>>>,
}

impl Run {
    pub fn new(setup: RunSetup) -> Arc<Self> {
        let RunSetup {
            budgets,
            kept,
            profiler,
            warnings,
            watches_classes,
            stage_names,
        } = setup;
        let Budgets {
            threads,
            memory,
            borrows_workers,
        } = budgets;
        let share = host::share();
        let threads = threads.unwrap_or(share.threads);
        let started = Threads::new();
        let (stop, stopped) = bounded(0);
        let (watching, watched) = bounded(0);
        Arc::new(Self {
            threads,
            memory: MemoryBudget::new(memory.unwrap_or(share.memory), kept),
            workers: if borrows_workers {
                Workers::of_the_process()
            } else {
                Workers::new(threads, started.clone())
            },
            borrows_workers,
            started,
            profiler,
            stage_names: LazyLock::new(stage_names),
            class_watch: watches_classes.then(ClassWatch::default),
            is_stopped: AtomicBool::new(false),
            stop: Mutex::new(Some(stop)),
            stopped,
            watching: Mutex::new(Some(watching)),
            watched,
            call_limits: Mutex::default(),
            journal: Journal::default(),
            warnings,
        })
    }

    pub fn name_of(&self, stage: Stage) -> &str {
        self.stage_names
            .get(&stage.id)
            .map_or(stage.name, String::as_str)
    }

    pub fn profiler(&self) -> Option<&Profiler> {
        self.profiler.as_ref()
    }

    /// Raises a warning that concerns speed, and so is in the profiler's advice too.
    pub fn advise(&self, stage: Stage, topic: &'static str, text: &str) {
        self.warnings.raise(stage, topic, text);
        if let Some(profiler) = &self.profiler {
            profiler.note(topic, text.to_owned());
        }
    }

    /// Where `stage` records its times, if the pass is profiled.
    pub fn meter(&self, stage: Stage) -> Option<Meter> {
        self.profiler
            .as_ref()
            .map(|profiler| profiler.meter(self.name_of(stage), stage.role))
    }

    pub fn meter_for(&self, name: &str, role: Role) -> Option<Meter> {
        self.profiler
            .as_ref()
            .map(|profiler| profiler.meter(name, role))
    }

    /// Does one piece of a stage's work: timed, with errors and panics attributed to the stage.
    #[inline]
    pub fn work<T>(&self, stage: Stage, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _timer = self
            .profiler
            .as_ref()
            .map(|profiler| WorkTimer::start(profiler, self.name_of(stage), stage.role));
        self.attribute(stage, work)
    }

    /// As [`work`](Self::work), untimed.
    #[inline]
    pub fn attribute<T>(&self, stage: Stage, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_panic(ErrorKind::Panic, work).map_err(|error| error.in_stage(self.name_of(stage)))
    }

    /// Runs `work` when fewer than `most` of the stage's calls are running, if there is a most.
    #[inline]
    pub fn limit_calls<T>(
        &self,
        stage: Stage,
        most: Option<usize>,
        work: impl FnOnce() -> Result<T>,
    ) -> Result<T> {
        let Some(most) = most else { return work() };
        let new_limit = || Arc::new(CallLimit::new(most));
        let limit = lock(&self.call_limits)
            .entry(stage.id)
            .or_insert_with(new_limit)
            .clone();
        limit.within(self, work)
    }

    /// A place among the workers for a stage, which then opens it.
    pub fn queue(&self, stage: Stage) -> Queue {
        self.workers.queue(stage)
    }

    /// Starts a thread that is no worker, and that [`stop`](Self::stop) joins.
    pub fn spawn(&self, body: impl FnOnce() + Send + 'static) -> Result<()> {
        self.started.spawn(body)
    }

    /// As [`spawn`](Self::spawn), for a thread that times work which can outlast the last element.
    pub fn spawn_watcher(&self, body: impl FnOnce() + Send + 'static) -> Result<()> {
        let watching = lock(&self.watching).clone();
        self.spawn(move || {
            body();
            drop(watching);
        })
    }

    /// Waits for the watchers after the last element, since stopping would lose what they have yet
    /// to record.
    pub fn wait_for_watchers(&self) -> Result<()> {
        *lock(&self.watching) = None;
        self.receive(&self.watched).map(drop)
    }

    /// Fails once the pass has stopped. Every loop that could be endless calls this.
    #[inline]
    pub fn check(&self) -> Result<()> {
        if self.is_stopped.load(Ordering::Relaxed) {
            Err(stopped())
        } else {
            Ok(())
        }
    }

    /// Waits for a message; `None` if no sender is left.
    pub fn receive<M>(&self, channel: &Receiver<M>) -> Result<Option<M>> {
        self.wait_for(channel, Duration::MAX, || Ok(()))
    }

    /// As [`receive`](Self::receive), calling `relieve` now and then while the wait lasts.
    pub fn receive_or_relieve<M>(
        &self,
        channel: &Receiver<M>,
        relieve: impl Fn() -> Result<()>,
    ) -> Result<Option<M>> {
        self.wait_for(channel, PATIENCE, relieve)
    }

    fn wait_for<M>(
        &self,
        channel: &Receiver<M>,
        patience: Duration,
        relieve: impl Fn() -> Result<()>,
    ) -> Result<Option<M>> {
        self.check()?;
        match channel.try_recv() {
            Err(TryRecvError::Empty) => self.workers.lend_core(),
            message => return self.check().map(|()| message.ok()),
        }
        loop {
            select_biased! {
                recv(self.stopped) -> _ => return Err(stopped()),
                recv(channel) -> message => return self.check().map(|()| message.ok()),
                default(patience) => relieve()?,
            }
        }
    }

    /// Makes every wait and every [`check`](Self::check) fail.
    pub fn interrupt(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        *lock(&self.stop) = None;
    }

    /// Wakes every thread, runs `release` to drop what they work on, and joins them.
    pub fn stop(&self, release: impl FnOnce()) {
        self.interrupt();
        if !self.borrows_workers {
            self.workers.dismiss();
        }
        release();
        let have_all_ended = self.started.join();
        if !have_all_ended {
            self.warnings
                .raise_on_first_stage("stuck worker", LEFT_BEHIND);
        }
    }
}

/// Records one piece of work in the profile, when it is dropped.
struct WorkTimer {
    meter: Meter,
    lock_waits_before: LockWaits,
    _span: Span,
}

impl WorkTimer {
    fn start(profiler: &Profiler, name: &str, role: Role) -> Self {
        let meter = profiler.meter(name, role);
        Self {
            _span: meter.clone().start(),
            lock_waits_before: clocks::lock_waits(),
            meter,
        }
    }
}

impl Drop for WorkTimer {
    fn drop(&mut self) {
        let before = self.lock_waits_before;
        let after = clocks::lock_waits();
        if let Some(lock) = after.lock
            && after.count > before.count
        {
            self.meter.took_lock(lock, after.time - before.time);
        }
    }
}

/// The error that unwinds workers when a pass stops.
pub(super) fn stopped() -> Error {
    Error::other("the pass was stopped").ending_pass()
}

/// Fails in a child of the process `owner`, where no thread or driver's handle survives.
pub(crate) fn check_not_forked(owner: u32, what: &str) -> Result<()> {
    if std::process::id() == owner {
        return Ok(());
    }
    let cure = "make it in the child, or start the child with spawn";
    Err(Error::new(
        ErrorKind::Forked,
        format!("this {what} is from before a fork: {cure}"),
    ))
}
