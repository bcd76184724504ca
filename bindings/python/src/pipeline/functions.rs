//! The few stages from which the package builds all those that call a Python function.

use feedline::Amount;
use pyo3::prelude::*;

use super::elements::{Element, Elements, LabelOwner, with_dataset};
use crate::interpreter::gil::with_python;
use crate::interpreter::object::Object;
use crate::interpreter::types::Function;
use crate::values::Label;

impl Elements {
    pub fn map(&self, function: Function) -> Self {
        let results = with_dataset!(self, dataset => {
            dataset.try_map(move |element| call(&function, element))
        });
        Self::of_objects(&results)
    }

    pub fn par_map(&self, function: Function, calls: Amount) -> Self {
        let results = with_dataset!(self, dataset => {
            dataset.try_par_map(calls, move |element| call(&function, element))
        });
        Self::of_objects(&results)
    }

    pub fn map_label(&self, function: Function) -> PyResult<Self> {
        let relabel = move |label: Label| {
            with_python(|py| {
                let result = function.bind(py).call1((label.to_python(py)?,))?;
                Label::of(&result)
            })
        };
        Ok(Self::Samples(
            self.samples()?.try_map_label(relabel),
            LabelOwner::Python,
        ))
    }

    /// Drops each element that is this very object.
    pub fn without(&self, unwanted: Object) -> Self {
        Self::Objects(self.objects().filter(move |object| !object.is(&unwanted)))
    }

    /// Pairs each element with a seed of its own.
    pub fn with_seeds(&self) -> Self {
        let to_tuple = |(object, seed): (Object, u64)| {
            let pair = with_python(|py| Object::new(py, (object.bind(py), seed)));
            pair.map(|pair| pair.named(object.name))
        };
        let seeded = self
            .objects()
            .map_random(|object, rng| (object, rng.next_u64()))
            .named("draw");
        Self::of_objects(&seeded.try_map(to_tuple).named("to Python"))
    }
}

/// Calls a function on an element. The result or the error takes over the element's name.
fn call<T: Element>(function: &Function, element: T) -> feedline::Result<Object> {
    let name = element.name().map(str::to_owned);
    let result = with_python(|py| {
        let result = function.bind(py).call1((element.into_python(py)?,))?;
        Object::new(py, result)
    });
    match (result, name) {
        (Ok(object), name) => Ok(object.named(name)),
        (Err(error), Some(name)) => Err(error.with_record(name)),
        (Err(error), None) => Err(error),
    }
}
