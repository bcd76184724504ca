//! Python objects as elements that worker threads can hold, clone, weigh and store.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};

use crate::gil::with_python;
use crate::weight::weight_of;

#[derive(Clone)]
pub struct Object {
    value: Arc<Py<PyAny>>,
    pub bytes: usize,
    /// What errors call it, and a sample that is made of it.
    pub name: Option<String>,
}

impl Object {
    pub fn new<'py>(py: Python<'py>, value: impl IntoPyObject<'py>) -> PyResult<Self> {
        let value = value.into_bound_py_any(py)?;
        Ok(Self { bytes: weight_of(&value), value: Arc::new(value.unbind()), name: None })
    }

    pub fn named(self, name: Option<String>) -> Self {
        Self { name, ..self }
    }

    pub fn bind<'py>(&self, py: Python<'py>) -> &Bound<'py, PyAny> {
        self.value.bind(py)
    }

    /// Needs no interpreter.
    pub fn is(&self, other: &Self) -> bool {
        self.value.is(&*other.value)
    }
}

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pickled = with_python(|py| {
            let pickled = py.import("pickle")?.call_method1("dumps", (self.bind(py),))?;
            Ok(pickled.cast::<PyBytes>()?.as_bytes().to_vec())
        });
        (&self.name, serde_bytes::ByteBuf::from(pickled.map_err(ser::Error::custom)?)).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, pickled): (_, serde_bytes::ByteBuf) = Deserialize::deserialize(deserializer)?;
        with_python(|py| {
            Self::new(py, py.import("pickle")?.call_method1("loads", (PyBytes::new(py, &pickled),))?)
        })
        .map(|object| object.named(name))
        .map_err(de::Error::custom)
    }
}
