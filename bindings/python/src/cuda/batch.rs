//! A batch whose images are on a CUDA device.

use std::path::PathBuf;
use std::sync::Arc;

use feedline::__python::{preview_png, save_preview, take_images, with_images};
use feedline::Result;
use pyo3::prelude::*;

use super::array::CudaArray;
use super::hand_off::{HandOff, Route};
use crate::interpreter::errors::Raising;
use crate::interpreter::types::NdArray;
use crate::values::{AnyBatch, Batch, Label, NumberType, class_indices};

#[derive(Clone)]
#[pyclass(frozen, module = "feedline._native")]
pub struct CudaBatch {
    images: CudaArray,
    /// The labels, if they are all class indices.
    classes: Option<CudaArray>,
    /// The batch without its images.
    rest: AnyBatch,
    route: Route,
    hand_off: Arc<HandOff>,
}

impl CudaBatch {
    pub(super) fn send(batch: AnyBatch, hand_off: Arc<HandOff>) -> Result<Self> {
        let (tensor, rest) = take_images(batch);
        let (memory, route) = hand_off.send(&tensor)?;
        let images = CudaArray::new(memory, tensor.shape().into(), NumberType::of(&tensor));

        // The usual labels go up here, so that the trainer's thread need not wait for them.
        let mut classes = None;
        if let Some(indices) = class_indices(&rest) {
            let memory = hand_off.upload_labels(bytemuck::cast_slice(&indices))?;
            classes = Some(CudaArray::new(
                memory,
                vec![indices.len()],
                NumberType::INT64,
            ));
        }
        Ok(Self {
            images,
            classes,
            rest,
            route,
            hand_off,
        })
    }

    pub(super) fn nbytes(&self) -> usize {
        self.images.nbytes()
    }

    fn on_host(&self) -> Result<AnyBatch> {
        Ok(with_images(self.rest.clone(), &self.images.download()?))
    }
}

#[pymethods]
impl CudaBatch {
    fn images(&self) -> CudaArray {
        self.images.clone()
    }

    /// Returns the labels, if they are all class indices.
    fn classes(&self) -> Option<CudaArray> {
        self.classes.clone()
    }

    fn without_images(&self) -> PyResult<Batch> {
        Batch::new(self.rest.clone(), None)
    }

    /// Says how the images came: "shared", "pinned" or "pageable".
    fn path(&self) -> &'static str {
        self.route.name()
    }

    /// Returns the hand-off's warnings that no batch has returned before.
    fn take_warnings(&self) -> Vec<String> {
        self.hand_off.take_warnings()
    }

    /// Copies a small NumPy array to the card of the images.
    fn upload(&self, py: Python<'_>, array: &NdArray<'_>) -> PyResult<CudaArray> {
        let dtype = array.getattr("dtype")?;
        let number_type = NumberType {
            kind: dtype.getattr("kind")?.extract()?,
            bytes: dtype.getattr("itemsize")?.extract()?,
        };
        let shape = array.getattr("shape")?.extract()?;
        let bytes = array.call_method0("tobytes")?;
        let values: &[u8] = bytes.extract()?;
        let memory = py
            .detach(|| self.hand_off.upload_labels(values))
            .raising()?;
        Ok(CudaArray::new(memory, shape, number_type))
    }

    fn save_preview(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| save_preview(&self.on_host()?, &path, &Label::shown_classes))
            .raising()
    }

    fn preview_png(&self, py: Python<'_>, rows: usize) -> PyResult<Vec<u8>> {
        py.detach(|| preview_png(&self.on_host()?, rows, &Label::shown_classes))
            .raising()
    }
}
