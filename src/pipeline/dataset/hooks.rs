//! What a binding to another language needs of the engine besides the public API.
//!
//! None of it changes a fingerprint.

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{Dataset, DiskCache, Iter, Mark, Outline, Value};
use crate::error::{BoxError, Error, Result};
use crate::pipeline::random::mix;
use crate::pipeline::runtime::CallLimit;

/// Computes at most `most` elements at once, in all passes over all the datasets that are made
/// from this one.
pub fn limiting_calls<T: Send + 'static>(source: &Dataset<T>, most: usize) -> Dataset<T> {
    let limit = CallLimit::new(most);
    source.around(move |call, value| limit.within(call.run, || value.compute(call.run)))
}

/// Gives a `copy` in the place of each value, which may be unfinished.
pub fn copying<T: Send + 'static>(dataset: &Dataset<T>, copy: fn(T) -> Result<T>) -> Dataset<T> {
    dataset.around(move |call, value| copy(value.compute(call.run)?))
}

/// Gives each value another type, with no stage of its own. The values may be unfinished.
pub fn converted<T: Send + 'static, U: Send + 'static>(
    dataset: &Dataset<T>,
    convert: fn(T) -> U,
) -> Dataset<U> {
    let convert_value = move |value: Value<T>| match value {
        Value::Ready(ready) => Value::Ready(ready.map(convert)),
        Value::Deferred(work) => Value::deferred(move |run| work(run).map(convert)),
    };
    dataset.moving_as(move |input| {
        let outline = Outline::clone(&input.outline);
        input.elementwise(
            outline,
            |request| request,
            move |_, element| element.with_value(convert_value),
        )
    })
}

/// As `try_from_generator`, for a generator that is told the epoch, and shuffles by it.
pub fn reshuffled_generator<T, I, OpenError, ItemError>(
    open: impl Fn(u64) -> Result<I, OpenError> + Send + Sync + 'static,
) -> Dataset<T>
where
    T: Send + 'static,
    I: IntoIterator<Item = Result<T, ItemError>, IntoIter: Send + 'static>,
    OpenError: Into<BoxError>,
    ItemError: Into<BoxError>,
{
    Dataset::from_generator_of_epochs(open).configured(|outline| {
        outline.last.shuffles = true;
        outline.last.random_from = Some(outline.fingerprint);
        outline.last.why_uncacheable = Some(
            "the stream shuffles itself, so a cache could not tell its elements apart: cache it \
             unshuffled, and put a shuffle_buffer after the cache",
        );
    })
}

/// As `cache_on_disk`, for values that may be the `same` and still be serialized differently.
pub fn cache_on_disk_comparing<T: Serialize + DeserializeOwned + Send + 'static>(
    dataset: &Dataset<T>,
    cache: &DiskCache,
    same: fn(&T, &T) -> bool,
) -> Dataset<T> {
    dataset.cached_on_disk(cache, same)
}

/// Says that the last stage calls the binding's own function, which a disk cache need not check.
pub fn with_own_function<T: Send + 'static>(dataset: &Dataset<T>) -> Dataset<T> {
    dataset.configured(|outline| outline.last.is_opaque = false)
}

/// Has a later `skip_errors` or `replace_errors` call `lighten` on each error that it keeps.
pub fn lightening_errors<T: Send + 'static>(
    dataset: &Dataset<T>,
    lighten: fn(&Error),
) -> Dataset<T> {
    dataset.configured(|outline| outline.last.lighten_error = Some(lighten))
}

/// Says what the labels stand for, so that `concat` can compare them.
pub fn naming_classes<T: Send + 'static>(dataset: &Dataset<T>, names: &[String]) -> Dataset<T> {
    dataset.with_class_names(names)
}

/// Mixes the consecutive parts of a concatenation that have these lengths, as `Dataset::mix` does.
pub fn mixing_parts<T: Send + 'static>(
    joined: &Dataset<T>,
    lengths: &[usize],
    weights: &[f64],
) -> Dataset<T> {
    joined.mixing_parts(lengths, weights)
}

/// Starts epoch 0 for a `caller` that only looks at it, and so may do that on any rank.
pub fn whole_epoch<T: Send + 'static>(
    dataset: &Dataset<T>,
    caller: &'static str,
) -> Result<Iter<T>> {
    dataset.whole_epoch(caller)
}

/// The marks of the rows of the element that was delivered last, even if a `map` has made
/// something else of a batch. An element that never was a batch has one mark.
pub fn marks_of_last<T>(pass: &Iter<T>) -> Vec<Mark> {
    let tag = pass.last_tag();
    tag.marks_of_members(tag.members.as_ref().map_or(1, |members| members.len()))
}

/// Fails if this pipeline, run by each of `world` ranks, would repeat or lose samples.
pub fn check_among<T>(dataset: &Dataset<T>, world: usize) -> Result<()> {
    dataset.outline.check_among(world)
}

/// If `world` ranks share shuffled elements, returns a name for the pipeline, and a hash on which
/// the ranks must agree.
pub fn shared_order<T>(dataset: &Dataset<T>, world: usize) -> Option<(u64, u64)> {
    let order = dataset
        .outline
        .stages()
        .find_map(|stage| stage.shared_order)?;
    if order.world != world {
        return None;
    }
    Some((
        order.stages,
        mix([order.fingerprint, dataset.outline.seed()]),
    ))
}

/// A hash that pipelines share if they begin with the same shuffle or draws. It is `None` for one
/// that has neither, or that is endless.
pub fn randomness<T>(dataset: &Dataset<T>) -> Option<u64> {
    let outline = &dataset.outline;
    if outline.is_endless {
        return None;
    }
    let first = outline.stages().find_map(|stage| stage.random_from)?;
    Some(mix([first, outline.seed()]))
}
