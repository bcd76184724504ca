use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::prelude::*;

use crate::errors::Raising;

/// The fields of Python's `StageReport`, in order.
type Stage = (String, u64, f64, f64, usize, usize, usize);

#[pyclass(frozen, module = "feedline._native")]
pub struct Profiler(pub feedline::Profiler);

#[pymethods]
impl Profiler {
    #[new]
    fn new() -> Self {
        Self(feedline::Profiler::new())
    }

    fn span(&self, name: &str) -> Span {
        Span(Mutex::new(Some(self.0.span(name))))
    }

    /// The fields of Python's `Report`, in order.
    fn report(&self) -> (Vec<Stage>, f64, Option<String>, String, String) {
        let report = self.0.report();
        let stages = report.stages().iter().map(|stage| {
            let (busy, waiting) = (stage.busy().as_secs_f64(), stage.waiting().as_secs_f64());
            (
                stage.name().into(),
                stage.elements(),
                busy,
                waiting,
                stage.buffered_bytes(),
                stage.workers(),
                stage.depth(),
            )
        });
        (
            stages.collect(),
            report.waiting_share(),
            report.bottleneck().map(Into::into),
            report.advice().into(),
            report.to_string(),
        )
    }

    fn save_timeline(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save_timeline(path)).raising()
    }

    fn save_trace(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save_trace(path)).raising()
    }
}

#[pyclass(frozen, module = "feedline._native")]
pub struct Span(Mutex<Option<feedline::Span>>);

#[pymethods]
impl Span {
    fn end(&self) {
        drop(self.0.lock().map(|mut span| span.take()));
    }
}
