use std::collections::HashMap;

use pyo3::prelude::*;

use crate::errors::{Raising, invalid};

#[pyclass(frozen, module = "feedline._native")]
pub struct Device(pub feedline::Device);

impl Device {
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

    /// `index` is into `gpus()`.
    #[staticmethod]
    fn gpu(py: Python<'_>, index: Option<usize>) -> PyResult<Self> {
        let opened = py.detach(|| match index {
            Some(index) => feedline::Device::gpus().get(index).map(feedline::Device::open),
            None => Some(feedline::Device::gpu()),
        });
        Self::checked(opened.ok_or_else(|| invalid("there is no such GPU: see Device.gpus()"))?.raising()?)
    }

    /// None if CUDA has no such device. It raises if no adapter is that one.
    #[staticmethod]
    fn for_cuda(py: Python<'_>, index: Option<usize>) -> PyResult<Option<Self>> {
        let open = || {
            feedline::__python::adapter_of_cuda_device(index)?
                .as_ref()
                .map(feedline::Device::open)
                .transpose()
        };
        py.detach(open).raising()?.map(Self::checked).transpose()
    }

    fn is_gpu(&self) -> bool {
        self.0.is_gpu()
    }

    /// By the names of the fields of Python's `GpuCounters`.
    fn gpu_counters(&self) -> Option<HashMap<&'static str, u64>> {
        let counters = self.0.gpu_counters()?;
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

#[pyfunction]
pub fn set_world(rank: usize, size: usize) {
    feedline::__python::set_world(rank, size);
}
