//! Reads the members of one batch after another, and makes a task of each range.

use std::sync::Arc;

use crossbeam_channel::Sender;

use super::{Assembly, Begin, Claimed, Progress, Shared};
use crate::error::{ErrorKind, Result, catch_panic};
use crate::pipeline::dataset::parts::{Part, Parts, Then};
use crate::pipeline::dataset::{Element, Pass, Value};
use crate::pipeline::runtime::{Choice, Claim, Feed, Lease, Task};

pub(super) struct Intake<A: Assembly> {
    shared: Arc<Shared>,
    pass: Pass,
    begin: Begin<A>,
    /// `None` after its end.
    input: Option<Input<A>>,
    /// The batch that is being filled, and how many members it has.
    filling: Option<(Arc<Progress<A>>, usize)>,
    /// The last batch's capacity, which the next one's is expected to be.
    batch_size: usize,
}

struct Input<A: Assembly> {
    parts: Box<dyn Parts<Vec<A::Member>>>,
    claimed: Sender<Result<Claimed<A>>>,
}

impl<A: Assembly> Feed for Intake<A> {
    fn claim(&mut self) -> Option<Claim> {
        self.shared.run.check().ok()?;
        let choice = self.shared.choose(self.batch_size);
        let lease = self.make_room(&choice)?;
        let parts = &mut self.input.as_mut()?.parts;
        match catch_panic(ErrorKind::Panic, || parts.next(choice.range, choice.range_bytes)) {
            Ok(Some(part)) => return Some(Claim { task: self.take(part, lease), limits: choice.limits }),
            Ok(None) => {}
            Err(error) => self.send(Err(error)),
        }
        (self.input, self.filling) = (None, None);
        None
    }
}

impl<A: Assembly> Intake<A> {
    pub fn new(
        shared: Arc<Shared>,
        pass: Pass,
        begin: Begin<A>,
        parts: Box<dyn Parts<Vec<A::Member>>>,
        claimed: Sender<Result<Claimed<A>>>,
    ) -> Self {
        Self { shared, pass, begin, input: Some(Input { parts, claimed }), filling: None, batch_size: 1 }
    }

    /// The lease for a batch that the next part may begin, or `None` if the stage is far enough ahead.
    fn make_room(&self, choice: &Choice) -> Option<Lease> {
        let Shared { run, backlog, .. } = &*self.shared;
        let filled = self.filling.as_ref().map_or(0, |(_, members)| *members);
        let is_oldest = backlog.len() == filled;
        if !is_oldest && !backlog.has_room(choice) {
            return None;
        }
        if self.filling.is_some() {
            return Some(run.memory.lease(0));
        }
        let lease = run.memory.try_lease(choice.element_bytes.saturating_mul(self.batch_size));
        // The oldest always proceeds, whatever the budget.
        lease.or_else(|| is_oldest.then(|| run.memory.lease(0)))
    }

    fn take(
        &mut self,
        Part { members, keys, capacity, then, .. }: Part<Vec<A::Member>>,
        lease: Lease,
    ) -> Task {
        self.shared.backlog.began(members.len());
        let closes = matches!(then, Then::Close(..));
        let task: Task = if members.is_empty() && !closes {
            Box::new(|| ())
        } else {
            let (progress, filled) = self.filling.get_or_insert_with(|| {
                self.batch_size = capacity.max(1);
                (Progress::new(self.shared.clone(), (self.begin)(&self.pass, capacity), lease), 0)
            });
            let first = std::mem::replace(filled, *filled + members.len());
            progress.add_range(first, keys, members, closes)
        };
        match then {
            Then::More => {}
            Then::BadSample(tag, position, error) => {
                self.shared.backlog.began(1);
                self.send(Ok(Element { tag, position, value: Value::Ready(Err(error)) }));
            }
            Then::Close(tag, position) => {
                let (progress, _) = self.filling.take().expect("a part that closes has begun its batch");
                self.send(Ok(Element { tag, position, value: Value::Ready(Ok(progress)) }));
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
