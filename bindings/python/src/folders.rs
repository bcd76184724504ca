//! Folders of images, and the lists that label them.

use std::path::PathBuf;

use feedline::{Column, Splits};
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
    fn new(
        any_extension: Option<bool>,
        skip_litter: Option<bool>,
        skip_unsupported: bool,
        name_encoding: Option<&str>,
        byte_limit: Option<u64>,
    ) -> Self {
        let mut options = feedline::ImageFolder::options();
        if let Some(any) = any_extension {
            options = if any { options.any_extension() } else { options.image_extensions_only() };
        }
        if let Some(skips) = skip_litter {
            options = if skips { options.skip_litter() } else { options.keep_litter() };
        }
        if skip_unsupported {
            options = options.skip_unsupported();
        }
        if let Some(encoding) = name_encoding {
            options = options.name_encoding(encoding);
        }
        if let Some(bytes) = byte_limit {
            options = options.byte_limit(bytes);
        }
        Self(options)
    }

    fn labelling(
        &self,
        classes: Option<Vec<String>>,
        numeric: Option<bool>,
        label_pattern: Option<&str>,
    ) -> Self {
        let mut options = self.0.clone();
        if let Some(classes) = classes {
            options = options.classes(&classes);
        }
        if let Some(numeric) = numeric {
            options = if numeric { options.numeric() } else { options.text_order() };
        }
        if let Some(pattern) = label_pattern {
            options = options.label_pattern(pattern);
        }
        Self(options)
    }

    fn open(&self, py: Python<'_>, root: PathBuf) -> PyResult<ImageFolder> {
        py.detach(|| self.0.open(root)).raising().map(ImageFolder)
    }

    fn splits(&self, py: Python<'_>, root: PathBuf) -> PyResult<[Option<ImageFolder>; 3]> {
        let Splits { train, val, test } = py.detach(|| self.0.splits(root)).raising()?;
        Ok([Some(train), val, test].map(|split| split.map(ImageFolder)))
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
    fn open(py: Python<'_>, list: PathBuf, folder: PathBuf, id_column: &str) -> PyResult<Self> {
        py.detach(|| feedline::Manifest::open(list, folder, id_column)).raising().map(Self)
    }

    #[staticmethod]
    fn open_by_position(py: Python<'_>, list: PathBuf, folder: PathBuf, id_column: usize) -> PyResult<Self> {
        py.detach(|| feedline::Manifest::open(list, folder, id_column)).raising().map(Self)
    }

    #[staticmethod]
    fn from_columns(
        py: Python<'_>,
        columns: Vec<(String, Vec<PyBackedStr>)>,
        folder: PathBuf,
        id_column: NameOrPosition,
    ) -> PyResult<Self> {
        // Borrowed, so that the strings are released while the GIL is held.
        let borrowed = columns.iter().map(|(name, cells)| (name, cells));
        py.detach(|| feedline::Manifest::from_columns(borrowed, folder, id_column.column()))
            .raising()
            .map(Self)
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
        Pipeline::of(Elements::labelled(&self.0.labelled(column.column()).raising()?, Label::Class))
    }

    fn multi_labelled(&self, column: NameOrPosition) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&self.0.multi_labelled(column.column()).raising()?, Label::Classes))
    }

    fn valued(&self, columns: Vec<NameOrPosition>, missing: Option<f64>) -> PyResult<Pipeline> {
        let mut manifest = self.0.clone();
        if let Some(value) = missing {
            manifest = manifest.missing_value(value);
        }
        let columns: Vec<_> = columns.iter().map(NameOrPosition::column).collect();
        Pipeline::of(Elements::labelled(&manifest.valued(&columns).raising()?, Label::Values))
    }

    fn unlabelled(&self) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&self.0.unlabelled(), |()| Label::None))
    }
}
