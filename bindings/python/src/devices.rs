use pyo3::prelude::*;

use crate::errors::{Raising, invalid};

#[pyclass(frozen, module = "feedline._native")]
pub struct Device(pub feedline::Device);

#[pymethods]
impl Device {
    /// `index` is into `gpus()`.
    #[new]
    #[pyo3(signature = (kind, index=None))]
    fn new(py: Python<'_>, kind: &str, index: Option<usize>) -> PyResult<Self> {
        let opened = py.detach(|| match (kind, index) {
            ("auto", _) => Some(Ok(feedline::Device::auto())),
            ("cpu", _) => Some(Ok(feedline::Device::cpu())),
            (_, None) => Some(feedline::Device::gpu()),
            (_, Some(index)) => feedline::Device::gpus().get(index).map(feedline::Device::open),
        });
        let device = opened.ok_or_else(|| invalid("there is no such GPU: see Device.gpus()"))?.raising()?;
        device.check().raising().map(|()| Self(device))
    }

    fn is_gpu(&self) -> bool {
        self.0.is_gpu()
    }

    fn __str__(&self) -> String {
        self.0.to_string()
    }
}

/// Each one's name, bus id, and whether it is emulated.
#[pyfunction]
pub fn gpus(py: Python<'_>) -> Vec<(String, Option<String>, bool)> {
    let describe =
        |gpu: &feedline::GpuInfo| (gpu.name().into(), gpu.bus_id().map(Into::into), gpu.is_software());
    py.detach(|| feedline::Device::gpus().iter().map(describe).collect())
}
