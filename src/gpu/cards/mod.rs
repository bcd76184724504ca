//! Lists the GPUs, finds the one that the trainer uses, and opens it.

mod adapters;
mod advice;
mod choice;
pub(crate) mod cuda;
mod identity;
mod rocm;
mod vulkan;

pub use adapters::GpuInfo;
pub(crate) use adapters::{list, open};
pub(crate) use choice::{
    CardChoice, WantedCard, choose, choose_without_starting_cuda, has_real_gpu,
};
