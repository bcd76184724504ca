//! Where datasets and pixels meet: devices, batches, and the image methods of `Dataset`.

mod assembly;
mod augment;
mod batch;
pub(crate) mod batch_maker;
mod cache_on;
mod decode;
pub(crate) mod device;
pub(crate) mod feeding;
pub(crate) mod hand_off;
mod read_back;
mod resident;
pub mod wgpu30;

pub use batch::{Batch, ClassLabel, Mix, Tensor};
pub(crate) use batch::{packing, preview, targets};
pub use device::Device;
pub use feeding::FeedOptions;
