//! Copies a tensor to the host.

use std::sync::Mutex;
use std::sync::atomic::Ordering::Relaxed;

use wgpu::BufferUsages;

use super::buffers::Purpose;
use super::context::lost;
use super::fence::Fence;
use super::receipts::Receipt;
use super::room::is_for_want_of_room;
use super::{Gpu, GpuBuffer};
use crate::error::Result;
use crate::pipeline::runtime::lock;

const WINDOW_BYTES: usize = 1 << 20;

/// A small buffer that is made before any tensor, so that one can be read in pieces however full the card gets.
pub(super) struct Window(Mutex<wgpu::Buffer>);

impl Window {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let usage = BufferUsages::MAP_READ | BufferUsages::COPY_DST;
        Ok(Self(Mutex::new(gpu.create_buffer("feedline window", WINDOW_BYTES, usage)?)))
    }
}

impl GpuBuffer {
    /// Waits for the work that fills the buffer, and copies it to `host`.
    pub fn read_into(&self, host: &mut [u8]) -> Result<()> {
        let gpu = &self.gpu;
        gpu.guarded(|| {
            gpu.read_backs.fetch_add(1, Relaxed);
            match gpu.recycled(self.bytes, self.bytes, Purpose::ReadBack) {
                Ok(readable) => self.read_through(readable.buffer(), 0, host),
                Err(error) if is_for_want_of_room(&error) => self.read_in_pieces(host),
                Err(error) => Err(error),
            }
        })?;
        self.wait_until_ready()
    }

    fn read_in_pieces(&self, host: &mut [u8]) -> Result<()> {
        let window = lock(&self.gpu.window()?.0);
        for (nth, piece) in host.chunks_mut(WINDOW_BYTES).enumerate() {
            self.read_through(&window, nth * WINDOW_BYTES, piece)?;
        }
        Ok(())
    }

    /// Fills `host` with the bytes from `offset` on.
    fn read_through(&self, readable: &wgpu::Buffer, offset: usize, host: &mut [u8]) -> Result<()> {
        let gpu = &self.gpu;
        let padded_bytes = host.len().next_multiple_of(4) as u64;
        let receipt = Receipt::new(gpu)?;
        let mut encoder = gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
        encoder.copy_buffer_to_buffer(self.buffer(), offset as u64, readable, 0, padded_bytes);
        receipt.encode(&mut encoder);
        gpu.queue.submit([encoder.finish()]);
        let copied = receipt.expect()?;

        gpu.wait_for(&Fence::mapping(readable, wgpu::MapMode::Read), || Ok(()))?;
        gpu.wait_for(&copied, || Ok(()))?;
        let view = readable.get_mapped_range(..padded_bytes).map_err(|_| lost())?;
        host.copy_from_slice(&view[..host.len()]);
        drop(view);
        readable.unmap();
        Ok(())
    }
}
