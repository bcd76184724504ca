//! Folders, manifests, and Python's own sequences and generators.

use std::path::PathBuf;

use feedline::{Dataset, Error, Source};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::elements::{Element, Elements};
use crate::errors::Raising;
use crate::gil::with_python;
use crate::object::Object;
use crate::pipeline::Pipeline;
use crate::sample::Label;

#[pyclass(frozen, module = "feedline._native")]
pub struct ImageFolder(feedline::ImageFolder);

#[pymethods]
impl ImageFolder {
    #[new]
    fn new(
        py: Python<'_>,
        root: PathBuf,
        classes: Option<Vec<String>>,
        byte_limit: Option<u64>,
    ) -> PyResult<Self> {
        let folder = py.detach(|| match classes {
            Some(classes) => feedline::ImageFolder::open_with_classes(root, &classes),
            None => feedline::ImageFolder::open(root),
        });
        let mut folder = folder.raising()?;
        if let Some(bytes) = byte_limit {
            folder = folder.byte_limit(bytes);
        }
        Ok(Self(folder))
    }

    fn classes(&self) -> &[String] {
        self.0.classes()
    }

    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    fn labels(&self) -> Vec<usize> {
        self.0.labels().collect()
    }

    fn dataset(&self) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&self.0.dataset(), Label::Class))
    }
}

#[pyfunction]
pub fn unlabelled_folder(py: Python<'_>, root: PathBuf, byte_limit: Option<u64>) -> PyResult<Pipeline> {
    let open = || match byte_limit {
        Some(bytes) => feedline::ImageFolder::unlabelled_with_byte_limit(root, bytes),
        None => feedline::ImageFolder::unlabelled(root),
    };
    Pipeline::of(Elements::labelled(&py.detach(open).raising()?, |()| Label::None))
}

#[pyclass(frozen, module = "feedline._native")]
pub struct Manifest(feedline::Manifest);

#[pymethods]
impl Manifest {
    #[new]
    fn new(
        py: Python<'_>,
        csv: PathBuf,
        folder: PathBuf,
        id_column: &str,
        classes: Option<Vec<String>>,
        label_separator: Option<char>,
        byte_limit: Option<u64>,
    ) -> PyResult<Self> {
        let mut manifest = py.detach(|| feedline::Manifest::open(csv, folder, id_column)).raising()?;
        if let Some(classes) = classes {
            manifest = manifest.with_classes(&classes);
        }
        if let Some(separator) = label_separator {
            manifest = manifest.label_separator(separator);
        }
        if let Some(bytes) = byte_limit {
            manifest = manifest.byte_limit(bytes);
        }
        Ok(Self(manifest))
    }

    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    fn columns(&self) -> Vec<&str> {
        self.0.columns().collect()
    }

    fn classes(&self, column: &str) -> PyResult<Vec<String>> {
        self.0.classes(column).raising()
    }

    fn labels(&self, column: &str) -> PyResult<Vec<Vec<usize>>> {
        self.0.labels(column).raising()
    }

    fn labelled(&self, column: &str) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&self.0.labelled(column).raising()?, Label::Class))
    }

    fn multi_labelled(&self, column: &str) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&self.0.multi_labelled(column).raising()?, Label::Classes))
    }

    fn valued(&self, columns: Vec<String>) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&self.0.valued(&columns).raising()?, Label::Values))
    }

    fn unlabelled(&self) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&self.0.unlabelled(), |()| Label::None))
    }
}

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
pub fn from_generator(open: Py<PyAny>) -> PyResult<Pipeline> {
    let next = |items: &Py<PyIterator>| {
        with_python(|py| items.bind(py).clone().next().map(|item| Object::new(py, item?)).transpose())
            .transpose()
    };
    // A generator that has raised is finished, which `skip_errors` must not take for one bad sample.
    Pipeline::of(Object::wrap(Dataset::try_from_generator(move || {
        let items =
            with_python(|py| Ok(open.bind(py).call0()?.try_iter()?.unbind())).map_err(Error::ending_pass)?;
        let items = std::iter::from_fn(move || next(&items)).enumerate();
        Ok::<_, Error>(
            items.map(|(index, item)| item.map(|object| nth(index, object)).map_err(Error::ending_pass)),
        )
    })))
}
