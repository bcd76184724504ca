//! One wgpu device: its errors, its free memory, and how the host learns that work has ended.

mod context;
mod counters;
mod errors;
mod fence;
mod free_memory;
mod layouts;
mod on_demand;
mod receipts;
mod timer;

pub(super) use context::{
    BINDING_ALIGNMENT, DeviceFailure, GpuContext, LEAST_BINDING_BYTES, describe,
};
pub use counters::GpuCounters;
pub(crate) use errors::is_out_of_memory;
pub(super) use errors::lost;
#[cfg(target_os = "linux")]
pub(super) use errors::out_of_memory;
pub(super) use fence::Fence;
pub(super) use layouts::{BufferAccess, MOST_BINDINGS, bind_group, storage_layout};
pub(super) use on_demand::OnDemand;
#[cfg(test)]
pub(super) use receipts::RECEIPT_WGSL;
pub(super) use receipts::{Receipt, Receipts};
pub(super) use timer::{PassTimer, PassTimers, TimedPass};
