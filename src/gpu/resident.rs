//! Images and files that stay in the GPU's memory, for `cache_on`.

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use wgpu::WriteOnly;

use super::device::lost;
use super::jpeg::{JpegRecord, JpegShape, QUAD};
use super::memory::limits::UPLOAD_BYTES;
use super::memory::{BindableBuffer, SlabAllocator, SlabRegion};
use super::state::Gpu;
use crate::decode::{IndexedJpeg, Turned};
use crate::error::Result;
use crate::image::Size;
use crate::pipeline::runtime::{Run, Stage, lock};

const WORD: usize = wgpu::COPY_BUFFER_ALIGNMENT as usize;
/// A slab is made only if the card would have this much left, for batches and the trainer.
const SPARE_BYTES: usize = 2 << 30;
/// A small cache leaves less: this many times the slab's size.
const SPARE_SLABS: usize = 8;
/// wgpu keeps a copy of all that is written until something is submitted. This bounds those copies.
const MOST_UNSUBMITTED_BYTES: usize = 32 << 20;

/// Keeps what it is given until its limit is reached or the card is full. It never evicts.
pub(crate) struct ResidentStore {
    gpu: Arc<Gpu>,
    /// The stage in whose name it warns.
    stage: Stage,
    slabs: Mutex<SlabAllocator<Arc<BindableBuffer>>>,
    unsubmitted_bytes: AtomicUsize,
}

/// Where one image or file is. A slab is freed with the last of those in it.
pub(crate) struct Resident {
    pub gpu: Arc<Gpu>,
    pub(super) slab: Arc<BindableBuffer>,
    pub(super) offset: usize,
}

/// A JPEG whose whole record is in the GPU's memory. This is all that the host keeps of it.
pub(crate) struct ResidentJpeg {
    pub(super) at: Resident,
    pub(super) shape: JpegShape,
    /// The length of the record.
    pub(super) bytes: usize,
    /// The orientation that the file gives, whatever a decoder's options are.
    pub turned: Turned,
}

impl ResidentJpeg {
    pub fn is_on(&self, gpu: &Arc<Gpu>) -> bool {
        Arc::ptr_eq(&self.at.gpu, gpu)
    }

    /// Returns the size as it is stored, before any turning.
    pub fn size(&self) -> Size {
        let layout = self.shape.layout();
        Size {
            height: layout.height,
            width: layout.width,
        }
    }
}

impl ResidentStore {
    pub fn new(gpu: Arc<Gpu>, stage: Stage, limit: usize) -> Arc<Self> {
        let largest_slab = gpu.binding_bytes.min(gpu.most_buffer_bytes());
        let slabs = Mutex::new(SlabAllocator::new(limit, largest_slab));
        Arc::new(Self {
            gpu,
            stage,
            slabs,
            unsubmitted_bytes: AtomicUsize::new(0),
        })
    }

    /// Uploads an image's bytes, if there is room.
    pub fn admit(&self, run: &Run, pixels: &[u8]) -> Result<Option<Resident>> {
        self.store(run, pixels.len(), WORD, |target| {
            let (mut values, mut padding) = target.split_at(pixels.len());
            values.copy_from_slice(pixels);
            padding.fill(0);
        })
    }

    /// Uploads a JPEG, if there is room, and a submission could gather all of it.
    pub fn admit_jpeg(
        &self,
        run: &Run,
        jpeg: &IndexedJpeg,
        turned: Turned,
    ) -> Result<Option<ResidentJpeg>> {
        let shape = JpegShape::of(jpeg);
        let record = JpegRecord::whole(jpeg, shape);
        let bytes = record.layout.bytes;
        if bytes + QUAD > UPLOAD_BYTES {
            return Ok(None);
        }
        let stored = self.store(run, bytes, QUAD, |target| record.write(target))?;
        Ok(stored.map(|at| ResidentJpeg {
            at,
            shape,
            bytes,
            turned,
        }))
    }

    /// Finds room for `bytes`, and has `write` fill it, up to the next whole word.
    fn store(
        &self,
        run: &Run,
        bytes: usize,
        alignment: usize,
        write: impl FnOnce(WriteOnly<[u8]>),
    ) -> Result<Option<Resident>> {
        let gpu = &self.gpu;
        gpu.check_not_forked()?;
        let padded = bytes.next_multiple_of(WORD);
        let Some(SlabRegion { slab, offset }) = self.reserve(run, padded, alignment) else {
            return Ok(None);
        };
        gpu.guarded(|| {
            let size = wgpu::BufferSize::new(padded as u64).expect("no image is empty");
            let mut view = gpu
                .queue
                .write_buffer_with(&slab.buffer, offset as u64, size)
                .ok_or_else(lost)?;
            write(view.slice(..));
            // Dropping the view is what queues the write.
            drop(view);
            self.submit_now_and_then(padded);
            Ok(())
        })?;
        gpu.counts.pixel_bytes_uploaded.add(bytes as u64);
        Ok(Some(Resident {
            gpu: gpu.clone(),
            slab,
            offset,
        }))
    }

    fn submit_now_and_then(&self, written: usize) {
        let unsubmitted = self.unsubmitted_bytes.fetch_add(written, Relaxed);
        if unsubmitted > MOST_UNSUBMITTED_BYTES {
            self.unsubmitted_bytes.store(0, Relaxed);
            self.gpu.queue.submit([]);
        }
    }

    /// Finds room in a slab. It warns if the card, and not the user's limit, is why there is none.
    fn reserve(
        &self,
        run: &Run,
        bytes: usize,
        alignment: usize,
    ) -> Option<SlabRegion<Arc<BindableBuffer>>> {
        let mut slabs = lock(&self.slabs);
        // Any error counts as a full card. If the device has failed, the next batch reports that.
        let region = slabs.reserve(bytes, alignment, |size| self.new_slab(size).ok());
        if region.is_none() && slabs.is_out_of_memory {
            let kept = slabs.allocated as f64 / 1e9;
            let shortage = format!(
                "The GPU is full, so cache_on stopped at {kept:.1} GB, and the rest is uploaded in \
                 every epoch."
            );
            run.advise(self.stage, "residence", &shortage);
        }
        region
    }

    fn new_slab(&self, bytes: usize) -> Result<Arc<BindableBuffer>> {
        let gpu = &self.gpu;
        let spare = bytes.saturating_mul(SPARE_SLABS).min(SPARE_BYTES);
        gpu.check_has_room(bytes.saturating_add(spare))?;
        let slab = gpu.storage_buffer("feedline cache", bytes)?;
        // Left to itself, wgpu clears what is unwritten when a submission first binds the slab. It
        // may put another thread's write ahead of that, which would then be erased.
        gpu.guarded(|| {
            let mut encoder = gpu.encoder();
            encoder.clear_buffer(&slab, 0, None);
            gpu.queue.submit([encoder.finish()]);
            Ok(())
        })?;
        Ok(Arc::new(BindableBuffer::new(slab)))
    }
}
