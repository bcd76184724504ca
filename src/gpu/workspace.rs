//! The buffers that all submissions use. One set is enough, since the queue runs them in order.

use std::sync::atomic::Ordering::Relaxed;

use super::Gpu;
use super::bindings::Bindable;
use super::jpeg;
use super::limits::{
    DECODED_BYTES, DECODING_BYTES, JOB_BYTES, PROGRAM_BYTES, SCRATCH_BYTES, TABLE_BYTES, TOTALS_BYTES,
    UPLOAD_BYTES,
};
use super::staging::Ring;
use crate::error::Result;

// A submission's staging buffer holds the pixels that no worker staged, the jobs, the program
// and the decoder's lists.
pub(super) const JOBS_AT: usize = UPLOAD_BYTES;
pub(super) const PROGRAM_AT: usize = JOBS_AT + JOB_BYTES;
pub(super) const DECODINGS_AT: usize = PROGRAM_AT + PROGRAM_BYTES;
/// One is filled while the GPU reads the other.
const STAGING_BUFFERS: usize = 2;

pub(super) struct Workspace {
    pub ring: Ring,
    pub jobs: wgpu::Buffer,
    pub program: wgpu::Buffer,
    pub totals: wgpu::Buffer,
    pub lists: wgpu::BindGroup,
    pub writable_lists: wgpu::BindGroup,
    pub uploads: Bindable,
    /// A row's passes write these in turn, so that no dispatch reads the buffer that it writes.
    pub scratch: [Bindable; 2],
}

/// What decoding JPEGs needs besides.
pub(super) struct Decoder {
    pub kernels: jpeg::Kernels,
    pub table: wgpu::Buffer,
    pub samples: wgpu::Buffer,
    pub pixels: Bindable,
}

impl Decoder {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        gpu.shaders_compiled.fetch_add(jpeg::Kernels::COUNT, Relaxed);
        Ok(Self {
            kernels: jpeg::Kernels::new(&gpu.device, jpeg::Tuning::default()),
            table: gpu.storage_buffer("feedline JPEG jobs", DECODING_BYTES)?,
            samples: gpu.storage_buffer("feedline JPEG samples", DECODED_BYTES)?,
            pixels: Bindable::new(gpu.storage_buffer("feedline JPEG pixels", DECODED_BYTES)?),
        })
    }
}

impl Workspace {
    pub fn new(gpu: &Gpu) -> Result<Self> {
        let storage = |label, bytes| gpu.storage_buffer(label, bytes);
        // Twice the size, since a binding of one length must fit at any dispatch's offset.
        let jobs = storage("feedline jobs", 2 * JOB_BYTES)?;
        let program = storage("feedline program", PROGRAM_BYTES)?;
        let tables = storage("feedline tables", TABLE_BYTES)?;
        let totals = storage("feedline totals", TOTALS_BYTES)?;
        let [lists, writable_lists] = [&gpu.layouts.lists, &gpu.layouts.writable_lists].map(|layout| {
            let mut buffers = [&jobs, &program, &tables, &totals].map(wgpu::Buffer::as_entire_buffer_binding);
            buffers[0].size = wgpu::BufferSize::new(JOB_BYTES as u64);
            gpu.bind_group(layout, buffers)
        });
        let scratch = || storage("feedline scratch", SCRATCH_BYTES).map(Bindable::new);
        Ok(Self {
            ring: Ring::new(gpu, STAGING_BUFFERS, DECODINGS_AT + DECODING_BYTES)?,
            jobs,
            program,
            totals,
            lists,
            writable_lists,
            uploads: Bindable::new(storage("feedline uploads", UPLOAD_BYTES)?),
            scratch: [scratch()?, scratch()?],
        })
    }
}
