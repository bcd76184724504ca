use std::collections::HashMap;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use crossbeam_channel::{Receiver, Sender, TryRecvError, bounded, select_biased};

use super::cores::{Cores, WHOLE_CORE};
use super::memory::Memory;
use super::{Lease, Stage, host, lock};
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::profile::{Meter, Profiler, Role};

/// How long stopping waits for threads that are stuck in a read or a user's closure.
const GRACE: Duration = Duration::from_millis(500);

/// What a pass may use; `None` is this process's share of the host.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Budgets {
    pub threads: Option<usize>,
    pub memory: Option<usize>,
}

/// What the stages of one running pass share: its threads, budgets and profiler.
pub(crate) struct Run {
    pub threads: usize,
    pub memory: Arc<Memory>,
    pub(super) cores: Cores,
    profiler: Option<Profiler>,
    stage_names: HashMap<u64, String>,
    is_stopped: AtomicBool,
    /// Disconnects when the pass stops, which wakes every wait.
    stopped: Receiver<()>,
    /// Disconnects when the pass has stopped and its last thread has ended.
    ended: Receiver<()>,
    running: Mutex<Option<Running>>,
    call_limits: Mutex<HashMap<u64, Arc<Cores>>>,
    kept: Mutex<HashMap<u64, Lease>>,
    helpers: Mutex<Option<Arc<rayon::ThreadPool>>>,
}

struct Running {
    stop: Option<Sender<()>>,
    alive: Sender<()>,
    threads: Vec<JoinHandle<()>>,
}

impl Run {
    pub fn new(budgets: Budgets, profiler: Option<Profiler>, stage_names: HashMap<u64, String>) -> Arc<Self> {
        let threads = budgets.threads.unwrap_or(host::SHARE.threads);
        let ((stop, stopped), (alive, ended)) = (bounded(0), bounded(0));
        Arc::new(Self {
            threads,
            memory: Memory::new(budgets.memory.unwrap_or(host::SHARE.memory)),
            cores: Cores::new(threads),
            profiler,
            stage_names,
            is_stopped: AtomicBool::new(false),
            stopped,
            ended,
            running: Mutex::new(Some(Running { stop: Some(stop), alive, threads: Vec::new() })),
            call_limits: Mutex::default(),
            kept: Mutex::default(),
            helpers: Mutex::default(),
        })
    }

    pub fn name_of(&self, stage: Stage) -> &str {
        self.stage_names.get(&stage.id).map_or(stage.name, String::as_str)
    }

    /// Where `stage` records its times, if the pass is profiled.
    pub fn meter(&self, stage: Stage) -> Option<Meter> {
        self.profiler.as_ref().and_then(|_| self.meter_for(self.name_of(stage), stage.role))
    }

    pub fn meter_for(&self, name: &str, role: Role) -> Option<Meter> {
        self.profiler.as_ref().map(|profiler| profiler.meter(name, role))
    }

    /// Does one piece of a stage's work: timed, with errors and panics attributed to the stage.
    pub fn work<T>(&self, stage: Stage, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let _span = self.meter(stage).map(Meter::start);
        self.attribute(stage, work)
    }

    /// As [`work`](Self::work), untimed.
    pub fn attribute<T>(&self, stage: Stage, work: impl FnOnce() -> Result<T>) -> Result<T> {
        catch_panic(ErrorKind::Panic, work).map_err(|error| error.in_stage(self.name_of(stage)))
    }

    /// Counts what a stage keeps from pass to pass, now `bytes`, against the memory budget.
    pub fn count_kept(&self, stage: Stage, bytes: usize) {
        lock(&self.kept).entry(stage.id).or_insert_with(|| self.memory.lease(0)).resize(bytes);
    }

    /// Runs `work` when fewer than `most` of the stage's calls are running.
    pub fn limit_calls<T>(&self, stage: Stage, most: usize, work: impl FnOnce() -> Result<T>) -> Result<T> {
        let new_limit = || Arc::new(Cores::new(most));
        let limit = lock(&self.call_limits).entry(stage.id).or_insert_with(new_limit).clone();
        let _turn = limit.take(WHOLE_CORE, || self.check().is_err());
        self.check()?;
        work()
    }

    /// Calls `work` on every item, on as many cores as the budget has.
    pub fn for_each<I: Send>(
        &self,
        items: impl ExactSizeIterator<Item = I> + Send,
        work: impl Fn(I) -> Result<()> + Sync,
    ) -> Result<()> {
        let width = items.len().min(self.threads);
        if width == 0 {
            return Ok(());
        }
        let (items, outcome) = (Mutex::new(items), Mutex::new(Ok(())));
        let drain = || {
            let _core = self.cores.take_urgently();
            let next = || lock(&items).next();
            let result = std::iter::from_fn(next).try_for_each(|item| self.check().and_then(|()| work(item)));
            if result.is_err() {
                *lock(&outcome) = result;
            }
        };
        if width > 1 {
            self.helpers()?.in_place_scope(|scope| {
                (1..width).for_each(|_| scope.spawn(|_| drain()));
                drain();
            });
        } else {
            drain();
        }
        lock(&outcome).clone()
    }

    fn helpers(&self) -> Result<Arc<rayon::ThreadPool>> {
        let mut helpers = lock(&self.helpers);
        if let Some(pool) = &*helpers {
            return Ok(pool.clone());
        }
        let pool = rayon::ThreadPoolBuilder::new()
            .num_threads(self.threads - 1)
            .spawn_handler(|thread| self.spawn(|| thread.run()).map_err(std::io::Error::other))
            .build()
            .map_err(|cause| Error::new(ErrorKind::Io, cause).ending_pass())?;
        Ok(helpers.insert(Arc::new(pool)).clone())
    }

    /// Starts a thread that [`stop`](Self::stop) joins.
    pub fn spawn(&self, body: impl FnOnce() + Send + 'static) -> Result<()> {
        let mut running = lock(&self.running);
        let running = running.as_mut().ok_or_else(stopped)?;
        let alive = running.alive.clone();
        let thread = thread::Builder::new().name("feedline".into()).spawn(move || {
            body();
            drop(alive);
        });
        let cannot_start = |cause| Error::new(ErrorKind::Io, format!("cannot start a thread: {cause}"));
        running.threads.retain(|thread| !thread.is_finished());
        running.threads.push(thread.map_err(|cause| cannot_start(cause).ending_pass())?);
        Ok(())
    }

    /// Fails once the pass has stopped. Every loop that could be endless calls this.
    pub fn check(&self) -> Result<()> {
        if self.is_stopped.load(Ordering::Relaxed) { Err(stopped()) } else { Ok(()) }
    }

    /// Waits for a message; `None` if no sender is left.
    pub fn receive<M>(&self, channel: &Receiver<M>) -> Result<Option<M>> {
        self.check()?;
        match channel.try_recv() {
            Err(TryRecvError::Empty) => select_biased! {
                recv(self.stopped) -> _ => Err(stopped()),
                recv(channel) -> message => self.check().map(|()| message.ok()),
            },
            message => self.check().map(|()| message.ok()),
        }
    }

    /// Makes every wait and every [`check`](Self::check) fail.
    pub fn interrupt(&self) {
        self.is_stopped.store(true, Ordering::SeqCst);
        lock(&self.running).iter_mut().for_each(|running| running.stop = None);
    }

    /// Wakes every thread, runs `release` to drop what they work on, and joins them.
    pub fn stop(&self, release: impl FnOnce()) {
        self.is_stopped.store(true, Ordering::SeqCst);
        let Some(Running { threads, .. }) = lock(&self.running).take() else { return };
        release();
        lock(&self.helpers).take();
        let all_ended =
            self.ended.recv_deadline(Instant::now() + GRACE).is_err_and(|why| why.is_disconnected());
        for thread in threads.into_iter().filter(|thread| all_ended || thread.is_finished()) {
            // A worker's panic has already been delivered as an error.
            let _ = thread.join();
        }
        if !all_ended {
            tracing::warn!("a worker is stuck in a read or a closure, and was left behind");
        }
    }
}

/// Unwinds workers when a pass stops.
fn stopped() -> Error {
    Error::other("the pass was stopped").ending_pass()
}

/// Fails in a child of the process `owner`, where no thread or GPU handle survives.
pub(crate) fn check_not_forked(owner: u32, what: &str) -> Result<()> {
    if std::process::id() == owner {
        return Ok(());
    }
    let cure = "make it in the child, or start the child with spawn";
    Err(Error::new(ErrorKind::Forked, format!("this {what} is from before a fork: {cure}")))
}
