//! The two ways to read a stage: in order, and by index.

use std::sync::Arc;

use super::element::Element;
use super::pass::Pass;
use super::position::Position;
use super::request::Request;
use crate::error::Result;

type NextElement<T> = Box<dyn FnMut() -> Result<Option<Element<T>>> + Send>;

/// A stage that is being read in order. An `Err` ends the pass; bad samples are inside elements.
pub(crate) struct Cursor<T>(Option<NextElement<T>>);

impl<T: Send + 'static> Cursor<T> {
    pub fn new(next: impl FnMut() -> Result<Option<Element<T>>> + Send + 'static) -> Self {
        Self(Some(Box::new(next)))
    }

    pub fn empty() -> Self {
        Self(None)
    }

    pub fn of(elements: impl IntoIterator<Item = Element<T>, IntoIter: Send + 'static>) -> Self {
        let mut elements = elements.into_iter();
        Self::new(move || Ok(elements.next()))
    }

    /// The next element. After the last, it always gives `None`.
    #[inline]
    pub fn next(&mut self) -> Result<Option<Element<T>>> {
        let Some(next) = &mut self.0 else {
            return Ok(None);
        };
        let element = next();
        if matches!(element, Ok(None)) {
            // This closes files and lets workers go, without waiting for the end of the pass.
            self.0 = None;
        }
        element
    }

    pub fn map<U: Send + 'static>(
        mut self,
        mut change: impl FnMut(Element<T>) -> Result<Element<U>> + Send + 'static,
    ) -> Cursor<U> {
        Cursor::new(move || match self.next()? {
            Some(element) => change(element).map(Some),
            None => Ok(None),
        })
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
            if count == 0 {
                return Ok(Some(element));
            }
            count -= 1;
            Ok(None)
        })
    }

    /// Resumes a cursor that is at its start by reading up to `from` again. Its positions become
    /// the count of the elements given.
    pub fn replayed_to(self, mut from: Position) -> Self {
        let mut given = from.pop();
        self.skip(given).map(move |element| {
            given += 1;
            Ok(element.at(Position::of(given)))
        })
    }
}

type GetElement<T> = Arc<dyn Fn(Request, usize) -> Element<T> + Send + Sync>;

/// Random access to a stage. Getting an element does none of its work.
pub(crate) struct Lookup<T> {
    pub len: usize,
    get: GetElement<T>,
}

impl<T: Send + 'static> Lookup<T> {
    pub fn new(
        len: usize,
        get: impl Fn(Request, usize) -> Element<T> + Send + Sync + 'static,
    ) -> Self {
        Self {
            len,
            get: Arc::new(get),
        }
    }

    pub fn get(&self, request: Request, index: usize) -> Element<T> {
        (self.get)(request, index)
    }

    /// Reads the elements in order. The position is the next index.
    pub fn walk(&self, pass: &Pass, mut from: Position) -> Cursor<T> {
        let lookup = self.clone();
        let pass = pass.clone();
        let mut indices = from.pop()..self.len;
        Cursor::new(move || {
            pass.run.check()?;
            let Some(index) = indices.next() else {
                return Ok(None);
            };
            pass.count_read()?;
            Ok(Some(
                lookup.get(pass.request, index).at(Position::of(index + 1)),
            ))
        })
    }
}

impl<T> Clone for Lookup<T> {
    fn clone(&self) -> Self {
        Self {
            len: self.len,
            get: self.get.clone(),
        }
    }
}
