//! The buffers that feedline keeps on a device.
//!
//! | File | Holds |
//! |---|---|
//! | `pool` | Tensors, which are used again once they are dropped |
//! | `workspace` | What a submission needs only while it runs |
//! | `staging` | Uploads on their way from the host |
//! | `slabs` | The images of `cache_on` |

mod bindings;
mod export;
pub(super) mod limits;
mod pool;
mod slabs;
mod staging;
mod workspace;

pub(super) use bindings::{BindableBuffer, BindingWindow, ImageAddress};
pub use export::Export;
pub(super) use pool::{BufferPool, BufferPurpose, ReleaseCheck};
pub(super) use slabs::{SlabAllocator, SlabRegion};
pub(super) use staging::{ChunkRing, StagingBuffer, StagingRing, StagingWriter, aligned};
pub(super) use workspace::{GpuWorkspace, LatestWorkspace};
