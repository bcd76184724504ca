//! Python's own sequences and generators.

use feedline::{Dataset, Error, Source};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::elements::Element;
use crate::gil::with_python;
use crate::object::Object;
use crate::pipeline::Pipeline;

struct Sequence {
    items: Py<PyAny>,
    len: usize,
    version: u64,
}

fn nth(index: usize, object: Object) -> Object {
    object.named(Some(format!("element {index}")))
}

impl Source for Sequence {
    type Item = Object;

    fn len(&self) -> usize {
        self.len
    }

    fn get(&self, index: usize) -> feedline::Result<Object> {
        with_python(|py| Object::new(py, self.items.bind(py).get_item(index)?))
            .map(|object| nth(index, object))
    }

    fn version(&self, _: usize) -> u64 {
        self.version
    }
}

#[pyfunction]
pub fn from_sequence(items: Bound<'_, PyAny>, version: u64) -> PyResult<Pipeline> {
    Pipeline::of(Object::wrap(Dataset::from_source(Sequence {
        len: items.len()?,
        version,
        items: items.unbind(),
    })))
}

#[pyfunction]
pub fn from_generator(open: Py<PyAny>, identity: Option<&str>) -> PyResult<Pipeline> {
    let next = |items: &Py<PyIterator>| {
        with_python(|py| items.bind(py).clone().next().map(|item| Object::new(py, item?)).transpose())
            .transpose()
    };
    // A generator that has raised is finished, which `skip_errors` must not take for one bad sample.
    let mut items = Dataset::try_from_generator(move || {
        let items =
            with_python(|py| Ok(open.bind(py).call0()?.try_iter()?.unbind())).map_err(Error::ending_pass)?;
        let items = std::iter::from_fn(move || next(&items)).enumerate();
        Ok::<_, Error>(
            items.map(|(index, item)| item.map(|object| nth(index, object)).map_err(Error::ending_pass)),
        )
    });
    if let Some(text) = identity {
        items = feedline::__python::identified_by(&items, text);
    }
    Pipeline::of(Object::wrap(items))
}
