//! A pass that Python can wait for in short turns, so that it still sees Ctrl-C.
//!
//! A thread of the pass's own calls the iterator. It does so only when it is asked, so that it
//! reads no further ahead than a Rust consumer would.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use feedline::__python::marks_of_last;
use feedline::{Error, Iter, Mark, Stopper};
use pyo3::prelude::*;
use pyo3::types::PyList;

use super::augmented::for_user;
use super::elements::Element;
use crate::interpreter::errors::{check_process, exception};
use crate::lock;
use crate::values::mark_names;

pub(super) const SIGNALS_CHECKED_EVERY: Duration = Duration::from_millis(50);
/// This is a little more than a pass itself waits for a stuck worker.
pub(super) const GRACE: Duration = Duration::from_millis(700);

/// An element of any type, which waits for the GIL to become a Python object.
type Unconverted = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;

/// What one call of the iterator gave.
struct Item<T> {
    value: feedline::Result<T>,
    /// The checkpoint after it, as JSON.
    checkpoint: String,
    marks: Vec<Mark>,
}

/// The ends of the two channels to the thread that calls the iterator.
struct Channels {
    requests: Sender<()>,
    items: Receiver<Item<Unconverted>>,
    /// It stays set if Ctrl-C ends the wait, so that the next wait gets that item.
    has_asked: bool,
}

#[pyclass(frozen, module = "feedline._native")]
pub struct Pass {
    /// It is `None` once the pass is closed.
    channels: Mutex<Option<Channels>>,
    /// An item that a signal handler's exception has kept from its inbox.
    undelivered: Mutex<Option<Item<Py<PyAny>>>>,
    first_checkpoint: String,
    /// It is `None` only while the pass is dropped.
    stopper: Option<Stopper>,
    process: u32,
}

impl Pass {
    pub fn of<T: Element>(iterator: Iter<T>) -> PyResult<Self> {
        let (requests, request_receiver) = channel();
        let (item_sender, items) = channel();
        let first_checkpoint = iterator.checkpoint().to_json();
        let stopper = iterator.stopper();
        let thread = std::thread::Builder::new().name("feedline".into());
        // `serve` drops the iterator before the sender goes. So when `close` sees the channel end,
        // the workers have been joined.
        thread.spawn(move || serve(iterator, &request_receiver, &item_sender))?;
        Ok(Self {
            channels: Mutex::new(Some(Channels {
                requests,
                items,
                has_asked: false,
            })),
            undelivered: Mutex::default(),
            first_checkpoint,
            stopper: Some(stopper),
            process: std::process::id(),
        })
    }

    /// Waits for the next item, or for the end. It fails only if a signal handler raises.
    fn receive(&self, py: Python<'_>) -> PyResult<Option<Item<Py<PyAny>>>> {
        if let Some(item) = lock(&self.undelivered).take() {
            return Ok(Some(item));
        }
        loop {
            match py.detach(|| self.wait_briefly()) {
                Ok(Item {
                    value,
                    checkpoint,
                    marks,
                }) => {
                    let value = value.and_then(|convert| convert(py).map_err(Error::other));
                    return Ok(Some(Item {
                        value,
                        checkpoint,
                        marks,
                    }));
                }
                Err(RecvTimeoutError::Disconnected) => return Ok(None),
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
            }
        }
    }

    fn wait_briefly(&self) -> Result<Item<Unconverted>, RecvTimeoutError> {
        let mut channels = lock(&self.channels);
        let channels = channels.as_mut().ok_or(RecvTimeoutError::Disconnected)?;
        if !channels.has_asked {
            channels
                .requests
                .send(())
                .map_err(|_| RecvTimeoutError::Disconnected)?;
            channels.has_asked = true;
        }
        let item = channels.items.recv_timeout(SIGNALS_CHECKED_EVERY)?;
        channels.has_asked = false;
        Ok(item)
    }
}

/// Answers each request with the iterator's next item, until either ends.
fn serve<T: Element>(
    mut iterator: Iter<T>,
    requests: &Receiver<()>,
    items: &Sender<Item<Unconverted>>,
) {
    while requests.recv().is_ok() {
        let Some(outcome) = iterator.next() else {
            return;
        };
        let item = Item {
            value: outcome.map(unconverted),
            checkpoint: iterator.checkpoint().to_json(),
            marks: marks_of_last(&iterator),
        };
        if items.send(item).is_err() {
            return;
        }
    }
}

fn unconverted<T: Element>(element: T) -> Unconverted {
    Box::new(move |py| element.into_native(py).map(Bound::unbind))
}

/// Appends an item to Python's list. This runs Python code, in which a signal handler may raise.
fn deliver(item: &Item<Py<PyAny>>, inbox: &Bound<'_, PyList>) -> PyResult<()> {
    let py = inbox.py();
    let marks = mark_names(py, &item.marks);
    match &item.value {
        Ok(native) => {
            let value = for_user(native.bind(py).clone())?;
            inbox.append((value, py.None(), false, &item.checkpoint, marks))
        }
        Err(error) => {
            let raised = exception(py, error)?;
            inbox.append((
                py.None(),
                raised,
                error.ends_pass(),
                &item.checkpoint,
                marks,
            ))
        }
    }
}

#[pymethods]
impl Pass {
    /// Appends the next `(value, exception, ends_pass, checkpoint, marks)` to `inbox`.
    ///
    /// At the end of the pass it appends nothing. If a signal handler raises meanwhile,
    /// the next call gives the same item.
    fn fetch(&self, py: Python<'_>, inbox: &Bound<'_, PyList>) -> PyResult<()> {
        check_process(self.process, "pass")?;
        let Some(item) = self.receive(py)? else {
            return Ok(());
        };
        let outcome = deliver(&item, inbox);
        if outcome.is_err() {
            *lock(&self.undelivered) = Some(item);
        }
        outcome
    }

    /// Returns where the pass began.
    fn checkpoint(&self) -> &str {
        &self.first_checkpoint
    }

    /// Stops the pass, and waits until its threads have been joined.
    fn close(&self, py: Python<'_>) {
        if self.process != std::process::id() {
            return;
        }
        py.detach(|| {
            if let Some(stopper) = &self.stopper {
                stopper.stop();
            }
            let channels = lock(&self.channels).take();
            if let Some(Channels {
                requests, items, ..
            }) = channels
            {
                drop(requests);
                while items.recv_timeout(GRACE).is_ok() {}
            }
        });
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            // Their threads do not exist in this process, and may have held locks at the fork.
            std::mem::forget(std::mem::take(&mut self.channels));
            std::mem::forget(self.stopper.take());
        }
    }
}
