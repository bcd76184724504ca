//! Folders of images, and the lists that label them.

use std::path::PathBuf;

use pyo3::prelude::*;
use pyo3::pybacked::PyBackedStr;

use crate::elements::Elements;
use crate::errors::Raising;
use crate::pipeline::Pipeline;
use crate::sample::Label;

#[pyclass(frozen, module = "feedline._native")]
pub struct FolderOptions(feedline::FolderOptions);

#[pymethods]
impl FolderOptions {
    #[new]
    fn new(any_extension: bool, skip_litter: bool, byte_limit: Option<u64>) -> Self {
        let mut options = feedline::ImageFolder::options();
        if any_extension {
            options = options.any_extension();
        }
        if skip_litter {
            options = options.skip_litter();
        }
        if let Some(bytes) = byte_limit {
            options = options.byte_limit(bytes);
        }
        Self(options)
    }

    fn open(
        &self,
        py: Python<'_>,
        root: PathBuf,
        classes: Option<Vec<String>>,
        numeric: bool,
        label_pattern: Option<&str>,
    ) -> PyResult<ImageFolder> {
        let mut options = self.0.clone();
        if let Some(classes) = classes {
            options = options.classes(&classes);
        }
        if numeric {
            options = options.numeric();
        }
        if let Some(pattern) = label_pattern {
            options = options.label_pattern(pattern);
        }
        py.detach(|| options.open(root)).raising().map(ImageFolder)
    }

    fn unlabelled(&self, py: Python<'_>, root: PathBuf) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&py.detach(|| self.0.unlabelled(root)).raising()?, |()| Label::None))
    }
}

#[pyclass(frozen, module = "feedline._native")]
pub struct ImageFolder(feedline::ImageFolder);

#[pymethods]
impl ImageFolder {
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

#[pyclass(frozen, module = "feedline._native")]
pub struct Manifest(feedline::Manifest);

#[pymethods]
impl Manifest {
    #[staticmethod]
    fn open(py: Python<'_>, list: PathBuf, folder: PathBuf, id_column: &str) -> PyResult<Self> {
        py.detach(|| feedline::Manifest::open(list, folder, id_column)).raising().map(Self)
    }

    #[staticmethod]
    fn open_by_position(py: Python<'_>, list: PathBuf, folder: PathBuf, id_column: usize) -> PyResult<Self> {
        py.detach(|| feedline::Manifest::open_by_position(list, folder, id_column)).raising().map(Self)
    }

    #[staticmethod]
    fn from_columns(
        py: Python<'_>,
        columns: Vec<(String, Vec<PyBackedStr>)>,
        folder: PathBuf,
        id_column: &str,
    ) -> PyResult<Self> {
        // Borrowed, so that the strings are released while the GIL is held.
        let borrowed = columns.iter().map(|(name, cells)| (name, cells));
        py.detach(|| feedline::Manifest::from_columns(borrowed, folder, id_column)).raising().map(Self)
    }

    fn with_options(
        &self,
        classes: Option<Vec<String>>,
        label_separator: Option<char>,
        label_pattern: Option<&str>,
        byte_limit: Option<u64>,
    ) -> Self {
        let mut manifest = self.0.clone();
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

    fn valued(&self, columns: Vec<String>, missing: Option<f64>) -> PyResult<Pipeline> {
        let mut manifest = self.0.clone();
        if let Some(value) = missing {
            manifest = manifest.missing_value(value);
        }
        Pipeline::of(Elements::labelled(&manifest.valued(&columns).raising()?, Label::Values))
    }

    fn unlabelled(&self) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&self.0.unlabelled(), |()| Label::None))
    }
}
