//! Rings of mapped buffers, through which uploads go.
//!
//! The host writes a buffer while it is mapped. It is unmapped for a submission, which copies from
//! it, and is mapped again once that submission has ended.

use std::sync::{Arc, Mutex};

use crossbeam_channel::{Receiver, Sender, bounded};
use wgpu::BufferUsages;

use crate::error::Result;
use crate::gpu::device::{Fence, GpuContext, is_out_of_memory, lost};
use crate::pipeline::runtime::{Run, lock};

const CHUNKS: usize = 16;
/// With this many the ring holds four batches, and the largest ring two of 256 ImageNet crops.
const CHUNKS_A_BATCH: usize = 4;
const LEAST_CHUNK_BYTES: usize = 256 << 10;
const MOST_CHUNK_BYTES: usize = 8 << 20;

/// A fixed number of staging buffers, so that timing never changes how many there are.
pub(crate) struct StagingRing {
    /// The size of each buffer.
    pub bytes: usize,
    free: Receiver<ReturnedBuffer>,
    give_back: Sender<ReturnedBuffer>,
}

/// A buffer that is back in its ring, though a submission may still be reading it.
struct ReturnedBuffer {
    buffer: wgpu::Buffer,
    /// Present from a submission until the buffer is known to be mapped again.
    remapping: Option<Fence>,
}

/// A mapped buffer, which goes back to its ring when dropped.
pub(crate) struct StagingBuffer {
    pub buffer: wgpu::Buffer,
    give_back: Sender<ReturnedBuffer>,
    remapping: Option<Fence>,
    is_unmapped: bool,
}

impl StagingRing {
    pub fn new(context: &GpuContext, buffers: usize, bytes: usize) -> Result<Self> {
        let (give_back, free) = bounded(buffers);
        for _ in 0..buffers {
            let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
            let buffer = context.create_buffer("feedline staging", bytes, usage)?;
            give_back
                .send(ReturnedBuffer {
                    buffer,
                    remapping: None,
                })
                .expect("there is room for them all");
        }
        Ok(Self {
            bytes,
            free,
            give_back,
        })
    }

    /// Waits for the buffer that was submitted longest ago. This also keeps the host from running
    /// further ahead of the GPU.
    pub fn take(&self, context: &GpuContext, run: &Run) -> Result<StagingBuffer> {
        let returned = run.receive(&self.free)?.ok_or_else(lost)?;
        // It is lent before the wait, so that it goes back if the pass is dropped meanwhile.
        let mut staging = self.lend(returned);
        if let Some(remapping) = &staging.remapping {
            context.wait_for(remapping, || run.check())?;
        }
        staging.remapping = None;
        Ok(staging)
    }

    /// Returns a buffer that is free and mapped at this moment, if there is one.
    pub fn try_take(&self) -> Option<StagingBuffer> {
        // One that is not mapped yet is dropped, and so comes round again. Each gets one look.
        for returned in self.free.try_iter().take(self.free.len()) {
            let mut staging = self.lend(returned);
            if staging.is_known_to_be_mapped() {
                staging.remapping = None;
                return Some(staging);
            }
        }
        None
    }

    fn lend(&self, ReturnedBuffer { buffer, remapping }: ReturnedBuffer) -> StagingBuffer {
        StagingBuffer {
            buffer,
            give_back: self.give_back.clone(),
            remapping,
            is_unmapped: false,
        }
    }
}

impl StagingBuffer {
    /// Call this before the submission that reads the buffer, and drop the buffer after it.
    pub fn unmap(&mut self) {
        self.buffer.unmap();
        self.is_unmapped = true;
    }

    fn is_known_to_be_mapped(&self) -> bool {
        match &self.remapping {
            Some(fence) => matches!(fence.has_passed(), Ok(true)),
            None => true,
        }
    }
}

impl Drop for StagingBuffer {
    fn drop(&mut self) {
        if self.is_unmapped {
            self.remapping = Some(Fence::mapping(&self.buffer, wgpu::MapMode::Write));
        }
        let returned = ReturnedBuffer {
            buffer: self.buffer.clone(),
            remapping: self.remapping.take(),
        };
        // The ring is gone if a larger one has replaced it, or if the device was dropped first.
        let _ = self.give_back.send(returned);
    }
}

/// The ring of staging buffers that workers fill, which are called chunks.
///
/// A device has none until its first batch shows how large they must be.
#[derive(Default)]
pub(crate) struct ChunkRing {
    ring: Mutex<Option<Arc<StagingRing>>>,
}

impl ChunkRing {
    pub fn get(&self) -> Option<Arc<StagingRing>> {
        lock(&self.ring).clone()
    }

    /// Makes the chunks large enough for batches that upload this much, if the card has room.
    pub fn grow_for(&self, context: &GpuContext, batch_bytes: usize) -> Result<()> {
        let wanted = (batch_bytes / CHUNKS_A_BATCH).next_power_of_two();
        let bytes = wanted.clamp(LEAST_CHUNK_BYTES, MOST_CHUNK_BYTES);
        if batch_bytes == 0 || self.get().is_some_and(|ring| ring.bytes >= bytes) {
            return Ok(());
        }
        match new_chunks(context, bytes) {
            Ok(ring) => *lock(&self.ring) = Some(Arc::new(ring)),
            // Uploads work without them, only later.
            Err(error) if is_out_of_memory(&error) => {}
            Err(error) => return Err(error),
        }
        Ok(())
    }
}

fn new_chunks(context: &GpuContext, bytes: usize) -> Result<StagingRing> {
    // wgpu puts them on the card, where the host can reach all of the card's memory.
    context.check_has_room(CHUNKS * bytes)?;
    StagingRing::new(context, CHUNKS, bytes)
}

/// Writes part of a mapped buffer once and in order, as write-combined memory needs.
///
/// Threads may write different parts at once.
pub(crate) struct StagingWriter {
    view: wgpu::BufferViewMut,
    written: usize,
}

impl StagingWriter {
    pub fn new(buffer: &wgpu::Buffer, offset: usize, bytes: usize) -> Result<Self> {
        let range = offset as u64..(offset + bytes) as u64;
        let view = buffer.get_mapped_range_mut(range).map_err(|_| lost())?;
        Ok(Self { view, written: 0 })
    }

    /// Returns the next so many bytes, for the caller to fill.
    pub fn next(&mut self, bytes: usize) -> wgpu::WriteOnly<'_, [u8]> {
        let start = self.written;
        self.written += bytes;
        self.view.slice(start..start + bytes)
    }

    pub fn put(&mut self, bytes: &[u8]) {
        self.next(bytes.len()).copy_from_slice(bytes);
    }

    /// Moves on to where the next image can start.
    pub fn align(&mut self) {
        self.written = aligned(self.written);
    }
}

/// Returns the room that this many bytes take in a staging buffer.
pub(crate) fn aligned(bytes: usize) -> usize {
    bytes.next_multiple_of(wgpu::MAP_ALIGNMENT as usize)
}
