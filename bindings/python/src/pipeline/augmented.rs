//! The one element type for everything that comes out of `augment_on` and the stages after it.

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::cuda::{CudaBatch, Sender, Sent};
use crate::interpreter::package::{BATCH, CUDA_BATCH, VIEWS};
use crate::values::{AnyBatch, Batch};

/// One batch, or a batch for each view of the same samples.
#[derive(Clone)]
pub enum Augmented {
    One(Box<Sent>),
    Views(Vec<Sent>),
}

impl Augmented {
    pub fn one(batch: AnyBatch) -> Self {
        Self::One(Box::new(Sent::unsent(batch)))
    }

    pub fn views(views: Vec<AnyBatch>) -> Self {
        Self::Views(views.into_iter().map(Sent::unsent).collect())
    }

    pub fn bytes(&self) -> usize {
        match self {
            Self::One(batch) => batch.bytes(),
            Self::Views(views) => views.iter().map(Sent::bytes).sum(),
        }
    }

    pub fn sent_by(self, sender: &Sender) -> feedline::Result<Self> {
        match self {
            Self::One(batch) => sender.send(*batch, 1).map(Box::new).map(Self::One),
            Self::Views(views) => {
                let count = views.len();
                let sent = views.into_iter().map(|view| sender.send(view, count));
                sent.collect::<Result<_, _>>().map(Self::Views)
            }
        }
    }

    pub fn into_native(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        match self {
            Self::One(batch) => batch.into_native(py),
            Self::Views(views) => {
                let natives = views
                    .into_iter()
                    .map(|view| Ok(view.into_native(py)?.unbind()));
                NativeViews(natives.collect::<PyResult<_>>()?).into_bound_py_any(py)
            }
        }
    }
}

/// Tells the batches of several views from any list of the user's. It never reaches the user.
#[pyclass(frozen, module = "feedline._native")]
struct NativeViews(Vec<Py<PyAny>>);

/// Puts native batches in the Python classes that users see, and returns anything else as it is.
pub fn for_user(native: Bound<'_, PyAny>) -> PyResult<Bound<'_, PyAny>> {
    let py = native.py();
    if native.is_exact_instance_of::<Batch>() {
        return BATCH.call(py, (native,));
    }
    if native.is_exact_instance_of::<CudaBatch>() {
        return CUDA_BATCH.call(py, (native,));
    }
    if let Ok(views) = native.cast_exact::<NativeViews>() {
        let batches = views
            .get()
            .0
            .iter()
            .map(|view| for_user(view.bind(py).clone()));
        return VIEWS.call(py, (batches.collect::<PyResult<Vec<_>>>()?,));
    }
    Ok(native)
}
