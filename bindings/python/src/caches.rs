//! Caches of Python's objects, which can be changed in place, and whose pickles differ from run to run.

use feedline::__python::{cache_on_disk_comparing, copying};
use feedline::{Dataset, Device, DiskCache, Error};
use pyo3::prelude::*;

use crate::elements::{Element, Elements, with_dataset};
use crate::errors::invalid;
use crate::gil::with_python;
use crate::object::Object;
use crate::sample::{AnySample, Label};

impl Elements {
    pub fn cache(&self, bytes: usize, copy: bool) -> PyResult<Self> {
        Ok(match self {
            Self::Objects(objects) if copy => {
                Object::wrap(between_copies(objects, copy_object, |input| input.cache_up_to(bytes)))
            }
            Self::Samples(samples) if copy => {
                Self::Samples(between_copies(samples, copy_label, |input| input.cache_up_to(bytes)))
            }
            Self::Groups(groups) if copy => {
                let copy_labels = |group: Vec<_>| group.into_iter().map(copy_label).collect();
                Self::Groups(between_copies(groups, copy_labels, |input| input.cache_up_to(bytes)))
            }
            Self::CudaBatches(_) | Self::CudaViews(_) if copy => {
                return Err(invalid(
                    "cache: a batch on the card cannot be copied, so a change to it would show in later epochs: put \
                     the cache before to_cuda, or pass copy=False",
                ));
            }
            // A batch's images are copied when Python gets them, if the cache shares them.
            shared => with_dataset!(shared, dataset => Element::wrap(dataset.cache_up_to(bytes))),
        })
    }

    pub fn cache_on(&self, device: &Device, bytes: usize) -> PyResult<Self> {
        Ok(Self::Samples(between_copies(&self.samples()?, copy_label, |input| input.cache_on(device, bytes))))
    }

    pub fn cache_on_disk(&self, cache: &DiskCache) -> PyResult<Self> {
        match self {
            Self::Samples(samples) => Ok(Self::Samples(cache_on_disk_comparing(samples, cache, same))),
            Self::Objects(objects) => Ok(Self::Objects(cache_on_disk_comparing(objects, cache, same))),
            _ => Err(invalid("a disk cache keeps single samples: put it before batch")),
        }
    }
}

/// Neither the function that made a value nor the one that gets it then holds what the `cache` keeps.
fn between_copies<T: Element>(
    input: &Dataset<T>,
    copy: fn(T) -> feedline::Result<T>,
    cache: impl FnOnce(&Dataset<T>) -> Dataset<T>,
) -> Dataset<T> {
    copying(&cache(&copying(input, copy)), copy)
}

fn copy_object(object: Object) -> feedline::Result<Object> {
    let copy = with_python(|py| {
        Object::new(py, py.import("feedline._caching")?.call_method1("copied", (object.bind(py),))?)
    });
    Ok(copy.map_err(Error::ending_pass)?.named(object.name))
}

fn copy_label(sample: AnySample) -> feedline::Result<AnySample> {
    let Label::Object(label) = sample.label() else { return Ok(sample) };
    let copy = copy_object(label.clone())?;
    Ok(sample.map_label(|_| Label::Object(copy)))
}

/// Values that cannot be compared are not known to differ.
fn same<T: Element>(stored: &T, new: &T) -> bool {
    let verdict = with_python(|py| {
        let both = (stored.clone().into_python(py)?, new.clone().into_python(py)?);
        py.import("feedline._caching")?.call_method1("same", both)?.is_truthy()
    });
    verdict.unwrap_or(true)
}
