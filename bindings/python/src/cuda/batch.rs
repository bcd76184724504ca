//! The `to_cuda` stage, and its elements.

use std::path::PathBuf;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use feedline::__python::{hand_off, preview_png, take_images, trainers_card, unpinned, with_images};
use feedline::{DType, Dataset, Device, Result};
use pyo3::IntoPyObjectExt;
use pyo3::prelude::*;

use super::array::CudaArray;
use super::driver::{Card, check_index};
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

/// What the stage yields.
#[derive(Clone)]
pub enum Sent {
    OnCuda(OnCuda),
    /// Only for an adapter, whose framework then copies it. The first has the reason.
    OnHost(AnyBatch, Option<String>),
}

/// One `to_cuda` stage's.
struct Sender {
    index: Option<usize>,
    /// Opened at the first batch, since only then may this process know its rank.
    hand_off: OnceLock<Result<Arc<HandOff>>>,
    /// Recycles the batches that stay on the host. `None` if a failure is an error.
    fallback: Option<Device>,
    has_given_up: AtomicBool,
}

pub fn to_cuda(
    batches: &Dataset<AnyBatch>,
    index: Option<usize>,
    may_fall_back: bool,
) -> Result<Dataset<Sent>> {
    let sender = Sender::new(index, may_fall_back)?;
    let sent = hand_off(batches, "to_cuda", move |batch| sender.send(batch, 1));
    Ok(sent.weigh_with(Sent::bytes).prefetch(1))
}

pub fn views_to_cuda(
    views: &Dataset<Vec<AnyBatch>>,
    index: Option<usize>,
    may_fall_back: bool,
) -> Result<Dataset<Vec<Sent>>> {
    let sender = Sender::new(index, may_fall_back)?;
    let send_all = move |views: Vec<AnyBatch>| {
        let count = views.len();
        views.into_iter().map(|view| sender.send(view, count)).collect()
    };
    let sent: Dataset<Vec<Sent>> = hand_off(views, "to_cuda", send_all);
    Ok(sent.weigh_with(|views| views.iter().map(Sent::bytes).sum()).prefetch(1))
}

impl Sent {
    fn bytes(&self) -> usize {
        match self {
            Self::OnCuda(batch) => batch.images.nbytes(),
            Self::OnHost(batch, _) => batch.images().as_bytes().map_or(0, <[u8]>::len),
        }
    }

    pub fn into_python(self, py: Python<'_>) -> PyResult<Bound<'_, PyAny>> {
        match self {
            Self::OnCuda(batch) => CudaBatch(batch).into_bound_py_any(py),
            Self::OnHost(batch, reason) => {
                Batch::new(batch).raising()?.kept_on_host_for(reason).into_bound_py_any(py)
            }
        }
    }
}

impl Sender {
    fn new(index: Option<usize>, may_fall_back: bool) -> Result<Self> {
        check_index(index.unwrap_or(0))?;
        let fallback = may_fall_back.then(Device::cpu);
        Ok(Self { index, hand_off: OnceLock::new(), fallback, has_given_up: AtomicBool::new(false) })
    }

    /// `views` is how many tensors of images a batch has.
    fn send(&self, batch: AnyBatch, views: usize) -> Result<Sent> {
        let Some(cpu) = &self.fallback else { return send(batch, self.open(views)?).map(Sent::OnCuda) };
        if self.has_given_up.load(Relaxed) {
            return Ok(Sent::OnHost(unpinned(batch, cpu)?, None));
        }
        match self.open(views).and_then(|hand_off| send(batch.clone(), hand_off)) {
            Ok(sent) => Ok(Sent::OnCuda(sent)),
            Err(reason) => {
                // This fails too if it is the shaders' GPU that has failed.
                let on_host = unpinned(batch, cpu)?;
                self.has_given_up.store(true, Relaxed);
                Ok(Sent::OnHost(on_host, Some(reason.to_string())))
            }
        }
    }

    fn open(&self, views: usize) -> Result<Arc<HandOff>> {
        let open = || {
            let card = Card::open(self.index.unwrap_or_else(trainers_card))?;
            Ok(Arc::new(HandOff::new(card, views)))
        };
        self.hand_off.get_or_init(open).clone()
    }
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
    let classes = match rest.unmixed_labels().iter().map(class_of).collect::<Option<Vec<_>>>() {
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
