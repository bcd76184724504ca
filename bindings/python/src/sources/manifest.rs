//! Images that a list labels.

use std::path::PathBuf;

use feedline::Column;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::interpreter::errors::Raising;
use crate::pipeline::{Elements, Pipeline};
use crate::values::Label;

/// In Python: `str | int`
#[derive(FromPyObject)]
enum NameOrPosition {
    Name(String),
    Position(usize),
}

impl NameOrPosition {
    fn column(&self) -> &dyn Column {
        match self {
            Self::Name(name) => name,
            Self::Position(position) => position,
        }
    }
}

#[pyclass(frozen, module = "feedline._native")]
pub struct Manifest(feedline::Manifest);

#[pymethods]
impl Manifest {
    #[staticmethod]
    fn open(
        py: Python<'_>,
        list: PathBuf,
        folder: PathBuf,
        id_column: NameOrPosition,
    ) -> PyResult<Self> {
        let opened = py.detach(|| feedline::Manifest::open(list, folder, id_column.column()));
        opened.map(Self).raising()
    }

    #[staticmethod]
    fn from_columns(
        py: Python<'_>,
        columns: Vec<(String, Vec<PyBackedStr>)>,
        folder: PathBuf,
        id_column: NameOrPosition,
    ) -> PyResult<Self> {
        // The strings are only lent, so that they are released while the GIL is held.
        let lent = columns.iter().map(|(name, cells)| (name, cells));
        let made = py.detach(|| feedline::Manifest::from_columns(lent, folder, id_column.column()));
        made.map(Self).raising()
    }

    fn with_options(
        &self,
        classes: Option<Vec<String>>,
        label_separator: Option<char>,
        label_pattern: Option<&str>,
        byte_limit: Option<u64>,
        exact_ids: bool,
    ) -> Self {
        let mut manifest = self.0.clone();
        if exact_ids {
            manifest = manifest.exact_ids();
        }
        if let Some(classes) = classes {
            manifest = manifest.with_classes(&classes);
        }
        if let Some(separator) = label_separator {
            manifest = manifest.label_separator(separator);
        }
        if let Some(pattern) = label_pattern {
            manifest = manifest.label_pattern(pattern);
        }
        if let Some(bytes) = byte_limit {
            manifest = manifest.byte_limit(bytes);
        }
        Self(manifest)
    }

    fn names(&self) -> Vec<&str> {
        self.0.names().collect()
    }

    fn columns(&self) -> Vec<&str> {
        self.0.columns().collect()
    }

    fn classes(&self, column: NameOrPosition) -> PyResult<Vec<String>> {
        self.0.classes(column.column()).raising()
    }

    fn labels(&self, column: NameOrPosition) -> PyResult<Vec<Vec<usize>>> {
        self.0.labels(column.column()).raising()
    }

    fn labelled(&self, column: NameOrPosition) -> PyResult<Pipeline> {
        let samples = self.0.labelled(column.column()).raising()?;
        Pipeline::of(Elements::labelled(&samples, Label::Class))
    }

    fn multi_labelled(&self, column: NameOrPosition) -> PyResult<Pipeline> {
        let samples = self.0.multi_labelled(column.column()).raising()?;
        Pipeline::of(Elements::labelled(&samples, Label::Classes))
    }

    fn valued(&self, columns: Vec<NameOrPosition>, missing: Option<f64>) -> PyResult<Pipeline> {
        let mut manifest = self.0.clone();
        if let Some(value) = missing {
            manifest = manifest.missing_value(value);
        }
        let columns: Vec<_> = columns.iter().map(NameOrPosition::column).collect();
        let samples = manifest.valued(&columns).raising()?;
        Pipeline::of(Elements::labelled(&samples, Label::Values))
    }

    fn unlabelled(&self) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&self.0.unlabelled(), |()| Label::None))
    }
}
