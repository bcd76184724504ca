//! Where datasets and pixels meet: devices, batches, and the image methods of `Dataset`.

mod augmenter;
mod batch;
mod canvas;
mod decoding;
pub(crate) mod device;
mod gpu_cache;
pub(crate) mod hand_off;
mod late_choice;
mod on_cpu;
mod on_gpu;
mod placer;
pub(crate) mod preview;
mod rows;
mod shared_read;
mod stages;
mod tensor;
mod view_assembly;
mod views;
pub mod wgpu30;

pub use batch::{Batch, Mix};
pub use device::Device;
pub use tensor::Tensor;
