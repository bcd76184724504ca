//! TFRecord, WebDataset and Parquet.

use std::collections::HashMap;
use std::path::PathBuf;
use std::time::Duration;

use feedline::{Error, Location, Remote, TfRecordWriter};
use pyo3::prelude::*;

use crate::arguments::amount;
use crate::elements::{Element, Elements};
use crate::errors::{Raising, invalid};
use crate::gil::with_python;
use crate::object::Object;
use crate::pipeline::Pipeline;
use crate::sample::{AnySample, Label};

/// A path, or Python's `Remote`.
#[derive(FromPyObject)]
enum Place {
    Local(PathBuf),
    Remote {
        url: String,
        options: HashMap<String, String>,
        headers: Option<HashMap<String, String>>,
        timeout: f64,
        retries: usize,
    },
}

impl Place {
    fn location(self) -> PyResult<Location> {
        Ok(match self {
            Self::Local(path) => path.into(),
            Self::Remote { url, options, headers, timeout, retries } => {
                let timeout = Duration::try_from_secs_f64(timeout)
                    .map_err(|cause| invalid(format!("timeout: {cause}")))?;
                let remote = Remote::new(&url).timeout(timeout).retries(retries);
                let remote = options.iter().fold(remote, |remote, (key, value)| remote.option(key, value));
                headers
                    .iter()
                    .flatten()
                    .fold(remote, |remote, (name, value)| remote.header(name, value))
                    .into()
            }
        })
    }
}

/// One file of `Shards`.
#[pyclass(frozen, module = "feedline")]
pub struct Shard(feedline::Shard);

#[pymethods]
impl Shard {
    /// Its path from the last folder that the pattern spells out, without any secret that a URL has there.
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
    fn tfrecord(py: Python<'_>, place: Place) -> PyResult<Self> {
        let location = place.location()?;
        py.detach(|| feedline::Shards::tfrecord(location)).map(Self).raising()
    }

    #[staticmethod]
    fn webdataset(py: Python<'_>, place: Place) -> PyResult<Self> {
        let location = place.location()?;
        py.detach(|| feedline::Shards::webdataset(location)).map(Self).raising()
    }

    #[staticmethod]
    fn parquet(py: Python<'_>, place: Place) -> PyResult<Self> {
        let location = place.location()?;
        py.detach(|| feedline::Shards::parquet(location)).map(Self).raising()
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

    fn indexed(&self, py: Python<'_>) -> PyResult<Pipeline> {
        Pipeline::of(Elements::labelled(&py.detach(|| self.0.indexed()).raising()?, Label::Fields))
    }

    fn files(&self) -> PyResult<Pipeline> {
        let files = self.0.files().try_map(|shard| with_python(|py| Object::new(py, Shard(shard))));
        Pipeline::of(Object::wrap(files.named("to Python")))
    }

    fn read(&self, files: &Pipeline) -> PyResult<Pipeline> {
        let shard = |object: Object| with_python(|py| Ok(object.bind(py).cast::<Shard>()?.get().0.clone()));
        let files = files.usable()?.objects().try_map(shard).named("from Python");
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
    let writer = TfRecordWriter::new(prefix).samples_per_shard(samples_per_shard);
    let writer = if gzip { writer.gzip() } else { writer };
    let samples = samples.usable()?.samples()?;
    let with_class = |sample: AnySample| {
        // Also lets Ctrl-C end a long write.
        let class = with_python(|py| {
            py.check_signals().and_then(|()| sample.label().to_python(py)?.extract::<usize>())
        });
        class
            .map_err(|error: Error| error.with_record(sample.name()))
            .map(|class| sample.map_label(|_| class))
    };
    py.detach(|| {
        writer.write(
            feedline::__python::whole_epoch(&samples, "write_tfrecords")?.map(|sample| with_class(sample?)),
        )
    })
    .raising()
}
