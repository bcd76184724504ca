//! Rings of mapped buffers, through which uploads go.

use crossbeam_channel::{Receiver, Sender, bounded};
use wgpu::BufferUsages;

use super::Gpu;
use super::context::lost;
use super::fence::Fence;
use super::limits::bump;
use crate::error::Result;
use crate::pipeline::runtime::Run;

/// A fixed number of buffers, so that timing never changes how many there are.
pub(super) struct Ring {
    /// Of each.
    pub bytes: usize,
    give_back: Sender<Slot>,
    free: Receiver<Slot>,
}

struct Slot {
    buffer: wgpu::Buffer,
    /// Present from a submission until the buffer is known to be mapped again.
    remapping: Option<Fence>,
}

/// A mapped buffer, which goes back to its ring when dropped.
pub(super) struct Staging {
    pub buffer: wgpu::Buffer,
    give_back: Sender<Slot>,
    remapping: Option<Fence>,
    is_unmapped: bool,
}

impl Ring {
    pub fn new(gpu: &Gpu, buffers: usize, bytes: usize) -> Result<Self> {
        let (give_back, free) = bounded(buffers);
        for _ in 0..buffers {
            let usage = BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC;
            let buffer = gpu.create_buffer("feedline staging", bytes, usage)?;
            give_back.send(Slot { buffer, remapping: None }).expect("the ring has room for its slots");
        }
        Ok(Self { bytes, give_back, free })
    }

    /// Waits for the buffer that was submitted longest ago. This also keeps the host from running
    /// further ahead of the GPU.
    pub fn take(&self, gpu: &Gpu, run: &Run) -> Result<Staging> {
        let mut staging = self.lend(run.receive(&self.free)?.ok_or_else(lost)?);
        if let Some(remapping) = &staging.remapping {
            gpu.wait_for(remapping, || run.check())?;
        }
        staging.remapping = None;
        Ok(staging)
    }

    /// A buffer that is free and mapped at this moment, if there is one.
    pub fn try_take(&self) -> Option<Staging> {
        for slot in self.free.try_iter().take(self.free.len()) {
            let mut staging = self.lend(slot);
            if staging.remapping.as_ref().is_none_or(|fence| matches!(fence.has_passed(), Ok(true))) {
                staging.remapping = None;
                return Some(staging);
            }
        }
        None
    }

    fn lend(&self, Slot { buffer, remapping }: Slot) -> Staging {
        Staging { buffer, give_back: self.give_back.clone(), remapping, is_unmapped: false }
    }
}

impl Staging {
    /// Comes before the submission that reads it. Dropping it maps it again.
    pub fn unmap(&mut self) {
        self.buffer.unmap();
        self.is_unmapped = true;
    }
}

impl Drop for Staging {
    fn drop(&mut self) {
        if self.is_unmapped {
            self.remapping = Some(Fence::mapping(&self.buffer, wgpu::MapMode::Write));
        }
        // The ring is gone if a larger one has replaced it, or if the device was dropped first.
        let _ = self.give_back.send(Slot { buffer: self.buffer.clone(), remapping: self.remapping.take() });
    }
}

/// Writes part of a mapped buffer once and in order, as write-combined memory needs. Threads may
/// write different parts at once.
pub(super) struct Writer {
    view: wgpu::BufferViewMut,
    written: usize,
}

impl Writer {
    pub fn new(buffer: &wgpu::Buffer, offset: usize, bytes: usize) -> Result<Self> {
        let view = buffer.get_mapped_range_mut(offset as u64..(offset + bytes) as u64).map_err(|_| lost())?;
        Ok(Self { view, written: 0 })
    }

    /// The next so many bytes, to be filled.
    pub fn next(&mut self, bytes: usize) -> wgpu::WriteOnly<'_, [u8]> {
        let start = bump(&mut self.written, bytes);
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

/// The room that this many bytes take in a staging buffer.
pub(super) fn aligned(bytes: usize) -> usize {
    bytes.next_multiple_of(wgpu::MAP_ALIGNMENT as usize)
}
