//! Caches of Python's objects, which can be changed in place, and whose pickles may differ between
//! runs.

use feedline::__python::{cache_on_disk_comparing, copying};
use feedline::{Dataset, Device, DiskCache, Error};
use pyo3::prelude::*;

use super::elements::{BatchKind, Element, Elements, LabelOwner, map_dataset};
use crate::interpreter::errors::invalid;
use crate::interpreter::gil::with_python;
use crate::interpreter::object::Object;
use crate::interpreter::package::{COPIED, SAME};
use crate::values::{AnySample, Label};

impl Elements {
    /// A cache that shares its values with the stages before it and after it.
    pub fn shared_cache(&self, bytes: usize) -> Self {
        map_dataset!(self, dataset => dataset.cache_up_to(bytes))
    }

    /// A cache in which no later change in place shows.
    pub fn copying_cache(&self, bytes: usize) -> PyResult<Self> {
        match self {
            Self::Objects(objects) => {
                let cached = between_copies(objects, copy_object, |input| input.cache_up_to(bytes));
                Ok(Self::Objects(cached))
            }
            Self::Samples(samples, LabelOwner::Python) => {
                let cached = between_copies(samples, copy_label, |input| input.cache_up_to(bytes));
                Ok(Self::Samples(cached, LabelOwner::Python))
            }
            Self::Groups(groups, LabelOwner::Python) => {
                let copy_labels = |group: Vec<_>| group.into_iter().map(copy_label).collect();
                let cached = between_copies(groups, copy_labels, |input| input.cache_up_to(bytes));
                Ok(Self::Groups(cached, LabelOwner::Python))
            }
            Self::Batches(_, BatchKind::Sent) => Err(invalid(
                "cache: a batch on the card cannot be copied, so a change to it would show in \
                 later epochs: put the cache before to_cuda, or pass copy=False",
            )),
            // Python gets only copies of Rust's labels and images. A batch's images are copied
            // when it gets them, if the cache shares them.
            Self::Samples(_, LabelOwner::Rust)
            | Self::Groups(_, LabelOwner::Rust)
            | Self::Batches(..) => Ok(self.shared_cache(bytes)),
        }
    }

    pub fn cache_on(&self, device: &Device, bytes: usize) -> PyResult<Self> {
        let samples = self.samples()?;
        let owner = self.label_owner();
        let cached = match owner {
            LabelOwner::Rust => samples.cache_on(device, bytes),
            LabelOwner::Python => {
                between_copies(&samples, copy_label, |input| input.cache_on(device, bytes))
            }
        };
        Ok(Self::Samples(cached, owner))
    }

    pub fn cache_on_disk(&self, cache: &DiskCache) -> PyResult<Self> {
        match self {
            Self::Objects(objects) => {
                Ok(Self::Objects(cache_on_disk_comparing(objects, cache, same)))
            }
            Self::Samples(samples, owner) => Ok(Self::Samples(
                cache_on_disk_comparing(samples, cache, same),
                *owner,
            )),
            Self::Groups(..) | Self::Batches(..) => Err(invalid(
                "a disk cache keeps single samples: put it before batch",
            )),
        }
    }
}

/// Copies each value on its way into a `cache`, and on its way out.
///
/// Neither the function that made a value nor the one that gets it then holds what is kept.
fn between_copies<T: Element>(
    input: &Dataset<T>,
    copy: fn(T) -> feedline::Result<T>,
    cache: impl FnOnce(&Dataset<T>) -> Dataset<T>,
) -> Dataset<T> {
    let cached = cache(&copying(input, copy));
    copying(&cached, copy)
}

fn copy_object(object: Object) -> feedline::Result<Object> {
    let copy = with_python(|py| Object::new(py, COPIED.call(py, (object.bind(py),))?));
    // What cannot be copied is the pipeline's fault, so `skip_errors` must not hide it.
    Ok(copy.map_err(Error::ending_pass)?.named(object.name))
}

fn copy_label(sample: AnySample) -> feedline::Result<AnySample> {
    let Label::Object(label) = sample.label() else {
        return Ok(sample);
    };
    let copy = copy_object(label.clone())?;
    Ok(sample.map_label(|_| Label::Object(copy)))
}

/// Whether a stored value is known to be the one that was computed again.
fn same<T: Element>(stored: &T, new: &T) -> bool {
    let verdict = with_python(|py| {
        let stored = stored.clone().into_python(py)?;
        let new = new.clone().into_python(py)?;
        SAME.call(py, (stored, new))?.is_truthy()
    });
    verdict.unwrap_or(false)
}
