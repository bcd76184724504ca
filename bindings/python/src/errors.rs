//! feedline's errors as Python exceptions.

use feedline::Error;
use pyo3::prelude::*;

/// The exception for an error: the very one, if Python raised it, or else one of the package's.
pub fn exception(py: Python<'_>, error: &Error) -> PyErr {
    try_exception(py, error).map_or_else(|failure| failure, PyErr::from_value)
}

/// It fails if a signal handler raises meanwhile.
pub fn try_exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Bound<'py, PyAny>> {
    let raised = error.downcast_ref::<PyErr>().map(|raised| raised.clone_ref(py).into_value(py));
    let place = (error.stage(), error.file(), error.record());
    let arguments = (format!("{:?}", error.kind()), error.to_string(), place, error.ends_pass(), raised);
    py.import("feedline._errors")?.call_method1("exception", arguments)
}

pub trait Raising<T> {
    fn raising(self) -> PyResult<T>;
}

impl<T> Raising<T> for feedline::Result<T> {
    fn raising(self) -> PyResult<T> {
        self.map_err(|error| Python::attach(|py| exception(py, &error)))
    }
}

/// A mistake in how a pipeline is put together.
pub fn invalid(reason: impl Into<String>) -> PyErr {
    let reason = reason.into();
    Python::attach(|py| {
        let made =
            py.import("feedline._errors").and_then(|errors| errors.call_method1("InvalidError", (reason,)));
        made.map_or_else(|failure| failure, PyErr::from_value)
    })
}

/// Refuses what the process `owner` made, in any other.
pub fn check_process(owner: u32, what: &str) -> PyResult<()> {
    if owner == std::process::id() {
        return Ok(());
    }
    let reason =
        format!("this {what} is from before a fork: make it in the child, or start the child with spawn");
    Python::attach(|py| {
        Err(PyErr::from_value(py.import("feedline._errors")?.call_method1("ForkedError", (reason,))?))
    })
}
