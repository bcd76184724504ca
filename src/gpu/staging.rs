//! The ring of mapped buffers through which uploads go.

use crossbeam_channel::{Receiver, Sender, bounded};
use wgpu::BufferUsages;

use super::Gpu;
use super::context::{Mapping, lost};
use super::submission::STAGING_BYTES;
use crate::error::Result;
use crate::runtime::Run;

/// One is filled while the GPU reads the other.
const SLOTS: usize = 2;

pub(super) struct Ring {
    give_back: Sender<Slot>,
    free: Receiver<Slot>,
}

struct Slot {
    buffer: wgpu::Buffer,
    /// Present from a submission until the buffer is mapped again.
    remapping: Option<Mapping>,
}

/// A mapped buffer, which goes back to the ring when dropped.
pub(super) struct Staging<'a> {
    ring: &'a Ring,
    pub buffer: wgpu::Buffer,
    remapping: Option<Mapping>,
}

impl Ring {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let (give_back, free) = bounded(SLOTS);
        for _ in 0..SLOTS {
            let buffer = gpu.create_buffer(
                "feedline staging",
                STAGING_BYTES,
                BufferUsages::MAP_WRITE | BufferUsages::COPY_SRC,
            )?;
            give_back.send(Slot { buffer, remapping: None }).expect("the ring has room for its slots");
        }
        Ok(Self { give_back, free })
    }

    /// Waits for the buffer that was submitted longest ago. This also keeps the host from running
    /// further ahead of the GPU.
    pub fn take(&self, gpu: &Gpu, run: &Run) -> Result<Staging<'_>> {
        let Slot { buffer, remapping } = run.receive(&self.free)?.ok_or_else(lost)?;
        let mut staging = Staging { ring: self, buffer, remapping };
        staging.remapping.iter().try_for_each(|mapping| gpu.wait_for(mapping, || run.check()))?;
        staging.remapping = None;
        Ok(staging)
    }
}

impl Staging<'_> {
    /// Copies `parts` one after another to `offset`. Threads may do so at once, in different places.
    pub fn write<'p>(&self, offset: usize, parts: impl Iterator<Item = &'p [u8]> + Clone) -> Result<()> {
        let len = parts
            .clone()
            .map(<[u8]>::len)
            .sum::<usize>()
            .next_multiple_of(wgpu::COPY_BUFFER_ALIGNMENT as usize);
        if len > 0 {
            let mut view =
                self.buffer.get_mapped_range_mut(offset as u64..(offset + len) as u64).map_err(|_| lost())?;
            parts.fold(0, |at, part| {
                view.slice(at..at + part.len()).copy_from_slice(part);
                at + part.len()
            });
        }
        Ok(())
    }

    pub fn submit(mut self, gpu: &Gpu, commands: wgpu::CommandBuffer) {
        self.buffer.unmap();
        gpu.queue.submit([commands]);
        self.remapping = Some(Mapping::request(&self.buffer, wgpu::MapMode::Write));
    }
}

impl Drop for Staging<'_> {
    fn drop(&mut self) {
        let slot = Slot { buffer: self.buffer.clone(), remapping: self.remapping.take() };
        self.ring.give_back.send(slot).expect("the ring has room for its slots");
    }
}
