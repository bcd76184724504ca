//! Decides what a free worker does next. There are no threads or locks here.

use std::collections::VecDeque;
use std::thread::ThreadId;

/// One core, in the units of the CPU budget. A task that mostly waits takes a fraction of it.
pub(super) const WHOLE_CORE: usize = 1024;

pub(crate) type Task = Box<dyn FnOnce() + Send>;

/// Where a stage's tasks come from. One worker at a time calls it.
pub(crate) trait Feed: Send {
    /// The next task. After `None` it is not asked again until its queue is woken.
    fn claim(&mut self) -> Option<Claim>;
}

/// A task that a worker has taken from a feed.
pub(crate) struct Claim {
    pub task: Task,
    /// For this task and the queue's later ones.
    pub limits: Limits,
}

/// How much of the workers a queue may have.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Limits {
    /// The most tasks at once.
    pub calls: usize,
    /// What each takes from the CPU budget.
    pub core_share: usize,
}

/// Sorts a pass's queues from the source to the consumer.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct QueueId {
    pub stage: u64,
    pub serial: u64,
}

/// What a worker does without the lock.
pub(super) enum Action {
    Claim(Box<dyn Feed>),
    Run { task: Task, core_share: usize },
}

pub(super) struct Schedule {
    /// The CPU budget, and how much of it is taken, in parts of [`WHOLE_CORE`].
    budget: usize,
    load: usize,
    /// Earlier stages go first, so that a later one's claim seldom has to wait for their results.
    queues: Vec<QueueState>,
}

pub(super) struct QueueState {
    id: QueueId,
    feed: FeedState,
    /// Whether a claim may block on its input, and so is made without a share of the budget.
    claims_block: bool,
    tasks: VecDeque<Task>,
    limits: Limits,
    running: usize,
    /// Whether it has started a task since its consumer last asked for relief.
    has_progressed: bool,
    /// Whether its next task may start though the budget is used up.
    may_overdraw: bool,
}

enum FeedState {
    /// Its tasks are pushed.
    None,
    Ready(Box<dyn Feed>),
    /// It had no task, and is not asked again until it is woken.
    Asleep(Box<dyn Feed>),
    /// A worker has taken it, and is asking it for a task.
    Claiming {
        thread: ThreadId,
        core_share: usize,
        was_woken: bool,
    },
}

impl QueueState {
    pub fn new(
        id: QueueId,
        feed: Option<Box<dyn Feed>>,
        claims_block: bool,
        limits: Limits,
    ) -> Self {
        Self {
            id,
            feed: feed.map_or(FeedState::None, FeedState::Ready),
            claims_block,
            tasks: VecDeque::new(),
            limits,
            running: 0,
            has_progressed: true,
            may_overdraw: false,
        }
    }

    /// Whether a worker could do something for it, while this much of the budget is `free`.
    fn has_action(&self, free: isize) -> bool {
        let Limits { calls, core_share } = self.limits;
        // Half of its share is enough, so that a few waiting reads do not keep a whole core idle.
        let fits = core_share == 0 || (core_share / 2) as isize <= free || self.may_overdraw;
        let may_run = fits && self.running < calls;
        if !self.tasks.is_empty() {
            return may_run;
        }
        matches!(self.feed, FeedState::Ready(_)) && (may_run || self.claims_block)
    }
}

impl Schedule {
    pub fn new(cores: usize) -> Self {
        Self {
            budget: cores * WHOLE_CORE,
            load: 0,
            queues: Vec::new(),
        }
    }

    pub fn open(&mut self, queue: QueueState) {
        let place = self.queues.partition_point(|earlier| earlier.id < queue.id);
        self.queues.insert(place, queue);
    }

    /// Removes a queue. The caller drops it without the lock, since a feed owns the queues before
    /// it.
    pub fn close(&mut self, id: QueueId) -> Option<QueueState> {
        let queue = self.queues.remove(self.place_of(id)?);
        if let FeedState::Claiming { core_share, .. } = queue.feed {
            self.load -= core_share;
        }
        Some(queue)
    }

    fn place_of(&self, id: QueueId) -> Option<usize> {
        self.queues.binary_search_by_key(&id, |queue| queue.id).ok()
    }

    fn queue(&mut self, id: QueueId) -> Option<&mut QueueState> {
        self.place_of(id).map(|place| &mut self.queues[place])
    }

    fn free(&self) -> isize {
        self.budget as isize - self.load as isize
    }

    pub fn has_action(&self) -> bool {
        self.queues
            .iter()
            .any(|queue| queue.has_action(self.free()))
    }

    /// Chooses a free worker's next action. One that has just `claimed` a task runs that itself if
    /// it may, since the task's data is in its cache.
    pub fn take_action(
        &mut self,
        thread: ThreadId,
        claimed: Option<QueueId>,
    ) -> Option<(QueueId, Action)> {
        let has_action = |&place: &usize| self.queues[place].has_action(self.free());
        let own = claimed.and_then(|id| self.place_of(id));
        let place = own
            .into_iter()
            .chain(0..self.queues.len())
            .find(has_action)?;
        let queue = &mut self.queues[place];
        let core_share = queue.limits.core_share;
        if let Some(task) = queue.tasks.pop_front() {
            queue.running += 1;
            queue.has_progressed = true;
            queue.may_overdraw = false;
            self.load += core_share;
            return Some((queue.id, Action::Run { task, core_share }));
        }
        let core_share = if queue.claims_block { 0 } else { core_share };
        let claiming = FeedState::Claiming {
            thread,
            core_share,
            was_woken: false,
        };
        let FeedState::Ready(feed) = std::mem::replace(&mut queue.feed, claiming) else {
            unreachable!("a queue with an action and no task has a feed that is ready")
        };
        self.load += core_share;
        Some((queue.id, Action::Claim(feed)))
    }

    /// Notes that a task has ended.
    pub fn ran(&mut self, id: QueueId, core_share: usize) {
        self.load -= core_share;
        if let Some(queue) = self.queue(id) {
            queue.running -= 1;
        }
    }

    pub fn is_open(&self, id: QueueId) -> bool {
        self.place_of(id).is_some()
    }

    /// Takes back the feed of a queue that is still open.
    pub fn claimed(&mut self, id: QueueId, feed: Box<dyn Feed>, claim: Option<Claim>) {
        let queue = self.queue(id).expect("the queue is open");
        let FeedState::Claiming {
            core_share,
            was_woken,
            ..
        } = queue.feed
        else {
            unreachable!("only the worker that took a feed gives it back")
        };
        // A wake-up that came during the claim must not be lost.
        let has_more = claim.is_some() || was_woken;
        queue.feed = if has_more {
            FeedState::Ready(feed)
        } else {
            FeedState::Asleep(feed)
        };
        if let Some(Claim { task, limits }) = claim {
            queue.tasks.push_back(task);
            queue.limits = limits;
        }
        self.load -= core_share;
    }

    /// Adds a task to a queue, or gives it back if the queue is closed.
    pub fn push(&mut self, id: QueueId, task: Task) -> Option<Task> {
        let Some(queue) = self.queue(id) else {
            return Some(task);
        };
        queue.tasks.push_back(task);
        None
    }

    pub fn wake(&mut self, id: QueueId) {
        let Some(queue) = self.queue(id) else { return };
        queue.feed = match std::mem::replace(&mut queue.feed, FeedState::None) {
            FeedState::None => FeedState::None,
            FeedState::Ready(feed) | FeedState::Asleep(feed) => FeedState::Ready(feed),
            FeedState::Claiming {
                thread, core_share, ..
            } => FeedState::Claiming {
                thread,
                core_share,
                was_woken: true,
            },
        };
    }

    /// Frees the share of a worker that is about to wait, within a claim, for an earlier stage.
    pub fn lend_core_of(&mut self, waiter: ThreadId) {
        for queue in &mut self.queues {
            if let FeedState::Claiming {
                thread, core_share, ..
            } = &mut queue.feed
                && *thread == waiter
            {
                self.load -= std::mem::take(core_share);
            }
        }
    }

    /// Lets a queue that has run nothing since the last call overdraw the budget by one task, since
    /// the cores' holders may be stuck in reads. Returns whether it is that starved.
    pub fn relieve(&mut self, id: QueueId) -> bool {
        let Some(queue) = self.queue(id) else {
            return false;
        };
        let has_progressed = std::mem::take(&mut queue.has_progressed);
        queue.may_overdraw = !has_progressed && queue.running == 0 && queue.has_action(isize::MAX);
        queue.may_overdraw
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const EARLY: QueueId = QueueId {
        stage: 1,
        serial: 9,
    };
    const LATE: QueueId = QueueId {
        stage: 2,
        serial: 0,
    };

    /// One core, and three tasks in each queue.
    fn schedule(early_share: usize) -> Schedule {
        let mut schedule = Schedule::new(1);
        for (id, core_share) in [(LATE, WHOLE_CORE), (EARLY, early_share)] {
            schedule.open(QueueState::new(
                id,
                None,
                false,
                Limits {
                    calls: 2,
                    core_share,
                },
            ));
            for _ in 0..3 {
                schedule.push(id, Box::new(|| ()));
            }
        }
        schedule
    }

    fn start_all(schedule: &mut Schedule) -> Vec<QueueId> {
        let start = || {
            schedule
                .take_action(std::thread::current().id(), None)
                .map(|(id, _)| id)
        };
        std::iter::from_fn(start).collect()
    }

    #[test]
    fn the_earlier_stage_gets_the_only_core() {
        assert_eq!(start_all(&mut schedule(WHOLE_CORE)), [EARLY]);
    }

    #[test]
    fn tasks_that_wait_leave_the_core_to_others() {
        assert_eq!(
            start_all(&mut schedule(WHOLE_CORE / 20)),
            [EARLY, EARLY, LATE]
        );
    }

    #[test]
    fn a_starved_queue_overdraws_by_one_task() {
        let mut schedule = schedule(WHOLE_CORE);
        start_all(&mut schedule);
        assert_eq!([(); 2].map(|()| schedule.relieve(LATE)), [false, true]);
        assert_eq!(start_all(&mut schedule), [LATE]);
        assert_eq!([(); 2].map(|()| schedule.relieve(LATE)), [false, false]);
    }
}
