//! Where datasets and pixels meet: devices, batches, and the image methods of `Dataset`.

mod augmenter;
mod batch;
mod decoding;
mod device;
mod gpu_cache;
mod preview;
mod stages;
mod tensor;
pub mod wgpu30;

pub use batch::{Batch, Mix};
pub use device::Device;
pub use tensor::Tensor;
