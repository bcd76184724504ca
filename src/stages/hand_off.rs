//! What it takes to hand batches to another API.

use std::any::Any;

use super::tensor::Storage;
use super::{Batch, Device, Tensor};
use crate::error::{Error, Result};
use crate::gpu::Export;
use crate::pipeline::dataset::{Call, Dataset, Request};
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::Buffer;

/// Runs `deliver` on each batch or list of views, as a stage that is no part of a checkpoint.
///
/// A GPU's batches come to it in exportable memory, past any `read_back`, unless a stage has needed them on the host.
pub fn hand_off<B: Send + 'static, U: Send + 'static>(
    batches: &Dataset<B>,
    name: &'static str,
    deliver: impl Fn(B) -> Result<U> + Send + Sync + 'static,
) -> Dataset<U> {
    let outline = batches.outline.with_neutral_stage(name, Role::HandOff);
    let work = move |_: Call, batch| deliver(batch).map_err(Error::ending_pass);
    batches.defer(outline, None, Request::exporting, work)
}

/// The batch's images, and the rest of it with an empty tensor.
pub fn take_images<L>(mut batch: Batch<L>) -> (Tensor, Batch<L>) {
    let empty = Tensor { len: 0, storage: Storage::Host(Buffer::zeroed(0)).into(), ..batch.images };
    (std::mem::replace(&mut batch.images, empty), batch)
}

/// Undoes [`take_images`], given the values that it took.
pub fn with_images<L>(batch: Batch<L>, values: &[u8]) -> Batch<L> {
    let storage = Storage::Host(Buffer::copy_of(values)).into();
    Batch { images: Tensor { len: batch.len(), storage, ..batch.images }, ..batch }
}

/// The memory behind a tensor on a GPU, and a `T` that is dropped just before that is freed.
pub fn exported<T: Any + Default + Send + Sync>(tensor: &Tensor) -> Result<(&Export, &T)> {
    let values = tensor.on_gpu().ok_or_else(|| Error::invalid("the batch is on the host"))?;
    let (export, attachment) = values.export()?;
    Ok((export, attachment.get_or_init(T::default)))
}

/// What `pin` made of the allocation behind a tensor on the host, which is dropped just before that
/// is freed; `None` if the allocation is not one of those that are recycled for [`hand_off`] alone.
pub fn pinned<T: Any + Send + Sync>(tensor: &Tensor, pin: impl FnOnce(&[u8]) -> T) -> Option<&T> {
    let Storage::Host(values) = &*tensor.storage else { return None };
    if !tensor.is_for_export {
        return None;
    }
    let (allocation, attachment) = values.recycled()?;
    Some(attachment.get_or_init(|| pin(allocation)))
}

/// The batch in host memory that was never page-locked, for a consumer on the host. `cpu` recycles that memory.
///
/// CUDA only queues a copy from page-locked memory, so the consumer could let go of a batch before it was read.
pub fn unpinned<L>(batch: Batch<L>, cpu: &Device) -> Result<Batch<L>> {
    let pool = cpu.engines()?.pool;
    let copy = match &*batch.images.storage {
        Storage::Host(_) if !batch.images.is_for_export => return Ok(batch),
        Storage::Host(values) => {
            let mut copy = pool.take_for_batch(values.values::<u8>().len());
            copy.values_mut().copy_from_slice(values.values::<u8>());
            copy
        }
        Storage::Gpu(values, _) => {
            let mut copy = pool.take_for_batch(values.bytes);
            values.read_into(copy.values_mut())?;
            copy
        }
    };
    let images = Tensor { storage: Storage::Host(copy).into(), is_for_export: false, ..batch.images };
    Ok(Batch { images, ..batch })
}

/// A device on the GPU that holds the tensor, or else the CPU.
pub fn device_of(tensor: &Tensor) -> Device {
    Device::with(tensor.on_gpu().map(|values| values.gpu.clone()))
}
