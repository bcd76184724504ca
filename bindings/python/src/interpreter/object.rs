//! Python objects as elements that worker threads can hold, clone, weigh and store.

use std::sync::Arc;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;
use pyo3::types::PyBytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use serde_bytes::ByteBuf;

use super::gil::with_python;
use super::package::Callable;
use super::weight::weight_of;

static PICKLE: Callable = Callable::new("pickle", "dumps");
static UNPICKLE: Callable = Callable::new("pickle", "loads");

#[derive(Clone)]
pub struct Object {
    /// It is in an `Arc`, since cloning a `Py` needs the GIL.
    value: Arc<Py<PyAny>>,
    /// What it kept alive when it was made.
    pub bytes: usize,
    /// What errors call it, and what a sample that is made of it is called.
    pub name: Option<String>,
}

impl Object {
    pub fn new<'py>(py: Python<'py>, value: impl IntoPyObject<'py>) -> PyResult<Self> {
        let value = value.into_bound_py_any(py)?;
        let bytes = weight_of(&value);
        Ok(Self {
            value: Arc::new(value.unbind()),
            bytes,
            name: None,
        })
    }

    pub fn named(self, name: Option<String>) -> Self {
        Self { name, ..self }
    }

    pub fn bind<'py>(&self, py: Python<'py>) -> &Bound<'py, PyAny> {
        self.value.bind(py)
    }

    /// Python's `is`, which needs no interpreter.
    pub fn is(&self, other: &Self) -> bool {
        self.value.is(&*other.value)
    }
}

// A disk cache stores the pair of the name and the pickle.

impl Serialize for Object {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let pickled = with_python(|py| {
            let pickled = PICKLE.call(py, (self.bind(py),))?;
            Ok(ByteBuf::from(pickled.cast::<PyBytes>()?.as_bytes()))
        });
        let pickled = pickled.map_err(ser::Error::custom)?;
        (&self.name, pickled).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Object {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (name, pickled) = <(Option<String>, ByteBuf)>::deserialize(deserializer)?;
        let object = with_python(|py| {
            let value = UNPICKLE.call(py, (PyBytes::new(py, &pickled),))?;
            Self::new(py, value)
        });
        Ok(object.map_err(de::Error::custom)?.named(name))
    }
}
