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
use crate::interpreter::package::Callable;
use crate::interpreter::types::{NumpyDType, Shape};
use crate::values::NumberType;

static NUMPY_DTYPE: Callable = Callable::new("numpy", "dtype");

/// An array in a CUDA device's memory, for `torch.from_dlpack` and the like.
///
/// Its memory is used again when nothing refers to it, and the streams that imported it
/// have caught up.
#[derive(Clone)]
#[pyclass(frozen, module = "feedline")]
pub struct CudaArray {
    memory: Arc<Memory>,
    shape: Vec<usize>,
    number_type: NumberType,
}

impl CudaArray {
    pub(super) fn new(memory: Memory, shape: Vec<usize>, number_type: NumberType) -> Self {
        Self {
            memory: Arc::new(memory),
            shape,
            number_type,
        }
    }

    pub(super) fn download(&self) -> feedline::Result<Vec<u8>> {
        self.memory.download(self.nbytes())
    }

    fn device(&self) -> DLDevice {
        DLDevice::cuda(self.memory.card().index as i32)
    }

    /// Describes the array in one of DLPack's two structures, which keeps the memory alive.
    #[allow(unsafe_code)]
    fn managed<M: ManagedTensorBase>(&self) -> PyResult<Managed<M>> {
        let code = match self.number_type.kind {
            'f' => DLDataTypeCode::FLOAT,
            'i' => DLDataTypeCode::INT,
            'u' => DLDataTypeCode::UINT,
            'b' => DLDataTypeCode::BOOL,
            _ => {
                return Err(PyBufferError::new_err(
                    "only real numbers and booleans go by DLPack",
                ));
            }
        };
        let described = Dynamic::compact(&self.shape[..]).initialize_as::<M>(self.memory.clone());
        let mut tensor = described.map_err(|cause| PyBufferError::new_err(cause.to_string()))?;
        let bits = 8 * self.number_type.bytes as u8;
        tensor.set_device(self.device());
        tensor.set_dtype(DLDataType::scalar(code, bits));
        tensor.set_data(without_provenance_mut(
            self.memory.allocation().address as usize,
        ));
        // SAFETY: the memory holds that many values, all written. The tensor keeps it alive.
        Ok(unsafe { tensor.finish() })
    }
}

#[pymethods]
impl CudaArray {
    #[getter]
    fn shape<'py>(&self, py: Python<'py>) -> PyResult<Shape<'py>> {
        PyTuple::new(py, &self.shape)
    }

    /// A NumPy dtype.
    #[getter]
    fn dtype<'py>(&self, py: Python<'py>) -> PyResult<NumpyDType<'py>> {
        NUMPY_DTYPE.call(py, (self.number_type.code(),))
    }

    #[getter]
    pub fn nbytes(&self) -> usize {
        self.shape.iter().product::<usize>() * self.number_type.bytes
    }

    fn __len__(&self) -> usize {
        self.shape[0]
    }

    fn __repr__(&self, py: Python<'_>) -> PyResult<String> {
        let card = self.device().device_id;
        Ok(format!(
            "CudaArray({}, {}, cuda:{card})",
            self.shape(py)?,
            self.dtype(py)?
        ))
    }

    fn __dlpack_device__(&self) -> (u32, i32) {
        (self.device().device_type.0, self.device().device_id)
    }

    /// The values are there already, so `stream` only tells who will read them.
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
        let reader = match request.cuda_stream()? {
            CudaStreamRequest::Pointer(stream) => Stream(stream),
            // The array may be dropped on another thread, which has another per-thread stream.
            CudaStreamRequest::PerThreadDefault
            | CudaStreamRequest::LegacyDefault
            | CudaStreamRequest::Omitted
            | CudaStreamRequest::NoSync => Stream::DEFAULT,
        };
        self.memory.note_reader(reader);
        request.export_zero_copy(
            py,
            self.device(),
            DlpackFlags::empty(),
            || self.managed(),
            || self.managed(),
        )
    }
}
