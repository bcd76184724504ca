//! Decodes JPEGs and runs plans as WGSL compute shaders. This is the only user of wgpu.
//!
//! An [`Executor`] takes a batch in two steps. Workers lower ranges of its rows into jobs, and stage
//! their pixels. On delivery the ranges become one or more submissions, each bounded in bytes and
//! work, in which jobs of one kind share a dispatch whichever images they belong to.

mod adapters;
mod batch;
mod bindings;
mod buffers;
mod choice;
mod colour;
mod context;
pub(crate) mod cuda;
mod cures;
mod encode;
mod executor;
mod export;
mod fence;
mod identity;
mod job;
mod jpeg;
mod kernels;
mod limits;
mod lower;
mod padding;
mod read_back;
mod receipts;
mod resident;
mod rocm;
mod room;
mod rows;
mod shader;
mod shelf;
mod slabs;
mod specialization;
mod staging;
mod stopwatch;
mod submission;
mod timeline;
mod vulkan;
mod workspace;

pub use adapters::GpuInfo;
pub(crate) use adapters::{list, open};
pub(crate) use buffers::GpuBuffer;
pub(crate) use choice::{Choice, Wanted, choose, choose_without_starting_cuda, has_real_gpu};
pub(crate) use context::Gpu;
pub use context::GpuCounters;
pub(crate) use executor::Executor;
pub use export::Export;
pub(crate) use resident::{FileSlot, Residence, Resident, ResidentJpeg};
pub(crate) use room::is_for_want_of_room;
pub(crate) use rows::{Input, Rows};
pub(crate) use shelf::Shelf;
