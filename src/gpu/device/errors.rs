//! Turns wgpu's errors into ours.

use std::fmt;

use crate::error::{Error, ErrorKind, Result, catch_panic};

/// The cause of the one error after which a device still works.
#[derive(Debug)]
struct GpuOutOfMemory;

impl fmt::Display for GpuOutOfMemory {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("the GPU is out of memory: leave it more room, or use smaller batches or f16")
    }
}

impl std::error::Error for GpuOutOfMemory {}

pub(crate) fn out_of_memory() -> Error {
    Error::device(GpuOutOfMemory)
}

/// Whether the error says only that the GPU had no room, so that something smaller may succeed.
pub(crate) fn is_out_of_memory(error: &Error) -> bool {
    error.downcast_ref::<GpuOutOfMemory>().is_some()
}

pub(crate) fn lost() -> Error {
    Error::device("the GPU was lost or destroyed")
}

/// Runs wgpu calls, and returns any error or panic that they cause.
///
/// Without the scopes, wgpu would send errors to the device's handler, which may be a trainer's.
pub(super) fn capture_errors<T>(
    device: &wgpu::Device,
    calls: impl FnOnce() -> Result<T>,
) -> Result<T> {
    let internal_scope = device.push_error_scope(wgpu::ErrorFilter::Internal);
    let memory_scope = device.push_error_scope(wgpu::ErrorFilter::OutOfMemory);
    let validation_scope = device.push_error_scope(wgpu::ErrorFilter::Validation);
    let result = catch_panic(ErrorKind::Device, calls);
    let validation_error = pollster::block_on(validation_scope.pop());
    let memory_error = pollster::block_on(memory_scope.pop());
    let internal_error = pollster::block_on(internal_scope.pop());

    // Running out of memory causes validation errors too, so those are reported last.
    match internal_error.or(memory_error).or(validation_error) {
        None => result,
        Some(wgpu::Error::OutOfMemory { .. }) => Err(out_of_memory()),
        Some(cause) => Err(Error::device(format!("the GPU failed: {cause}"))),
    }
}
