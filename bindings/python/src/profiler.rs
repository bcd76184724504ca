//! The profiler, and the spans that users time with it.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::Mutex;

use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use crate::interpreter::errors::Raising;
use crate::lock;

/// Python makes a `StageReport` of these keywords.
#[derive(IntoPyObject)]
struct StageKeywords<'a> {
    name: &'a str,
    elements: u64,
    busy: f64,
    waiting: f64,
    buffered_bytes: usize,
    workers: usize,
    depth: usize,
}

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

    /// The keys are the fields of Python's `Report`.
    fn report(&self, py: Python<'_>) -> PyResult<HashMap<&'static str, Py<PyAny>>> {
        let report = self.0.report();
        let stages = report.stages().iter().map(|stage| StageKeywords {
            name: stage.name(),
            elements: stage.elements(),
            busy: stage.busy().as_secs_f64(),
            waiting: stage.waiting().as_secs_f64(),
            buffered_bytes: stage.buffered_bytes(),
            workers: stage.workers(),
            depth: stage.depth(),
        });
        Ok(HashMap::from([
            ("stages", stages.collect::<Vec<_>>().into_py_any(py)?),
            ("waiting_share", report.waiting_share().into_py_any(py)?),
            ("bottleneck", report.bottleneck().into_py_any(py)?),
            ("advice", report.advice().into_py_any(py)?),
            ("_table", report.to_string().into_py_any(py)?),
        ]))
    }

    fn save_timeline(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save_timeline(path)).raising()
    }

    fn save_trace(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.save_trace(path)).raising()
    }
}

/// A span that lasts until `end`, since Python does not say when it drops one.
#[pyclass(frozen, module = "feedline._native")]
pub struct Span(Mutex<Option<feedline::Span>>);

#[pymethods]
impl Span {
    fn end(&self) {
        *lock(&self.0) = None;
    }
}
