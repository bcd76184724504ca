//! Folders, manifests, arrays, and Python's own sequences and generators.

use std::path::PathBuf;

use feedline::{Dataset, Error, ImageArray, Source};
use pyo3::buffer::{self, PyBuffer};
use pyo3::prelude::*;
use pyo3::types::PyIterator;

use crate::elements::{Element, Elements};
use crate::errors::{Raising, invalid};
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
pub fn unlabelled_folder(py: Python<'_>, root: PathBuf) -> PyResult<Pipeline> {
    Pipeline::of(Elements::labelled(
        &py.detach(|| feedline::ImageFolder::unlabelled(root)).raising()?,
        |()| Label::None,
    ))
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

/// An array's memory, read by workers without the interpreter. A copy instead would defeat a memory map.
struct Borrowed<T>(PyBuffer<T>);

impl<T: buffer::Element> Borrowed<T> {
    fn of(buffer: PyBuffer<T>) -> PyResult<Self> {
        if buffer.is_c_contiguous() && buffer.item_count() > 0 {
            return Ok(Self(buffer));
        }
        Err(invalid("the array must be contiguous, and hold at least one image"))
    }
}

impl<T: buffer::Element> AsRef<[T]> for Borrowed<T> {
    #[allow(unsafe_code)]
    fn as_ref(&self) -> &[T] {
        // SAFETY: the exporter keeps the memory in place while the buffer is held. PyO3 has checked
        // its type and alignment, and `of` that it is contiguous and not empty. `ImageArray`'s
        // documentation forbids writing to it during a pass.
        unsafe { std::slice::from_raw_parts(self.0.buf_ptr().cast::<T>(), self.0.item_count()) }
    }
}

#[pyfunction]
pub fn from_array(images: &Bound<'_, PyAny>, labels: Option<Vec<usize>>) -> PyResult<Pipeline> {
    let shape: Vec<usize> = images.getattr("shape")?.extract()?;
    let array = match (PyBuffer::<u8>::get(images), PyBuffer::<u16>::get(images)) {
        (Ok(bytes), _) => ImageArray::from_u8(Borrowed::of(bytes)?, &shape).raising()?,
        (_, Ok(words)) => ImageArray::from_u16(Borrowed::of(words)?, &shape).raising()?,
        _ => {
            return Err(invalid(format!(
                "the images must be uint8 or uint16, not {}",
                images.getattr("dtype")?
            )));
        }
    };
    Pipeline::of(match labels {
        Some(labels) => Elements::labelled(&array.labelled(labels).raising()?, Label::Class),
        None => Elements::labelled(&array.unlabelled(), |()| Label::None),
    })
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
