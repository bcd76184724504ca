//! The few stages from which `_dataset.py` builds all those that call a Python function.

use feedline::Amount;
use pyo3::prelude::*;

use crate::elements::{Element, Elements, with_dataset};
use crate::gil::with_python;
use crate::object::Object;
use crate::sample::Label;

impl Elements {
    pub fn map(&self, function: Py<PyAny>) -> Self {
        Object::wrap(with_dataset!(self, dataset => dataset.try_map(move |element| call(&function, element))))
    }

    pub fn par_map(&self, function: Py<PyAny>, calls: Amount) -> Self {
        Object::wrap(with_dataset!(self, dataset => {
            dataset.try_par_map(calls, move |element| call(&function, element))
        }))
    }

    pub fn map_label(&self, function: Py<PyAny>) -> PyResult<Self> {
        let relabel = move |label: Label| {
            with_python(|py| Label::of(&function.bind(py).call1((label.to_python(py)?,))?))
        };
        Ok(Self::Samples(self.samples()?.try_map_label(relabel)))
    }

    /// Drops each element that is this very object.
    pub fn without(&self, unwanted: Object) -> Self {
        Object::wrap(self.objects().filter(move |object| !object.is(&unwanted)))
    }

    /// Pairs each element with a seed of its own.
    pub fn with_seeds(&self) -> Self {
        let tuple = |(object, seed): (Object, u64)| {
            with_python(|py| Ok(Object::new(py, (object.bind(py), seed))?.named(object.name)))
        };
        let seeded = self.objects().map_random(|object, rng| (object, rng.next_u64())).named("draw");
        Object::wrap(seeded.try_map(tuple).named("to Python"))
    }
}

/// Frees the frames of a function's exception, and with them its local variables, such as an image.
pub fn forget_frames(error: &feedline::Error) {
    let Some(raised) = error.downcast_ref::<PyErr>() else { return };
    // If this fails, as it does while Python exits, the frames are only kept for longer.
    drop(with_python(|py| {
        let frames = (raised.value(py), raised.traceback(py));
        py.import("feedline._errors")?.call_method1("forget_frames", frames).map(drop)
    }));
}

fn call<T: Element>(function: &Py<PyAny>, element: T) -> feedline::Result<Object> {
    let name = element.name().map(str::to_owned);
    let result = with_python(|py| Object::new(py, function.bind(py).call1((element.into_python(py)?,))?));
    let Some(name) = name else { return result };
    match result {
        Ok(object) => Ok(object.named(Some(name))),
        Err(error) => Err(error.with_record(name)),
    }
}
