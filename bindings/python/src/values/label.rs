//! A sample's label, of any type.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyInt;
use serde::{Deserialize, Serialize};

use super::fields::Fields;
use crate::interpreter::object::Object;
use crate::interpreter::package::Callable;

static NUMPY_ARRAY: Callable = Callable::new("numpy", "array");

/// The sources' own labels need no interpreter. Any other is an `Object`.
///
/// Disk caches store the variants' numbers, so add new ones last.
#[derive(Clone, Serialize, Deserialize)]
pub enum Label {
    None,
    Class(usize),
    Classes(Vec<usize>),
    Values(Vec<f64>),
    Fields(feedline::Fields),
    Object(Object),
}

impl Label {
    pub fn of(value: &Bound<'_, PyAny>) -> PyResult<Self> {
        if value.is_none() {
            return Ok(Self::None);
        }
        if let Ok(fields) = value.cast::<Fields>() {
            return Ok(Self::Fields(fields.get().0.clone()));
        }
        // A subclass of int, such as bool, must come back as what it is.
        if value.is_exact_instance_of::<PyInt>()
            && let Ok(class) = value.extract()
        {
            return Ok(Self::Class(class));
        }
        Object::new(value.py(), value).map(Self::Object)
    }

    pub fn class(&self) -> Option<usize> {
        match self {
            Self::Class(class) => Some(*class),
            _ => None,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::None | Self::Class(_) => 0,
            Self::Classes(classes) => size_of_val(&classes[..]),
            Self::Values(values) => size_of_val(&values[..]),
            Self::Fields(fields) => feedline::__python::bytes_of_fields(fields),
            Self::Object(object) => object.bytes,
        }
    }

    pub fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::None => Ok(py.None().into_bound(py)),
            Self::Class(class) => class.into_bound_py_any(py),
            Self::Classes(classes) => classes.into_bound_py_any(py),
            Self::Values(values) => NUMPY_ARRAY.call(py, (values,)),
            Self::Fields(fields) => Fields(fields.clone()).into_bound_py_any(py),
            Self::Object(object) => Ok(object.bind(py).clone()),
        }
    }
}
