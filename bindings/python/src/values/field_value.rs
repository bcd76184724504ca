//! The fields that a table's columns put beside a label. Python gets them as a dict.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use serde::{Deserialize, Serialize};

use crate::interpreter::package::Callable;

pub(super) static NUMPY_ARRAY: Callable = Callable::new("numpy", "array");

/// One cell. Disk caches store the variants' numbers, so add new ones last.
///
/// In Python: `int | float | str | Sequence[int] | Sequence[float] | Sequence[str]`
#[derive(Clone, Debug, FromPyObject, Serialize, Deserialize)]
pub enum FieldValue {
    Integer(i64),
    Float(f64),
    Text(String),
    Integers(Vec<i64>),
    Floats(Vec<f64>),
    Texts(Vec<String>),
}

impl FieldValue {
    /// Reads a label list's fields, each of which is one text, or some numbers.
    pub fn all_of(fields: &feedline::Fields) -> Vec<(String, Self)> {
        fields
            .names()
            .map(|name| (name.to_owned(), Self::of(fields, name)))
            .collect()
    }

    fn of(fields: &feedline::Fields, name: &str) -> Self {
        // Text comes first, since the other two would read text that spells a number.
        if let Ok(text) = fields.text(name) {
            return Self::Text(text.to_owned());
        }
        if let Ok(integers) = fields.integers(name) {
            return match integers[..] {
                [only] => Self::Integer(only),
                _ => Self::Integers(integers),
            };
        }
        let floats = fields.floats(name).unwrap_or_default();
        match floats[..] {
            [only] => Self::Float(only),
            _ => Self::Floats(floats),
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Integer(_) | Self::Float(_) => 0,
            Self::Text(text) => text.len(),
            Self::Integers(integers) => size_of_val(&integers[..]),
            Self::Floats(floats) => size_of_val(&floats[..]),
            Self::Texts(texts) => texts.iter().map(String::len).sum(),
        }
    }

    pub fn to_python<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        match self {
            Self::Integer(integer) => integer.into_bound_py_any(py),
            Self::Float(float) => float.into_bound_py_any(py),
            Self::Text(text) => text.into_bound_py_any(py),
            Self::Integers(integers) => NUMPY_ARRAY.call(py, (integers, "int64")),
            Self::Floats(floats) => NUMPY_ARRAY.call(py, (floats,)),
            Self::Texts(texts) => texts.into_bound_py_any(py),
        }
    }
}
