//! The one pool of threads on which all of a pass's parallel stages run.
//!
//! Each such stage opens a [`Queue`]. A free worker claims a range of that stage's work, and runs
//! it. Threads are started when there is an action that no idle one can take.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Condvar, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use super::schedule::{Action, Feed, Limits, QueueId, QueueState, Schedule, Task};
use super::threads::Threads;
use super::{Stage, host, lock};
use crate::error::Result;

/// A worker that has had nothing to do for this long ends.
const LINGER: Duration = Duration::from_secs(10);

pub(super) struct Workers {
    threads: Arc<Threads>,
    state: Mutex<WorkersState>,
    has_work: Condvar,
}

struct WorkersState {
    schedule: Schedule,
    /// How many workers are waiting for work.
    idle: usize,
    /// Whether a worker is on its way to look for an action. It calls the next one, if more are
    /// needed.
    is_one_called: bool,
    is_dismissed: bool,
}

struct ProcessWorkers {
    /// The id of the process whose threads they are.
    process: u32,
    workers: Arc<Workers>,
}

impl ProcessWorkers {
    fn new() -> Self {
        Self {
            process: std::process::id(),
            workers: Workers::new(host::share().threads, Threads::new()),
        }
    }
}

/// One stage's place among the workers.
#[derive(Clone)]
pub(crate) struct Queue {
    workers: Arc<Workers>,
    id: QueueId,
}

/// Closes its queue when dropped: the feed goes, and the tasks that have not started.
pub(crate) struct OpenQueue(Queue);

impl Workers {
    pub fn new(cores: usize, threads: Arc<Threads>) -> Arc<Self> {
        let state = WorkersState {
            schedule: Schedule::new(cores),
            idle: 0,
            is_one_called: false,
            is_dismissed: false,
        };
        Arc::new(Self {
            threads,
            state: Mutex::new(state),
            has_work: Condvar::new(),
        })
    }

    /// The workers that the process keeps, for work that is too brief to start threads of its own.
    pub fn of_the_process() -> Arc<Self> {
        static KEPT: LazyLock<Mutex<ProcessWorkers>> =
            LazyLock::new(|| Mutex::new(ProcessWorkers::new()));
        let mut kept = lock(&KEPT);
        if kept.process != std::process::id() {
            // The parent's threads do not exist here, and may have held locks at the fork.
            let parents = std::mem::replace(&mut *kept, ProcessWorkers::new());
            std::mem::forget(parents);
        }
        kept.workers.clone()
    }

    pub fn queue(self: &Arc<Self>, stage: Stage) -> Queue {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        Queue {
            workers: self.clone(),
            id: QueueId {
                stage: stage.id,
                serial: NEXT_SERIAL.fetch_add(1, Relaxed),
            },
        }
    }

    /// Makes each worker end after its current action.
    pub fn dismiss(&self) {
        lock(&self.state).is_dismissed = true;
        self.has_work.notify_all();
    }

    /// Call it before waiting for another stage, so that a worker does not idle a core by that.
    pub fn lend_core(self: &Arc<Self>) {
        self.change(|schedule| schedule.lend_core_of(std::thread::current().id()));
    }

    /// Changes the schedule, and calls a worker if that has made an action possible.
    fn change<T>(self: &Arc<Self>, change: impl FnOnce(&mut Schedule) -> T) -> T {
        let mut state = lock(&self.state);
        let result = change(&mut state.schedule);
        // The work goes on with the threads that there are. If it cannot, `relieve` says so.
        let _ = self.call_a_worker(state);
        result
    }

    /// Wakes or starts a worker, if there is an action for one.
    fn call_a_worker(self: &Arc<Self>, mut state: MutexGuard<WorkersState>) -> Result<()> {
        if state.is_one_called || state.is_dismissed || !state.schedule.has_action() {
            return Ok(());
        }
        state.is_one_called = true;
        let has_idle = state.idle > 0;
        drop(state);
        if has_idle {
            self.has_work.notify_one();
            return Ok(());
        }
        let workers = self.clone();
        let started = self.threads.spawn(move || workers.serve());
        if started.is_err() {
            lock(&self.state).is_one_called = false;
        }
        started
    }

    /// A worker's loop. It holds the lock except while it acts or waits.
    fn serve(self: Arc<Self>) {
        let thread = std::thread::current().id();
        let mut claimed = None;
        let mut state = lock(&self.state);
        state.is_one_called = false;
        while !state.is_dismissed {
            let Some((id, action)) = state.schedule.take_action(thread, claimed.take()) else {
                let Some(woken) = self.wait_for_work(state) else {
                    return;
                };
                state = woken;
                continue;
            };
            // There may be more actions than this one. If no thread can start, they wait.
            let _ = self.call_a_worker(state);
            state = match action {
                Action::Run { task, core_share } => {
                    task();
                    let mut state = lock(&self.state);
                    state.schedule.ran(id, core_share);
                    state
                }
                Action::Claim(feed) => {
                    claimed = Some(id);
                    self.claim_from(id, feed)
                }
            };
        }
    }

    /// Waits until this worker is called. Gives `None` if that has not happened for a long time.
    fn wait_for_work<'a>(
        &self,
        mut state: MutexGuard<'a, WorkersState>,
    ) -> Option<MutexGuard<'a, WorkersState>> {
        state.idle += 1;
        let is_unneeded = |state: &mut WorkersState| !state.is_one_called && !state.is_dismissed;
        let waited = self.has_work.wait_timeout_while(state, LINGER, is_unneeded);
        let (mut state, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        state.idle -= 1;
        state.is_one_called = false;
        (!wait.timed_out()).then_some(state)
    }

    fn claim_from(&self, id: QueueId, mut feed: Box<dyn Feed>) -> MutexGuard<'_, WorkersState> {
        let claim = feed.claim();
        let mut state = lock(&self.state);
        if state.schedule.is_open(id) {
            state.schedule.claimed(id, feed, claim);
            return state;
        }
        // Dropping a feed closes the queues before it, which takes the lock.
        drop(state);
        drop((feed, claim));
        lock(&self.state)
    }
}

impl Queue {
    /// Has workers claim tasks from `feed`. If `claims_block`, they do so without holding a core.
    pub fn open_with(
        &self,
        feed: impl Feed + 'static,
        claims_block: bool,
        limits: Limits,
    ) -> OpenQueue {
        self.open_as(QueueState::new(
            self.id,
            Some(Box::new(feed)),
            claims_block,
            limits,
        ))
    }

    /// Has workers run only the tasks that are [pushed](Self::push).
    pub fn open(&self, limits: Limits) -> OpenQueue {
        self.open_as(QueueState::new(self.id, None, false, limits))
    }

    fn open_as(&self, queue: QueueState) -> OpenQueue {
        self.workers.change(|schedule| schedule.open(queue));
        OpenQueue(self.clone())
    }

    pub fn push(&self, task: Task) {
        // A task that a closed queue gives back is dropped here, outside the lock.
        drop(self.workers.change(|schedule| schedule.push(self.id, task)));
    }

    /// Tells the workers that the feed may have tasks again.
    pub fn wake(&self) {
        self.workers.change(|schedule| schedule.wake(self.id));
    }

    /// Call it now and then while waiting for the queue's results. It fails if the queue is
    /// starved and no thread can be started for it.
    pub fn relieve(&self) -> Result<()> {
        let mut state = lock(&self.workers.state);
        let is_starved = state.schedule.relieve(self.id);
        if is_starved {
            self.workers.call_a_worker(state)
        } else {
            Ok(())
        }
    }
}

impl Drop for OpenQueue {
    fn drop(&mut self) {
        drop(self.0.workers.change(|schedule| schedule.close(self.0.id)));
    }
}
