use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::Position;
use crate::error::Result;
use crate::pipeline::random::{Key, mix};
use crate::pipeline::runtime::Run;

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
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Tag {
    pub key: Key,
    /// Changes when the data behind the id does. Zero unless a disk cache asked for it.
    pub stamp: u64,
    pub class: Option<usize>,
    pub mark: Mark,
    /// `None` unless a listing asked for it.
    #[serde(skip)]
    #[expect(clippy::box_collection, reason = "every element has a tag, so it is kept small")]
    pub name: Option<Box<String>>,
    /// The same for all listings of one file, within this process. Zero unless a split asked for it.
    #[serde(skip)]
    pub origin: u64,
    /// The tags of a batch's members.
    pub members: Option<Arc<[Tag]>>,
}

impl Tag {
    pub fn new(id: u64, occurrence: u64) -> Self {
        Self { key: Key { id, occurrence }, ..Self::default() }
    }

    /// The tag of an element made of several.
    pub fn joining(parts: &[Self]) -> Self {
        let occurrence = parts.first().map_or(0, |first| first.key.occurrence);
        let stamp = mix(parts.iter().map(|part| part.stamp));
        Self { stamp, ..Self::new(mix(parts.iter().map(|part| part.key.id)), occurrence) }
    }

    /// Applies `change` to this tag and to its members'.
    pub fn changed(mut self, change: &impl Fn(&mut Self)) -> Self {
        change(&mut self);
        self.members =
            self.members.map(|members| members.iter().map(|tag| tag.clone().changed(change)).collect());
        self
    }

    pub fn marked(self, mark: Mark) -> Self {
        self.changed(&|tag| {
            if tag.mark != Mark::Padded {
                tag.mark = mark;
            }
        })
    }

    /// This tag as one of several that came out of the element `origin`.
    pub fn within(self, origin: &Self) -> Self {
        self.changed(&|tag| {
            tag.key.id = mix([origin.key.id, tag.key.id]);
            tag.stamp = mix([origin.stamp, tag.stamp]);
            if origin.mark != Mark::Original {
                tag.mark = origin.mark;
            }
        })
    }

    /// The marks of [`of_members`](Self::of_members).
    pub fn marks_of_members(&self, count: usize) -> Vec<Mark> {
        match &self.members {
            Some(members) if members.len() == count => members.iter().map(|member| member.mark).collect(),
            _ => vec![self.mark; count],
        }
    }

    /// A tag for each of the `count` values in this element: its members', if it still has as many.
    pub fn of_members(&self, count: usize) -> Vec<Self> {
        match &self.members {
            Some(members) if members.len() == count => members.to_vec(),
            _ => (0..count as u64).map(|index| Self::new(index, self.key.occurrence).within(self)).collect(),
        }
    }
}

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
    Deferred(Work<T>),
}

/// It is lent the run, since 200 threads that each clone an `Arc` for every element fight over it.
type Work<T> = Box<dyn FnOnce(&Run) -> Result<T> + Send>;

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

    /// The outer error ends the pass; the inner one is a bad sample.
    pub fn outcome(self, run: &Run) -> Result<Result<T>> {
        match self.compute(run) {
            Err(error) if error.ends_pass() => Err(error),
            outcome => Ok(outcome),
        }
    }
}

impl<T: Send + 'static> Element<T> {
    pub fn new(tag: Tag, value: Value<T>) -> Self {
        Self { tag, position: Position::default(), value }
    }

    pub fn at(self, position: Position) -> Self {
        Self { position, ..self }
    }

    /// Adds a stage's own counter to the position.
    pub fn counted(mut self, counter: usize) -> Self {
        self.position.push(counter);
        self
    }

    pub fn retagged(self, change: impl FnOnce(Tag) -> Tag) -> Self {
        Self { tag: change(self.tag), ..self }
    }

    /// Extends the deferred work.
    pub fn then<U>(self, work: impl FnOnce(&Run, T) -> Result<U> + Send + 'static) -> Element<U> {
        let Self { tag, position, value } = self;
        Element { tag, position, value: Value::deferred(move |run| work(run, value.compute(run)?)) }
    }

    pub fn computed(self, run: &Run) -> Result<Self> {
        Ok(Self { value: Value::Ready(self.value.outcome(run)?), ..self })
    }
}
