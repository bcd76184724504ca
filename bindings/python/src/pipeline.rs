//! A dataset as Python holds it, with a method for each stage.

use std::convert::identity;
use std::path::PathBuf;

use feedline::__python::{
    check_among, is_endless, lightening_errors, limiting_calls, listed_labels, listed_names,
    mean_and_std_unless, naming_classes, randomness, shared_order, weighing_labels, whole_epoch,
    with_own_function,
};
use feedline::{Augment, Checkpoint, Dataset, DiskCache, Error, Splitter};
use pyo3::prelude::*;

use crate::arguments::{DecodeOptions, amount, shard_policy};
use crate::cuda;
use crate::devices::Device;
use crate::elements::{Element, Elements, with_dataset};
use crate::errors::{Raising, check_process, exception, invalid};
use crate::functions::forget_frames;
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
    ($pipeline:expr, $dataset:ident => $stage:expr, $intended:expr) => {
        Pipeline::of(with_dataset!($pipeline.usable()?, $dataset => Element::wrap($stage)).accepted_if($intended))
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

/// Each element's group, if any, whether to separate copies, and whether to use full paths.
type SplitOptions = (Option<Vec<String>>, bool, bool);

fn splitter<T: Element>(
    dataset: &Dataset<T>,
    (groups, separate_copies, full_paths): SplitOptions,
) -> Splitter<T> {
    let mut splitter = dataset.splitter();
    if let Some(groups) = groups {
        splitter = splitter.groups(groups);
    }
    if separate_copies {
        splitter = splitter.separate_copies();
    }
    if full_paths {
        splitter = splitter.full_paths();
    }
    splitter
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

    fn look(&self, py: Python<'_>) -> PyResult<Pass> {
        with_dataset!(self.usable()?, dataset => Pass::of(py.detach(|| whole_epoch(dataset, "look")).raising()?))
    }

    fn check_among(&self, world: usize) -> PyResult<()> {
        with_dataset!(&self.elements, dataset => check_among(dataset, world)).raising()
    }

    fn shared_order(&self, world: usize) -> Option<(u64, u64)> {
        with_dataset!(&self.elements, dataset => shared_order(dataset, world))
    }

    fn randomness(&self) -> Option<u64> {
        with_dataset!(&self.elements, dataset => randomness(dataset))
    }

    fn length(&self) -> Option<usize> {
        with_dataset!(&self.elements, dataset => dataset.len())
    }

    fn check_resumes(&self, checkpoint: &str) -> PyResult<()> {
        let checkpoint = Checkpoint::from_json(checkpoint).raising()?;
        with_dataset!(self.usable()?, dataset => feedline::__python::check_resumes(dataset, &checkpoint))
            .raising()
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

    fn mean_and_std(&self, py: Python<'_>, all_ranks: bool) -> PyResult<(Vec<f32>, Vec<f32>)> {
        let samples = self.usable()?.samples()?;
        py.detach(|| mean_and_std_unless(&samples, all_ranks, || with_python(|py| py.check_signals())))
            .raising()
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

    fn limit_calls(&self, most: usize) -> PyResult<Self> {
        same_type!(self, dataset => limiting_calls(dataset, most))
    }

    fn name_classes(&self, names: Vec<String>) -> PyResult<Self> {
        same_type!(self, dataset => naming_classes(dataset, &names))
    }

    // Order

    fn shuffle(&self) -> PyResult<Self> {
        same_type!(self, dataset => dataset.shuffle())
    }

    fn shuffle_buffer(&self, size: usize, intended: bool) -> PyResult<Self> {
        same_type!(self, dataset => dataset.shuffle_buffer(size), intended)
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

    fn skip(&self, count: usize, intended: bool) -> PyResult<Self> {
        same_type!(self, dataset => dataset.skip(count), intended)
    }

    fn select(&self, indices: Vec<usize>, intended: bool) -> PyResult<Self> {
        same_type!(self, dataset => dataset.select(indices), intended)
    }

    fn sample_weighted(&self, weights: Vec<f64>, count: usize) -> PyResult<Self> {
        same_type!(self, dataset => dataset.sample_weighted(&weights, count))
    }

    fn sample_balanced(&self, count: usize, intended: bool) -> PyResult<Self> {
        same_type!(self, dataset => dataset.sample_balanced(count), intended)
    }

    fn assign_classes(&self, classes: Vec<usize>) -> PyResult<Self> {
        same_type!(self, dataset => dataset.assign_classes(classes))
    }

    fn split(&self, fraction: f64, seed: u64, options: SplitOptions) -> PyResult<(Self, Self)> {
        with_dataset!(self.usable()?, dataset => Self::pair(splitter(dataset, options).split(fraction, seed).raising()?))
    }

    fn stratified_split(&self, fraction: f64, seed: u64, options: SplitOptions) -> PyResult<(Self, Self)> {
        with_dataset!(self.usable()?, dataset => {
            Self::pair(splitter(dataset, options).stratified_split(fraction, seed).raising()?)
        })
    }

    fn k_folds(&self, k: usize, seed: u64, options: SplitOptions) -> PyResult<Vec<(Self, Self)>> {
        with_dataset!(self.usable()?, dataset => {
            splitter(dataset, options).k_folds(k, seed).raising()?.into_iter().map(Self::pair).collect()
        })
    }

    fn shard(&self, rank: usize, world: usize, policy: &str, intended: bool) -> PyResult<Self> {
        same_type!(self, dataset => dataset.shard(rank, world, shard_policy(policy)?), intended)
    }

    fn concat(&self, other: &Self, intended: bool) -> PyResult<Self> {
        Self::of(self.usable()?.concat(other.usable()?).accepted_if(intended))
    }

    fn switch_at_epoch(&self, epoch: u64, later: &Self, intended: bool) -> PyResult<Self> {
        Self::of(self.usable()?.switch_at_epoch(epoch, later.usable()?).accepted_if(intended))
    }

    fn zip(&self, other: &Self, intended: bool) -> PyResult<Self> {
        Self::of(self.usable()?.zip(other.usable()?, intended))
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

    fn cache(&self, bytes: Option<usize>, copy: bool) -> PyResult<Self> {
        Self::of(self.usable()?.cache(bytes.unwrap_or(usize::MAX), copy)?)
    }

    fn cache_on(&self, device: &Device, bytes: usize) -> PyResult<Self> {
        Self::of(self.usable()?.cache_on(&device.0, bytes)?)
    }

    fn cache_on_disk(&self, folder: PathBuf, tag: &str, bytes: Option<u64>, check: bool) -> PyResult<Self> {
        let mut cache = DiskCache::new(folder, tag);
        if let Some(bytes) = bytes {
            cache = cache.up_to(bytes);
        }
        if !check {
            cache = cache.unchecked();
        }
        Self::of(self.usable()?.cache_on_disk(&cache)?)
    }

    fn skip_errors(&self, limit: usize) -> PyResult<Self> {
        same_type!(self, dataset => lightening_errors(dataset, forget_frames).skip_errors(limit))
    }

    fn replace_errors(&self, limit: usize) -> PyResult<Self> {
        same_type!(self, dataset => lightening_errors(dataset, forget_frames).replace_errors(limit))
    }

    // Images

    fn decode(&self, options: &DecodeOptions) -> PyResult<Self> {
        Self::of(Elements::Samples(self.usable()?.samples()?.decode_with(options.0.clone())))
    }

    fn label(&self, field: &str, classes: Option<Vec<String>>) -> PyResult<Self> {
        let samples = self.usable()?.samples()?;
        let records = samples.try_map_label(|label| match label {
            Label::Fields(fields) => Ok(fields),
            _ => {
                Err(Error::other("its label is not a record's fields: label() follows a Shards source, once"))
            }
        });
        let records = with_own_function(&records);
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
        Self::of(Elements::Batches(if device.may_be_gpu() {
            batches.prefetch(1).read_back()
        } else {
            batches
        }))
    }

    fn augment_views_on(&self, device: &Device, recipes_json: Vec<String>) -> PyResult<Self> {
        let recipes = recipes_json.iter().map(|json| Augment::from_json(json).raising());
        let views =
            self.usable()?.groups()?.augment_views_on(&device.0, &recipes.collect::<PyResult<Vec<_>>>()?);
        Self::of(Elements::Views(if device.may_be_gpu() {
            views.prefetch(1).read_back_views()
        } else {
            views
        }))
    }

    fn collate(&self) -> PyResult<Self> {
        Self::of(Elements::Batches(self.usable()?.groups()?.collate()))
    }

    #[pyo3(signature = (index, may_fall_back = false))]
    fn to_cuda(&self, py: Python<'_>, index: Option<usize>, may_fall_back: bool) -> PyResult<Self> {
        match self.usable()? {
            Elements::Batches(batches) => Self::of(Elements::CudaBatches(
                py.detach(|| cuda::to_cuda(batches, index, may_fall_back)).raising()?,
            )),
            Elements::Views(views) => Self::of(Elements::CudaViews(
                py.detach(|| cuda::views_to_cuda(views, index, may_fall_back)).raising()?,
            )),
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
