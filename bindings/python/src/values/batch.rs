//! A batch in host memory, which NumPy views without a copy.

use std::path::PathBuf;

use feedline::__python::{TargetValue, mix_targets, preview_png, save_preview, smooth_targets};
use feedline::{DType, Layout, Mark, Tensor};
use pyo3::buffer::{Element, PyBuffer};
use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyByteArray, PyDict, PyString};

use super::label::Label;
use super::packing::{self, LabelObjects};
use crate::interpreter::errors::Raising;
use crate::interpreter::types::{LayoutName, NdArray};

pub type AnyBatch = feedline::Batch<Label>;

/// A type of number, as NumPy spells it: `'f'` and 4 for float32.
#[derive(Clone, Copy)]
pub struct NumberType {
    pub kind: char,
    pub bytes: usize,
}

impl NumberType {
    pub const INT64: Self = Self {
        kind: 'i',
        bytes: 8,
    };

    pub fn of(tensor: &Tensor) -> Self {
        match tensor.dtype() {
            DType::U8 => Self {
                kind: 'u',
                bytes: 1,
            },
            DType::F16 => Self {
                kind: 'f',
                bytes: 2,
            },
            // NumPy has no bfloat16, so it gets the bits. No other batch has 16-bit integers.
            DType::BF16 => Self {
                kind: 'u',
                bytes: 2,
            },
            _ => Self {
                kind: 'f',
                bytes: 4,
            },
        }
    }

    /// NumPy's code for it, such as `<f4`.
    pub fn code(self) -> String {
        let order = if cfg!(target_endian = "little") {
            '<'
        } else {
            '>'
        };
        format!("{order}{}{}", self.kind, self.bytes)
    }
}

/// The bytes of a tensor's values, wherever they are.
pub fn tensor_bytes(tensor: &Tensor) -> usize {
    tensor.shape().iter().product::<usize>() * NumberType::of(tensor).bytes
}

/// The batch's own labels as int64, if they are all class indices.
pub fn class_indices(batch: &AnyBatch) -> Option<Vec<i64>> {
    let index_of = |label: &Label| i64::try_from(label.class()?).ok();
    batch.unmixed_labels().iter().map(index_of).collect()
}

/// Python's name for each mark. The strings are shared, so that a row costs no allocation.
pub fn mark_names<'py>(py: Python<'py>, marks: &[Mark]) -> Vec<Bound<'py, PyString>> {
    let name_of = |mark: &Mark| match mark {
        Mark::Original => intern!(py, "original"),
        Mark::Padded => intern!(py, "padded"),
        _ => intern!(py, "replaced"),
    };
    marks.iter().map(name_of).cloned().collect()
}

/// NumPy views its values through `__array_interface__`, and keeps it alive meanwhile.
#[pyclass(frozen, module = "feedline._native")]
pub struct Batch {
    /// It is on the host, and no clone is in use, so that Python may write to it.
    batch: AnyBatch,
    address: usize,
    hand_off_failure: Option<String>,
}

impl Batch {
    /// If a cache shares the images, this copies them.
    pub fn new(mut batch: AnyBatch, hand_off_failure: Option<String>) -> PyResult<Self> {
        let values = batch.images_mut().as_bytes_mut().raising()?;
        let address = values.as_mut_ptr().expose_provenance();
        Ok(Self {
            batch,
            address,
            hand_off_failure,
        })
    }

    /// Returns the batch for a pipeline to go on with. Unless this object is dropped before Python
    /// gets that, its images are copied then.
    pub fn shared(&self) -> AnyBatch {
        self.batch.clone()
    }

    fn finish_targets_of_type<F: TargetValue + Element>(
        &self,
        targets: &NdArray<'_>,
        smoothing: F,
    ) -> PyResult<()> {
        let py = targets.py();
        let buffer = PyBuffer::<F>::get(targets)?;
        let mut values = buffer.to_vec(py)?;
        let width = values.len() / self.batch.len();
        mix_targets(&mut values, width, self.batch.mixes());
        smooth_targets(&mut values, width, smoothing).raising()?;
        buffer.copy_from_slice(py, &values)
    }
}

#[pymethods]
impl Batch {
    #[getter]
    fn __array_interface__<'py>(&self, py: Python<'py>) -> PyResult<Bound<'py, PyDict>> {
        let images = self.batch.images();
        let is_read_only = false;
        let interface = PyDict::new(py);
        interface.set_item(intern!(py, "version"), 3)?;
        interface.set_item(intern!(py, "shape"), <(_, _, _, _)>::from(images.shape()))?;
        interface.set_item(intern!(py, "typestr"), NumberType::of(images).code())?;
        interface.set_item(intern!(py, "data"), (self.address, is_read_only))?;
        Ok(interface)
    }

    /// Why it did not go to CUDA, if it is the first of an adapter's that did not.
    #[getter]
    fn hand_off_failure(&self) -> Option<&str> {
        self.hand_off_failure.as_deref()
    }

    /// Each row's own label, whatever was mixed in.
    fn labels<'py>(&self, py: Python<'py>) -> PyResult<Vec<Bound<'py, PyAny>>> {
        self.batch
            .unmixed_labels()
            .iter()
            .map(|label| label.to_python(py))
            .collect()
    }

    /// Those labels as the bytes of int64s, if they are all class indices.
    fn class_indices<'py>(&self, py: Python<'py>) -> Option<Bound<'py, PyByteArray>> {
        let indices = class_indices(&self.batch)?;
        Some(PyByteArray::new(py, bytemuck::cast_slice(&indices)))
    }

    fn is_unlabelled(&self) -> bool {
        self.batch
            .unmixed_labels()
            .iter()
            .all(|label| matches!(label, Label::None))
    }

    /// Mixes and smooths a row of float32 or float64 for each image, in place.
    fn finish_targets(&self, targets: &NdArray<'_>, smoothing: f64) -> PyResult<()> {
        if PyBuffer::<f64>::get(targets).is_ok() {
            return self.finish_targets_of_type(targets, smoothing);
        }
        self.finish_targets_of_type(targets, smoothing as f32)
    }

    fn layout(&self) -> LayoutName {
        if self.batch.images().layout() == Layout::Nhwc {
            "nhwc"
        } else {
            "nchw"
        }
    }

    fn names(&self) -> Vec<&str> {
        self.batch.names().iter().map(AsRef::as_ref).collect()
    }

    fn indices(&self) -> PyResult<Vec<usize>> {
        self.batch.indices().raising()
    }

    fn marks<'py>(&self, py: Python<'py>) -> Vec<Bound<'py, PyString>> {
        mark_names(py, self.batch.marks())
    }

    fn parameters(&self) -> Vec<String> {
        self.batch
            .parameters()
            .iter()
            .map(ToString::to_string)
            .collect()
    }

    /// For each mixing operation, the rows' partners and their weights.
    fn mixes(&self) -> Vec<(Vec<usize>, Vec<f32>)> {
        let unzipped =
            |rows: &Vec<feedline::Mix>| rows.iter().map(|mix| (mix.partner, mix.weight)).unzip();
        self.batch.mixes().iter().map(unzipped).collect()
    }

    /// Returns all but the images' values: as bytes, and the labels that are Python's objects.
    fn pack<'py>(&self, py: Python<'py>) -> PyResult<(Vec<u8>, LabelObjects<'py>)> {
        packing::pack(py, &self.batch)
    }

    /// Undoes `pack`. The batch keeps `values`, a writable array of bytes, as its images.
    #[staticmethod]
    fn unpack(packed: &[u8], labels: LabelObjects<'_>, values: &NdArray<'_>) -> PyResult<Self> {
        Self::new(packing::unpack(packed, &labels, values)?, None)
    }

    fn save_preview(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| save_preview(&self.batch, &path, &Label::shown_classes))
            .raising()
    }

    fn preview_png(&self, py: Python<'_>, rows: usize) -> PyResult<Vec<u8>> {
        py.detach(|| preview_png(&self.batch, rows, &Label::shown_classes))
            .raising()
    }
}
