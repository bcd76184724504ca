//! The one pool of threads on which all of a pass's parallel stages run.
//!
//! Each such stage opens a [`Queue`]. A free worker claims a range of that stage's work, and runs it.
//! Threads are started when there is an action that no idle one can take.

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
    state: Mutex<State>,
    has_work: Condvar,
}

struct State {
    schedule: Schedule,
    idle: usize,
    /// Whether a worker is on its way to look for an action. It calls the next one, if more are needed.
    is_one_called: bool,
    is_dismissed: bool,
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
        let state =
            State { schedule: Schedule::new(cores), idle: 0, is_one_called: false, is_dismissed: false };
        Arc::new(Self { threads, state: Mutex::new(state), has_work: Condvar::new() })
    }

    /// For work that is too brief to start threads of its own.
    pub fn of_the_process() -> Arc<Self> {
        fn new() -> (u32, Arc<Workers>) {
            (std::process::id(), Workers::new(host::share().threads, Threads::new()))
        }
        static SHARED: LazyLock<Mutex<(u32, Arc<Workers>)>> = LazyLock::new(|| Mutex::new(new()));
        let mut shared = lock(&SHARED);
        if shared.0 != std::process::id() {
            // The parent's threads do not exist here, and may have held locks at the fork.
            std::mem::forget(std::mem::replace(&mut *shared, new()));
        }
        shared.1.clone()
    }

    pub fn queue(self: &Arc<Self>, stage: Stage) -> Queue {
        static NEXT_SERIAL: AtomicU64 = AtomicU64::new(0);
        Queue {
            workers: self.clone(),
            id: QueueId { stage: stage.id, serial: NEXT_SERIAL.fetch_add(1, Relaxed) },
        }
    }

    /// Makes each worker end after its current action.
    pub fn dismiss(&self) {
        lock(&self.state).is_dismissed = true;
        self.has_work.notify_all();
    }

    /// To be called before waiting for another stage, so that a worker does not idle a core by it.
    pub fn lend_core(self: &Arc<Self>) {
        self.change(|schedule| schedule.lend_core_of(std::thread::current().id()));
    }

    fn change<T>(self: &Arc<Self>, change: impl FnOnce(&mut Schedule) -> T) -> T {
        let mut state = lock(&self.state);
        let result = change(&mut state.schedule);
        // The work goes on with the threads that there are. If it cannot, `relieve` says so.
        let _ = self.call_a_worker(state);
        result
    }

    /// Wakes or starts a worker, if there is an action for one.
    fn call_a_worker(self: &Arc<Self>, mut state: MutexGuard<State>) -> Result<()> {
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
        self.threads.spawn(move || workers.serve()).inspect_err(|_| lock(&self.state).is_one_called = false)
    }

    fn serve(self: Arc<Self>) {
        let (thread, mut claimed) = (std::thread::current().id(), None);
        let mut state = lock(&self.state);
        state.is_one_called = false;
        while !state.is_dismissed {
            let Some((id, action)) = state.schedule.take_action(thread, claimed.take()) else {
                let Some(woken) = self.wait_for_work(state) else { return };
                state = woken;
                continue;
            };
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

    /// `None` if none came for a long time.
    fn wait_for_work<'a>(&self, mut state: MutexGuard<'a, State>) -> Option<MutexGuard<'a, State>> {
        state.idle += 1;
        let is_unneeded = |state: &mut State| !state.is_one_called && !state.is_dismissed;
        let waited = self.has_work.wait_timeout_while(state, LINGER, is_unneeded);
        let (mut state, wait) = waited.unwrap_or_else(PoisonError::into_inner);
        state.idle -= 1;
        state.is_one_called = false;
        (!wait.timed_out()).then_some(state)
    }

    fn claim_from(&self, id: QueueId, mut feed: Box<dyn Feed>) -> MutexGuard<'_, State> {
        let claim = feed.claim();
        let mut state = lock(&self.state);
        if state.schedule.is_open(id) {
            state.schedule.claimed(id, feed, claim);
            return state;
        }
        drop(state);
        drop((feed, claim));
        lock(&self.state)
    }
}

impl Queue {
    /// Has workers claim tasks from `feed`. If `claims_block`, they do so without holding a core.
    pub fn open_with(&self, feed: impl Feed + 'static, claims_block: bool, limits: Limits) -> OpenQueue {
        self.open_as(QueueState::new(self.id, Some(Box::new(feed)), claims_block, limits))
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
        drop(self.workers.change(|schedule| schedule.push(self.id, task)));
    }

    /// Tells the workers that the feed may have tasks again.
    pub fn wake(&self) {
        self.workers.change(|schedule| schedule.wake(self.id));
    }

    /// To be called now and then while waiting for the queue's results. It fails if the queue is
    /// starved and no thread can be started for it.
    pub fn relieve(&self) -> Result<()> {
        let mut state = lock(&self.workers.state);
        if state.schedule.relieve(self.id) { self.workers.call_a_worker(state) } else { Ok(()) }
    }
}

impl Drop for OpenQueue {
    fn drop(&mut self) {
        drop(self.0.workers.change(|schedule| schedule.close(self.0.id)));
    }
}
