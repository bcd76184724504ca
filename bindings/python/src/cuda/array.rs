//! An array on the card, as DLPack gives it to frameworks.

use std::ptr::without_provenance_mut;
use std::sync::Arc;

use dlpark::ffi::{DLDataType, DLDataTypeCode, DLDevice};
use dlpark::metadata::Dynamic;
use dlpark::python::{CudaStreamRequest, ExportRequest};
use dlpark::{DlpackFlags, Managed, ManagedTensorBase};
use pyo3::exceptions::PyBufferError;
use pyo3::prelude::*;
use pyo3::types::PyTuple;

use super::driver::Stream;
use super::memory::Memory;

/// An array in a CUDA device's memory, for `torch.from_dlpack` and the like.
///
/// Its memory is used again when nothing refers to it, and the streams that imported it have caught up.
#[derive(Clone)]
#[pyclass(frozen, module = "feedline")]
pub struct CudaArray {
    pub(super) memory: Arc<Memory>,
    pub(super) shape: Vec<usize>,
    /// As NumPy has it: `b'f'` and 4 for float32.
    pub(super) kind: u8,
    pub(super) item_bytes: usize,
}

impl CudaArray {
    fn device(&self) -> DLDevice {
        DLDevice::cuda(self.memory.pool.card.index as i32)
    }

    #[allow(unsafe_code)]
    fn managed<M: ManagedTensorBase>(&self) -> PyResult<Managed<M>> {
        let code = match self.kind {
            b'f' => DLDataTypeCode::FLOAT,
            b'i' => DLDataTypeCode::INT,
            b'u' => DLDataTypeCode::UINT,
            b'b' => DLDataTypeCode::BOOL,
            _ => return Err(PyBufferError::new_err("only real numbers and booleans go by DLPack")),
        };
        let described = Dynamic::compact(&self.shape[..]).initialize_as::<M>(self.memory.clone());
        let mut tensor = described.map_err(|cause| PyBufferError::new_err(cause.to_string()))?;
        tensor.set_device(self.device()).set_dtype(DLDataType::scalar(code, 8 * self.item_bytes as u8));
        tensor.set_data(without_provenance_mut(self.memory.allocation().address as usize));
        // SAFETY: the memory holds that many values, all written, and the tensor owns a reference to it.
        Ok(unsafe { tensor.finish() })
    }
}

#[pymethods]
impl CudaArray {
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyTuple>> {
        PyTuple::new(py, &self.shape)
    }

    /// A NumPy dtype.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyAny>> {
        py.import("numpy")?.call_method1("dtype", (format!("{}{}", self.kind as char, self.item_bytes),))
    }

    #[getter]
    pub fn nbytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.item_bytes
    }

    fn __len__(&self) -> usize {
        self.shape[0]
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        Ok(format!("CudaArray({}, {}, cuda:{})", self.shape(py)?, self.dtype(py)?, self.device().device_id))
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        (self.device().device_type.0, self.device().device_id)
    }

    /// The values are there already, so `stream` has nothing to wait for. It tells who will read them.
    #[pyo3(signature = (*, stream = None, max_version = None, dl_device = None, copy = None))]
    fn __dlpack__(
        &self,
        py: Python<'_>,
        stream: Option<&Bound<'_, PyAny>>,
        max_version: Option<(u32, u32)>,
        dl_device: Option<(u32, i32)>,
        copy: Option<bool>,
    ) -> PyResult<Py<PyAny>> {
        let request = ExportRequest::parse(stream, max_version, dl_device, copy)?;
        self.memory.note_reader(match request.cuda_stream()? {
            CudaStreamRequest::Pointer(stream) => Stream(stream),
            // The array may be dropped on another thread, which has another per-thread stream.
            CudaStreamRequest::PerThreadDefault
            | CudaStreamRequest::LegacyDefault
            | CudaStreamRequest::Omitted
            | CudaStreamRequest::NoSync => Stream::DEFAULT,
        });
        request.export_zero_copy(
            py,
            self.device(),
            DlpackFlags::empty(),
            || self.managed(),
            || self.managed(),
        )
    }
}
