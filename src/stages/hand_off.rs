//! What it takes to hand batches to another API, such as CUDA.

use std::any::Any;

use super::{Batch, Device, Tensor};
use crate::error::{Error, Result};
use crate::gpu::Export;
use crate::pipeline::dataset::Dataset;
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::Buffer;

const HAND_OFF: Role = Role::Transfer {
    remedy: "ask for u8 or f16 batches, or see which path `python -m feedline doctor` finds",
};

/// Runs `deliver` on each batch or list of views, as a stage that is no part of a checkpoint.
///
/// It takes the augmenter's offer. So a GPU's batches come to it past any `read_back`, in memory
/// that another API can import, unless a stage between has looked at them or kept them.
pub fn hand_off<B: Send + 'static, U: Send + 'static>(
    batches: &Dataset<B>,
    name: &'static str,
    deliver: impl Fn(B) -> Result<U> + Send + Sync + 'static,
) -> Dataset<U> {
    let outline = batches.outline.with_neutral_stage(name, HAND_OFF);
    batches.unfinished().defer(outline, None, move |_, batch| {
        deliver(batch).map_err(Error::ending_pass)
    })
}

/// Returns the batch's images, and the rest of it with an empty tensor.
pub fn take_images<L>(mut batch: Batch<L>) -> (Tensor, Batch<L>) {
    let empty = Tensor::on_host(0, batch.images.format, Buffer::zeroed(0), false);
    let images = std::mem::replace(&mut batch.images, empty);
    (images, batch)
}

/// Undoes [`take_images`], given the values that it took.
pub fn with_images<L>(mut batch: Batch<L>, values: &[u8]) -> Batch<L> {
    batch.images = Tensor::on_host(
        batch.len(),
        batch.images.format,
        Buffer::copy_of(values),
        false,
    );
    batch
}

/// Returns the memory behind a tensor on a GPU, and a `T` that is dropped just before that is
/// freed.
pub fn exported<T: Any + Default + Send + Sync>(tensor: &Tensor) -> Result<(&Export, &T)> {
    let values = tensor
        .gpu_buffer()
        .ok_or_else(|| Error::invalid("the batch is on the host"))?;
    let (export, attachment) = values.export()?;
    Ok((export, attachment.get_or_init(T::default)))
}

/// Returns what `pin` made of the allocation behind a tensor on the host. That is dropped just
/// before the allocation is freed.
///
/// It is `None` unless the allocation is one of those that are recycled for [`hand_off`] alone.
pub fn pinned<T: Any + Send + Sync>(tensor: &Tensor, pin: impl FnOnce(&[u8]) -> T) -> Option<&T> {
    if !tensor.is_for_export {
        return None;
    }
    let (allocation, attachment) = tensor.host_buffer()?.recycled()?;
    Some(attachment.get_or_init(|| pin(allocation)))
}

/// Puts the batch in host memory that was never page-locked, for a consumer on the host. `cpu`
/// recycles that memory.
///
/// CUDA only queues a copy from page-locked memory, so the consumer could let go of such a batch
/// before it was read.
pub fn unpinned<L>(mut batch: Batch<L>, cpu: &Device) -> Result<Batch<L>> {
    let images = &batch.images;
    if images.is_on_gpu() || images.is_for_export {
        let values = images.copy_into(&cpu.engines()?.pool)?;
        batch.images = Tensor::on_host(images.len, images.format, values, false);
    }
    Ok(batch)
}

/// Returns a device on the GPU that holds the tensor, or else the CPU.
pub fn device_of(tensor: &Tensor) -> Device {
    Device::with(tensor.gpu_buffer().map(|values| values.gpu.clone()))
}
