//! A sample's label, of any type.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::{PyDict, PyInt, PyList};
use serde::{Deserialize, Serialize};

use super::field_value::{FieldValue, NUMPY_ARRAY};
use super::fields::Fields;
use crate::interpreter::gil::with_python;
use crate::interpreter::object::Object;

/// Where a label that is a dict has its class.
pub const CLASS_KEY: &str = "label";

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
    /// A source's label, and other columns of its row. Python gets a new dict each time.
    WithFields(Box<Label>, Vec<(String, FieldValue)>),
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

    pub fn with_fields(self, fields: &feedline::Fields) -> Self {
        Self::WithFields(Box::new(self), FieldValue::all_of(fields))
    }

    /// The classes that a preview shows for it.
    pub fn shown_classes(&self) -> Vec<usize> {
        match self {
            Self::Class(class) => vec![*class],
            Self::Classes(classes) => classes.clone(),
            Self::WithFields(label, _) => label.shown_classes(),
            // An object that is no class is shown without one.
            Self::Object(object) => {
                with_python(|py| classes_in(object.bind(py))).unwrap_or_default()
            }
            Self::None | Self::Values(_) | Self::Fields(_) => Vec::new(),
        }
    }

    /// The class, if that is all there is to it.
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
            Self::WithFields(label, fields) => {
                let texts = fields
                    .iter()
                    .map(|(name, value)| name.len() + value.heap_bytes());
                label.heap_bytes() + size_of_val(&fields[..]) + texts.sum::<usize>()
            }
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
            Self::WithFields(label, fields) => {
                let dict = PyDict::new(py);
                if !matches!(**label, Self::None) {
                    dict.set_item(CLASS_KEY, label.to_python(py)?)?;
                }
                for (name, value) in fields {
                    dict.set_item(name, value.to_python(py)?)?;
                }
                Ok(dict.into_any())
            }
        }
    }
}

/// Reads a class index or a list of them, which may be in a dict.
fn classes_in(label: &Bound<'_, PyAny>) -> PyResult<Vec<usize>> {
    if label.is_instance_of::<PyDict>() {
        return classes_in(&label.get_item(CLASS_KEY)?);
    }
    if label.is_instance_of::<PyList>() {
        return label.extract();
    }
    Ok(vec![label.extract()?])
}
