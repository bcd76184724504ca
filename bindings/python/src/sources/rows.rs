//! The rows of a Hugging Face data set as a source.
//!
//! Workers read Arrow's memory and local files without the interpreter.

use std::borrow::Cow;
use std::path::PathBuf;
use std::sync::Arc;

use feedline::__python::{
    from_listing_source, hash_of, origin_of_file, sample_of_file, version_of_file,
};
use feedline::{Sample, Source};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyString};

use super::buffer::copy;
use crate::interpreter::errors::invalid;
use crate::interpreter::gil::with_python;
use crate::interpreter::types::{Function, NdArray};
use crate::pipeline::{Elements, LabelOwner, Pipeline};
use crate::values::{AnySample, FieldValue, Label};

/// Where a row's image is.
enum ImageCell {
    Embedded(BufferRange),
    File(PathBuf),
    /// A function gives its bytes, or says why it cannot. They change when the `file` does.
    Fetched {
        fetch: Function,
        file: Option<PathBuf>,
    },
}

/// Some bytes of one of the table's buffers.
#[derive(Clone, Copy)]
struct BufferRange {
    buffer: usize,
    start: usize,
    len: usize,
}

impl ImageCell {
    /// Takes a path, a function, or the three numbers of a range.
    fn of(cell: &Bound<'_, PyAny>, buffers: &[PyBuffer<u8>]) -> PyResult<Self> {
        if cell.is_instance_of::<PyString>() {
            return Ok(Self::File(cell.extract()?));
        }
        if cell.is_callable() {
            let file = cell.getattr("file")?.extract()?;
            return Ok(Self::Fetched {
                fetch: cell.clone().unbind(),
                file,
            });
        }
        let (buffer, start, len) = cell.extract()?;
        let range = BufferRange { buffer, start, len };
        if !range.lies_in(buffers) {
            return Err(invalid(
                "the Arrow table is damaged: an image lies outside its buffer",
            ));
        }
        Ok(Self::Embedded(range))
    }
}

impl BufferRange {
    fn lies_in(self, buffers: &[PyBuffer<u8>]) -> bool {
        let Some(buffer) = buffers.get(self.buffer) else {
            return false;
        };
        buffer.is_c_contiguous() && self.start.saturating_add(self.len) <= buffer.len_bytes()
    }
}

/// The rows' images, which every way of labelling them shares.
struct ImageColumn {
    names: Vec<String>,
    cells: Vec<ImageCell>,
    buffers: Vec<PyBuffer<u8>>,
    /// The version of all the buffers' bytes, if reading them only to see a change would be slow.
    stamp: Option<u64>,
    byte_limit: u64,
}

impl ImageColumn {
    fn bytes_in(&self, range: BufferRange) -> Vec<u8> {
        let mut bytes = vec![0; range.len];
        copy(&self.buffers[range.buffer], range.start, &mut bytes);
        bytes
    }

    fn read(&self, index: usize) -> feedline::Result<Sample<()>> {
        let name = &self.names[index];
        let bytes = match &self.cells[index] {
            ImageCell::Embedded(range) => self.bytes_in(*range),
            ImageCell::File(path) => return sample_of_file(name, path, self.byte_limit),
            ImageCell::Fetched { fetch, .. } => with_python(|py| {
                let fetched = fetch.bind(py).call0()?;
                Ok(fetched.cast::<PyBytes>()?.as_bytes().to_vec())
            })?,
        };
        Ok(Sample::encoded(name, bytes, ()))
    }

    fn version(&self, index: usize) -> u64 {
        match &self.cells[index] {
            ImageCell::Embedded(range) => self
                .stamp
                .unwrap_or_else(|| hash_of(&self.bytes_in(*range))),
            ImageCell::File(file)
            | ImageCell::Fetched {
                file: Some(file), ..
            } => version_of_file(file),
            ImageCell::Fetched { file: None, .. } => self.stamp.unwrap_or(0),
        }
    }

    /// A number that rows share if `select` has made them of one row.
    fn origin(&self, index: usize) -> u64 {
        match &self.cells[index] {
            ImageCell::Embedded(range) => {
                let address = self.buffers[range.buffer].buf_ptr().addr() + range.start;
                hash_of_numbers(&[address, range.len])
            }
            ImageCell::File(path) => origin_of_file(path),
            ImageCell::Fetched { file, .. } => {
                // Python names a row that is chosen again "NAME (copy 2)".
                let name = self.names[index].as_str();
                let first_name = name.rsplit_once(" (copy ").map_or(name, |(first, _)| first);
                origin_of_file(&file.clone().unwrap_or_default().join(first_name))
            }
        }
    }
}

fn hash_of_numbers<T: bytemuck::Pod>(numbers: &[T]) -> u64 {
    hash_of(bytemuck::cast_slice(numbers))
}

struct LabelledRows {
    images: Arc<ImageColumn>,
    labels: Vec<Label>,
    fields: Arc<[FieldColumn]>,
}

/// A field's name, and its value in each row.
///
/// In Python: `tuple[str, Sequence[Any]]`
type FieldColumn = (String, Vec<FieldValue>);

impl LabelledRows {
    fn fields_of(&self, index: usize) -> Vec<(String, FieldValue)> {
        self.fields
            .iter()
            .map(|(name, values)| (name.clone(), values[index].clone()))
            .collect()
    }
}

impl Source for LabelledRows {
    type Item = AnySample;

    fn len(&self) -> usize {
        self.labels.len()
    }

    fn get(&self, index: usize) -> feedline::Result<AnySample> {
        let unlabelled = self.images.read(index)?;
        let mut label = self.labels[index].clone();
        if !self.fields.is_empty() {
            label = Label::WithFields(Box::new(label), self.fields_of(index));
        }
        Ok(unlabelled.map_label(|()| label))
    }

    fn name(&self, index: usize) -> Option<Cow<'_, str>> {
        Some(self.images.names[index].as_str().into())
    }

    fn class(&self, index: usize) -> Option<usize> {
        self.labels[index].class()
    }

    fn origin(&self, index: usize) -> Option<u64> {
        Some(self.images.origin(index))
    }

    /// A disk cache keeps the label too. By itself, it sees only a single class change.
    fn version(&self, index: usize) -> u64 {
        // Disk caches have stored this hash, so these numbers stay.
        let [kind, content] = match &self.labels[index] {
            Label::Classes(classes) => [1, hash_of_numbers(classes)],
            Label::Values(values) => [2, hash_of_numbers(values)],
            _ => [0, 0],
        };
        let version = hash_of_numbers(&[self.images.version(index), kind, content]);
        if self.fields.is_empty() {
            return version;
        }
        let fields = format!("{:?}", self.fields_of(index));
        hash_of_numbers(&[version, hash_of(fields.as_bytes())])
    }
}

#[pyclass(frozen, module = "feedline._native")]
pub struct ImageRows {
    images: Arc<ImageColumn>,
    fields: Arc<[FieldColumn]>,
}

impl ImageRows {
    fn with_labels(&self, labels: Vec<Label>) -> PyResult<Pipeline> {
        let images = self.images.cells.len();
        if labels.len() != images {
            return Err(invalid(format!(
                "there are {} labels for {images} images",
                labels.len()
            )));
        }
        let rows = LabelledRows {
            images: self.images.clone(),
            labels,
            fields: self.fields.clone(),
        };
        let samples = from_listing_source(rows, self.fields.is_empty());
        Pipeline::of(Elements::Samples(samples, LabelOwner::Rust))
    }
}

#[pymethods]
impl ImageRows {
    /// Takes each row's name and cell.
    ///
    /// `mapped` is the table's fingerprint and its files, if it has any.
    #[new]
    fn new(
        rows: Vec<(String, Bound<'_, PyAny>)>,
        buffers: Vec<NdArray<'_>>,
        mapped: Option<(String, Vec<PathBuf>)>,
        byte_limit: u64,
    ) -> PyResult<Self> {
        let buffers = buffers
            .iter()
            .map(PyBuffer::get)
            .collect::<PyResult<Vec<_>>>()?;
        let mut names = Vec::with_capacity(rows.len());
        let mut cells = Vec::with_capacity(rows.len());
        for (name, cell) in rows {
            names.push(name);
            cells.push(ImageCell::of(&cell, &buffers)?);
        }
        let stamp = mapped.map(|(fingerprint, files)| stamp_of(&fingerprint, &files));
        let images = Arc::new(ImageColumn {
            names,
            cells,
            buffers,
            stamp,
            byte_limit,
        });
        Ok(Self {
            images,
            fields: Arc::default(),
        })
    }

    /// The same rows, with these columns beside each label.
    fn with_fields(&self, fields: Vec<FieldColumn>) -> PyResult<Self> {
        if fields
            .iter()
            .any(|(_, values)| values.len() != self.images.cells.len())
        {
            return Err(invalid("a field needs a value for each image"));
        }
        Ok(Self {
            images: self.images.clone(),
            fields: fields.into(),
        })
    }

    fn labelled(&self, labels: Vec<usize>) -> PyResult<Pipeline> {
        self.with_labels(labels.into_iter().map(Label::Class).collect())
    }

    fn multi_labelled(&self, labels: Vec<Vec<usize>>) -> PyResult<Pipeline> {
        self.with_labels(labels.into_iter().map(Label::Classes).collect())
    }

    fn valued(&self, labels: Vec<Vec<f64>>) -> PyResult<Pipeline> {
        self.with_labels(labels.into_iter().map(Label::Values).collect())
    }

    fn unlabelled(&self) -> PyResult<Pipeline> {
        self.with_labels(vec![Label::None; self.images.cells.len()])
    }
}

fn stamp_of(fingerprint: &str, files: &[PathBuf]) -> u64 {
    let mut versions: Vec<_> = files.iter().map(|file| version_of_file(file)).collect();
    versions.push(hash_of(fingerprint.as_bytes()));
    hash_of_numbers(&versions)
}
