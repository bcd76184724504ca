//! Joining, grouping and ungrouping. Samples stay Rust values, and all else becomes Python's.

use feedline::Dataset;
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::elements::{Element, Elements, with_dataset};
use crate::gil::with_python;
use crate::object::Object;

impl Elements {
    /// Accepts the last stage, if the user has said that it is `intended`.
    pub fn accepted_if(self, intended: bool) -> Self {
        match self {
            _ if !intended => self,
            Self::Objects(objects) => Self::Objects(objects.intended()),
            others => with_dataset!(others, dataset => Element::wrap(dataset.intended())),
        }
    }

    pub fn concat(&self, other: &Self) -> Self {
        match (self, other) {
            (Self::Samples(ours), Self::Samples(theirs)) => Self::Samples(ours.concat(theirs)),
            // `wrap` would add a step between this and the next `concat`, and both sides are weighed already.
            _ => Self::Objects(self.objects().concat(&other.objects())),
        }
    }

    /// Elements of one type keep it, so that any stage that could follow either can follow this.
    pub fn switch_at_epoch(&self, epoch: u64, later: &Self) -> Self {
        match (self, later) {
            (Self::Samples(ours), Self::Samples(theirs)) => {
                Self::Samples(ours.switch_at_epoch(epoch, theirs))
            }
            (Self::Groups(ours), Self::Groups(theirs)) => Self::Groups(ours.switch_at_epoch(epoch, theirs)),
            (Self::Batches(ours), Self::Batches(theirs)) => {
                Self::Batches(ours.switch_at_epoch(epoch, theirs))
            }
            (Self::Views(ours), Self::Views(theirs)) => Self::Views(ours.switch_at_epoch(epoch, theirs)),
            _ => Object::wrap(self.objects().switch_at_epoch(epoch, &later.objects())),
        }
    }

    pub fn zip(&self, other: &Self, intended: bool) -> Self {
        let tuple = |(ours, theirs): (Object, Object)| {
            with_python(|py| Object::new(py, (ours.bind(py), theirs.bind(py))))
        };
        let pairs = self.objects().zip(&other.objects());
        let pairs = if intended { pairs.intended() } else { pairs };
        Object::wrap(pairs.try_map(tuple).named("to Python"))
    }

    pub fn batch(&self, size: usize, drop_remainder: bool) -> Self {
        if let Self::Samples(samples) = self {
            return Self::Groups(groups_of(samples, size, drop_remainder));
        }
        let list = |objects: Vec<Object>| {
            with_python(|py| Object::new(py, PyList::new(py, objects.iter().map(|object| object.bind(py)))?))
        };
        Object::wrap(groups_of(&self.objects(), size, drop_remainder).try_map(list).named("to Python"))
    }

    pub fn unbatch(&self) -> Self {
        if let Self::Groups(groups) = self {
            return Self::Samples(groups.unbatch());
        }
        let items = |list: Object| {
            with_python(|py| {
                list.bind(py).try_iter()?.map(|item| Object::new(py, item?)).collect::<PyResult<Vec<_>>>()
            })
        };
        Object::wrap(self.objects().try_map(items).named("from Python").unbatch())
    }
}

fn groups_of<T: Element>(dataset: &Dataset<T>, size: usize, drop_remainder: bool) -> Dataset<Vec<T>> {
    if drop_remainder { dataset.batch_drop_remainder(size) } else { dataset.batch(size) }
}
