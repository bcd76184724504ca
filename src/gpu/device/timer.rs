//! Times a submission's compute passes on the GPU itself, with timestamp queries.

use std::time::Duration;

use crossbeam_channel::{Receiver, Sender, bounded};
use wgpu::BufferUsages;

use super::context::GpuContext;
use super::fence::Fence;
use crate::error::Result;

/// This is far more than the submissions that can be in the queue. One that finds no timer free is
/// not timed.
const TIMERS: usize = 8;
/// Each of the two passes has one at its start and one at its end.
const STAMPS: usize = 4;

/// Only stamps that were written can be read, and they are read from the first on. Every submission
/// augments, so that pass has the first two.
#[derive(Clone, Copy)]
pub(crate) enum TimedPass {
    Augment,
    Decode,
}

/// A device's timers, while no submission has them.
pub(crate) struct PassTimers {
    free: Receiver<TimerBuffers>,
    give_back: Sender<TimerBuffers>,
}

/// The stamps go through these in turn.
#[derive(Clone)]
struct TimerBuffers {
    queries: wgpu::QuerySet,
    resolved: wgpu::Buffer,
    readable: wgpu::Buffer,
}

/// Times one submission, and goes back to its device when dropped.
pub(crate) struct PassTimer {
    buffers: TimerBuffers,
    give_back: Sender<TimerBuffers>,
    written_stamps: usize,
    is_mapping: bool,
}

impl PassTimers {
    /// Makes the timers. A device without timestamps gets none.
    pub fn new(context: &GpuContext) -> Result<Self> {
        let (give_back, free) = bounded(TIMERS);
        if context
            .device
            .features()
            .contains(wgpu::Features::TIMESTAMP_QUERY)
        {
            for _ in 0..TIMERS {
                give_back
                    .send(TimerBuffers::new(context)?)
                    .expect("there is room for them all");
            }
        }
        Ok(Self { free, give_back })
    }

    pub fn try_take(&self) -> Option<PassTimer> {
        let buffers = self.free.try_recv().ok()?;
        Some(PassTimer {
            buffers,
            give_back: self.give_back.clone(),
            written_stamps: 0,
            is_mapping: false,
        })
    }
}

impl TimerBuffers {
    fn new(context: &GpuContext) -> Result<Self> {
        let bytes = STAMPS * wgpu::QUERY_SIZE as usize;
        let buffer = |usage| context.create_buffer("feedline timestamps", bytes, usage);
        let descriptor = wgpu::QuerySetDescriptor {
            label: None,
            ty: wgpu::QueryType::Timestamp,
            count: STAMPS as u32,
        };
        Ok(Self {
            queries: context.device.create_query_set(&descriptor),
            resolved: buffer(BufferUsages::QUERY_RESOLVE | BufferUsages::COPY_SRC)?,
            readable: buffer(BufferUsages::MAP_READ | BufferUsages::COPY_DST)?,
        })
    }
}

impl PassTimer {
    /// Returns what the pass's descriptor needs, for the pass to be timed.
    pub fn timestamps(&mut self, pass: TimedPass) -> wgpu::ComputePassTimestampWrites<'_> {
        let first = 2 * pass as usize;
        self.written_stamps = self.written_stamps.max(first + 2);
        wgpu::ComputePassTimestampWrites {
            query_set: &self.buffers.queries,
            beginning_of_pass_write_index: Some(first as u32),
            end_of_pass_write_index: Some(first as u32 + 1),
        }
    }

    /// Encodes the copy of the stamps. It comes after the passes.
    pub fn encode_end(&self, encoder: &mut wgpu::CommandEncoder) {
        let TimerBuffers {
            queries,
            resolved,
            readable,
        } = &self.buffers;
        encoder.resolve_query_set(queries, 0..self.written_stamps as u32, resolved, 0);
        encoder.copy_buffer_to_buffer(resolved, 0, readable, 0, None);
    }

    /// Call this after submitting. The times can be read once the returned fence has passed.
    pub fn map(&mut self) -> Fence {
        self.is_mapping = true;
        Fence::mapping(&self.buffers.readable, wgpu::MapMode::Read)
    }

    /// Returns how long a pass took, if the submission had one.
    pub fn read(&self, context: &GpuContext, pass: TimedPass) -> Option<Duration> {
        let first = 2 * pass as usize;
        if first >= self.written_stamps {
            return None;
        }
        let view = self.buffers.readable.get_mapped_range(..).ok()?;
        let stamps: [u64; STAMPS] = bytemuck::pod_read_unaligned(&view);
        let ticks = stamps[first + 1].saturating_sub(stamps[first]);
        let nanoseconds = ticks as f64 * f64::from(context.queue.get_timestamp_period());
        Some(Duration::from_nanos(nanoseconds as u64))
    }
}

impl Drop for PassTimer {
    fn drop(&mut self) {
        if self.is_mapping {
            self.buffers.readable.unmap();
        }
        // The receiver is gone if the device was dropped first.
        let _ = self.give_back.send(self.buffers.clone());
    }
}
