//! The `to_cuda` stage, and its elements.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use feedline::__python::{card_of_this_rank, hand_off, preview_png, take_images, with_images};
use feedline::{DType, Dataset, Result};
use pyo3::prelude::*;

use super::array::CudaArray;
use super::driver::{Card, check_index, count_cards};
use super::hand_off::{HandOff, Path};
use crate::batch::{AnyBatch, Batch};
use crate::errors::Raising;
use crate::sample::Label;

#[derive(Clone)]
pub struct OnCuda {
    images: CudaArray,
    /// Present if the labels are all class indices.
    classes: Option<CudaArray>,
    /// With no images.
    rest: AnyBatch,
    path: Path,
    hand_off: Arc<HandOff>,
}

#[pyclass(frozen, module = "feedline._native")]
pub struct CudaBatch(pub OnCuda);

pub fn to_cuda(batches: &Dataset<AnyBatch>, index: Option<usize>) -> Result<Dataset<OnCuda>> {
    let opened = opener(index)?;
    let sent = hand_off(batches, "to_cuda", move |batch| send(batch, opened(1)?));
    Ok(sent.weigh_with(|batch| batch.images.nbytes()).prefetch(1))
}

pub fn views_to_cuda(views: &Dataset<Vec<AnyBatch>>, index: Option<usize>) -> Result<Dataset<Vec<OnCuda>>> {
    let opened = opener(index)?;
    let send_all = move |views: Vec<AnyBatch>| {
        let card = opened(views.len())?;
        views.into_iter().map(|view| send(view, card.clone())).collect()
    };
    let sent: Dataset<Vec<OnCuda>> = hand_off(views, "to_cuda", send_all);
    Ok(sent.weigh_with(|views| views.iter().map(|view| view.images.nbytes()).sum()).prefetch(1))
}

/// Gives the hand-off for so many views. It opens the card at its first call, since only then
/// may this process know its rank.
fn opener(index: Option<usize>) -> Result<impl Fn(usize) -> Result<Arc<HandOff>>> {
    check_index(index.unwrap_or(0))?;
    let open = move |views| {
        let card = Card::open(index.unwrap_or(card_of_this_rank(count_cards()?)))?;
        Ok(Arc::new(HandOff::new(card, views)))
    };
    let opened = OnceLock::<Result<_>>::new();
    Ok(move |views| opened.get_or_init(|| open(views)).clone())
}

fn send(batch: AnyBatch, hand_off: Arc<HandOff>) -> Result<OnCuda> {
    let (tensor, rest) = take_images(batch);
    let (kind, item_bytes) = match tensor.dtype() {
        DType::U8 => (b'u', 1),
        DType::F16 => (b'f', 2),
        _ => (b'f', 4),
    };
    let (memory, path) = hand_off.send(&tensor)?;
    let images = CudaArray { memory: memory.into(), shape: tensor.shape().into(), kind, item_bytes };

    let class_of = |label: &Label| if let Label::Class(class) = label { Some(*class as i64) } else { None };
    let classes = match rest.labels().iter().map(class_of).collect::<Option<Vec<_>>>() {
        Some(classes) => {
            Some(upload(&hand_off, bytemuck::cast_slice(&classes), vec![classes.len()], b'i', 8)?)
        }
        None => None,
    };
    Ok(OnCuda { images, classes, rest, path, hand_off })
}

fn upload(
    hand_off: &HandOff,
    values: &[u8],
    shape: Vec<usize>,
    kind: u8,
    item_bytes: usize,
) -> Result<CudaArray> {
    let memory = hand_off.pool.upload(values, hand_off.pool.card.for_labels)?;
    Ok(CudaArray { memory: memory.into(), shape, kind, item_bytes })
}

#[pymethods]
impl CudaBatch {
    fn images(&self) -> CudaArray {
        self.0.images.clone()
    }

    fn classes(&self) -> Option<CudaArray> {
        self.0.classes.clone()
    }

    fn without_images(&self) -> PyResult<Batch> {
        Batch::new(self.0.rest.clone()).raising()
    }

    fn path(&self) -> &'static str {
        self.0.path.name()
    }

    fn take_warnings(&self) -> Vec<String> {
        self.0.hand_off.take_warnings()
    }

    /// Copies a small NumPy array to the card of the images.
    fn upload(&self, py: Python<'_>, array: &Bound<'_, PyAny>) -> PyResult<CudaArray> {
        let (values, shape) = (array.call_method0("tobytes")?, array.getattr("shape")?.extract()?);
        let (values, dtype) = (values.extract::<&[u8]>()?, array.getattr("dtype")?);
        let (kind, item_bytes) =
            (dtype.getattr("kind")?.extract::<char>()?, dtype.getattr("itemsize")?.extract()?);
        py.detach(|| upload(&self.0.hand_off, values, shape, kind as u8, item_bytes)).raising()
    }

    fn save_preview(&self, py: Python<'_>, path: PathBuf) -> PyResult<()> {
        py.detach(|| self.0.on_host()?.save_preview(path)).raising()
    }

    fn preview_png(&self, py: Python<'_>, rows: usize) -> PyResult<Vec<u8>> {
        py.detach(|| preview_png(&self.0.on_host()?, rows)).raising()
    }
}

impl OnCuda {
    fn on_host(&self) -> Result<AnyBatch> {
        let Self { images, rest, .. } = self;
        let values = images.memory.pool.card.download(images.memory.allocation(), images.nbytes())?;
        Ok(with_images(rest.clone(), &values))
    }
}
