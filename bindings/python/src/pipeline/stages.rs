//! The class that has a method for each stage. The package's `_dataset` folder documents them.
//!
//! pyo3 takes all of a class's methods from one block, which is why this file is long.

use std::convert::identity;
use std::path::PathBuf;

use feedline::__python as hidden;
use feedline::{Checkpoint, Dataset};
use pyo3::prelude::*;

use super::cluster::PackedReply;
use super::elements::{Element, Elements, both, divide_dataset, map_dataset, with_dataset};
use super::options::{DecodeOptions, SplitOptions, amount, disk_cache, shard_policy};
use super::pass::Pass;
use crate::devices::Device;
use crate::interpreter::errors::{Raising, check_process, exception, forget_frames};
use crate::interpreter::gil::with_python;
use crate::interpreter::object::Object;
use crate::interpreter::types::{Exception, Function};
use crate::interpreter::warnings;
use crate::profiler::Profiler;
use crate::recipes::recipe_of;
use crate::values::Sample;

/// Returns the pipeline with one more stage, which keeps the type of the elements.
macro_rules! stage {
    ($pipeline:expr, $dataset:ident => $stage:expr) => {
        stage!($pipeline, $dataset => $stage, false)
    };
    ($pipeline:expr, $dataset:ident => $stage:expr, $intended:expr) => {
        Pipeline::of(map_dataset!($pipeline.usable()?, $dataset => $stage).accepted_if($intended))
    };
}

#[pyclass(frozen, module = "feedline._native")]
pub struct Pipeline {
    elements: Elements,
    process: u32,
}

impl Pipeline {
    /// Raises a mistake in the last stage at once, where Python shows the line that made it.
    pub fn of(mut elements: Elements) -> PyResult<Self> {
        with_dataset!(&elements, dataset => dataset.check()).raising()?;
        // The library's stages weigh a sample by its image alone, and Python's labels may be large.
        if let Elements::Samples(samples, _) = &mut elements {
            *samples = hidden::weighed_by(samples, Sample::weight_of);
        }
        Ok(Self {
            elements,
            process: std::process::id(),
        })
    }

    /// Returns the elements, unless this is a child of `fork`. There the pipeline's locks may be
    /// held by threads that do not exist.
    pub fn usable(&self) -> PyResult<&Elements> {
        check_process(self.process, "dataset")?;
        Ok(&self.elements)
    }

    fn pairs(pairs: Vec<(Elements, Elements)>) -> PyResult<Vec<(Self, Self)>> {
        let wrap = |(kept, held_out)| Ok((Self::of(kept)?, Self::of(held_out)?));
        pairs.into_iter().map(wrap).collect()
    }

    /// The elements, which must be pipelines themselves.
    fn inner_datasets(&self) -> PyResult<Dataset<Dataset<Object>>> {
        let dataset_of = |object: Object| {
            with_python(|py| Ok(object.bind(py).cast::<Self>()?.get().elements.objects()))
        };
        Ok(self
            .usable()?
            .objects()
            .try_map(dataset_of)
            .named("from Python"))
    }
}

#[pymethods]
impl Pipeline {
    // Passes

    fn epoch(&self, py: Python<'_>, epoch: u64) -> PyResult<Pass> {
        with_dataset!(self.usable()?, dataset => Pass::of(py.detach(|| dataset.epoch(epoch))))
    }

    fn resume(&self, py: Python<'_>, checkpoint: &str) -> PyResult<Pass> {
        let checkpoint = Checkpoint::from_json(checkpoint).raising()?;
        with_dataset!(self.usable()?, dataset => {
            Pass::of(py.detach(|| dataset.resume(&checkpoint)).raising()?)
        })
    }

    /// Starts epoch 0 for a caller that trains nothing, and so may on any rank.
    fn look(&self, py: Python<'_>) -> PyResult<Pass> {
        with_dataset!(self.usable()?, dataset => {
            Pass::of(py.detach(|| hidden::whole_epoch(dataset, "look")).raising()?)
        })
    }

    /// Raises where `resume` would, and starts no pass.
    fn check_resumes(&self, checkpoint: &str) -> PyResult<()> {
        let checkpoint = Checkpoint::from_json(checkpoint).raising()?;
        with_dataset!(self.usable()?, dataset => hidden::check_resumes(dataset, &checkpoint))
            .raising()
    }

    /// Raises if `world` ranks that each run this would repeat or lose samples.
    fn check_among(&self, world: usize) -> PyResult<()> {
        with_dataset!(&self.elements, dataset => hidden::check_among(dataset, world)).raising()
    }

    /// For ranks that share a shuffle: a name, and a hash on which they must agree.
    fn shared_order(&self, world: usize) -> Option<(u64, u64)> {
        with_dataset!(&self.elements, dataset => hidden::shared_order(dataset, world))
    }

    /// A hash that pipelines share if they begin with the same shuffle or draws.
    fn randomness(&self) -> Option<u64> {
        with_dataset!(&self.elements, dataset => hidden::randomness(dataset))
    }

    fn bad_samples<'py>(&self, py: Python<'py>) -> PyResult<Vec<Exception<'py>>> {
        let errors = with_dataset!(self.usable()?, dataset => py.detach(|| dataset.bad_samples()));
        errors.iter().map(|error| exception(py, error)).collect()
    }

    fn damaged_samples<'py>(&self, py: Python<'py>) -> PyResult<Vec<Exception<'py>>> {
        let errors =
            with_dataset!(self.usable()?, dataset => py.detach(|| dataset.damaged_samples()));
        errors.iter().map(|error| exception(py, error)).collect()
    }

    /// Returns a warning that has not been shown, and counts it as shown.
    fn next_warning(&self, py: Python<'_>) -> Option<String> {
        let all = with_dataset!(self.usable().ok()?, dataset => dataset.warnings());
        warnings::first_new(py, &all)
    }

    // Looking

    fn __repr__(&self) -> String {
        with_dataset!(&self.elements, dataset => format!("{dataset:?}"))
    }

    fn length(&self) -> Option<usize> {
        with_dataset!(&self.elements, dataset => dataset.len())
    }

    fn is_endless(&self) -> bool {
        with_dataset!(&self.elements, dataset => hidden::is_endless(dataset))
    }

    /// Whether the short way must add a shuffle, a buffer of some size, a shard, and `decode`.
    fn needed_stages(&self) -> (bool, Option<usize>, bool, bool) {
        let needed = with_dataset!(&self.elements, dataset => hidden::NeededStages::of(dataset));
        (
            needed.shuffle,
            needed.shuffle_buffer,
            needed.shard,
            needed.decode,
        )
    }

    fn check_can_be_evaluated(&self) -> PyResult<()> {
        with_dataset!(&self.elements, dataset => hidden::check_can_be_evaluated(dataset)).raising()
    }

    fn get<'py>(&self, py: Python<'py>, index: usize) -> PyResult<Bound<'py, PyAny>> {
        with_dataset!(self.usable()?, dataset => {
            py.detach(|| dataset.get(index)).raising()?.into_python(py)
        })
    }

    /// Returns the samples' names, if they are known without a pass.
    fn listed_names(&self, py: Python<'_>) -> PyResult<Option<Vec<String>>> {
        let Elements::Samples(samples, _) = self.usable()? else {
            return Ok(None);
        };
        Ok(py.detach(|| hidden::listed_names(samples)))
    }

    /// Returns the samples' class indices, if they are known without a pass.
    fn listed_labels(&self, py: Python<'_>) -> PyResult<Option<Vec<usize>>> {
        let Elements::Samples(samples, _) = self.usable()? else {
            return Ok(None);
        };
        Ok(py.detach(|| hidden::listed_labels(samples)))
    }

    fn mean_and_std(&self, py: Python<'_>, all_ranks: bool) -> PyResult<(Vec<f32>, Vec<f32>)> {
        let samples = self.usable()?.samples()?;
        let check_signals = || with_python(|py| py.check_signals());
        py.detach(|| hidden::mean_and_std_unless(&samples, all_ranks, check_signals))
            .raising()
    }

    // Settings

    fn seed(&self, seed: u64) -> PyResult<Self> {
        stage!(self, dataset => dataset.seed(seed))
    }

    fn threads(&self, threads: usize) -> PyResult<Self> {
        stage!(self, dataset => dataset.threads(threads))
    }

    fn memory_budget(&self, bytes: usize) -> PyResult<Self> {
        stage!(self, dataset => dataset.memory_budget(bytes))
    }

    fn profile(&self, profiler: &Profiler) -> PyResult<Self> {
        stage!(self, dataset => dataset.profile(&profiler.0))
    }

    fn named(&self, name: &str) -> PyResult<Self> {
        stage!(self, dataset => dataset.named(name))
    }

    fn prefetch(&self, depth: Option<usize>) -> PyResult<Self> {
        stage!(self, dataset => dataset.prefetch(amount(depth)))
    }

    fn skip_errors(&self, limit: usize) -> PyResult<Self> {
        stage!(self, dataset => {
            hidden::lightening_errors(dataset, forget_frames).skip_errors(limit)
        })
    }

    fn replace_errors(&self, limit: usize) -> PyResult<Self> {
        stage!(self, dataset => {
            hidden::lightening_errors(dataset, forget_frames).replace_errors(limit)
        })
    }

    /// Computes at most `most` of the source's elements at once, in all its passes.
    fn limit_calls(&self, most: usize) -> PyResult<Self> {
        Self::of(Elements::Objects(hidden::limiting_calls(
            &self.usable()?.objects(),
            most,
        )))
    }

    /// Says what the labels stand for, so that `concat` can compare them.
    fn name_classes(&self, names: Vec<String>) -> PyResult<Self> {
        stage!(self, dataset => hidden::naming_classes(dataset, &names))
    }

    // Order

    fn shuffle(&self) -> PyResult<Self> {
        stage!(self, dataset => dataset.shuffle())
    }

    fn shuffle_buffer(&self, size: usize, intended: bool) -> PyResult<Self> {
        stage!(self, dataset => dataset.shuffle_buffer(size), intended)
    }

    fn repeat(&self, count: usize) -> PyResult<Self> {
        stage!(self, dataset => dataset.repeat(count))
    }

    fn repeat_forever(&self) -> PyResult<Self> {
        stage!(self, dataset => dataset.repeat_forever())
    }

    fn repeat_each(&self, count: usize) -> PyResult<Self> {
        stage!(self, dataset => dataset.repeat_each(count))
    }

    fn take(&self, count: usize) -> PyResult<Self> {
        stage!(self, dataset => dataset.take(count))
    }

    fn skip(&self, count: usize, intended: bool) -> PyResult<Self> {
        stage!(self, dataset => dataset.skip(count), intended)
    }

    fn select(&self, indices: Vec<usize>, intended: bool) -> PyResult<Self> {
        stage!(self, dataset => dataset.select(indices), intended)
    }

    fn sample_weighted(&self, weights: Vec<f64>, count: usize) -> PyResult<Self> {
        stage!(self, dataset => dataset.sample_weighted(&weights, count))
    }

    fn sample_balanced(&self, count: usize, intended: bool) -> PyResult<Self> {
        stage!(self, dataset => dataset.sample_balanced(count), intended)
    }

    fn assign_classes(&self, classes: Vec<usize>) -> PyResult<Self> {
        stage!(self, dataset => dataset.assign_classes(classes))
    }

    fn shard(&self, rank: usize, world: usize, policy: &str, intended: bool) -> PyResult<Self> {
        let policy = shard_policy(policy)?;
        stage!(self, dataset => dataset.shard(rank, world, policy), intended)
    }

    // Splits

    fn split(&self, fraction: f64, seed: u64, options: SplitOptions) -> PyResult<(Self, Self)> {
        let pairs = divide_dataset!(self.usable()?, dataset => {
            [options.splitter(dataset).split(fraction, seed).raising()?]
        });
        Ok(Self::pairs(pairs)?.remove(0))
    }

    fn stratified_split(
        &self,
        fraction: f64,
        seed: u64,
        options: SplitOptions,
    ) -> PyResult<(Self, Self)> {
        let pairs = divide_dataset!(self.usable()?, dataset => {
            [options.splitter(dataset).stratified_split(fraction, seed).raising()?]
        });
        Ok(Self::pairs(pairs)?.remove(0))
    }

    fn k_folds(&self, k: usize, seed: u64, options: SplitOptions) -> PyResult<Vec<(Self, Self)>> {
        Self::pairs(divide_dataset!(self.usable()?, dataset => {
            options.splitter(dataset).k_folds(k, seed).raising()?
        }))
    }

    // Combining

    fn concat(&self, other: &Self, intended: bool) -> PyResult<Self> {
        Self::of(self.usable()?.concat(other.usable()?).accepted_if(intended))
    }

    /// Mixes the parts of a concatenation that have these lengths.
    fn mix(&self, lengths: Vec<usize>, weights: Vec<f64>) -> PyResult<Self> {
        stage!(self, dataset => hidden::mixing_parts(dataset, &lengths, &weights))
    }

    fn switch_at_epoch(&self, epoch: u64, later: &Self, intended: bool) -> PyResult<Self> {
        Self::of(
            self.usable()?
                .switch_at_epoch(epoch, later.usable()?)
                .accepted_if(intended),
        )
    }

    fn zip(&self, other: &Self, intended: bool) -> PyResult<Self> {
        Self::of(self.usable()?.zip(other.usable()?, intended))
    }

    fn batch(&self, size: usize, drop_remainder: bool) -> PyResult<Self> {
        Self::of(self.usable()?.batch(size, drop_remainder))
    }

    fn unbatch(&self) -> PyResult<Self> {
        Self::of(self.usable()?.unbatch())
    }

    // Caches

    fn cache(&self, bytes: Option<usize>, copy: bool) -> PyResult<Self> {
        let elements = self.usable()?;
        let bytes = bytes.unwrap_or(usize::MAX);
        Self::of(if copy {
            elements.copying_cache(bytes)?
        } else {
            elements.shared_cache(bytes)
        })
    }

    fn cache_on(&self, device: &Device, bytes: usize) -> PyResult<Self> {
        Self::of(self.usable()?.cache_on(&device.0, bytes)?)
    }

    fn cache_on_disk(
        &self,
        folder: PathBuf,
        tag: &str,
        bytes: Option<u64>,
        check: bool,
    ) -> PyResult<Self> {
        Self::of(
            self.usable()?
                .cache_on_disk(&disk_cache(folder, tag, bytes, check))?,
        )
    }

    // Images

    fn decode(&self, options: &DecodeOptions) -> PyResult<Self> {
        Self::of(self.usable()?.decode(options.0.clone())?)
    }

    fn label(&self, field: &str, classes: Option<Vec<String>>) -> PyResult<Self> {
        Self::of(self.usable()?.label(field, classes.as_deref())?)
    }

    fn augment(&self, recipe_json: &str) -> PyResult<Self> {
        Self::of(self.usable()?.augment(&recipe_of(recipe_json)?)?)
    }

    fn augment_on(&self, device: &Device, recipe_json: &str) -> PyResult<Self> {
        Self::of(
            self.usable()?
                .augment_on(&device.0, &recipe_of(recipe_json)?)?,
        )
    }

    fn augment_views_on(&self, device: &Device, recipes_json: Vec<String>) -> PyResult<Self> {
        let recipes = recipes_json.iter().map(|json| recipe_of(json));
        let recipes = recipes.collect::<PyResult<Vec<_>>>()?;
        Self::of(self.usable()?.augment_views_on(&device.0, &recipes)?)
    }

    fn collate(&self) -> PyResult<Self> {
        Self::of(self.usable()?.collate()?)
    }

    #[pyo3(signature = (index, may_fall_back = false))]
    fn to_cuda(&self, py: Python<'_>, index: Option<usize>, may_fall_back: bool) -> PyResult<Self> {
        Self::of(self.usable()?.to_cuda(py, index, may_fall_back)?)
    }

    // Clusters

    /// Each pass calls `connect` with a function that wakes it, and gets its `Tasks`.
    fn distribute(&self, connect: Function) -> PyResult<Self> {
        Self::of(self.usable()?.distribute(connect)?)
    }

    /// Computes one task of a pipeline that is this one, distributed.
    fn compute_task<'py>(&self, py: Python<'py>, task: &[u8]) -> PyResult<PackedReply<'py>> {
        self.usable()?.compute_task(py, task)
    }

    /// A text that says which stages, files, classes and share it has.
    fn identity(&self, py: Python<'_>) -> PyResult<String> {
        Ok(with_dataset!(self.usable()?, dataset => py.detach(|| hidden::identity(dataset))))
    }

    fn has_identity(&self, py: Python<'_>, identity: &str) -> PyResult<bool> {
        with_dataset!(self.usable()?, dataset => {
            py.detach(|| hidden::has_identity(dataset, identity)).raising()
        })
    }

    // Python's functions

    fn map(&self, function: Function) -> PyResult<Self> {
        Self::of(self.usable()?.map(function))
    }

    fn par_map(&self, function: Function, calls: Option<usize>) -> PyResult<Self> {
        Self::of(self.usable()?.par_map(function, amount(calls)))
    }

    fn map_label(&self, function: Function) -> PyResult<Self> {
        Self::of(self.usable()?.map_label(function)?)
    }

    /// Pairs each element with a seed of its own.
    fn with_seeds(&self) -> PyResult<Self> {
        Self::of(self.usable()?.with_seeds())
    }

    /// Drops each element that is this very object.
    fn without(&self, py: Python<'_>, unwanted: Py<PyAny>) -> PyResult<Self> {
        Self::of(self.usable()?.without(Object::new(py, unwanted)?))
    }

    // The elements of these three must be pipelines.

    fn flatten(&self) -> PyResult<Self> {
        Self::of(Elements::of_objects(
            &self.inner_datasets()?.flat_map(identity),
        ))
    }

    fn interleave(&self, cycle: usize, block: usize) -> PyResult<Self> {
        let objects = self.inner_datasets()?.interleave(cycle, block, identity);
        Self::of(Elements::of_objects(&objects))
    }

    fn par_interleave(&self, cycle: usize, block: usize, calls: Option<usize>) -> PyResult<Self> {
        let objects = self
            .inner_datasets()?
            .par_interleave(cycle, block, amount(calls), identity);
        Self::of(Elements::of_objects(&objects))
    }
}
