//! Python's own sequences and generators.

use feedline::__python::{identified_by, reshuffled_generator};
use feedline::{Dataset, Error, Source};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::interpreter::gil::with_python;
use crate::interpreter::object::Object;
use crate::interpreter::types::Function;
use crate::pipeline::{Elements, Pipeline};

struct Sequence {
    items: Py<PyAny>,
    len: usize,
    version: u64,
}

impl Source for Sequence {
    type Item = Object;

    fn len(&self) -> usize {
        self.len
    }

    fn get(&self, index: usize) -> feedline::Result<Object> {
        let item = with_python(|py| Object::new(py, self.items.bind(py).get_item(index)?))?;
        Ok(named_by_position(item, index))
    }

    fn version(&self, _: usize) -> u64 {
        self.version
    }
}

/// A disk cache keeps the entries of each `version` apart.
#[pyfunction]
pub fn from_sequence(items: Bound<'_, PyAny>, version: u64) -> PyResult<Pipeline> {
    let len = items.len()?;
    let sequence = Sequence {
        items: items.unbind(),
        len,
        version,
    };
    Pipeline::of(Elements::of_objects(&Dataset::from_source(sequence)))
}

/// Checkpoints and disk caches tell generators apart by their `identity`.
#[pyfunction]
pub fn from_generator(open: Function, identity: Option<&str>) -> PyResult<Pipeline> {
    let mut items = Dataset::try_from_generator(move || Items::open(&open, ()));
    if let Some(identity) = identity {
        items = identified_by(&items, identity);
    }
    Pipeline::of(Elements::of_objects(&items))
}

/// As `from_generator`, for a function that takes the epoch, and shuffles by it.
#[pyfunction]
pub fn from_reshuffled_generator(open: Function, identity: &str) -> PyResult<Pipeline> {
    let items = reshuffled_generator(move |epoch| Items::open(&open, (epoch,)));
    Pipeline::of(Elements::of_objects(&identified_by(&items, identity)))
}

/// A Python iterator, read from a thread that does not hold the GIL.
///
/// Its exceptions end the pass. A generator that has raised is finished, which `skip_errors` must
/// not take for one bad sample.
struct Items {
    iterator: Py<PyIterator>,
    next_index: usize,
}

impl Items {
    fn open(
        function: &Function,
        arguments: impl for<'py> PyCallArgs<'py>,
    ) -> feedline::Result<Self> {
        let iterator = with_python(|py| {
            let iterable = function.bind(py).call1(arguments)?;
            Ok(iterable.try_iter()?.unbind())
        });
        Ok(Self {
            iterator: iterator.map_err(Error::ending_pass)?,
            next_index: 0,
        })
    }
}

impl Iterator for Items {
    type Item = feedline::Result<Object>;

    fn next(&mut self) -> Option<Self::Item> {
        let outcome = with_python(|py| match self.iterator.bind(py).clone().next() {
            Some(item) => Object::new(py, item?).map(Some),
            None => Ok(None),
        });
        let index = self.next_index;
        self.next_index += 1;
        match outcome {
            Ok(Some(item)) => Some(Ok(named_by_position(item, index))),
            Ok(None) => None,
            Err(error) => Some(Err(error.ending_pass())),
        }
    }
}

fn named_by_position(object: Object, index: usize) -> Object {
    object.named(Some(format!("element {index}")))
}
