//! Batches of images that Python chooses: for the drop-in loader, and for a recipe that is called.

use std::path::PathBuf;
use std::sync::Mutex;
use std::sync::mpsc::{Receiver, RecvTimeoutError, channel};

use feedline::__python::{
    self as core, CropBox, FileReading, GivenImage, GivenRow, PoppedBatch, PushedBatch, hand_off,
    unpinned,
};
use feedline::{Dataset, Image, Stopper};
use pyo3::prelude::*;
use pyo3::pybacked::PyBackedBytes;
use pyo3::types::{PyBytes, PyString};

use super::augmented::{Augmented, for_user};
use super::options::DecodeOptions;
use super::pass::{GRACE, SIGNALS_CHECKED_EVERY};
use crate::cuda::Sender;
use crate::devices::Device;
use crate::interpreter::errors::{Raising, check_process, exception, invalid};
use crate::interpreter::types::Exception;
use crate::interpreter::warnings;
use crate::lock;
use crate::recipes::recipe_of;
use crate::values::{AnyBatch, Label};

/// A path, a file's bytes, or the values of pixels with their height, width and channels.
///
/// In Python: `str | builtins.bytes | tuple[builtins.bytes, int, int, int]`
type ImageSource<'py> = Bound<'py, PyAny>;

/// Left, top, right and bottom.
///
/// In Python: `Sequence[int]`
type Edges = [i32; 4];

/// A batch for each view, or else None and the rows that were bad, each with its exception.
///
/// In Python: `tuple[Any, list[tuple[int, BaseException]]]`
type Outcome<'py> = (Option<Bound<'py, PyAny>>, Vec<(usize, Exception<'py>)>);

/// Makes a batch for each of its recipes, of every list of images that is pushed.
#[pyclass(frozen, module = "feedline._native")]
pub struct BatchMaker {
    /// It is `None` only while it is dropped.
    maker: Option<core::BatchMaker<Augmented>>,
    process: u32,
}

#[pymethods]
impl BatchMaker {
    /// With a `cuda_index`, batches go to that card if they can. Others come on the host.
    #[new]
    #[pyo3(signature = (
        options, device, recipes, *,
        agrees_with_pillow = false, sees_files_once = false, cuda_index = None,
    ))]
    fn new(
        py: Python<'_>,
        options: &DecodeOptions,
        device: &Device,
        recipes: Vec<String>,
        agrees_with_pillow: bool,
        sees_files_once: bool,
        cuda_index: Option<usize>,
    ) -> PyResult<Self> {
        let recipes = recipes
            .iter()
            .map(|json| recipe_of(json))
            .collect::<PyResult<Vec<_>>>()?;
        let reading = FileReading {
            options: options.0.clone(),
            agrees_with_pillow,
            sees_files_once,
        };
        let views = core::BatchMaker::new(reading, &device.0, &recipes, Label::None).raising()?;
        let maker = match cuda_index {
            Some(index) => {
                // Starting CUDA's driver can take seconds.
                let sender = py.detach(|| Sender::new(Some(index), true)).raising()?;
                views.then(|views| on_cuda(views, sender))
            }
            None => views.then(on_host),
        };
        Ok(Self {
            maker: Some(maker),
            process: std::process::id(),
        })
    }

    /// Sets the workers going. A row's draws depend on `seed`, and on its number from `first_row`.
    fn push(
        &self,
        py: Python<'_>,
        images: Vec<ImageSource<'_>>,
        boxes: Vec<Option<Edges>>,
        seed: u64,
        first_row: usize,
    ) -> PyResult<PendingBatch> {
        let maker = self.maker()?;
        let mut rows = Vec::with_capacity(images.len());
        for (image, edges) in images.iter().zip(boxes) {
            let crop = edges.map(|[left, top, right, bottom]| CropBox {
                left,
                top,
                right,
                bottom,
            });
            rows.push(GivenRow {
                image: given_image(image)?,
                crop,
            });
        }
        // The first push may open a GPU, and compile its shaders.
        let pushed = py.detach(|| maker.push(rows, seed, first_row));
        Ok(PendingBatch {
            stopper: Some(pushed.stopper()),
            progress: Mutex::new(Progress::Pushed(Box::new(pushed))),
            process: self.process,
        })
    }

    /// Returns a warning that has not been shown, and counts it as shown.
    fn next_warning(&self, py: Python<'_>) -> PyResult<Option<String>> {
        Ok(warnings::first_new(py, &self.maker()?.warnings()))
    }
}

impl BatchMaker {
    fn maker(&self) -> PyResult<&core::BatchMaker<Augmented>> {
        check_process(self.process, "loader")?;
        Ok(self.maker.as_ref().expect("it is not being dropped"))
    }
}

impl Drop for BatchMaker {
    fn drop(&mut self) {
        if self.process != std::process::id() {
            // The parent's workers may have held its locks at the fork.
            std::mem::forget(self.maker.take());
        }
    }
}

fn on_cuda(views: &Dataset<Vec<AnyBatch>>, sender: Sender) -> Dataset<Augmented> {
    hand_off(views, "to_cuda", move |views| {
        Augmented::views(views).sent_by(&sender)
    })
}

fn on_host(views: &Dataset<Vec<AnyBatch>>) -> Dataset<Augmented> {
    let cpu = feedline::Device::cpu();
    views.try_map(move |views| {
        let read_back = views.into_iter().map(|view| unpinned(view, &cpu));
        let views = read_back
            .collect::<feedline::Result<_>>()
            .map_err(feedline::Error::ending_pass)?;
        Ok::<_, feedline::Error>(Augmented::views(views))
    })
}

fn given_image(source: &ImageSource<'_>) -> PyResult<GivenImage> {
    if source.is_instance_of::<PyString>() {
        return Ok(GivenImage::Path(source.extract::<PathBuf>()?));
    }
    if let Ok(file) = source.cast::<PyBytes>() {
        return Ok(GivenImage::File(file.as_bytes().to_vec()));
    }
    let (values, height, width, channels): (PyBackedBytes, usize, usize, usize) =
        source.extract()?;
    let has_16_bits = values.len() > height.saturating_mul(width).saturating_mul(channels);
    let image = if has_16_bits {
        let (pairs, _) = values.as_chunks();
        let words: Vec<u16> = pairs.iter().copied().map(u16::from_ne_bytes).collect();
        Image::from_u16([height, width], channels, &words)
    } else {
        Image::from_u8([height, width], channels, &values)
    };
    image.map(GivenImage::Pixels).raising()
}

/// Fails if a recipe mixes images, which a `BatchMaker` refuses.
#[pyfunction]
pub fn check_mixes_nothing(json: &str) -> PyResult<()> {
    core::check_mixes_nothing(&recipe_of(json)?).raising()
}

type Popped = feedline::Result<PoppedBatch<Augmented>>;

#[derive(Default)]
enum Progress {
    /// The workers decode it, and on the CPU they augment it too.
    Pushed(Box<PushedBatch<Augmented>>),
    /// A thread waits for them, runs any shaders, and hands the batch off.
    Finishing(Receiver<Popped>),
    #[default]
    Taken,
}

/// A batch that is being made. Dropping it stops the work.
#[pyclass(frozen, module = "feedline._native")]
pub struct PendingBatch {
    progress: Mutex<Progress>,
    /// It is `None` only while the batch is dropped.
    stopper: Option<Stopper>,
    process: u32,
}

#[pymethods]
impl PendingBatch {
    /// Has a thread take the batch from the workers, and put it on its card. It does not wait.
    fn finish(&self) -> PyResult<()> {
        check_process(self.process, "loader")?;
        let mut progress = lock(&self.progress);
        *progress = match std::mem::take(&mut *progress) {
            Progress::Pushed(pushed) => {
                let (sender, receiver) = channel();
                let thread = std::thread::Builder::new().name("feedline".into());
                thread.spawn(move || drop(sender.send(pushed.pop())))?;
                Progress::Finishing(receiver)
            }
            later => later,
        };
        Ok(())
    }

    /// Waits for the batch, in short turns so that Ctrl-C is seen. It can be taken once.
    fn pop<'py>(&self, py: Python<'py>) -> PyResult<Outcome<'py>> {
        self.finish()?;
        let popped = loop {
            match py.detach(|| self.wait_briefly()) {
                Ok(popped) => break popped.raising()?,
                Err(RecvTimeoutError::Timeout) => py.check_signals()?,
                Err(RecvTimeoutError::Disconnected) => {
                    return Err(invalid("the batch has been taken"));
                }
            }
        };
        match popped {
            PoppedBatch::Whole(views) => Ok((Some(for_user(views.into_native(py)?)?), Vec::new())),
            PoppedBatch::Bad(rows) => {
                let raised = rows
                    .iter()
                    .map(|bad| Ok((bad.row, exception(py, &bad.error)?)));
                Ok((None, raised.collect::<PyResult<_>>()?))
            }
        }
    }
}

impl PendingBatch {
    fn wait_briefly(&self) -> Result<Popped, RecvTimeoutError> {
        match &*lock(&self.progress) {
            Progress::Finishing(receiver) => receiver.recv_timeout(SIGNALS_CHECKED_EVERY),
            Progress::Pushed(_) | Progress::Taken => Err(RecvTimeoutError::Disconnected),
        }
    }
}

impl Drop for PendingBatch {
    fn drop(&mut self) {
        let progress = std::mem::take(&mut self.progress);
        let stopper = self.stopper.take();
        if self.process != std::process::id() {
            // Its threads do not exist in this process, and may have held locks at the fork.
            std::mem::forget((progress, stopper));
            return;
        }
        if let Some(stopper) = stopper {
            stopper.stop();
        }
        // The thread must be done with a GPU before Python may exit. It never needs the GIL.
        if let Progress::Finishing(receiver) = &*lock(&progress) {
            drop(receiver.recv_timeout(GRACE));
        }
    }
}
