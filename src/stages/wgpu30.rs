//! Sharing a device and buffers with code that uses wgpu 30.
//!
//! wgpu's types appear nowhere else in feedline, so a later version can get a module beside this.
//!
//! ```no_run
//! use feedline::wgpu30::{self, wgpu};
//! # fn example(device: wgpu::Device, queue: wgpu::Queue, recipe: feedline::Augment) -> feedline::Result<()> {
//! # let samples = feedline::ImageFolder::open("assets/pets")?.dataset().decode();
//!
//! let shared = wgpu30::device(device, queue)?;
//! for batch in samples.batch(64).augment_on(&shared, &recipe).prefetch(2).epoch(0) {
//!     let batch = batch?;
//!     match wgpu30::buffer(batch.images()) {
//!         Some(images) => { /* Submit the work that reads `images` before `batch` is dropped. */ }
//!         None => { /* The GPU had no room for it: upload `batch.images().as_bytes()?`. */ }
//!     }
//! }
//! # Ok(())
//! # }
//! ```

pub use wgpu;

use super::{Device, Tensor};
use crate::error::Result;
use crate::gpu::{Gpu, GpuBuffer};

/// Augments on your own device, which must have at least wgpu's default limits. Its error and
/// device-lost handlers stay yours.
pub fn device(device: wgpu::Device, queue: wgpu::Queue) -> Result<Device> {
    Ok(Device::with(Some(Gpu::on_trainers_device(device, queue)?)))
}

/// The wgpu device and queue behind a [`Device`]; `None` for the CPU. It settles the choice of
/// [`Device::auto`].
pub fn handles(device: &Device) -> Option<(&wgpu::Device, &wgpu::Queue)> {
    device.settle().map(|gpu| (&gpu.device, &gpu.queue))
}

/// A tensor's values, padded to a multiple of 4 bytes; `None` if it is on the host, as when the
/// GPU had no room for it.
///
/// They can be bound as storage or copied, by any work submitted to the same queue from now on.
/// The buffer is used again once the tensor is dropped, so submit that work first.
pub fn buffer(tensor: &Tensor) -> Option<wgpu::BufferSlice<'_>> {
    tensor
        .gpu_buffer()
        .map(|values| values.buffer().slice(..values.padded_bytes()))
}

/// Waits until the shaders have written a tensor, and fails if the GPU abandoned that work. Only a
/// reader on another queue or API needs to.
pub fn wait_until_ready(tensor: &Tensor) -> Result<()> {
    tensor
        .gpu_buffer()
        .map_or(Ok(()), GpuBuffer::wait_until_ready)
}

/// For a reader on another queue or API, whose work may outlast the tensor: its buffer is not used
/// again until `has_finished` returns true. That is asked whenever a batch needs a buffer, and must
/// not wait.
pub fn release_when(tensor: &Tensor, has_finished: impl Fn() -> bool + Send + Sync + 'static) {
    if let Some(values) = tensor.gpu_buffer() {
        values.release_when(Box::new(has_finished));
    }
}

/// Whether the tensor is in the memory of `device`'s GPU.
pub fn is_on(tensor: &Tensor, device: &Device) -> bool {
    let Some(values) = tensor.gpu_buffer() else {
        return false;
    };
    device
        .settle()
        .is_some_and(|gpu| std::sync::Arc::ptr_eq(&values.gpu, gpu))
}
