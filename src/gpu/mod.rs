//! Decodes JPEGs and runs plans as WGSL compute shaders.
//!
//! An [`Executor`] makes a batch in two steps. First the workers *lower* ranges of its rows to
//! jobs, and copy their pixels to staging buffers. Then, on delivery, the ranges become one or more
//! submissions. In each, jobs of one kind share a dispatch, whichever images they belong to.
//!
//! Each part imports only those above it:
//!
//! | Part | Job |
//! |---|---|
//! | `device` | Calls wgpu safely, and finds out when work has ended and whether it ran |
//! | `shaders` | The jobs that the shaders take, and the compiling of those for a recipe |
//! | `jpeg` | The same for the JPEG decoder |
//! | `memory` | Buffers: for tensors, for uploads, and between passes |
//! | `state` | [`Gpu`], which holds all of that for one device |
//! | `tensor`, `resident` | A batch, and a cached image, in the GPU's memory |
//! | `lower` | Turns a row's plan into jobs and uploads |
//! | `submit` | Turns a batch's jobs into submissions |
//! | `executor` | What a stage calls |
//! | `cards` | Lists the GPUs, chooses the trainer's, and opens it |

mod cards;
mod device;
mod executor;
mod jpeg;
mod lower;
mod memory;
mod resident;
mod shaders;
mod state;
mod submit;
mod tensor;
#[cfg(test)]
mod tests;

pub use cards::GpuInfo;
pub(crate) use cards::{
    CardChoice, WantedCard, choose, choose_without_starting_cuda, cuda, has_real_gpu, list, open,
};
pub use device::GpuCounters;
pub(crate) use device::is_out_of_memory;
pub(crate) use executor::Executor;
pub(crate) use lower::{BatchStaging, LoweredRows, RowInput};
pub use memory::Export;
pub(crate) use resident::{Resident, ResidentJpeg, ResidentStore};
pub(crate) use state::Gpu;
pub(crate) use tensor::GpuBuffer;
