//! Images in a subfolder for each class.

use feedline::Splits;
use pyo3::prelude::*;

use super::location::PathOrRemote;
use crate::interpreter::errors::Raising;
use crate::pipeline::{Elements, Pipeline};
use crate::values::Label;

/// The keywords of Python's `ImageFolder`. `None` leaves an option at its default.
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
            options = if any {
                options.any_extension()
            } else {
                options.image_extensions_only()
            };
        }
        if let Some(skips) = skip_litter {
            options = if skips {
                options.skip_litter()
            } else {
                options.keep_litter()
            };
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

    /// Adds the options that choose the labels.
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
            options = if numeric {
                options.numeric()
            } else {
                options.text_order()
            };
        }
        if let Some(pattern) = label_pattern {
            options = options.label_pattern(pattern);
        }
        Self(options)
    }

    fn open(&self, py: Python<'_>, root: PathOrRemote) -> PyResult<ImageFolder> {
        let root = root.location()?;
        py.detach(|| self.0.open(root)).raising().map(ImageFolder)
    }

    /// Opens train, val and test.
    fn splits(
        &self,
        py: Python<'_>,
        root: PathOrRemote,
    ) -> PyResult<(ImageFolder, Option<ImageFolder>, Option<ImageFolder>)> {
        let root = root.location()?;
        let Splits { train, val, test } = py.detach(|| self.0.splits(root)).raising()?;
        Ok((
            ImageFolder(train),
            val.map(ImageFolder),
            test.map(ImageFolder),
        ))
    }

    fn unlabelled(&self, py: Python<'_>, root: PathOrRemote) -> PyResult<Pipeline> {
        let root = root.location()?;
        let samples = py.detach(|| self.0.unlabelled(root)).raising()?;
        Pipeline::of(Elements::labelled(&samples, |()| Label::None))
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
