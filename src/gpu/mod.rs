//! Decodes JPEGs and runs plans as WGSL compute shaders. This is the only user of wgpu.
//!
//! An [`Executor`] takes a batch in two steps. Workers lower ranges of its rows into jobs, and stage
//! their pixels. On delivery the ranges become one or more submissions, each bounded in bytes and
//! work, in which jobs of one kind share a dispatch whichever images they belong to.

mod adapters;
mod batch;
mod bindings;
mod buffers;
mod colour;
mod context;
mod cuda_order;
mod encode;
mod executor;
mod export;
mod fence;
mod job;
mod jpeg;
mod kernels;
mod limits;
mod lower;
mod padding;
mod resident;
mod rows;
mod shader;
mod shelf;
mod slabs;
mod specialization;
mod staging;
mod stopwatch;
mod submission;
mod timeline;
mod workspace;

pub use adapters::GpuInfo;
pub(crate) use adapters::{list, list_for_this_rank, open};
pub(crate) use buffers::GpuBuffer;
pub(crate) use context::Gpu;
pub use context::GpuCounters;
pub(crate) use cuda_order::adapter_of as adapter_of_cuda_device;
pub(crate) use executor::Executor;
pub use export::Export;
pub(crate) use resident::{FileSlot, Residence, Resident, ResidentJpeg};
pub(crate) use rows::{Input, Rows};
pub(crate) use shelf::Shelf;
