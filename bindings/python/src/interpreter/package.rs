//! Everything that the native module calls in the package's Python modules.

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use pyo3::sync::PyOnceLock;

pub static EXCEPTION: Callable = Callable::new("feedline._errors", "exception");
pub static FORGET_FRAMES: Callable = Callable::new("feedline._errors", "forget_frames");
pub static FORKED_ERROR: Callable = Callable::new("feedline._errors", "ForkedError");
pub static INVALID_ERROR: Callable = Callable::new("feedline._errors", "InvalidError");

pub static BATCH: Callable = Callable::new("feedline._batch", "Batch");
pub static CUDA_BATCH: Callable = Callable::new("feedline._batch", "CudaBatch");
pub static VIEWS: Callable = Callable::new("feedline._batch", "Views");

pub static COPIED: Callable = Callable::new("feedline._dataset.copies", "copied");
pub static SAME: Callable = Callable::new("feedline._dataset.copies", "same");

pub static FOR_DECODING: Callable = Callable::new("feedline._sources.pixels", "for_decoding");
pub static PIXELS_OF: Callable = Callable::new("feedline._sources.pixels", "pixels_of");

/// A function or a class, which is imported at its first call.
pub struct Callable {
    module: &'static str,
    name: &'static str,
    imported: PyOnceLock<Py<PyAny>>,
}

impl Callable {
    pub const fn new(module: &'static str, name: &'static str) -> Self {
        Self {
            module,
            name,
            imported: PyOnceLock::new(),
        }
    }

    pub fn call<'py>(
        &self,
        py: Python<'py>,
        arguments: impl PyCallArgs<'py>,
    ) -> PyResult<Bound<'py, PyAny>> {
        if let Some(imported) = self.imported.get(py) {
            return imported.bind(py).call1(arguments);
        }
        // Importing may release the GIL. It is done outside the lock, so that a fork meanwhile
        // does not find that held.
        let imported = py.import(self.module)?.getattr(self.name)?;
        drop(self.imported.set(py, imported.clone().unbind()));
        imported.call1(arguments)
    }
}
