//! A dataset of any of the four element types that Python meets, and the ways between them.
//!
//! Samples stay Rust values for as long as no Python function touches them, so that no worker needs
//! the interpreter. Every generic stage is compiled once for each type.

use feedline::__python::{converting_labels, weighed_by};
use feedline::Dataset;
use pyo3::IntoPyObjectExt;
use pyo3::exceptions::PyTypeError;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyDict, PyList, PyTuple};

use super::augmented::{Augmented, for_user};
use crate::interpreter::errors::invalid;
use crate::interpreter::gil::with_python;
use crate::interpreter::object::Object;
use crate::interpreter::package::FOR_DECODING;
use crate::values::{AnySample, Label, Sample};

const UNNAMED: &str = "a sample without a name";

#[derive(Clone)]
pub enum Elements {
    Objects(Dataset<Object>),
    Samples(Dataset<AnySample>, LabelOwner),
    Groups(Dataset<Vec<AnySample>>, LabelOwner),
    Batches(Dataset<Augmented>, BatchKind),
}

/// Whether a dataset's labels may be Python's objects, which a cache has to copy.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum LabelOwner {
    Rust,
    Python,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum BatchKind {
    One,
    Views,
    /// Either of those, after `to_cuda`.
    Sent,
}

/// Evaluates an expression that is generic in the element type.
macro_rules! with_dataset {
    ($elements:expr, $dataset:ident => $body:expr) => {
        match $elements {
            Elements::Objects($dataset) => $body,
            Elements::Samples($dataset, _) => $body,
            Elements::Groups($dataset, _) => $body,
            Elements::Batches($dataset, _) => $body,
        }
    };
}
pub(crate) use with_dataset;

/// Adds a stage that takes elements of any type, and gives the same type.
macro_rules! map_dataset {
    ($elements:expr, $dataset:ident => $stage:expr) => {
        match $elements {
            Elements::Objects($dataset) => Elements::Objects($stage),
            Elements::Samples($dataset, owner) => Elements::Samples($stage, *owner),
            Elements::Groups($dataset, owner) => Elements::Groups($stage, *owner),
            Elements::Batches($dataset, kind) => Elements::Batches($stage, *kind),
        }
    };
}
pub(crate) use map_dataset;

/// Adds stages that give pairs of datasets of the same type. They may fail.
macro_rules! divide_dataset {
    ($elements:expr, $dataset:ident => $pairs:expr) => {
        match $elements {
            Elements::Objects($dataset) => both($pairs, Elements::Objects),
            Elements::Samples($dataset, owner) => {
                both($pairs, |side| Elements::Samples(side, *owner))
            }
            Elements::Groups($dataset, owner) => {
                both($pairs, |side| Elements::Groups(side, *owner))
            }
            Elements::Batches($dataset, kind) => {
                both($pairs, |side| Elements::Batches(side, *kind))
            }
        }
    };
}
pub(crate) use divide_dataset;

/// Wraps both sides of each pair, for `divide_dataset`.
pub fn both<T>(
    pairs: impl IntoIterator<Item = (Dataset<T>, Dataset<T>)>,
    wrap: impl Fn(Dataset<T>) -> Elements,
) -> Vec<(Elements, Elements)> {
    pairs
        .into_iter()
        .map(|(kept, held_out)| (wrap(kept), wrap(held_out)))
        .collect()
}

pub trait Element: Clone + Send + Sync + 'static {
    /// Makes an object of the native module. It runs no Python code, and so no signal handler.
    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>>;

    /// Makes the object that users see.
    fn into_python(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        for_user(self.into_native(py)?)
    }

    /// What an error that concerns it calls it.
    fn name(&self) -> Option<&str> {
        None
    }
}

impl Element for Object {
    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Ok(self.bind(py).clone())
    }

    fn name(&self) -> Option<&str> {
        self.name.as_deref()
    }
}

impl Element for AnySample {
    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        Sample(self).into_bound_py_any(py)
    }

    fn name(&self) -> Option<&str> {
        Some(self.name())
    }
}

impl Element for Vec<AnySample> {
    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        PyList::new(py, self.into_iter().map(Sample)).map(Bound::into_any)
    }
}

impl Element for Augmented {
    fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        self.into_native(py)
    }
}

/// What is done to each Python image before it becomes a sample's.
type Prepare = for<'py> fn(Bound<'py, PyAny>) -> PyResult<Bound<'py, PyAny>>;

impl Elements {
    pub fn of_objects(objects: &Dataset<Object>) -> Self {
        Self::Objects(objects.weigh_with(|object| object.bytes))
    }

    /// Takes a source's samples, whose labels have one of Rust's types.
    pub fn labelled<L: Send + 'static>(
        samples: &Dataset<feedline::Sample<L>>,
        label: fn(L) -> Label,
    ) -> Self {
        Self::Samples(
            converting_labels(samples, label).named("labels"),
            LabelOwner::Rust,
        )
    }

    pub fn label_owner(&self) -> LabelOwner {
        match self {
            Self::Samples(_, owner) | Self::Groups(_, owner) => *owner,
            Self::Objects(_) | Self::Batches(..) => LabelOwner::Python,
        }
    }

    /// The elements as Python's objects.
    pub fn objects(&self) -> Dataset<Object> {
        fn to_python<T: Element>(dataset: &Dataset<T>) -> Dataset<Object> {
            let convert = |element: T| with_python(|py| Object::new(py, element.into_python(py)?));
            dataset
                .try_map(convert)
                .named("to Python")
                .weigh_with(|object| object.bytes)
        }
        match self {
            Self::Objects(objects) => objects.clone(),
            Self::Samples(samples, _) => to_python(samples),
            Self::Groups(groups, _) => to_python(groups),
            Self::Batches(batches, _) => to_python(batches),
        }
    }

    /// The elements as samples, for a stage that takes those.
    pub fn samples(&self) -> PyResult<Dataset<AnySample>> {
        self.samples_prepared_by(|image| Ok(image))
    }

    /// As [`samples`](Self::samples), for `decode`, which can lay transparency over a colour.
    pub fn samples_to_decode(&self) -> PyResult<Dataset<AnySample>> {
        self.samples_prepared_by(|image| {
            if image.is_instance_of::<PyBytes>() {
                return Ok(image);
            }
            FOR_DECODING.call(image.py(), (image,))
        })
    }

    fn samples_prepared_by(&self, prepare: Prepare) -> PyResult<Dataset<AnySample>> {
        let convert = move |object: Object| {
            let name = object.name.as_deref().unwrap_or(UNNAMED);
            let sample = with_python(|py| sample_of(object.bind(py), name, prepare));
            sample.map_err(|error| error.with_record(name))
        };
        match self {
            Self::Samples(samples, _) => Ok(samples.clone()),
            Self::Objects(objects) => {
                let samples = objects.try_map(convert).named("from Python");
                Ok(weighed_by(&samples, Sample::weight_of))
            }
            Self::Groups(..) | Self::Batches(..) => Err(invalid(
                "this stage takes single samples: put it before batch",
            )),
        }
    }

    /// The elements as lists of samples, for a stage that takes those.
    pub fn groups(&self) -> PyResult<Dataset<Vec<AnySample>>> {
        match self {
            Self::Groups(groups, _) => Ok(groups.clone()),
            Self::Objects(lists) => {
                let groups = lists.try_map(group_of).named("from Python");
                Ok(groups.weigh_with(|group| group.iter().map(Sample::weight_of).sum()))
            }
            Self::Samples(..) => Err(invalid(
                "this stage takes lists of samples: put batch before it",
            )),
            Self::Batches(..) => Err(invalid(
                "these batches are tensors already: give one recipe all the operations",
            )),
        }
    }
}

fn group_of(list: Object) -> feedline::Result<Vec<AnySample>> {
    with_python(|py| {
        let items = list.bind(py).try_iter()?;
        items
            .map(|item| sample_of(&item?, UNNAMED, |image| Ok(image)))
            .collect()
    })
}

/// Takes a `Sample`, an image, or a pair of an image and its label.
fn sample_of(value: &Bound<'_, PyAny>, name: &str, prepare: Prepare) -> PyResult<AnySample> {
    if let Ok(sample) = value.cast::<Sample>() {
        return Ok(sample.get().0.clone());
    }
    if value.is_instance_of::<PyDict>() {
        return Err(PyTypeError::new_err(
            "a dict is no sample: map it to a pair of an image and a label or, for Hugging Face's \
             datasets, use HuggingFaceImages",
        ));
    }
    let Ok(pair) = value.cast::<PyTuple>() else {
        return Ok(Sample::new(name, &prepare(value.clone())?, None)?.0);
    };
    if pair.len() != 2 {
        return Err(PyTypeError::new_err(
            "a sample is a Sample, an image, or a pair of an image and a label",
        ));
    }
    let image = prepare(pair.get_item(0)?)?;
    let label = pair.get_item(1)?;
    Ok(Sample::new(name, &image, Some(&label))?.0)
}
