//! Images and files that stay in GPU memory.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};

use wgpu::WriteOnly;

use super::Gpu;
use super::bindings::Bindable;
use super::context::lost;
use super::jpeg::{QUAD, Record, Shape};
use super::limits::UPLOAD_BYTES;
use super::slabs::Slabs;
use crate::decode::{IndexedJpeg, Turned};
use crate::error::Result;
use crate::image::Size;
use crate::pipeline::runtime::{Run, Stage, lock};

const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;
/// A slab is made only if the card would have this much left, for batches and the trainer.
const SPARE_BYTES: usize = 2 << 30;
/// A small cache leaves less: this many times the slab.
const SPARE_SLABS: usize = 8;
/// Until something is submitted, wgpu keeps its copies of what was written.
const MOST_UNSUBMITTED_BYTES: usize = 32 << 20;

/// Takes what it is given until the limit is reached or the card is full, and never evicts.
pub(crate) struct Residence {
    gpu: Arc<Gpu>,
    stage: Stage,
    slabs: Mutex<Slabs<Arc<Bindable>>>,
    unsubmitted: AtomicUsize,
}

/// Where one image or file is. Its slab is freed with the last in it.
pub(crate) struct Resident {
    pub gpu: Arc<Gpu>,
    pub(super) slab: Arc<Bindable>,
    pub(super) offset: usize,
}

/// A whole file's record, and all that the host keeps of it.
pub(crate) struct ResidentJpeg {
    pub(super) at: Resident,
    pub(super) shape: Shape,
    pub(super) bytes: usize,
    /// As the file has it, whatever a decoder's options are.
    pub turned: Turned,
}

/// One file's place in a cache. It is filled by `decode`, which has the index.
pub(crate) struct FileSlot {
    residence: Arc<Residence>,
    pub jpeg: OnceLock<Arc<ResidentJpeg>>,
}

impl Residence {
    pub fn new(gpu: Arc<Gpu>, stage: Stage, limit: usize) -> Arc<Self> {
        let largest = gpu.binding_bytes.min(gpu.most_buffer_bytes());
        let slabs = Mutex::new(Slabs::new(limit, largest - largest % WORD));
        Arc::new(Self { gpu, stage, slabs, unsubmitted: AtomicUsize::new(0) })
    }

    /// Uploads an image's bytes, if there is room.
    pub fn admit(&self, run: &Run, pixels: &[u8]) -> Result<Option<Resident>> {
        self.store(run, pixels.len(), WORD, |target| {
            let (mut values, mut padding) = target.split_at(pixels.len());
            values.copy_from_slice(pixels);
            padding.fill(0);
        })
    }

    fn store(
        &self,
        run: &Run,
        bytes: usize,
        alignment: usize,
        write: impl FnOnce(WriteOnly<[u8]>),
    ) -> Result<Option<Resident>> {
        let (gpu, padded) = (&self.gpu, bytes.next_multiple_of(WORD));
        gpu.check_not_forked()?;
        let Some((slab, offset)) = self.reserve(run, padded, alignment) else { return Ok(None) };
        gpu.guarded(|| {
            let size = wgpu::BufferSize::new(padded as u64).expect("no image is empty");
            write(gpu.queue.write_buffer_with(&slab.buffer, offset as u64, size).ok_or_else(lost)?.slice(..));
            if self.unsubmitted.fetch_add(padded, Relaxed) > MOST_UNSUBMITTED_BYTES {
                self.unsubmitted.store(0, Relaxed);
                gpu.queue.submit([]);
            }
            Ok(())
        })?;
        gpu.pixel_bytes_uploaded.fetch_add(bytes as u64, Relaxed);
        Ok(Some(Resident { gpu: gpu.clone(), slab, offset }))
    }

    fn reserve(&self, run: &Run, bytes: usize, alignment: usize) -> Option<(Arc<Bindable>, usize)> {
        let mut slabs = lock(&self.slabs);
        let place = slabs.reserve(bytes, alignment, |size| self.allocate(size));
        if place.is_none() && slabs.is_out_of_memory {
            let kept = slabs.allocated as f64 / 1e9;
            let shortage = format!(
                "The GPU is full, so cache_on stopped at {kept:.1} GB, and the rest is uploaded in every epoch."
            );
            run.advise(self.stage, "residence", &shortage);
        }
        place
    }

    /// A device that has failed in another way fails the next batch too.
    fn allocate(&self, bytes: usize) -> Option<Arc<Bindable>> {
        let gpu = &self.gpu;
        let spare = bytes.saturating_mul(SPARE_SLABS).min(SPARE_BYTES);
        gpu.check_has_room(bytes.saturating_add(spare)).ok()?;
        let slab = gpu.storage_buffer("feedline cache", bytes).ok()?;
        // Left to itself, wgpu clears what is unwritten when a submission first binds it, and may put
        // another thread's write ahead of that.
        let clear = || {
            let mut encoder = gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
            encoder.clear_buffer(&slab, 0, None);
            Ok(gpu.queue.submit([encoder.finish()]))
        };
        gpu.guarded(clear).ok()?;
        Some(Arc::new(Bindable::new(slab)))
    }
}

impl FileSlot {
    pub fn new(residence: Arc<Residence>) -> Self {
        Self { residence, jpeg: OnceLock::new() }
    }

    /// Uploads the file, if there is room and a submission could gather it.
    pub fn fill(&self, run: &Run, jpeg: &IndexedJpeg, turned: Turned) -> Result<()> {
        let shape = Shape::of(jpeg);
        let record = Record::whole(jpeg, shape);
        let bytes = record.contents.bytes;
        if bytes + QUAD > UPLOAD_BYTES || self.jpeg.get().is_some() {
            return Ok(());
        }
        if let Some(at) = self.residence.store(run, bytes, QUAD, |target| record.write(target))? {
            self.jpeg.get_or_init(|| Arc::new(ResidentJpeg { at, shape, bytes, turned }));
        }
        Ok(())
    }
}

impl ResidentJpeg {
    /// As it is stored.
    pub fn size(&self) -> Size {
        let layout = self.shape.layout();
        Size { height: layout.height, width: layout.width }
    }
}
