//! TFRecord, WebDataset and Parquet.

use std::path::PathBuf;

use feedline::__python::{indexed_unless, whole_epoch};
use feedline::TfRecordWriter;
use pyo3::prelude::*;

use super::location::PathOrRemote;
use crate::interpreter::errors::Raising;
use crate::interpreter::gil::with_python;
use crate::interpreter::object::Object;
use crate::pipeline::{Elements, Pipeline, amount};
use crate::values::{AnySample, Label};

/// One file of `Shards`.
#[pyclass(frozen, module = "feedline")]
pub struct Shard(feedline::Shard);

#[pymethods]
impl Shard {
    /// Its path from the last folder that the pattern spells out.
    ///
    /// Any secret that a URL has there is left out.
    #[getter]
    fn name(&self) -> &str {
        self.0.name()
    }
}

#[pyclass(frozen, module = "feedline._native")]
pub struct Shards(feedline::Shards);

#[pymethods]
impl Shards {
    #[staticmethod]
    fn tfrecord(py: Python<'_>, place: PathOrRemote) -> PyResult<Self> {
        let location = place.location()?;
        py.detach(|| feedline::Shards::tfrecord(location))
            .map(Self)
            .raising()
    }

    #[staticmethod]
    fn webdataset(py: Python<'_>, place: PathOrRemote) -> PyResult<Self> {
        let location = place.location()?;
        py.detach(|| feedline::Shards::webdataset(location))
            .map(Self)
            .raising()
    }

    #[staticmethod]
    fn parquet(py: Python<'_>, place: PathOrRemote) -> PyResult<Self> {
        let location = place.location()?;
        py.detach(|| feedline::Shards::parquet(location))
            .map(Self)
            .raising()
    }

    #[staticmethod]
    fn tfds(folder: PathBuf, split: &str) -> PyResult<Self> {
        feedline::Shards::tfds(folder, split).map(Self).raising()
    }

    fn image_field(&self, field: &str) -> Self {
        Self(self.0.clone().image_field(field))
    }

    fn name_field(&self, field: &str) -> Self {
        Self(self.0.clone().name_field(field))
    }

    fn interleave(&self, cycle: usize, calls: Option<usize>) -> Self {
        Self(self.0.clone().interleave(cycle, amount(calls)))
    }

    fn byte_limit(&self, bytes: u64) -> Self {
        Self(self.0.clone().byte_limit(bytes))
    }

    fn allow_missing(&self) -> Self {
        Self(self.0.clone().allow_missing())
    }

    fn classes(&self, py: Python<'_>, field: &str) -> PyResult<Vec<String>> {
        py.detach(|| self.0.classes(field)).raising()
    }

    fn stream(&self) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&self.0.stream(), Label::Fields))
    }

    fn stream_for_rank(&self, samples: usize, rank: usize, world: usize) -> PyResult<Pipeline> {
        let records = self.0.stream_for_rank(samples, rank, world);
        Pipeline::of(Elements::labelled(&records, Label::Fields))
    }

    fn indexed(&self, py: Python<'_>) -> PyResult<Pipeline> {
        let check_signals = || with_python(|py| py.check_signals());
        let records = py
            .detach(|| indexed_unless(&self.0, check_signals))
            .raising()?;
        Pipeline::of(Elements::labelled(&records, Label::Fields))
    }

    fn files(&self) -> PyResult<Pipeline> {
        let files = self
            .0
            .files()
            .try_map(|shard| with_python(|py| Object::new(py, Shard(shard))));
        Pipeline::of(Elements::of_objects(&files.named("to Python")))
    }

    fn read(&self, files: &Pipeline) -> PyResult<Pipeline> {
        let shard =
            |object: Object| with_python(|py| Ok(object.bind(py).cast::<Shard>()?.get().0.clone()));
        let files = files
            .usable()?
            .objects()
            .try_map(shard)
            .named("from Python");
        Pipeline::of(Elements::labelled(&self.0.read(&files), Label::Fields))
    }
}

#[pyfunction]
pub fn write_tfrecords(
    py: Python<'_>,
    samples: &Pipeline,
    prefix: PathBuf,
    samples_per_shard: usize,
    gzip: bool,
) -> PyResult<Vec<PathBuf>> {
    let mut writer = TfRecordWriter::new(prefix).samples_per_shard(samples_per_shard);
    if gzip {
        writer = writer.gzip();
    }
    let samples = samples.usable()?.samples()?;
    let written = py.detach(|| {
        let pass = whole_epoch(&samples, "write_tfrecords")?;
        writer.write(pass.map(|sample| with_class(sample?)))
    });
    written.raising()
}

/// Gives a sample its class index, of whatever type of integer its label is.
fn with_class(sample: AnySample) -> feedline::Result<feedline::Sample> {
    let class = with_python(|py| {
        // This is also what lets Ctrl-C end a long write.
        py.check_signals()?;
        sample.label().to_python(py)?.extract::<usize>()
    });
    let class = class.map_err(|error| error.with_record(sample.name()))?;
    Ok(sample.map_label(|_| class))
}
