//! A dataset as Python holds it, with a method for each stage.

use std::convert::identity;
use std::path::PathBuf;

use feedline::__python::{is_endless, listed_labels, listed_names, mean_and_std_unless, weighing_labels};
use feedline::{Augment, Checkpoint, Dataset, DiskCache, Error};
use pyo3::prelude::*;

use crate::arguments::{DecodeOptions, amount, shard_policy};
use crate::cuda;
use crate::devices::Device;
use crate::elements::{Element, Elements, with_dataset};
use crate::errors::{Raising, check_process, exception, invalid};
use crate::gil::with_python;
use crate::object::Object;
use crate::pass::Pass;
use crate::profiler::Profiler;
use crate::sample::Label;
use crate::warnings;

/// Adds a stage that takes elements of any type, and gives the same.
macro_rules! same_type {
    ($pipeline:expr, $dataset:ident => $stage:expr) => {
        Pipeline::of(with_dataset!($pipeline.usable()?, $dataset => Element::wrap($stage)))
    };
}

#[pyclass(frozen, module = "feedline._native")]
pub struct Pipeline {
    elements: Elements,
    process: u32,
}

impl Pipeline {
    /// Raises a mistake in the last stage at once, where Python shows the line that made it.
    pub fn of(elements: Elements) -> PyResult<Self> {
        with_dataset!(&elements, dataset => dataset.check()).raising()?;
        let elements = match elements {
            Elements::Samples(samples) => Elements::Samples(weighing_labels(&samples, Label::heap_bytes)),
            others => others,
        };
        Ok(Self { elements, process: std::process::id() })
    }

    /// Its locks may have been held at a fork, by threads that the child does not have.
    pub fn usable(&self) -> PyResult<&Elements> {
        check_process(self.process, "dataset").map(|()| &self.elements)
    }

    fn pair<T: Element>((kept, held_out): (Dataset<T>, Dataset<T>)) -> PyResult<(Self, Self)> {
        Ok((Self::of(T::wrap(kept))?, Self::of(T::wrap(held_out))?))
    }

    /// The elements, which must be pipelines themselves.
    fn inner_datasets(&self) -> PyResult<Dataset<Dataset<Object>>> {
        let inner =
            |object: Object| with_python(|py| Ok(object.bind(py).cast::<Self>()?.get().elements.objects()));
        Ok(self.usable()?.objects().try_map(inner).named("from Python"))
    }
}

/// In the order of `_dataset.py`, which documents them.
#[pymethods]
impl Pipeline {
    fn epoch(&self, py: Python<'_>, epoch: u64) -> PyResult<Pass> {
        with_dataset!(self.usable()?, dataset => Pass::of(py.detach(|| dataset.epoch(epoch))))
    }

    fn resume(&self, py: Python<'_>, checkpoint: &str) -> PyResult<Pass> {
        let checkpoint = Checkpoint::from_json(checkpoint).raising()?;
        with_dataset!(self.usable()?, dataset => Pass::of(py.detach(|| dataset.resume(&checkpoint)).raising()?))
    }

    fn length(&self) -> Option<usize> {
        with_dataset!(&self.elements, dataset => dataset.len())
    }

    fn bad_samples(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        let errors = with_dataset!(self.usable()?, dataset => py.detach(|| dataset.bad_samples()));
        Ok(errors.iter().map(|error| exception(py, error).into_value(py).into_any()).collect())
    }

    fn damaged_samples(&self, py: Python<'_>) -> PyResult<Vec<Py<PyAny>>> {
        let errors = with_dataset!(self.usable()?, dataset => py.detach(|| dataset.damaged_samples()));
        Ok(errors.iter().map(|error| exception(py, error).into_value(py).into_any()).collect())
    }

    fn next_warning(&self, py: Python<'_>) -> Option<String> {
        warnings::first_new(py, with_dataset!(self.usable().ok()?, dataset => dataset.warnings()))
    }

    fn __repr__(&self) -> String {
        with_dataset!(&self.elements, dataset => format!("{dataset:?}"))
    }

    // Looking

    fn get<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyAny>> {
        with_dataset!(self.usable()?, dataset => py.detach(|| dataset.get(index)).raising()?.into_python(py))
    }

    fn is_endless(&self) -> bool {
        with_dataset!(&self.elements, dataset => is_endless(dataset))
    }

    fn listed_names(&self, py: Python<'_>) -> PyResult<Option<Vec<String>>> {
        let Elements::Samples(samples) = self.usable()? else { return Ok(None) };
        Ok(py.detach(|| listed_names(samples)))
    }

    fn listed_labels(&self, py: Python<'_>) -> PyResult<Option<Vec<usize>>> {
        let Elements::Samples(samples) = self.usable()? else { return Ok(None) };
        Ok(py.detach(|| listed_labels(samples)))
    }

    fn mean_and_std(&self, py: Python<'_>) -> PyResult<(Vec<f32>, Vec<f32>)> {
        let samples = self.usable()?.samples()?;
        py.detach(|| mean_and_std_unless(&samples, || with_python(|py| py.check_signals()))).raising()
    }

    // Settings

    fn seed(&self, seed: u64) -> PyResult<Self> {
        same_type!(self, dataset => dataset.seed(seed))
    }

    fn threads(&self, threads: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.threads(threads))
    }

    fn memory_budget(&self, bytes: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.memory_budget(bytes))
    }

    fn profile(&self, profiler: &Profiler) -> PyResult<Self> {
        same_type!(self, dataset => dataset.profile(&profiler.0))
    }

    fn named(&self, name: &str) -> PyResult<Self> {
        same_type!(self, dataset => dataset.named(name))
    }

    // Order

    fn shuffle(&self) -> PyResult<Self> {
        same_type!(self, dataset => dataset.shuffle())
    }

    fn shuffle_buffer(&self, size: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.shuffle_buffer(size))
    }

    fn repeat(&self, count: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.repeat(count))
    }

    fn repeat_forever(&self) -> PyResult<Self> {
        same_type!(self, dataset => dataset.repeat_forever())
    }

    fn repeat_each(&self, count: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.repeat_each(count))
    }

    fn take(&self, count: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.take(count))
    }

    fn skip(&self, count: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.skip(count))
    }

    fn select(&self, indices: Vec<usize>) -> PyResult<Self> {
        same_type!(self, dataset => dataset.select(indices))
    }

    fn sample_weighted(&self, weights: Vec<f64>, count: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.sample_weighted(&weights, count))
    }

    fn sample_balanced(&self, count: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.sample_balanced(count))
    }

    fn assign_classes(&self, classes: Vec<usize>) -> PyResult<Self> {
        same_type!(self, dataset => dataset.assign_classes(classes))
    }

    fn split(&self, fraction: f64, seed: u64) -> PyResult<(Self, Self)> {
        with_dataset!(self.usable()?, dataset => Self::pair(dataset.split(fraction, seed).raising()?))
    }

    fn stratified_split(&self, fraction: f64, seed: u64) -> PyResult<(Self, Self)> {
        with_dataset!(self.usable()?, dataset => Self::pair(dataset.stratified_split(fraction, seed).raising()?))
    }

    fn k_folds(&self, k: usize, seed: u64) -> PyResult<Vec<(Self, Self)>> {
        with_dataset!(self.usable()?, dataset => {
            dataset.k_folds(k, seed).raising()?.into_iter().map(Self::pair).collect()
        })
    }

    fn shard(&self, rank: usize, world: usize, policy: &str) -> PyResult<Self> {
        same_type!(self, dataset => dataset.shard(rank, world, shard_policy(policy)?))
    }

    fn concat(&self, other: &Self) -> PyResult<Self> {
        Self::of(self.usable()?.concat(other.usable()?))
    }

    fn switch_at_epoch(&self, epoch: u64, later: &Self) -> PyResult<Self> {
        Self::of(self.usable()?.switch_at_epoch(epoch, later.usable()?))
    }

    fn zip(&self, other: &Self) -> PyResult<Self> {
        Self::of(self.usable()?.zip(other.usable()?))
    }

    #[pyo3(signature = (size, *, drop_remainder))]
    fn batch(&self, size: usize, drop_remainder: bool) -> PyResult<Self> {
        Self::of(self.usable()?.batch(size, drop_remainder))
    }

    fn unbatch(&self) -> PyResult<Self> {
        Self::of(self.usable()?.unbatch())
    }

    // Buffers and bad samples

    fn prefetch(&self, depth: Option<usize>) -> PyResult<Self> {
        same_type!(self, dataset => dataset.prefetch(amount(depth)))
    }

    fn cache(&self) -> PyResult<Self> {
        same_type!(self, dataset => dataset.cache())
    }

    fn cache_up_to(&self, bytes: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.cache_up_to(bytes))
    }

    fn cache_on(&self, device: &Device, bytes: usize) -> PyResult<Self> {
        Self::of(Elements::Samples(self.usable()?.samples()?.cache_on(&device.0, bytes)))
    }

    fn cache_on_disk(
        &self,
        folder: PathBuf,
        tag: &str,
        bytes: Option<u64>,
        description: &str,
    ) -> PyResult<Self> {
        let mut cache = DiskCache::new(folder, tag).described_as(description);
        if let Some(bytes) = bytes {
            cache = cache.up_to(bytes);
        }
        match self.usable()? {
            Elements::Samples(samples) => Self::of(Elements::Samples(samples.cache_on_disk(&cache))),
            Elements::Objects(objects) => Self::of(Elements::Objects(objects.cache_on_disk(&cache))),
            Elements::Groups(_)
            | Elements::Batches(_)
            | Elements::CudaBatches(_)
            | Elements::Views(_)
            | Elements::CudaViews(_) => {
                Err(invalid("a disk cache keeps single samples: put it before batch"))
            }
        }
    }

    fn skip_errors(&self, limit: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.skip_errors(limit))
    }

    fn replace_errors(&self, limit: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.replace_errors(limit))
    }

    // Images

    fn decode(&self, options: &DecodeOptions) -> PyResult<Self> {
        Self::of(Elements::Samples(self.usable()?.samples()?.decode_with(options.0.clone())))
    }

    fn label(&self, field: &str, classes: Option<Vec<String>>) -> PyResult<Self> {
        let records = self.usable()?.samples()?.try_map_label(|label| match label {
            Label::Fields(fields) => Ok(fields),
            _ => {
                Err(Error::other("its label is not a record's fields: label() follows a Shards source, once"))
            }
        });
        let labelled = match classes {
            Some(classes) => records.label_with_classes(field, &classes),
            None => records.label(field),
        };
        Self::of(Elements::labelled(&labelled, Label::Class))
    }

    fn augment(&self, recipe_json: &str) -> PyResult<Self> {
        let recipe = Augment::from_json(recipe_json).raising()?;
        Self::of(Elements::Samples(self.usable()?.samples()?.augment(&recipe)))
    }

    fn augment_on(&self, device: &Device, recipe_json: &str) -> PyResult<Self> {
        let recipe = Augment::from_json(recipe_json).raising()?;
        let batches = self.usable()?.groups()?.augment_on(&device.0, &recipe);
        // NumPy reads only host memory. Before `to_cuda`, the batches pass through as they are.
        Self::of(Elements::Batches(if device.0.is_gpu() { batches.prefetch(1).read_back() } else { batches }))
    }

    fn augment_views_on(&self, device: &Device, recipes_json: Vec<String>) -> PyResult<Self> {
        let recipes = recipes_json.iter().map(|json| Augment::from_json(json).raising());
        let views =
            self.usable()?.groups()?.augment_views_on(&device.0, &recipes.collect::<PyResult<Vec<_>>>()?);
        Self::of(Elements::Views(if device.0.is_gpu() { views.prefetch(1).read_back_views() } else { views }))
    }

    fn collate(&self) -> PyResult<Self> {
        Self::of(Elements::Batches(self.usable()?.groups()?.collate()))
    }

    fn to_cuda(&self, py: Python<'_>, index: Option<usize>) -> PyResult<Self> {
        match self.usable()? {
            Elements::Batches(batches) => {
                Self::of(Elements::CudaBatches(py.detach(|| cuda::to_cuda(batches, index)).raising()?))
            }
            Elements::Views(views) => {
                Self::of(Elements::CudaViews(py.detach(|| cuda::views_to_cuda(views, index)).raising()?))
            }
            _ => Err(invalid(
                "to_cuda takes the batches of augment_on or collate, once: put your functions after it",
            )),
        }
    }

    // Python functions

    fn map(&self, function: Py<PyAny>) -> PyResult<Self> {
        Self::of(self.usable()?.map(function))
    }

    fn par_map(&self, function: Py<PyAny>, calls: Option<usize>) -> PyResult<Self> {
        Self::of(self.usable()?.par_map(function, amount(calls)))
    }

    fn with_seeds(&self) -> PyResult<Self> {
        Self::of(self.usable()?.with_seeds())
    }

    fn map_label(&self, function: Py<PyAny>) -> PyResult<Self> {
        Self::of(self.usable()?.map_label(function)?)
    }

    fn without(&self, py: Python<'_>, unwanted: Py<PyAny>) -> PyResult<Self> {
        Self::of(self.usable()?.without(Object::new(py, unwanted)?))
    }

    fn flatten(&self) -> PyResult<Self> {
        Self::of(Object::wrap(self.inner_datasets()?.flat_map(identity)))
    }

    fn interleave(&self, cycle: usize, block: usize) -> PyResult<Self> {
        Self::of(Object::wrap(self.inner_datasets()?.interleave(cycle, block, identity)))
    }

    fn par_interleave(&self, cycle: usize, block: usize, calls: Option<usize>) -> PyResult<Self> {
        Self::of(Object::wrap(self.inner_datasets()?.par_interleave(cycle, block, amount(calls), identity)))
    }
}
