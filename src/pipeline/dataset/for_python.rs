//! What the Python binding needs of the engine besides the public API. None of it changes a fingerprint.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Dataset, DiskCache, Iter};
use crate::error::{Error, Result};
use crate::pipeline::random::mix;
use crate::pipeline::runtime::CallLimit;

/// Computes at most `most` elements at once, in all passes over all the datasets that are made from this one.
pub fn limiting_calls<T: Send + 'static>(source: &Dataset<T>, most: usize) -> Dataset<T> {
    let limit = CallLimit::new(most);
    source.around(move |call, value| limit.within(call.run, || value.compute(call.run)))
}

/// Gives a `copy` in the place of each value, which may be lazy.
pub fn copying<T: Send + 'static>(dataset: &Dataset<T>, copy: fn(T) -> Result<T>) -> Dataset<T> {
    dataset.around(move |call, value| copy(value.compute(call.run)?))
}

/// As `cache_on_disk`, for values that may be the `same` and still be serialized differently.
pub fn cache_on_disk_comparing<T: Serialize + DeserializeOwned + Send + 'static>(
    dataset: &Dataset<T>,
    cache: &DiskCache,
    same: fn(&T, &T) -> bool,
) -> Dataset<T> {
    dataset.cached_on_disk(cache, same)
}

/// For a dataset that the binding's own function made of `input`, which a disk cache need not check.
pub fn with_own_function<T, U: Send + 'static>(input: &Dataset<T>, dataset: &Dataset<U>) -> Dataset<U> {
    dataset.configured(|outline| outline.is_opaque = input.outline.is_opaque)
}

/// Has a later `skip_errors` or `replace_errors` call `lighten` on each error that it keeps.
pub fn lightening_errors<T: Send + 'static>(dataset: &Dataset<T>, lighten: fn(&Error)) -> Dataset<T> {
    dataset.configured(|outline| outline.lighten_error = Some(lighten))
}

/// Says what the labels stand for, so that `concat` can compare them.
pub fn naming_classes<T: Send + 'static>(dataset: &Dataset<T>, names: &[String]) -> Dataset<T> {
    dataset.with_class_names(names)
}

/// Epoch 0, for a `caller` that only looks at it, and so may on any rank.
pub fn whole_epoch<T: Send + 'static>(dataset: &Dataset<T>, caller: &'static str) -> Result<Iter<T>> {
    dataset.whole_epoch(caller)
}

/// Fails if this pipeline, run by each of `world` ranks, would repeat or lose samples.
pub fn check_among<T>(dataset: &Dataset<T>, world: usize) -> Result<()> {
    dataset.outline.check_among(world)
}

/// If `world` ranks share shuffled elements: a name for the pipeline, and a hash on which they must agree.
pub fn shared_order<T>(dataset: &Dataset<T>, world: usize) -> Option<(u64, u64)> {
    let deal = dataset.outline.deal.filter(|deal| deal.world == world)?;
    Some((deal.stages, mix([deal.fingerprint, dataset.outline.settings.seed.unwrap_or(0)])))
}

/// A hash that pipelines share if they begin with the same shuffle or draws. `None` without any, or without an end.
pub fn randomness<T>(dataset: &Dataset<T>) -> Option<u64> {
    let first = dataset.outline.first_random.filter(|_| !dataset.outline.is_endless)?;
    Some(mix([first, dataset.outline.settings.seed.unwrap_or(0)]))
}
