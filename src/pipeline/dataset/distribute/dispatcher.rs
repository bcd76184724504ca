//! The consumer's side: keeps tasks in flight, and gives their elements in order.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use super::Connection;
use super::forecast::{EarlierCounts, Expected, Forecast, Stretch};
use super::messages::{self, Ending, Reply, Report, Task, garbled};
use crate::error::{Error, Result};
use crate::pipeline::dataset::{Dataset, Element, Pass, Position, Value};
use crate::pipeline::profile::Meter;
use crate::pipeline::runtime::{Lease, Stage};

/// A task of this many samples takes far longer than it costs to schedule.
const SAMPLES_IN_A_TASK: usize = 256;
/// A task is made smaller than that, down to one batch, until the budget holds this many.
const TASKS_IN_THE_BUDGET: usize = 8;
/// The bounds of the window, which is how many tasks may be in flight if the budget allows.
const LEAST_WINDOW: usize = 4;
const MOST_WINDOW: usize = 512;
/// The consumer waits for this many tasks after a start, however many workers there are.
const STARTING_TASKS: usize = 2;

pub(super) struct Dispatcher<T> {
    input: Dataset<T>,
    stage: Stage,
    pass: Pass,
    connection: Box<dyn Connection<T>>,
    /// It outlives the pass.
    window: Arc<AtomicUsize>,
    /// It is `None` once it has reached the end, or has proved wrong.
    forecast: Option<Forecast<T>>,
    /// How many replies were used since the forecast was opened.
    replies_used: usize,
    in_flight: VecDeque<TaskInFlight>,
    next_number: u64,
    /// The most bytes that an element of this pass has had.
    element_bytes: Option<usize>,

    /// The elements of the last reply that are still to be given, and their bytes.
    ready: VecDeque<Element<T>>,
    ready_lease: Lease,
    /// The position after them.
    position: Position,
    /// Present if the pass ends after them.
    ending: Option<Result<()>>,
}

struct TaskInFlight {
    number: u64,
    stretch: Stretch,
    lease: Lease,
}

impl<T: Send + 'static> Dispatcher<T> {
    pub fn new(
        input: &Dataset<T>,
        stage: Stage,
        window: &Arc<AtomicUsize>,
        connection: Box<dyn Connection<T>>,
        pass: &Pass,
        from: Position,
    ) -> Self {
        window.fetch_max(LEAST_WINDOW, Relaxed);
        Self {
            input: input.clone(),
            stage,
            pass: pass.clone(),
            connection,
            window: window.clone(),
            forecast: None,
            replies_used: 0,
            in_flight: VecDeque::new(),
            next_number: 0,
            element_bytes: None,
            ready: VecDeque::new(),
            ready_lease: pass.run.memory.lease(0),
            position: from,
            ending: None,
        }
    }

    pub fn next(&mut self) -> Result<Option<Element<T>>> {
        loop {
            if let Some(element) = self.ready.pop_front() {
                return Ok(Some(element));
            }
            self.ready_lease.resize(0);
            if let Some(ending) = &self.ending {
                return ending.clone().map(|()| None);
            }
            let run = self.pass.run.clone();
            let _span = run.meter(self.stage).map(Meter::start);
            run.attribute(self.stage, || self.receive())?;
        }
    }

    /// Waits for the oldest task, and makes its elements ready.
    fn receive(&mut self) -> Result<()> {
        self.submit_more()?;
        let mut task = self.in_flight.pop_front().expect("one task always fits");
        let earlier = task
            .stretch
            .start
            .counts_in(&self.position)
            .expect("tasks that start elsewhere have been cancelled");
        let mut reply = self.wait_for(task.number)?;
        let mut report: Report = messages::decode(&reply.report)?;

        if !earlier.is_empty() && !add_counts(&mut report, &task.stretch, &earlier) {
            // Only a worker that knows the counts can say where an allowance runs out.
            drop(reply);
            task.stretch.start = Expected::exactly(self.position.clone());
            let number = self.submit(&task.stretch)?;
            reply = self.wait_for(number)?;
            report = messages::decode(&reply.report)?;
        }
        self.ready_lease = task.lease;
        self.accept(report, reply)?;

        let is_on_course = self
            .in_flight
            .front()
            .is_some_and(|next| next.stretch.start.counts_in(&self.position).is_some());
        if self.ending.is_some() {
            return self.cancel_all();
        }
        if !is_on_course && !self.in_flight.is_empty() {
            // A bad sample has moved all the later ones. With a smaller window, the next such
            // sample wastes less work.
            self.set_window(self.window.load(Relaxed) / 2);
        }
        if !is_on_course {
            self.cancel_all()?;
        }
        // The workers go on while the consumer uses these elements.
        self.submit_more()
    }

    /// Submits as many tasks as the window and the memory budget allow.
    pub fn submit_more(&mut self) -> Result<()> {
        if self.in_flight.is_empty() && self.forecast.is_none() {
            self.forecast = Some(Forecast::open(&self.input, &self.pass, &self.position));
            self.replies_used = 0;
        }
        while self.in_flight.len() < self.window.load(Relaxed) {
            let count = self.elements_in_a_task();
            let Some(lease) = self.make_room(count) else {
                break;
            };
            let Some(forecast) = &mut self.forecast else {
                break;
            };
            let stretch = forecast.advance(count);
            if stretch.is_last {
                self.forecast = None;
            }
            let number = self.submit(&stretch)?;
            self.in_flight.push_back(TaskInFlight {
                number,
                stretch,
                lease,
            });
        }
        Ok(())
    }

    fn elements_in_a_task(&self) -> usize {
        let Some(element_bytes) = self.element_bytes else {
            return 1;
        };
        let batch_size = self.input.outline.facts.batch_size.unwrap_or(1);
        let fitting = self.pass.run.memory.limit / TASKS_IN_THE_BUDGET / element_bytes.max(1);
        SAMPLES_IN_A_TASK.div_ceil(batch_size).min(fitting).max(1)
    }

    /// Returns the lease for another task of `count` elements, if there is room for one.
    fn make_room(&self, count: usize) -> Option<Lease> {
        let memory = &self.pass.run.memory;
        let bytes = self.element_bytes.map(|each| each.saturating_mul(count));
        // The oldest task always proceeds. It is alone until a reply has told how large they are.
        if self.in_flight.is_empty() {
            return Some(memory.lease(bytes.unwrap_or(0)));
        }
        memory.try_lease(bytes?)
    }

    /// Submits a task, and returns its number.
    fn submit(&mut self, stretch: &Stretch) -> Result<u64> {
        // A forecast ends early if the pass is stopped.
        self.pass.run.check()?;
        let task = Task {
            request: self.pass.request,
            from: stretch.start.position.clone(),
            // The last one asks for more than there is, so that the worker sees the end.
            count: stretch.steps.len() + usize::from(stretch.is_last),
            reads: stretch.reads,
        };
        let number = self.next_number;
        self.next_number += 1;
        self.connection.submit(number, &messages::encode(&task))?;
        Ok(number)
    }

    fn wait_for(&mut self, number: u64) -> Result<Reply<T>> {
        if let Some(reply) = self.connection.poll(number, false)? {
            return Ok(reply);
        }
        let window = self.window.load(Relaxed);
        let was_full = self.in_flight.len() + 1 >= window;
        if was_full && self.replies_used >= STARTING_TASKS {
            // There may be idle workers.
            self.set_window(window + window / 2);
        }
        loop {
            self.pass.run.check()?;
            if let Some(reply) = self.connection.poll(number, true)? {
                return Ok(reply);
            }
        }
    }

    fn set_window(&self, tasks: usize) {
        self.window
            .store(tasks.clamp(LEAST_WINDOW, MOST_WINDOW), Relaxed);
    }

    fn cancel_all(&mut self) -> Result<()> {
        self.forecast = None;
        self.in_flight.clear();
        self.connection.cancel_all()
    }

    /// Takes over a reply that starts at this position.
    fn accept(&mut self, report: Report, reply: Reply<T>) -> Result<()> {
        let mut values = reply.values.into_iter();
        let mut errors = reply.errors.into_iter();
        for element in report.elements {
            let value = if element.is_bad {
                Err(errors.next().ok_or_else(garbled)?)
            } else {
                let value = values.next().ok_or_else(garbled)?;
                let bytes = self.input.weight_of(&value);
                self.element_bytes = self.element_bytes.max(Some(bytes));
                Ok(value)
            };
            self.position = element.position.clone();
            self.ready.push_back(Element {
                tag: element.tag.unpack(),
                position: element.position,
                value: Value::Ready(value),
            });
        }
        self.ending = match report.ending {
            Some(Ending::Finished) => Some(Ok(())),
            Some(Ending::Failed) => Some(Err(errors.next().ok_or_else(garbled)?)),
            None => None,
        };
        self.replies_used += 1;

        for (logged, error) in report.logged.into_iter().zip(errors) {
            self.log(logged, &error)?;
        }
        for (topic, text) in report.warnings {
            self.pass.run.warnings.relay(self.stage, topic, &text);
        }
        Ok(())
    }

    /// Enters a worker's sample in this process's log of the same stage.
    fn log(&self, (log, id): (usize, u64), error: &Error) -> Result<()> {
        let (_, log) = self.input.outline.logs().nth(log).ok_or_else(garbled)?;
        log.add(id, error);
        // The read may work next time, and a later cache's replay would leave the sample out.
        self.pass.forbid_replay();
        Ok(())
    }
}

/// Adds the earlier tasks' bad samples to a report's positions. Returns whether that has worked.
fn add_counts(report: &mut Report, stretch: &Stretch, earlier: &EarlierCounts) -> bool {
    // No position shows the bad samples that come after the last element.
    if report.ending.is_some() || report.elements.len() != stretch.steps.len() {
        return false;
    }
    for (element, step) in report.elements.iter_mut().zip(&stretch.steps) {
        let Some(position) = step.corrected(&element.position, earlier) else {
            return false;
        };
        element.position = position;
    }
    true
}
