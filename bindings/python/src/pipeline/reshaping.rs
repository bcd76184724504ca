//! Joining, grouping and ungrouping. Samples stay Rust values, and all else becomes Python's.
//!
//! Turning elements into Python's is a stage, and so is part of the fingerprint in stored
//! checkpoints. Which cases stay Rust values must therefore not change.

use feedline::Dataset;
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::elements::{BatchKind, Element, Elements, map_dataset};
use crate::interpreter::gil::with_python;
use crate::interpreter::object::Object;

impl Elements {
    /// Accepts the last stage, if the user has said that it is `intended`.
    pub fn accepted_if(self, intended: bool) -> Self {
        if !intended {
            return self;
        }
        map_dataset!(&self, dataset => dataset.intended())
    }

    pub fn concat(&self, other: &Self) -> Self {
        let owner = self.label_owner().max(other.label_owner());
        if let (Self::Samples(ours, _), Self::Samples(theirs, _)) = (self, other) {
            return Self::Samples(ours.concat(theirs), owner);
        }
        // Both sides are weighed already. Weighing the whole again would keep the next `concat`
        // from extending this one.
        Self::Objects(self.objects().concat(&other.objects()))
    }

    /// Elements of one type keep it, so that any stage that could follow either can follow this.
    pub fn switch_at_epoch(&self, epoch: u64, later: &Self) -> Self {
        let owner = self.label_owner().max(later.label_owner());
        match (self, later) {
            (Self::Samples(ours, _), Self::Samples(theirs, _)) => {
                Self::Samples(ours.switch_at_epoch(epoch, theirs), owner)
            }
            (Self::Groups(ours, _), Self::Groups(theirs, _)) => {
                Self::Groups(ours.switch_at_epoch(epoch, theirs), owner)
            }
            (Self::Batches(ours, kind), Self::Batches(theirs, later_kind))
                if kind == later_kind && *kind != BatchKind::Sent =>
            {
                Self::Batches(ours.switch_at_epoch(epoch, theirs), *kind)
            }
            _ => Self::of_objects(&self.objects().switch_at_epoch(epoch, &later.objects())),
        }
    }

    pub fn zip(&self, other: &Self, intended: bool) -> Self {
        let to_tuple = |(ours, theirs): (Object, Object)| {
            with_python(|py| Object::new(py, (ours.bind(py), theirs.bind(py))))
        };
        let mut pairs = self.objects().zip(&other.objects());
        // This cannot wait for `accepted_if`, since `zip` will not be the last stage.
        if intended {
            pairs = pairs.intended();
        }
        Self::of_objects(&pairs.try_map(to_tuple).named("to Python"))
    }

    pub fn batch(&self, size: usize, drop_remainder: bool) -> Self {
        if let Self::Samples(samples, owner) = self {
            return Self::Groups(groups_of(samples, size, drop_remainder), *owner);
        }
        let groups = groups_of(&self.objects(), size, drop_remainder);
        Self::of_objects(&groups.try_map(to_list).named("to Python"))
    }

    pub fn unbatch(&self) -> Self {
        if let Self::Groups(groups, owner) = self {
            return Self::Samples(groups.unbatch(), *owner);
        }
        let groups = self.objects().try_map(items_of).named("from Python");
        Self::of_objects(&groups.unbatch())
    }
}

fn groups_of<T: Element>(
    dataset: &Dataset<T>,
    size: usize,
    drop_remainder: bool,
) -> Dataset<Vec<T>> {
    if drop_remainder {
        dataset.batch_drop_remainder(size)
    } else {
        dataset.batch(size)
    }
}

fn to_list(objects: Vec<Object>) -> feedline::Result<Object> {
    with_python(|py| {
        let list = PyList::new(py, objects.iter().map(|object| object.bind(py)))?;
        Object::new(py, list)
    })
}

fn items_of(iterable: Object) -> feedline::Result<Vec<Object>> {
    with_python(|py| {
        let items = iterable.bind(py).try_iter()?;
        items.map(|item| Object::new(py, item?)).collect()
    })
}
