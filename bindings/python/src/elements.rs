//! A dataset of any of the element types that Python meets, and the ways from one type to another.
//!
//! Samples stay Rust values for as long as no Python function touches them, so that no worker needs
//! the interpreter.

use feedline::__python::converting_labels;
use feedline::Dataset;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyList, PyTuple};

use crate::batch::{AnyBatch, Batch};
use crate::cuda::{CudaBatch, Sent};
use crate::errors::{Raising, invalid};
use crate::gil::with_python;
use crate::object::Object;
use crate::sample::{AnySample, Label, Sample, bytes_of};

const UNNAMED: &str = "a sample without a name";

#[derive(Clone)]
pub enum Elements {
    Objects(Dataset<Object>),
    Samples(Dataset<AnySample>),
    Groups(Dataset<Vec<AnySample>>),
    Batches(Dataset<AnyBatch>),
    CudaBatches(Dataset<Sent>),
    Views(Dataset<Vec<AnyBatch>>),
    CudaViews(Dataset<Vec<Sent>>),
}

/// Evaluates an expression that is generic in the element type.
macro_rules! with_dataset {
    ($elements:expr, $dataset:ident => $body:expr) => {
        match $elements {
            Elements::Objects($dataset) => $body,
            Elements::Samples($dataset) => $body,
            Elements::Groups($dataset) => $body,
            Elements::Batches($dataset) => $body,
            Elements::CudaBatches($dataset) => $body,
            Elements::Views($dataset) => $body,
            Elements::CudaViews($dataset) => $body,
        }
    };
}
pub(crate) use with_dataset;

pub trait Element: Clone + Send + Sync + 'static {
    fn wrap(dataset: Dataset<Self>) -> Elements;
    /// Runs no Python code, and so no signal handler.
    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>>;
    fn into_python(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        dressed(self.into_native(py)?)
    }
    /// For an error that concerns it.
    fn name(&self) -> Option<&str> {
        None
    }
}

impl Element for Object {
    fn wrap(dataset: Dataset<Self>) -> Elements {
        Elements::Objects(dataset.weigh_with(|object| object.bytes))
    }

    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Ok(self.bind(py).clone())
    }

    fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

impl Element for AnySample {
    fn wrap(dataset: Dataset<Self>) -> Elements {
        Elements::Samples(dataset)
    }

    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Sample(self).into_bound_py_any(py)
    }

    fn name(&self) -> Option<&str> {
        Some(self.name())
    }
}

impl Element for Vec<AnySample> {
    fn wrap(dataset: Dataset<Self>) -> Elements {
        Elements::Groups(dataset)
    }

    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        PyList::new(py, self.into_iter().map(Sample)).map(Bound::into_any)
    }
}

impl Element for AnyBatch {
    fn wrap(dataset: Dataset<Self>) -> Elements {
        Elements::Batches(dataset)
    }

    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Batch::new(self).raising()?.into_bound_py_any(py)
    }
}

impl Element for Sent {
    fn wrap(dataset: Dataset<Self>) -> Elements {
        Elements::CudaBatches(dataset)
    }

    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        self.into_python(py)
    }
}

impl Element for Vec<AnyBatch> {
    fn wrap(dataset: Dataset<Self>) -> Elements {
        Elements::Views(dataset)
    }

    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Views::of(py, self)
    }
}

impl Element for Vec<Sent> {
    fn wrap(dataset: Dataset<Self>) -> Elements {
        Elements::CudaViews(dataset)
    }

    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Views::of(py, self)
    }
}

/// Native batches, which are still to be dressed.
#[pyclass(frozen, module = "feedline._native")]
struct Views(Vec<Py<PyAny>>);

impl Views {
    fn of<T: Element>(py: Python<'_>, views: Vec<T>) -> PyResult<Bound<'_, PyAny>> {
        let natives = views.into_iter().map(|view| view.into_native(py).map(Bound::unbind));
        Self(natives.collect::<PyResult<_>>()?).into_bound_py_any(py)
    }
}

/// Native batches in the Python classes that users see. Anything else is left as it is.
pub fn dressed(native: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    if native.is_exact_instance_of::<Batch>() {
        return native.py().import("feedline._batch")?.call_method1("Batch", (native,));
    }
    if native.is_exact_instance_of::<CudaBatch>() {
        return native.py().import("feedline._cuda")?.call_method1("CudaBatch", (native,));
    }
    if let Ok(views) = native.cast_exact::<Views>() {
        let batches = views.get().0.iter().map(|view| dressed(view.bind(native.py()).clone()));
        let batches = batches.collect::<PyResult<Vec<_>>>()?;
        return native.py().import("feedline._views")?.call_method1("Views", (batches,));
    }
    Ok(native)
}

/// A `Sample`, an image, or a pair of an image and its label.
fn sample_of(value: &Bound<'_, PyAny>, name: &str) -> PyResult<AnySample> {
    if let Ok(sample) = value.cast::<Sample>() {
        return Ok(sample.get().0.clone());
    }
    if value.is_instance_of::<PyDict>() {
        return Err(PyTypeError::new_err(
            "a dict is no sample: map it to a pair of an image and a label or, for Hugging Face's datasets, \
             use HuggingFaceImages",
        ));
    }
    match value.cast::<PyTuple>() {
        Ok(pair) if pair.len() == 2 => Sample::new(name, &pair.get_item(0)?, Some(&pair.get_item(1)?)),
        Ok(_) => {
            Err(PyTypeError::new_err("a sample is a Sample, an image, or a pair of an image and a label"))
        }
        Err(_) => Sample::new(name, value, None),
    }
    .map(|sample| sample.0)
}

impl Elements {
    pub fn labelled<L: Send + 'static>(
        samples: &Dataset<feedline::Sample<L>>,
        label: fn(L) -> Label,
    ) -> Self {
        Self::Samples(converting_labels(samples, label).named("labels"))
    }

    pub fn objects(&self) -> Dataset<Object> {
        fn converted<T: Element>(dataset: &Dataset<T>) -> Dataset<Object> {
            let objects =
                dataset.try_map(|element| with_python(|py| Object::new(py, element.into_python(py)?)));
            objects.named("to Python").weigh_with(|object| object.bytes)
        }
        match self {
            Self::Objects(objects) => objects.clone(),
            other => with_dataset!(other, dataset => converted(dataset)),
        }
    }

    pub fn samples(&self) -> PyResult<Dataset<AnySample>> {
        match self {
            Self::Samples(samples) => Ok(samples.clone()),
            Self::Objects(objects) => {
                let samples = objects.try_map(|object| {
                    let name = object.name.as_deref().unwrap_or(UNNAMED);
                    with_python(|py| sample_of(object.bind(py), name))
                        .map_err(|error| error.with_record(name))
                });
                Ok(samples.named("from Python").weigh_with(bytes_of))
            }
            _ => Err(invalid("this stage takes single samples: put it before batch")),
        }
    }

    pub fn groups(&self) -> PyResult<Dataset<Vec<AnySample>>> {
        let group_of = |object: Object| {
            with_python(|py| object.bind(py).try_iter()?.map(|item| sample_of(&item?, UNNAMED)).collect())
        };
        match self {
            Self::Groups(groups) => Ok(groups.clone()),
            Self::Objects(lists) => Ok(lists
                .try_map(group_of)
                .named("from Python")
                .weigh_with(|group: &Vec<_>| group.iter().map(bytes_of).sum())),
            Self::Samples(_) => Err(invalid("this stage takes lists of samples: put batch before it")),
            Self::Batches(_) | Self::CudaBatches(_) | Self::Views(_) | Self::CudaViews(_) => {
                Err(invalid("these batches are tensors already: give one recipe all the operations"))
            }
        }
    }
}
