//! Times the parts of a submission on the GPU itself, with timestamp queries.

use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use wgpu::BufferUsages;

use super::Gpu;
use super::fence::Fence;
use crate::error::Result;

/// Far more than the submissions that can be in the queue. One that finds none is not timed.
const STOPWATCHES: usize = 8;
const STAMP_BYTES: usize = wgpu::QUERY_SIZE as usize;

/// Each has two stamps. Every submission augments, so those that are written come first.
#[derive(Clone, Copy)]
pub(super) enum Part {
    Augment,
    Decode,
}

pub(super) struct Stopwatches {
    give_back: Sender<Buffers>,
    free: Receiver<Buffers>,
}

#[derive(Clone)]
struct Buffers {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
}

/// It goes back to the device when dropped.
pub(super) struct Stopwatch {
    buffers: Buffers,
    give_back: Sender<Buffers>,
    stamps: u32,
    is_mapping: bool,
}

impl Stopwatches {
    /// There are none if the device has no timestamps.
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let (give_back, free) = bounded(STOPWATCHES);
        let count =
            if gpu.device.features().contains(wgpu::Features::TIMESTAMP_QUERY) { STOPWATCHES } else { 0 };
        let buffer = |usage| gpu.create_buffer("feedline timestamps", 4 * STAMP_BYTES, usage);
        for _ in 0..count {
            let descriptor =
                wgpu::QuerySetDescriptor { label: None, ty: wgpu::QueryType::Timestamp, count: 4 };
            let buffers = Buffers {
                queries: gpu.device.create_query_set(&descriptor),
                resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?,
                readable: buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
            };
            give_back.send(buffers).expect("there is room for them all");
        }
        Ok(Self { give_back, free })
    }

    pub fn try_take(&self) -> Option<Stopwatch> {
        let buffers = self.free.try_recv().ok()?;
        Some(Stopwatch { buffers, give_back: self.give_back.clone(), stamps: 0, is_mapping: false })
    }
}

impl Stopwatch {
    pub fn timestamps(&mut self, part: Part) -> wgpu::ComputePassTimestampWrites<'_> {
        let first = 2 * part as u32;
        self.stamps = self.stamps.max(first + 2);
        wgpu::ComputePassTimestampWrites {
            query_set: &self.buffers.queries,
            beginning_of_pass_write_index: Some(first),
            end_of_pass_write_index: Some(first + 1),
        }
    }

    /// Comes after the passes.
    pub fn encode(&self, encoder: &mut wgpu::CommandEncoder) {
        let Buffers { queries, resolved, readable } = &self.buffers;
        encoder.resolve_query_set(queries, 0..self.stamps, resolved, 0);
        encoder.copy_buffer_to_buffer(resolved, 0, readable, 0, None);
    }

    /// Comes after the submission, and passes when it can be read.
    pub fn map(&mut self) -> Fence {
        self.is_mapping = true;
        Fence::mapping(&self.buffers.readable, wgpu::MapMode::Read)
    }

    /// `None` if the submission had no such part.
    pub fn read(&self, gpu: &Gpu, part: Part) -> Option<Duration> {
        let view = self.buffers.readable.get_mapped_range(..).ok()?;
        let stamps: [u64; 4] = bytemuck::pod_read_unaligned(&view);
        let [start, end] = *stamps[..self.stamps as usize].as_chunks().0.get(part as usize)?;
        let nanoseconds = end.saturating_sub(start) as f64 * f64::from(gpu.queue.get_timestamp_period());
        Some(Duration::from_nanos(nanoseconds as u64))
    }
}

impl Drop for Stopwatch {
    fn drop(&mut self) {
        if self.is_mapping {
            self.buffers.readable.unmap();
        }
        // The others are gone if the device was dropped first.
        let _ = self.give_back.send(self.buffers.clone());
    }
}
