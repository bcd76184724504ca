//! What passes between stages: a tag, a position, and a value or the work that yields it.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::position::Position;
use crate::error::{Error, Result};
use crate::pipeline::random::{Key, mix};
use crate::pipeline::runtime::Run;

/// One element on its way through a pipeline.
pub(crate) struct Element<T> {
    pub tag: Tag,
    /// Where a pass resumes to get what follows this element.
    pub position: Position,
    pub value: Value<T>,
}

/// A value, or the work that yields it. An `Err` in `Ready` is always a bad sample.
pub(crate) enum Value<T> {
    Ready(Result<T>),
    Deferred(DeferredWork<T>),
}

/// The work borrows the run, since 200 threads that each clone an `Arc` for every element would
/// fight over its count.
type DeferredWork<T> = Box<dyn FnOnce(&Run) -> Result<T> + Send>;

/// Why a row of a batch is there.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Mark {
    /// It is the sample whose turn it was.
    #[default]
    Original,
    /// It repeats a sample so that all ranks have as many. Leave it out of metrics.
    Padded,
    /// It stands in for a bad sample. Leave it out of metrics.
    Replaced,
}

/// What is known of an element without computing it.
///
/// Disk caches store tags. Every stage moves one for each element, so rare parts are boxed.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tag {
    pub key: Key,
    /// Changes when the data behind the id does. It is zero unless a disk cache asked for it.
    pub stamp: u64,
    pub class: Option<usize>,
    pub mark: Mark,
    /// Its index in its source, if that has random access. A disk cache does not store it.
    #[serde(skip)]
    pub index: Option<u32>,
    /// Present only if the request asked for names or origins.
    #[serde(skip)]
    pub identity: Option<Box<ElementIdentity>>,
    /// The tags of a batch's members.
    pub members: Option<Arc<Vec<Tag>>>,
}

/// The parts of a tag that only listings and splits ask for.
#[derive(Clone, Debug)]
pub(crate) struct ElementIdentity {
    pub name: Option<String>,
    /// The same for all listings of one file, within this process.
    pub origin: u64,
}

impl<T: Send + 'static> Element<T> {
    pub fn new(tag: Tag, value: Value<T>) -> Self {
        Self {
            tag,
            position: Position::default(),
            value,
        }
    }

    pub fn at(mut self, position: Position) -> Self {
        self.position = position;
        self
    }

    /// Adds a stage's own counter to the position.
    pub fn counted(mut self, counter: usize) -> Self {
        self.position.push(counter);
        self
    }

    pub fn retagged(self, change: impl FnOnce(Tag) -> Tag) -> Self {
        Self {
            tag: change(self.tag),
            ..self
        }
    }

    /// Replaces the value by what `change` makes of it. The value may still be deferred.
    pub fn with_value<U>(self, change: impl FnOnce(Value<T>) -> Value<U>) -> Element<U> {
        Element {
            tag: self.tag,
            position: self.position,
            value: change(self.value),
        }
    }

    /// Does the deferred work, if there is any. It fails only with an error that ends the pass.
    pub fn compute(&mut self, run: &Run) -> Result<()> {
        if let Value::Deferred(work) = &mut self.value {
            // A closure that captures nothing is boxed without an allocation.
            let work = std::mem::replace(work, Box::new(|_| unreachable!("work is done once")));
            self.value = Value::Ready(Value::Deferred(work).outcome(run)?);
        }
        Ok(())
    }

    /// As [`compute`](Self::compute), by value.
    pub fn computed(mut self, run: &Run) -> Result<Self> {
        self.compute(run)?;
        Ok(self)
    }

    /// The error, if the value is computed and is a bad sample.
    pub fn error(&self) -> Option<&Error> {
        match &self.value {
            Value::Ready(Err(error)) => Some(error),
            Value::Ready(Ok(_)) | Value::Deferred(_) => None,
        }
    }
}

impl<T> Value<T> {
    pub fn deferred(work: impl FnOnce(&Run) -> Result<T> + Send + 'static) -> Self {
        Self::Deferred(Box::new(work))
    }

    pub fn compute(self, run: &Run) -> Result<T> {
        match self {
            Self::Ready(result) => result,
            Self::Deferred(work) => work(run),
        }
    }

    /// Computes the value. The outer error ends the pass, and the inner one is a bad sample.
    pub fn outcome(self, run: &Run) -> Result<Result<T>> {
        match self.compute(run) {
            Err(error) if error.ends_pass() => Err(error),
            outcome => Ok(outcome),
        }
    }
}

impl Tag {
    pub fn new(id: u64, occurrence: u64) -> Self {
        Self {
            key: Key { id, occurrence },
            ..Self::default()
        }
    }

    /// The tag of an element that is made of several.
    pub fn joining(parts: &[Self]) -> Self {
        let id = mix(parts.iter().map(|part| part.key.id));
        let occurrence = parts.first().map_or(0, |first| first.key.occurrence);
        let stamp = mix(parts.iter().map(|part| part.stamp));
        Self {
            stamp,
            ..Self::new(id, occurrence)
        }
    }

    /// The file that the element is of. It is zero unless the request asked for origins.
    pub fn origin(&self) -> u64 {
        self.identity.as_ref().map_or(0, |identity| identity.origin)
    }

    /// Applies `change` to this tag and to its members'.
    pub fn changed(mut self, change: &impl Fn(&mut Self)) -> Self {
        change(&mut self);
        if let Some(members) = &mut self.members {
            let changed = members.iter().map(|member| member.clone().changed(change));
            *members = Arc::new(changed.collect());
        }
        self
    }

    /// Sets the mark. Padding stays padding.
    pub fn marked(self, mark: Mark) -> Self {
        self.changed(&|tag| {
            if tag.mark != Mark::Padded {
                tag.mark = mark;
            }
        })
    }

    /// This tag as one of several that came out of the element `outer`.
    pub fn within(self, outer: &Self) -> Self {
        self.changed(&|tag| {
            tag.key.id = mix([outer.key.id, tag.key.id]);
            tag.stamp = mix([outer.stamp, tag.stamp]);
            if outer.mark != Mark::Original {
                tag.mark = outer.mark;
            }
        })
    }

    /// A tag for each of the `count` values in this element. They are its members' tags, unless a
    /// `map` has changed how many there are.
    pub fn of_members(&self, count: usize) -> Vec<Self> {
        match &self.members {
            Some(members) if members.len() == count => members.to_vec(),
            _ => (0..count as u64)
                .map(|index| Self::new(index, self.key.occurrence).within(self))
                .collect(),
        }
    }

    /// The marks of [`of_members`](Self::of_members).
    pub fn marks_of_members(&self, count: usize) -> Vec<Mark> {
        match &self.members {
            Some(members) if members.len() == count => {
                members.iter().map(|member| member.mark).collect()
            }
            _ => vec![self.mark; count],
        }
    }
}
