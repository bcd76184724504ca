//! The two ways to read a stage: in order, and by index.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use smallvec::SmallVec;

use super::{Element, Pass, Request};
use crate::error::Result;

/// A stack of counters, one from each stage that needs one, with the last stage's on top.
/// Empty means the start.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(from = "Vec<usize>", into = "Vec<usize>")]
pub(crate) struct Position(SmallVec<[usize; 4]>);

impl Position {
    pub fn of(counter: usize) -> Self {
        Self(SmallVec::from_slice(&[counter]))
    }

    pub fn is_start(&self) -> bool {
        self.0.is_empty()
    }

    pub fn push(&mut self, counter: usize) {
        self.0.push(counter);
    }

    pub fn pop(&mut self) -> usize {
        self.0.pop().unwrap_or(0)
    }

    /// Pushes the whole position of a second input.
    pub fn push_all(&mut self, other: &Self) {
        self.0.extend_from_slice(&other.0);
        self.push(other.0.len());
    }

    pub fn pop_all(&mut self) -> Self {
        let len = self.pop();
        let start = self.0.len().saturating_sub(len);
        Self(self.0.drain(start..).collect())
    }
}

impl From<Vec<usize>> for Position {
    fn from(counters: Vec<usize>) -> Self {
        Self(counters.into())
    }
}

impl From<Position> for Vec<usize> {
    fn from(position: Position) -> Self {
        position.0.into_vec()
    }
}

type Pull<T> = Box<dyn FnMut() -> Result<Option<Element<T>>> + Send>;

/// A stage being read in order. An `Err` ends the pass; bad samples are inside elements.
pub(crate) struct Cursor<T>(Option<Pull<T>>);

impl<T: Send + 'static> Cursor<T> {
    pub fn new(pull: impl FnMut() -> Result<Option<Element<T>>> + Send + 'static) -> Self {
        Self(Some(Box::new(pull)))
    }

    pub fn empty() -> Self {
        Self(None)
    }

    pub fn of(elements: impl IntoIterator<Item = Element<T>, IntoIter: Send + 'static>) -> Self {
        let mut elements = elements.into_iter();
        Self::new(move || Ok(elements.next()))
    }

    pub fn next(&mut self) -> Result<Option<Element<T>>> {
        let Some(pull) = &mut self.0 else { return Ok(None) };
        let element = pull()?;
        if element.is_none() {
            // Closes files and lets workers go without waiting for the end of the pass.
            self.0 = None;
        }
        Ok(element)
    }

    pub fn map<U: Send + 'static>(
        mut self,
        mut change: impl FnMut(Element<T>) -> Result<Element<U>> + Send + 'static,
    ) -> Cursor<U> {
        Cursor::new(move || self.next()?.map(&mut change).transpose())
    }

    pub fn filter_map<U: Send + 'static>(
        mut self,
        mut change: impl FnMut(Element<T>) -> Result<Option<Element<U>>> + Send + 'static,
    ) -> Cursor<U> {
        Cursor::new(move || {
            while let Some(element) = self.next()? {
                if let Some(kept) = change(element)? {
                    return Ok(Some(kept));
                }
            }
            Ok(None)
        })
    }

    /// Passes over the first `count` elements without computing them.
    pub fn skip(self, mut count: usize) -> Self {
        self.filter_map(move |element| {
            let is_kept = count == 0;
            count = count.saturating_sub(1);
            Ok(is_kept.then_some(element))
        })
    }

    /// Resumes by replay: positions become a count of the elements given.
    pub fn replayed_to(self, mut from: Position) -> Self {
        let mut given = from.pop();
        self.skip(given).map(move |element| {
            given += 1;
            Ok(element.at(Position::of(given)))
        })
    }
}

type Get<T> = Arc<dyn Fn(Request, usize) -> Element<T> + Send + Sync>;

/// Random access to a stage. Getting an element does none of its work.
pub(crate) struct Lookup<T> {
    pub len: usize,
    get: Get<T>,
}

impl<T: Send + 'static> Lookup<T> {
    pub fn new(len: usize, get: impl Fn(Request, usize) -> Element<T> + Send + Sync + 'static) -> Self {
        Self { len, get: Arc::new(get) }
    }

    pub fn get(&self, request: Request, index: usize) -> Element<T> {
        (self.get)(request, index)
    }

    pub fn walk(&self, pass: &Pass, mut from: Position) -> Cursor<T> {
        let (lookup, pass, mut indices) = (self.clone(), pass.clone(), from.pop()..self.len);
        Cursor::new(move || {
            pass.run.check()?;
            Ok(indices.next().map(|index| lookup.get(pass.request, index).at(Position::of(index + 1))))
        })
    }
}

impl<T> Clone for Lookup<T> {
    fn clone(&self) -> Self {
        Self { len: self.len, get: self.get.clone() }
    }
}
