//! A tensor's values in the GPU's memory, and how they are read.

use std::sync::{Arc, Mutex};

use super::device::{Fence, is_out_of_memory, lost};
use super::memory::{BindableBuffer, BufferPurpose, Export, ReleaseCheck};
use super::state::{Gpu, READ_BACK_PIECE_BYTES};
use crate::error::{Error, Result};
use crate::pipeline::runtime::{Attachment, lock};

/// A buffer that holds `bytes` of values, and goes back to its device's pool when dropped.
///
/// The queue runs in order, so work on the same queue can simply use it. Any other reader must wait
/// until it is *ready*, and it is not used again until they have all *released* it.
pub(crate) struct GpuBuffer {
    pub gpu: Arc<Gpu>,
    pub bytes: usize,
    bindable: Arc<BindableBuffer>,
    /// The receipts of the work that fills it.
    ready: Vec<Fence>,
    readers: Mutex<Vec<ReleaseCheck>>,
}

impl GpuBuffer {
    /// Takes a buffer of at least `capacity` from the pool. It still has whatever it held last.
    pub(super) fn new(
        gpu: &Arc<Gpu>,
        bytes: usize,
        capacity: usize,
        purpose: BufferPurpose,
    ) -> Result<Self> {
        let bindable = gpu.resources.pool.take(gpu, capacity, purpose)?;
        Ok(Self {
            gpu: gpu.clone(),
            bytes,
            bindable,
            ready: Vec::new(),
            readers: Mutex::default(),
        })
    }

    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.bindable.buffer
    }

    pub(super) fn bindable(&self) -> &BindableBuffer {
        &self.bindable
    }

    /// Returns the memory for another API to import, and a place to keep what that API makes of it.
    pub fn export(&self) -> Result<(&Export, &Attachment)> {
        match &self.bindable.export {
            Some(Ok(export)) => Ok((export, &self.bindable.attachment)),
            Some(Err(reason)) => Err(reason.clone()),
            None => Err(Error::device("the batch was not made for export")),
        }
    }

    /// Returns the length rounded up to whole words, which is what wgpu copies.
    pub fn padded_bytes(&self) -> u64 {
        self.bytes.next_multiple_of(4) as u64
    }

    /// Notes that it will be ready when all that has been submitted so far has run.
    pub(super) fn set_ready_after_submitted(&mut self) -> Result<()> {
        self.ready = self.gpu.receipts()?.outstanding();
        Ok(())
    }

    /// Waits for the work that fills it, and fails unless that work ran to its end.
    pub fn wait_until_ready(&self) -> Result<()> {
        self.gpu.guarded(|| {
            for fence in &self.ready {
                self.gpu.wait_for(fence, || Ok(()))?;
            }
            Ok(())
        })
    }

    /// Makes sure that work on the same queue cannot read what the buffer held before.
    pub fn check_is_safe_to_queue_behind(&self) -> Result<()> {
        match self.gpu.backend {
            // Metal goes on with later work after it has killed a command buffer.
            wgpu::Backend::Metal => self.wait_until_ready(),
            // Elsewhere the device is lost, and runs nothing more.
            _ => self.gpu.check_not_failed(),
        }
    }

    /// Keeps the buffer from being used again until `has_finished` returns true.
    pub fn release_when(&self, has_finished: ReleaseCheck) {
        lock(&self.readers).push(has_finished);
    }
}

/// Reading back.
impl GpuBuffer {
    /// Waits for the work that fills the buffer, and copies its values to `host`.
    pub fn read_into(&self, host: &mut [u8]) -> Result<()> {
        self.gpu.guarded(|| {
            self.gpu.counts.read_backs.add(1);
            match Self::new(&self.gpu, self.bytes, self.bytes, BufferPurpose::ReadBack) {
                Ok(readable) => self.read_through(readable.buffer(), 0, host),
                Err(error) if is_out_of_memory(&error) => self.read_in_pieces(host),
                Err(error) => Err(error),
            }
        })?;
        // The copy's own receipt does not vouch for the work before it.
        self.wait_until_ready()
    }

    fn read_in_pieces(&self, host: &mut [u8]) -> Result<()> {
        let readable = lock(self.gpu.small_read_back()?);
        for (nth, piece) in host.chunks_mut(READ_BACK_PIECE_BYTES).enumerate() {
            self.read_through(&readable, nth * READ_BACK_PIECE_BYTES, piece)?;
        }
        Ok(())
    }

    /// Fills `host` with the bytes from `offset` on, by way of a buffer that the host can map.
    fn read_through(&self, readable: &wgpu::Buffer, offset: usize, host: &mut [u8]) -> Result<()> {
        let gpu = &self.gpu;
        let padded_bytes = host.len().next_multiple_of(4) as u64;
        let receipt = gpu.new_receipt()?;
        let mut encoder = gpu.encoder();
        encoder.copy_buffer_to_buffer(self.buffer(), offset as u64, readable, 0, padded_bytes);
        receipt.encode_end(&mut encoder);
        gpu.queue.submit([encoder.finish()]);
        let copied = receipt.check_when_ended()?;
        let mapped = Fence::mapping(readable, wgpu::MapMode::Read);

        gpu.wait_for(&mapped, || Ok(()))?;
        gpu.wait_for(&copied, || Ok(()))?;
        let view = readable
            .get_mapped_range(..padded_bytes)
            .map_err(|_| lost())?;
        host.copy_from_slice(&view[..host.len()]);
        drop(view);
        readable.unmap();
        Ok(())
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        let readers = std::mem::take(&mut *lock(&self.readers));
        // The pool might free an older buffer to make room, which a child of `fork` must not do.
        if self.gpu.is_forked() {
            std::mem::forget((self.bindable.clone(), readers));
            return;
        }
        self.gpu
            .resources
            .pool
            .give_back(self.bindable.clone(), readers);
    }
}
