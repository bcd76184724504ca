//! The rows of a Hugging Face data set as a source. Workers read Arrow's memory and local files without
//! the interpreter.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use feedline::__python::{from_listing_source, hash_of, origin_of_file, sample_of_file, version_of_file};
use feedline::{Sample, Source};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use crate::arrays::copy;
use crate::elements::Elements;
use crate::errors::invalid;
use crate::gil::with_python;
use crate::pipeline::Pipeline;
use crate::sample::{AnySample, Label};

/// Where a row's image is.
enum Cell {
    Embedded {
        buffer: usize,
        start: usize,
        len: usize,
    },
    File(PathBuf),
    /// A function gives its bytes, or says why it cannot. They change when the file does, if there is one.
    Fetched {
        fetch: Py<PyAny>,
        file: Option<PathBuf>,
    },
}

impl Cell {
    fn of(cell: &Bound<'_, PyAny>, buffers: &[PyBuffer<u8>]) -> PyResult<Self> {
        if cell.is_instance_of::<PyString>() {
            return Ok(Self::File(cell.extract()?));
        }
        if cell.is_callable() {
            return Ok(Self::Fetched {
                file: cell.getattr("file")?.extract()?,
                fetch: cell.clone().unbind(),
            });
        }
        let (buffer, start, len): (usize, usize, usize) = cell.extract()?;
        let fits = |all: &PyBuffer<u8>| all.is_c_contiguous() && start.saturating_add(len) <= all.len_bytes();
        if !buffers.get(buffer).is_some_and(fits) {
            return Err(invalid("the Arrow table is damaged: an image lies outside its buffer"));
        }
        Ok(Self::Embedded { buffer, start, len })
    }
}

struct Images {
    names: Vec<String>,
    cells: Vec<Cell>,
    buffers: Vec<PyBuffer<u8>>,
    /// Stands for the buffers' bytes, if reading them only to see a change would be slow.
    stamp: Option<u64>,
    byte_limit: u64,
}

impl Images {
    fn embedded(&self, buffer: usize, start: usize, len: usize) -> Vec<u8> {
        let mut bytes = vec![0; len];
        copy(&self.buffers[buffer], start, &mut bytes);
        bytes
    }

    fn read(&self, index: usize) -> feedline::Result<Sample<()>> {
        let name = &self.names[index];
        let bytes = match &self.cells[index] {
            &Cell::Embedded { buffer, start, len } => self.embedded(buffer, start, len),
            Cell::File(path) => return sample_of_file(name, path, self.byte_limit),
            Cell::Fetched { fetch, .. } => {
                with_python(|py| Ok(fetch.bind(py).call0()?.cast::<PyBytes>()?.as_bytes().to_vec()))?
            }
        };
        Ok(Sample::encoded(name, bytes, ()))
    }

    fn version(&self, index: usize) -> u64 {
        match &self.cells[index] {
            &Cell::Embedded { buffer, start, len } => {
                self.stamp.unwrap_or_else(|| hash_of(&self.embedded(buffer, start, len)))
            }
            Cell::File(file) | Cell::Fetched { file: Some(file), .. } => version_of_file(file),
            Cell::Fetched { file: None, .. } => self.stamp.unwrap_or(0),
        }
    }
}

struct Rows {
    images: Arc<Images>,
    labels: Vec<Label>,
}

impl Source for Rows {
    type Item = AnySample;

    fn len(&self) -> usize {
        self.labels.len()
    }

    fn get(&self, index: usize) -> feedline::Result<AnySample> {
        Ok(self.images.read(index)?.map_label(|()| self.labels[index].clone()))
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        Some(self.images.names[index].as_str().into())
    }

    fn class(&self, index: usize) -> Option<usize> {
        if let Label::Class(class) = self.labels[index] { Some(class) } else { None }
    }

    /// A row that `select` has repeated has the same cell each time.
    fn origin(&self, index: usize) -> Option<u64> {
        Some(match &self.images.cells[index] {
            &Cell::Embedded { buffer, start, len } => {
                let address = self.images.buffers[buffer].buf_ptr().addr() + start;
                hash_of(bytemuck::cast_slice(&[address, len]))
            }
            Cell::File(path) => origin_of_file(path),
            Cell::Fetched { file, .. } => {
                let name = &self.images.names[index];
                let first_name = name.rsplit_once(" (copy ").map_or(name.as_str(), |(first, _)| first);
                origin_of_file(&file.clone().unwrap_or_default().join(first_name))
            }
        })
    }

    /// A disk cache keeps the label too, and by itself sees only a single class change.
    fn version(&self, index: usize) -> u64 {
        let label = match &self.labels[index] {
            Label::Classes(classes) => [1, hash_of(bytemuck::cast_slice(classes))],
            Label::Values(values) => [2, hash_of(bytemuck::cast_slice(values))],
            Label::None | Label::Class(_) | Label::Fields(_) | Label::Object(_) => [0, 0],
        };
        hash_of(bytemuck::cast_slice(&[self.images.version(index), label[0], label[1]]))
    }
}

#[pyclass(frozen, module = "feedline._native")]
pub struct ImageRows(Arc<Images>);

impl ImageRows {
    fn with_labels(&self, labels: impl Iterator<Item = Label>) -> PyResult<Pipeline> {
        let labels: Vec<_> = labels.collect();
        if labels.len() != self.0.cells.len() {
            return Err(invalid(format!(
                "there are {} labels for {} images",
                labels.len(),
                self.0.cells.len()
            )));
        }
        Pipeline::of(Elements::Samples(from_listing_source(Rows { images: self.0.clone(), labels })))
    }
}

#[pymethods]
impl ImageRows {
    /// `mapped` is the table's fingerprint and its files, if it has any.
    #[new]
    fn new(
        rows: Vec<(String, Bound<'_, PyAny>)>,
        buffers: Vec<Bound<'_, PyAny>>,
        mapped: Option<(String, Vec<PathBuf>)>,
        byte_limit: u64,
    ) -> PyResult<Self> {
        let buffers = buffers.iter().map(PyBuffer::get).collect::<PyResult<Vec<_>>>()?;
        let cells = rows.iter().map(|(_, cell)| Cell::of(cell, &buffers)).collect::<PyResult<_>>()?;
        let names = rows.into_iter().map(|(name, _)| name).collect();
        let stamp = mapped.map(|(fingerprint, files)| {
            let mut versions: Vec<_> = files.iter().map(|file| version_of_file(file)).collect();
            versions.push(hash_of(fingerprint.as_bytes()));
            hash_of(bytemuck::cast_slice(&versions))
        });
        Ok(Self(Arc::new(Images { names, cells, buffers, stamp, byte_limit })))
    }

    fn labelled(&self, labels: Vec<usize>) -> PyResult<Pipeline> {
        self.with_labels(labels.into_iter().map(Label::Class))
    }

    fn multi_labelled(&self, labels: Vec<Vec<usize>>) -> PyResult<Pipeline> {
        self.with_labels(labels.into_iter().map(Label::Classes))
    }

    fn valued(&self, labels: Vec<Vec<f64>>) -> PyResult<Pipeline> {
        self.with_labels(labels.into_iter().map(Label::Values))
    }

    fn unlabelled(&self) -> PyResult<Pipeline> {
        self.with_labels(std::iter::repeat_n(Label::None, self.0.cells.len()))
    }
}
