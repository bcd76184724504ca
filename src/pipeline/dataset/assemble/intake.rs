//! Reads the members of one batch after another, and makes a task of each range.

use std::sync::Arc;

use crossbeam_channel::Sender;

use super::progress::{AssemblyPass, Progress};
use super::{Assembly, BeginBatch};
use crate::error::{ErrorKind, Result, catch_panic};
use crate::pipeline::dataset::batch::{AfterPart, Part, Parts};
use crate::pipeline::dataset::{Element, Pass, Value};
use crate::pipeline::runtime::{Claim, Feed, Lease, Task, Tuning};

/// A batch whose members have all been claimed, or a bad sample.
pub(super) type Claimed<A> = Element<Arc<Progress<A>>>;

pub(super) struct Intake<A: Assembly> {
    shared: Arc<AssemblyPass>,
    pass: Pass,
    begin: BeginBatch<A>,
    /// `None` after the input's end. Dropping the sender tells the consumer of that.
    input: Option<OpenInput<A>>,
    /// The batch that is being filled.
    filling: Option<Arc<Progress<A>>>,
    /// How many members it has.
    filled: usize,
    /// The last batch's capacity, which the next one's is expected to be.
    batch_size: usize,
}

struct OpenInput<A: Assembly> {
    parts: Box<dyn Parts<Vec<A::Member>>>,
    claimed: Sender<Result<Claimed<A>>>,
}

impl<A: Assembly> Feed for Intake<A> {
    fn claim(&mut self) -> Option<Claim> {
        self.shared.run.check().ok()?;
        let tuning = self.shared.choose(self.batch_size);
        let lease = self.make_room(&tuning)?;
        let parts = &mut self.input.as_mut()?.parts;
        match catch_panic(ErrorKind::Panic, || {
            parts.next(tuning.range, tuning.range_bytes)
        }) {
            Ok(Some(part)) => {
                return Some(Claim {
                    task: self.take(part, lease),
                    limits: tuning.limits,
                });
            }
            Ok(None) => {}
            Err(error) => self.send(Err(error)),
        }
        self.input = None;
        self.filling = None;
        None
    }
}

impl<A: Assembly> Intake<A> {
    pub fn new(
        shared: Arc<AssemblyPass>,
        pass: Pass,
        begin: BeginBatch<A>,
        parts: Box<dyn Parts<Vec<A::Member>>>,
        claimed: Sender<Result<Claimed<A>>>,
    ) -> Self {
        let input = Some(OpenInput { parts, claimed });
        Self {
            shared,
            pass,
            begin,
            input,
            filling: None,
            filled: 0,
            batch_size: 1,
        }
    }

    /// Returns the lease for a batch that the next part may begin, or `None` if the stage is far
    /// enough ahead.
    fn make_room(&self, tuning: &Tuning) -> Option<Lease> {
        let AssemblyPass { run, backlog, .. } = &*self.shared;
        let is_oldest = backlog.len() == self.filled;
        if !is_oldest && !backlog.request_room(tuning) {
            return None;
        }
        if self.filling.is_some() {
            return Some(run.memory.lease(0));
        }
        match run
            .memory
            .try_lease(tuning.element_bytes.saturating_mul(self.batch_size))
        {
            // The oldest batch always proceeds, whatever the budget.
            None if is_oldest => Some(run.memory.lease(0)),
            lease => lease,
        }
    }

    /// Adds a part to its batch, and returns the task that works on it.
    fn take(&mut self, part: Part<Vec<A::Member>>, lease: Lease) -> Task {
        let Part {
            members,
            keys,
            capacity,
            after,
            ..
        } = part;
        self.shared.backlog.began(members.len());
        let is_last = matches!(after, AfterPart::End { .. });
        let task: Task = if members.is_empty() && !is_last {
            Box::new(|| ())
        } else {
            let progress = self.filling.get_or_insert_with(|| {
                self.batch_size = capacity.max(1);
                Progress::new(
                    self.shared.clone(),
                    (self.begin)(&self.pass, capacity),
                    lease,
                )
            });
            let first = self.filled;
            self.filled += members.len();
            progress.add_range(first, keys, members, is_last)
        };
        match after {
            AfterPart::More => {}
            AfterPart::BadSample {
                tag,
                position,
                error,
            } => {
                self.shared.backlog.began(1);
                self.send(Ok(Element {
                    tag,
                    position,
                    value: Value::Ready(Err(error)),
                }));
            }
            AfterPart::End { tag, position } => {
                let progress = self
                    .filling
                    .take()
                    .expect("a last part has begun its batch");
                self.filled = 0;
                self.send(Ok(Element {
                    tag,
                    position,
                    value: Value::Ready(Ok(progress)),
                }));
            }
        }
        task
    }

    fn send(&self, element: Result<Claimed<A>>) {
        if let Some(input) = &self.input {
            // Nobody is listening if the pass was dropped.
            let _ = input.claimed.send(element);
        }
    }
}
