//! The label of a record from a shard.

use pyo3::prelude::*;

use crate::interpreter::errors::Raising;

/// What a record holds besides its image.
///
/// Asking for a field that is missing is an error that lists those there are. A null
/// within a list is NaN to `floats`, empty to `texts`, and an error to `integers`.
#[pyclass(frozen, module = "feedline")]
pub struct Fields(pub feedline::Fields);

#[pymethods]
impl Fields {
    /// The fields' names.
    #[getter]
    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    /// Reads a field that holds one string of bytes.
    fn bytes(&self, name: &str) -> PyResult<&[u8]> {
        self.0.bytes(name).raising()
    }

    /// Reads a field that holds one string of UTF-8.
    fn text(&self, name: &str) -> PyResult<&str> {
        self.0.text(name).raising()
    }

    /// Reads a field that holds any number of strings of UTF-8.
    fn texts(&self, name: &str) -> PyResult<Vec<&str>> {
        self.0.texts(name).raising()
    }

    /// Reads a field of integers, or of text that spells them.
    fn integers(&self, name: &str) -> PyResult<Vec<i64>> {
        self.0.integers(name).raising()
    }

    /// Reads a field of numbers, or of text that spells them.
    fn floats(&self, name: &str) -> PyResult<Vec<f64>> {
        self.0.floats(name).raising()
    }

    fn __deepcopy__(&self, _memo: &Bound<'_, PyAny>) -> Self {
        Self(self.0.clone())
    }

    fn __repr__(&self) -> String {
        format!("Fields({:?})", self.0)
    }
}
