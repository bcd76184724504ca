//! Where datasets and pixels meet: devices, batches, and the image methods of `Dataset`.

mod augmenter;
mod batch;
mod canvas;
mod decoding;
mod device;
mod gpu_cache;
pub(crate) mod hand_off;
mod on_cpu;
mod on_gpu;
mod placer;
mod preview;
mod rows;
mod stages;
mod tensor;
pub mod wgpu30;

pub use batch::{Batch, Mix};
pub use device::Device;
pub use tensor::Tensor;
