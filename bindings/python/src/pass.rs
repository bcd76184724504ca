//! A pass that Python can wait for in short turns, so that it still sees Ctrl-C.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::Duration;

use feedline::{Error, Iter, Stopper};
use pyo3::prelude::*;
use pyo3::types::PyList;

use crate::elements::{Element, dressed};
use crate::errors::{check_process, try_exception};
use crate::lock;

const SIGNALS_CHECKED_EVERY: Duration = Duration::from_millis(50);
/// A little more than a pass itself waits for a stuck worker.
const GRACE: Duration = Duration::from_millis(700);

type MakeObject = Box<dyn FnOnce(Python<'_>) -> PyResult<Py<PyAny>> + Send>;
/// An item, and the checkpoint after it.
type Delivery = (feedline::Result<MakeObject>, String);
type Received = (feedline::Result<Py<PyAny>>, String);

#[pyclass(frozen, module = "feedline._native")]
pub struct Pass {
    line: Mutex<Option<Line>>,
    undelivered: Mutex<Option<Received>>,
    checkpoint: String,
    stopper: Option<Stopper>,
    process: u32,
}

/// To the thread that calls the iterator. It does so only when asked, so that it reads no further
/// ahead than a Rust consumer would.
struct Line {
    ask: Sender<()>,
    answers: Receiver<Delivery>,
    /// Stays set if Ctrl-C ends the wait, so that the next wait gets that item.
    has_asked: bool,
}

impl Pass {
    pub fn of<T: Element>(mut items: Iter<T>) -> PyResult<Self> {
        let ((ask, asked), (answer, answers)) = (channel(), channel());
        let (checkpoint, stopper) = (items.checkpoint().to_json(), Some(items.stopper()));
        std::thread::Builder::new().name("feedline".into()).spawn(move || {
            while let Some(item) = asked.recv().ok().and_then(|()| items.next()) {
                let make = item.map(|item| {
                    Box::new(move |py: Python<'_>| item.into_native(py).map(Bound::unbind)) as MakeObject
                });
                // Nobody is listening if the pass was closed.
                drop(answer.send((make, items.checkpoint().to_json())));
            }
            // Before `answer` goes, which tells `close` that the workers have been joined.
            drop(items);
        })?;
        let line = Mutex::new(Some(Line { ask, answers, has_asked: false }));
        Ok(Self { line, undelivered: Mutex::default(), checkpoint, stopper, process: std::process::id() })
    }

    fn receive(&self, py: Python<'_>) -> PyResult<Option<Received>> {
        loop {
            match py.detach(|| self.wait()) {
                Ok(Some((make, checkpoint))) => {
                    return Ok(Some((make.and_then(|make| make(py).map_err(Error::other)), checkpoint)));
                }
                Ok(None) => return Ok(None),
                Err(_) => py.check_signals()?,
            }
        }
    }

    /// An `Err` if nothing came in time, and `None` at the end.
    fn wait(&self) -> Result<Option<Delivery>, RecvTimeoutError> {
        let mut line = lock(&self.line);
        let Some(Line { ask, answers, has_asked }) = &mut *line else { return Ok(None) };
        if !std::mem::replace(has_asked, true) && ask.send(()).is_err() {
            return Ok(None);
        }
        match answers.recv_timeout(SIGNALS_CHECKED_EVERY) {
            Err(RecvTimeoutError::Disconnected) => Ok(None),
            answer => answer.inspect(|_| *has_asked = false).map(Some),
        }
    }
}

#[pymethods]
impl Pass {
    /// Appends the next `(value, exception, ends_pass, checkpoint)` to `inbox`, unless the pass has ended.
    ///
    /// A signal handler may raise wherever Python code runs, and the next call then gives the same item.
    fn fetch(&self, py: Python<'_>, inbox: &Bound<'_, PyList>) -> PyResult<()> {
        check_process(self.process, "pass")?;
        let earlier = lock(&self.undelivered).take();
        let Some((item, checkpoint)) =
            earlier.map_or_else(|| self.receive(py), |earlier| Ok(Some(earlier)))?
        else {
            return Ok(());
        };
        let delivered = match &item {
            Ok(native) => dressed(native.bind(py).clone())
                .and_then(|value| inbox.append((value, py.None(), false, &checkpoint))),
            Err(error) => try_exception(py, error)
                .and_then(|exception| inbox.append((py.None(), exception, error.ends_pass(), &checkpoint))),
        };
        delivered.inspect_err(|_| *lock(&self.undelivered) = Some((item, checkpoint)))
    }

    /// Where the pass began.
    fn checkpoint(&self) -> &str {
        &self.checkpoint
    }

    fn close(&self, py: Python<'_>) {
        if self.process != std::process::id() {
            return;
        }
        py.detach(|| {
            if let Some(stopper) = &self.stopper {
                stopper.stop();
            }
            let line = lock(&self.line).take();
            if let Some(Line { ask, answers, .. }) = line {
                drop(ask);
                while answers.recv_timeout(GRACE).is_ok() {}
            }
        });
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            // Their threads do not exist in this process, and may have held locks at the fork.
            std::mem::forget((std::mem::take(&mut self.line), self.stopper.take()));
        }
    }
}
