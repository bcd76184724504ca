use std::collections::HashMap;

use feedline::__python::{for_cuda, may_be_gpu, reason_for_cpu, warning_of_cpu};
use pyo3::prelude::*;

use crate::errors::{Raising, invalid};
use crate::warnings;

#[pyclass(frozen, module = "feedline._native")]
pub struct Device(pub feedline::Device);

impl Device {
    fn checked(device: feedline::Device) -> PyResult<Self> {
        device.check().raising()?;
        Ok(Self(device))
    }

    /// Whatever rank this process turns out to be.
    pub fn may_be_gpu(&self) -> bool {
        may_be_gpu(&self.0)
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

    /// `index` is into `gpus()`.
    #[staticmethod]
    fn gpu(py: Python<'_>, index: Option<usize>) -> PyResult<Self> {
        let opened = py.detach(|| match index {
            Some(index) => feedline::Device::gpus().get(index).map(feedline::Device::open),
            None => Some(feedline::Device::gpu()),
        });
        Self::checked(opened.ok_or_else(|| invalid("there is no such GPU: see Device.gpus()"))?.raising()?)
    }

    #[staticmethod]
    fn for_cuda(index: Option<usize>) -> PyResult<Self> {
        Self::checked(for_cuda(index))
    }

    fn is_gpu(&self, py: Python<'_>) -> bool {
        py.detach(|| self.0.is_gpu())
    }

    /// Why it is the CPU although a card is there, as far as that is known without starting CUDA.
    fn reason_for_cpu(&self, py: Python<'_>) -> Option<String> {
        py.detach(|| reason_for_cpu(&self.0))
    }

    /// That as a warning, unless the process has shown it.
    fn next_warning(&self, py: Python<'_>) -> Option<String> {
        warnings::first_new(py, py.detach(|| Vec::from_iter(warning_of_cpu(&self.0))))
    }

    /// By the names of the fields of Python's `GpuCounters`.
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

/// Each one's name, bus id, and whether it is emulated.
#[pyfunction]
pub fn gpus(py: Python<'_>) -> Vec<(String, Option<String>, bool)> {
    let describe =
        |gpu: &feedline::GpuInfo| (gpu.name().into(), gpu.bus_id().map(Into::into), gpu.is_software());
    py.detach(|| feedline::Device::gpus().iter().map(describe).collect())
}

#[pyfunction]
pub fn set_world(rank: usize, size: usize) {
    feedline::__python::set_world(rank, size);
}
