use std::path::PathBuf;

use feedline::__python::preview_png;
use feedline::{DType, Layout, Mark};
use pyo3::prelude::*;
use pyo3::types::PyDict;

use crate::errors::Raising;
use crate::sample::Label;

pub type AnyBatch = feedline::Batch<Label>;

/// NumPy views its values through `__array_interface__`, and keeps it alive for as long.
#[pyclass(frozen, module = "feedline._native")]
pub struct Batch {
    /// On the host, and never cloned, so that Python may write to it.
    batch: AnyBatch,
    address: usize,
    /// Why it did not go to CUDA, if it is the first of an adapter's that did not.
    #[pyo3(get)]
    hand_off_failure: Option<String>,
}

impl Batch {
    pub fn new(mut batch: AnyBatch) -> feedline::Result<Self> {
        let address = batch.images_mut().as_bytes_mut()?.as_mut_ptr().expose_provenance();
        Ok(Self { batch, address, hand_off_failure: None })
    }

    pub fn kept_on_host_for(self, hand_off_failure: Option<String>) -> Self {
        Self { hand_off_failure, ..self }
    }
}

#[pymethods]
impl Batch {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let (images, interface) = (self.batch.images(), PyDict::new(py));
        let kind = match images.dtype() {
            DType::U8 => "u1",
            DType::F16 => "f2",
            _ => "f4",
        };
        interface.set_item("version", 3)?;
        interface.set_item("shape", <(_, _, _, _)>::from(images.shape()))?;
        interface.set_item(
            "typestr",
            format!("{}{kind}", if cfg!(target_endian = "little") { '<' } else { '>' }),
        )?;
        interface.set_item("data", (self.address, false))?;
        Ok(interface)
    }

    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.batch.unmixed_labels().iter().map(|label| label.to_python(py)).collect()
    }

    fn layout(&self) -> &'static str {
        if self.batch.images().layout() == Layout::Nhwc { "nhwc" } else { "nchw" }
    }

    fn names(&self) -> &[String] {
        self.batch.names()
    }

    fn marks(&self) -> Vec<&'static str> {
        let name = |mark: &Mark| match mark {
            Mark::Original => "original",
            Mark::Padded => "padded",
            _ => "replaced",
        };
        self.batch.marks().iter().map(name).collect()
    }

    fn parameters(&self) -> Vec<String> {
        self.batch.parameters().iter().map(ToString::to_string).collect()
    }

    fn mixes(&self) -> Vec<(Vec<usize>, Vec<f32>)> {
        self.batch
            .mixes()
            .iter()
            .map(|rows| rows.iter().map(|mix| (mix.partner, mix.weight)).unzip())
            .collect()
    }

    fn save_preview(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.batch.save_preview(path)).raising()
    }

    fn preview_png(&self, py: Python<'_>, rows: usize) -> PyResult<Vec<u8>> {
        py.detach(|| preview_png(&self.batch, rows)).raising()
    }
}
