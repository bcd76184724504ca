//! Joins the library's `distribute` stage to the package's `_cluster` folder, which has executors
//! run the tasks.

use std::sync::mpsc::{Receiver, sync_channel};

use feedline::__python::{Connection, Reply, compute_task, distributed, pack_error, unpack_error};
use feedline::{Dataset, Error};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyCFunction, PyList};

use super::augmented::Augmented;
use super::elements::{BatchKind, Element, Elements, with_dataset};
use super::pass::SIGNALS_CHECKED_EVERY;
use crate::interpreter::errors::{Raising, invalid};
use crate::interpreter::gil::with_python;
use crate::interpreter::object::Object;
use crate::interpreter::types::{Exception, Function};
use crate::values::{AnyBatch, Batch};

/// A reply's report, its values, and its errors, each with any exception that it carries.
///
/// In Python: `tuple[builtins.bytes, list[Any], list[tuple[builtins.bytes, BaseException | None]]]`
pub type PackedReply<'py> = (
    Vec<u8>,
    Vec<Bound<'py, PyAny>>,
    Vec<(Vec<u8>, Option<Exception<'py>>)>,
);

/// The same, as it arrives.
type ReceivedReply<'py> = (
    PyBackedBytes,
    Vec<Bound<'py, PyAny>>,
    Vec<(PyBackedBytes, Option<Exception<'py>>)>,
);

/// Undoes [`Element::into_python`].
type FromPython<T> = fn(&Bound<'_, PyAny>) -> PyResult<T>;

/// Returns the release, which the workers of a cluster must share with the trainer.
#[pyfunction]
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

impl Elements {
    pub fn distribute(&self, connect: Function) -> PyResult<Self> {
        match self {
            Self::Batches(batches, kind @ (BatchKind::One | BatchKind::Views)) => Ok(
                Self::Batches(through_python(batches, connect, augmented_of), *kind),
            ),
            Self::Batches(_, BatchKind::Sent) => Err(invalid(
                "distribute: batches on a worker's card cannot be sent: put to_cuda after it",
            )),
            Self::Objects(objects) => {
                let object_of: FromPython<_> = |value| Object::new(value.py(), value);
                Ok(Self::Objects(through_python(objects, connect, object_of)))
            }
            Self::Samples(..) | Self::Groups(..) => Err(invalid(
                "distribute: it takes batches: put it after augment_on or collate",
            )),
        }
    }

    pub fn compute_task<'py>(&self, py: Python<'py>, task: &[u8]) -> PyResult<PackedReply<'py>> {
        with_dataset!(self, dataset => {
            packed(py, py.detach(|| compute_task(dataset, task)).raising()?)
        })
    }
}

fn through_python<T: Element>(
    input: &Dataset<T>,
    connect: Function,
    from_python: FromPython<T>,
) -> Dataset<T> {
    distributed(input, move || {
        let (waker, woken) = sync_channel(1);
        let tasks = ending_pass(|py| {
            let wake = PyCFunction::new_closure(py, None, None, move |_, _| {
                // If the channel is full, the pass will look anyway.
                let _ = waker.try_send(());
            })?;
            connect.call1(py, (wake,))
        })?;
        Ok(Box::new(PythonConnection {
            tasks,
            woken,
            from_python,
        }))
    })
}

/// Calls Python where no sample is to blame for an exception.
fn ending_pass<T>(work: impl FnOnce(Python<'_>) -> PyResult<T>) -> feedline::Result<T> {
    with_python(work).map_err(Error::ending_pass)
}

struct PythonConnection<T> {
    /// The package's `Tasks`.
    tasks: Py<PyAny>,
    /// Gets a message when a future is done. To wait in Python would keep other stages' calls out.
    woken: Receiver<()>,
    from_python: FromPython<T>,
}

impl<T> Connection<T> for PythonConnection<T> {
    fn submit(&mut self, number: u64, task: &[u8]) -> feedline::Result<()> {
        ending_pass(|py| {
            let tasks = self.tasks.bind(py);
            tasks.call_method1(intern!(py, "submit"), (number, task))?;
            Ok(())
        })
    }

    fn poll(&mut self, number: u64, may_wait: bool) -> feedline::Result<Option<Reply<T>>> {
        if may_wait {
            // Python looks after a timeout too, since a task may be overdue.
            let _ = self.woken.recv_timeout(SIGNALS_CHECKED_EVERY);
        }
        ending_pass(|py| {
            let tasks = self.tasks.bind(py);
            let reply = tasks.call_method1(intern!(py, "poll"), (number,))?;
            if reply.is_none() {
                return Ok(None);
            }
            unpacked(reply.extract()?, self.from_python).map(Some)
        })
    }

    fn cancel_all(&mut self) -> feedline::Result<()> {
        ending_pass(|py| self.tasks.call_method0(py, "cancel_all").map(drop))
    }
}

impl<T> Drop for PythonConnection<T> {
    fn drop(&mut self) {
        // If this fails, as it does while Python exits, the workers only finish what they have.
        drop(self.cancel_all());
    }
}

fn packed<T: Element>(py: Python<'_>, reply: Reply<T>) -> PyResult<PackedReply<'_>> {
    let values = reply.values.into_iter().map(|value| value.into_python(py));
    let mut errors = Vec::new();
    for error in &reply.errors {
        let raised = error.downcast_ref::<PyErr>();
        let raised = raised.map(|raised| raised.clone_ref(py).into_value(py));
        let raised = raised.map(|raised| raised.into_bound(py).into_any());
        errors.push((pack_error(error), raised));
    }
    Ok((reply.report, values.collect::<PyResult<_>>()?, errors))
}

fn unpacked<T>(reply: ReceivedReply<'_>, from_python: FromPython<T>) -> PyResult<Reply<T>> {
    let (report, values, packed_errors) = reply;
    let mut errors = Vec::new();
    for (packed, raised) in packed_errors {
        let cause = raised.map(|raised| PyErr::from_value(raised).into());
        errors.push(unpack_error(&packed, cause).raising()?);
    }
    Ok(Reply {
        report: report.to_vec(),
        values: values.iter().map(from_python).collect::<PyResult<_>>()?,
        errors,
    })
}

/// Takes the package's `Batch`, or its `Views`.
fn augmented_of(value: &Bound<'_, PyAny>) -> PyResult<Augmented> {
    let Ok(views) = value.cast::<PyList>() else {
        return batch_of(value).map(Augmented::one);
    };
    let batches = views.iter().map(|view| batch_of(&view));
    batches.collect::<PyResult<_>>().map(Augmented::views)
}

fn batch_of(value: &Bound<'_, PyAny>) -> PyResult<AnyBatch> {
    let native = value.getattr(intern!(value.py(), "_native"))?;
    Ok(native.cast::<Batch>()?.get().shared())
}
