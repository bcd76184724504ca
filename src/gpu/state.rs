//! A device, with all that feedline keeps on it.

use std::ops::Deref;
use std::sync::{Arc, Mutex};

use super::device::{DeviceFailure, Fence, GpuContext, OnDemand, PassTimers, Receipt, Receipts};
use super::jpeg::{DecoderTuning, JpegKernels};
use super::memory::{BufferPool, BufferPurpose, ChunkRing, LatestWorkspace};
use super::shaders::PipelineCache;
use crate::error::Result;

/// The size of the pieces in which a tensor is read from a full card.
pub(super) const READ_BACK_PIECE_BYTES: usize = 1 << 20;

/// One device, which all the pipelines on it share. It dereferences to its [`GpuContext`].
pub(crate) struct Gpu {
    context: GpuContext,
    /// Whether feedline opened the device, in which case nothing else polls it.
    is_own_device: bool,
    pub(super) resources: GpuResources,
}

/// The shaders and buffers of a device. They all start empty.
#[derive(Default)]
pub(super) struct GpuResources {
    pub pipelines: PipelineCache,
    pub pool: BufferPool,
    pub workspace: LatestWorkspace,
    pub chunks: ChunkRing,
    decoder: OnDemand<JpegKernels>,
    receipts: OnDemand<Receipts>,
    timers: OnDemand<PassTimers>,
    small_read_back: OnDemand<Mutex<wgpu::Buffer>>,
}

impl Gpu {
    /// Uses a trainer's device. Its handler for a loss stays the trainer's, so only the receipts
    /// tell us of one.
    pub fn on_trainers_device(device: wgpu::Device, queue: wgpu::Queue) -> Result<Arc<Self>> {
        let context = GpuContext::new(device, queue, DeviceFailure::default())?;
        Ok(Arc::new(Self {
            context,
            is_own_device: false,
            resources: GpuResources::default(),
        }))
    }

    /// Uses a device that feedline opened, whose handler for a loss sets `failure`.
    pub(super) fn on_own_device(
        device: wgpu::Device,
        queue: wgpu::Queue,
        failure: DeviceFailure,
    ) -> Result<Arc<Self>> {
        let context = GpuContext::new(device, queue, failure)?;
        Ok(Arc::new(Self {
            context,
            is_own_device: true,
            resources: GpuResources::default(),
        }))
    }

    /// Returns the JPEG decoder's shaders, and compiles them if that is still to do.
    pub(super) fn decoder(&self) -> Result<&JpegKernels> {
        self.resources.decoder.get(self, || {
            self.counts.shaders_compiled.add(JpegKernels::COUNT);
            Ok(JpegKernels::new(&self.device, DecoderTuning::default()))
        })
    }

    pub(super) fn receipts(&self) -> Result<&Receipts> {
        self.resources.receipts.get(self, || Receipts::new(self))
    }

    pub(super) fn new_receipt(&self) -> Result<Receipt<'_>> {
        self.receipts()?.issue(self)
    }

    pub(super) fn timers(&self) -> Result<&PassTimers> {
        self.resources.timers.get(self, || PassTimers::new(self))
    }

    /// Returns the buffer through which a tensor is read in pieces.
    ///
    /// It is made before any tensor, so that a tensor can be read however full the card gets.
    pub(super) fn small_read_back(&self) -> Result<&Mutex<wgpu::Buffer>> {
        self.resources.small_read_back.get(self, || {
            let usage = BufferPurpose::ReadBack.usage();
            let buffer = self.create_buffer("feedline window", READ_BACK_PIECE_BYTES, usage)?;
            Ok(Mutex::new(buffer))
        })
    }
}

impl Deref for Gpu {
    type Target = GpuContext;

    fn deref(&self) -> &GpuContext {
        &self.context
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        if self.is_forked() {
            std::mem::forget(std::mem::take(&mut self.resources));
            return;
        }
        // The device outlives this, and frees a buffer that queued work uses only when it is
        // polled.
        if self.is_own_device {
            // If the device has failed, there is nothing to wait for.
            let _ =
                self.guarded(|| self.poll_until(&Fence::after_submitted(&self.queue), || Ok(())));
        }
    }
}
