//! feedline's errors as Python's exceptions.

use feedline::Error;
use pyo3::prelude::*;

use super::gil::with_python;
use super::package::{Callable, EXCEPTION, FORGET_FRAMES, FORKED_ERROR, INVALID_ERROR};
use super::types::Exception;

/// Returns the exception for an error: the very one, if Python raised it, or one of the package's.
///
/// It fails if a signal handler raises meanwhile.
pub fn exception<'py>(py: Python<'py>, error: &Error) -> PyResult<Exception<'py>> {
    let kind = format!("{:?}", error.kind());
    let place = (error.stage(), error.file(), error.record());
    let raised = error
        .downcast_ref::<PyErr>()
        .map(|raised| raised.clone_ref(py).into_value(py));
    EXCEPTION.call(
        py,
        (kind, error.to_string(), place, error.ends_pass(), raised),
    )
}

/// Turns feedline's result into pyo3's.
pub trait Raising<T> {
    fn raising(self) -> PyResult<T>;
}

impl<T> Raising<T> for feedline::Result<T> {
    fn raising(self) -> PyResult<T> {
        self.map_err(|error| Python::attach(|py| to_raise(exception(py, &error))))
    }
}

/// Returns the exception for a mistake in how a pipeline is put together.
pub fn invalid(reason: impl AsRef<str>) -> PyErr {
    of_class(&INVALID_ERROR, reason.as_ref())
}

/// Refuses `what` the process `owner` made, in any other process.
pub fn check_process(owner: u32, what: &str) -> PyResult<()> {
    if owner == std::process::id() {
        return Ok(());
    }
    let cure = "make it in the child, or start the child with spawn";
    Err(of_class(
        &FORKED_ERROR,
        &format!("this {what} is from before a fork: {cure}"),
    ))
}

fn of_class(class: &Callable, reason: &str) -> PyErr {
    Python::attach(|py| to_raise(class.call(py, (reason,))))
}

/// If making the exception has failed, that failure is raised in its place.
fn to_raise(made: PyResult<Exception<'_>>) -> PyErr {
    match made {
        Ok(exception) => PyErr::from_value(exception),
        Err(failure) => failure,
    }
}

/// Frees the frames of a function's exception, and with them its variables, such as an image.
pub fn forget_frames(error: &Error) {
    let Some(raised) = error.downcast_ref::<PyErr>() else {
        return;
    };
    let outcome = with_python(|py| {
        FORGET_FRAMES
            .call(py, (raised.value(py), raised.traceback(py)))
            .map(drop)
    });
    // If this fails, as it does while Python exits, the frames are only kept for longer.
    drop(outcome);
}

/// Takes URLs' secrets out of a message, and spells out its control characters.
#[pyfunction]
pub fn printable(text: &str) -> String {
    feedline::__python::printable(text)
}
