//! Recycles the buffers of tensors, so that a pipeline that has warmed up allocates nothing.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};

use wgpu::BufferUsages;

use super::bindings::BindableBuffer;
use super::export;
use crate::error::Result;
use crate::gpu::device::{GpuContext, is_out_of_memory};
use crate::pipeline::runtime::lock;

const LABEL: &str = "feedline batch";
// These two bound what stays allocated after a user drops many collected batches.
const MOST_IDLE_BYTES: u64 = 1 << 30;
const MOST_IDLE_BUFFERS: usize = 64;
/// This many stay whatever their size, or very large batches would never be recycled.
const LEAST_IDLE_BUFFERS: usize = 2;

/// Tells whether a reader on another queue or API has finished with a buffer.
pub(crate) type ReleaseCheck = Box<dyn Fn() -> bool + Send + Sync>;

/// A buffer is used again only for the purpose that it was made for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum BufferPurpose {
    Tensor,
    /// A tensor that another API will import.
    Export,
    /// A copy of a tensor, which the host maps.
    ReadBack,
}

impl BufferPurpose {
    fn of(bindable: &BindableBuffer) -> Self {
        if bindable.export.is_some() {
            Self::Export
        } else if bindable.buffer.usage() == Self::ReadBack.usage() {
            Self::ReadBack
        } else {
            Self::Tensor
        }
    }

    pub fn usage(self) -> BufferUsages {
        match self {
            Self::Tensor | Self::Export => {
                BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST
            }
            Self::ReadBack => BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        }
    }
}

/// The buffers of the tensors that have been dropped.
#[derive(Default)]
pub(crate) struct BufferPool {
    /// Those that can be used again, the oldest first.
    idle: Mutex<VecDeque<Arc<BindableBuffer>>>,
    unreleased: Mutex<Vec<UnreleasedBuffer>>,
}

/// A buffer that a reader on another queue or API may still be using.
struct UnreleasedBuffer {
    buffer: Arc<BindableBuffer>,
    readers: Vec<ReleaseCheck>,
}

impl BufferPool {
    /// Returns an idle buffer of at least `bytes`, or else a new one.
    pub fn take(
        &self,
        context: &GpuContext,
        bytes: usize,
        purpose: BufferPurpose,
    ) -> Result<Arc<BindableBuffer>> {
        self.collect_released();
        if let Some(buffer) = self.take_idle(bytes, purpose) {
            return Ok(buffer);
        }
        let buffer = self.create(context, bytes.next_multiple_of(4), purpose)?;
        Ok(Arc::new(buffer))
    }

    /// Takes a buffer back. It is not used again until all the `readers` have finished.
    pub fn give_back(&self, buffer: Arc<BindableBuffer>, readers: Vec<ReleaseCheck>) {
        if !readers.is_empty() {
            lock(&self.unreleased).push(UnreleasedBuffer { buffer, readers });
            return;
        }
        let mut idle = lock(&self.idle);
        idle.push_back(buffer);
        while has_too_many(&idle) {
            idle.pop_front();
        }
    }

    /// Calls `allocate`. If the card is full, frees the idle buffers and calls it once more, since
    /// those may be all that is in the way.
    pub fn making_room<T>(
        &self,
        context: &GpuContext,
        allocate: impl Fn() -> Result<T>,
    ) -> Result<T> {
        match allocate() {
            Err(error) if is_out_of_memory(&error) => {
                self.collect_released();
                lock(&self.idle).clear();
                // wgpu frees a buffer that a submission has used only when it is polled.
                context.poll()?;
                allocate()
            }
            outcome => outcome,
        }
    }

    /// Takes the smallest that is large enough, so an epoch's short last batch makes no new buffer.
    fn take_idle(&self, bytes: usize, purpose: BufferPurpose) -> Option<Arc<BindableBuffer>> {
        let fits = |idle: &BindableBuffer| {
            BufferPurpose::of(idle) == purpose && idle.buffer.size() >= bytes as u64
        };
        let mut idle = lock(&self.idle);
        let fitting = (0..idle.len()).filter(|&index| fits(&idle[index]));
        let smallest = fitting.min_by_key(|&index| idle[index].buffer.size())?;
        idle.remove(smallest)
    }

    /// Makes the buffers idle whose readers have finished.
    fn collect_released(&self) {
        // The checks are users' functions, so they are called, and dropped, outside the lock.
        let unreleased = std::mem::take(&mut *lock(&self.unreleased));
        for UnreleasedBuffer {
            buffer,
            mut readers,
        } in unreleased
        {
            readers.retain(|has_finished| !has_finished());
            self.give_back(buffer, readers);
        }
    }

    fn create(
        &self,
        context: &GpuContext,
        bytes: usize,
        purpose: BufferPurpose,
    ) -> Result<BindableBuffer> {
        let create_plain = || {
            self.making_room(context, || {
                context.create_buffer(LABEL, bytes, purpose.usage())
            })
        };
        if purpose != BufferPurpose::Export {
            return Ok(BindableBuffer::new(create_plain()?));
        }
        context.check_buffer_holds(bytes)?;
        match self.making_room(context, || create_exportable(context, bytes)) {
            Ok(buffer) => Ok(buffer),
            Err(error) if is_out_of_memory(&error) => Err(error),
            // The batch can still be read back. The reason is kept for whoever asks for the export.
            Err(reason) => Ok(BindableBuffer::for_export(create_plain()?, Err(reason))),
        }
    }
}

impl Drop for BufferPool {
    fn drop(&mut self) {
        self.collect_released();
        // Leaking these is better than freeing memory that is still being read.
        for unreleased in lock(&self.unreleased).drain(..) {
            std::mem::forget(unreleased.buffer);
        }
    }
}

fn has_too_many(idle: &VecDeque<Arc<BindableBuffer>>) -> bool {
    let bytes: u64 = idle.iter().map(|bindable| bindable.buffer.size()).sum();
    idle.len() > MOST_IDLE_BUFFERS || (idle.len() > LEAST_IDLE_BUFFERS && bytes > MOST_IDLE_BYTES)
}

fn create_exportable(context: &GpuContext, bytes: usize) -> Result<BindableBuffer> {
    context.check_has_room(bytes)?;
    let descriptor = wgpu::BufferDescriptor {
        label: Some(LABEL),
        size: bytes as u64,
        usage: BufferPurpose::Export.usage(),
        mapped_at_creation: false,
    };
    let (buffer, export) = context.guarded(|| export::create(&context.device, &descriptor))?;
    context.counts.buffers_created.add(1);
    Ok(BindableBuffer::for_export(buffer, Ok(export)))
}
