//! The devices that augment.

use std::collections::HashMap;

use feedline::__python::{for_cuda, reason_for_cpu, warning_of_cpu};
use pyo3::prelude::*;

use crate::interpreter::errors::{Raising, invalid};
use crate::interpreter::warnings;

#[pyclass(frozen, module = "feedline._native")]
pub struct Device(pub feedline::Device);

impl Device {
    /// Raises a mistake, such as a wrong `FEEDLINE_DEVICE`, at the line that makes the device.
    fn checked(device: feedline::Device) -> PyResult<Self> {
        device.check().raising()?;
        Ok(Self(device))
    }
}

#[pymethods]
impl Device {
    #[staticmethod]
    fn auto(py: Python<'_>) -> PyResult<Self> {
        Self::checked(py.detach(feedline::Device::auto))
    }

    #[staticmethod]
    fn cpu(py: Python<'_>) -> PyResult<Self> {
        Self::checked(py.detach(feedline::Device::cpu))
    }

    /// Opens the best GPU, or the one at `index` in `gpus()`.
    #[staticmethod]
    fn gpu(py: Python<'_>, index: Option<usize>) -> PyResult<Self> {
        let Some(index) = index else {
            return Self::checked(py.detach(feedline::Device::gpu).raising()?);
        };
        let gpus = py.detach(feedline::Device::gpus);
        let Some(gpu) = gpus.get(index) else {
            return Err(invalid("there is no such GPU: see Device.gpus()"));
        };
        Self::checked(py.detach(|| feedline::Device::open(gpu)).raising()?)
    }

    #[staticmethod]
    fn for_cuda(index: Option<usize>) -> PyResult<Self> {
        Self::checked(for_cuda(index))
    }

    fn is_gpu(&self, py: Python<'_>) -> bool {
        py.detach(|| self.0.is_gpu())
    }

    /// Says why it is the CPU although a card is there. It does not start CUDA.
    fn reason_for_cpu(&self, py: Python<'_>) -> Option<String> {
        py.detach(|| reason_for_cpu(&self.0))
    }

    /// Returns that reason as a warning, unless the process has shown it.
    fn next_warning(&self, py: Python<'_>) -> Option<String> {
        let warning = py.detach(|| warning_of_cpu(&self.0));
        warnings::first_new(py, warning.as_slice())
    }

    /// The keys are the fields of Python's `GpuCounters`.
    fn gpu_counters(&self, py: Python<'_>) -> Option<HashMap<&'static str, u64>> {
        let counters = py.detach(|| self.0.gpu_counters())?;
        Some(HashMap::from([
            ("buffers_created", counters.buffers_created),
            ("submissions", counters.submissions),
            ("dispatches", counters.dispatches),
            ("pixel_bytes_uploaded", counters.pixel_bytes_uploaded),
            ("job_bytes_uploaded", counters.job_bytes_uploaded),
            ("images_decoded", counters.images_decoded),
            ("read_backs", counters.read_backs),
            ("shaders_compiled", counters.shaders_compiled),
        ]))
    }

    fn __str__(&self, py: Python<'_>) -> String {
        py.detach(|| self.0.to_string())
    }
}

/// Returns each GPU's name, its bus id, and whether it is emulated.
#[pyfunction]
pub fn gpus(py: Python<'_>) -> Vec<(String, Option<String>, bool)> {
    let describe = |gpu: &feedline::GpuInfo| {
        let bus_id = gpu.bus_id().map(str::to_owned);
        (gpu.name().to_owned(), bus_id, gpu.is_software())
    };
    py.detach(|| feedline::Device::gpus().iter().map(describe).collect())
}
