//! Buffers for tensors, which are used again once dropped, and reading them back.

use std::collections::VecDeque;
use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;

use wgpu::BufferUsages;

use super::Gpu;
use super::context::{Mapping, lost};
use crate::error::Result;
use crate::runtime::lock;

/// Bound what stays allocated after a user drops many collected batches.
const MOST_IDLE_BYTES: u64 = 1 << 30;
const MOST_IDLE_BUFFERS: usize = 64;

#[derive(Default)]
pub(super) struct IdleBuffers {
    oldest_first: VecDeque<wgpu::Buffer>,
}

/// A buffer of at least `bytes`. The queue runs in order, so it can be written again as soon as
/// it is dropped, even while work that reads it is still running.
pub(crate) struct GpuBuffer {
    pub gpu: Arc<Gpu>,
    pub buffer: wgpu::Buffer,
    pub bytes: usize,
}

impl Gpu {
    pub fn tensor_buffer(self: &Arc<Self>, bytes: usize) -> Result<GpuBuffer> {
        self.recycled(bytes, BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST)
    }

    fn recycled(self: &Arc<Self>, bytes: usize, usage: BufferUsages) -> Result<GpuBuffer> {
        let idle = {
            let idle = &mut lock(&self.idle).oldest_first;
            // Any larger one will do, so that an epoch's short last batch makes no new buffer.
            let fitting = idle
                .iter()
                .enumerate()
                .filter(|(_, buffer)| buffer.usage() == usage && buffer.size() >= bytes as u64);
            let best = fitting.min_by_key(|(_, buffer)| buffer.size()).map(|(index, _)| index);
            best.and_then(|index| idle.remove(index))
        };
        let buffer =
            idle.map_or_else(|| self.create_buffer("feedline batch", bytes.next_multiple_of(4), usage), Ok)?;
        Ok(GpuBuffer { gpu: self.clone(), buffer, bytes })
    }
}

impl GpuBuffer {
    /// The length rounded up to whole words, which is what wgpu copies and clears.
    pub fn padded_bytes(&self) -> u64 {
        self.bytes.next_multiple_of(4) as u64
    }

    /// Waits for the work that fills the buffer, and copies it to `host`.
    pub fn read_into(&self, host: &mut [u8]) -> Result<()> {
        let gpu = &self.gpu;
        gpu.guarded(|| {
            let readable = gpu.recycled(self.bytes, BufferUsages::MAP_READ | BufferUsages::COPY_DST)?;
            let mut encoder = gpu.device.create_command_encoder(&wgpu::CommandEncoderDescriptor::default());
            encoder.copy_buffer_to_buffer(&self.buffer, 0, &readable.buffer, 0, self.padded_bytes());
            gpu.queue.submit([encoder.finish()]);
            gpu.read_backs.fetch_add(1, Relaxed);
            gpu.wait_for(&Mapping::request(&readable.buffer, wgpu::MapMode::Read), || Ok(()))?;
            let view = readable.buffer.get_mapped_range(..self.padded_bytes()).map_err(|_| lost())?;
            host.copy_from_slice(&view[..self.bytes]);
            drop(view);
            readable.buffer.unmap();
            Ok(())
        })
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        let idle = &mut lock(&self.gpu.idle).oldest_first;
        idle.push_back(self.buffer.clone());
        // The two newest stay whatever their size, or very large batches would never be recycled.
        while idle.len() > MOST_IDLE_BUFFERS
            || (idle.len() > 2 && idle.iter().map(wgpu::Buffer::size).sum::<u64>() > MOST_IDLE_BYTES)
        {
            idle.pop_front();
        }
    }
}
