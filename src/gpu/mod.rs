//! Runs plans as WGSL compute shaders. This is the only user of wgpu.
//!
//! A batch becomes one or more [`Submission`](submission::Submission)s, each bounded in bytes and
//! work. Its pixels are copied into a mapped staging buffer from a ring, and a few dispatches, the
//! same number for any number of images, write its part of the batch's tensor.

mod adapters;
mod buffers;
mod context;
mod execute;
mod job;
mod kernels;
mod lower;
mod resident;
mod staging;
mod submission;

pub use adapters::GpuInfo;
pub(crate) use adapters::{list, open};
pub(crate) use buffers::GpuBuffer;
pub(crate) use context::Gpu;
pub use context::GpuCounters;
pub(crate) use execute::{Meters, Row};
pub(crate) use resident::{Residence, Resident};
pub(crate) use submission::Input;
