//! Hands batches to CUDA. The driver is loaded when it is first needed.
//!
//! From the bottom up: `library` finds the driver's functions, and `driver` wraps them. `memory`
//! recycles allocations, and `hand_off` fills them by the fastest path that works. `array` and
//! `batch` are what Python gets, and `sender` is the work of the `to_cuda` stage.

mod array;
mod batch;
mod driver;
mod hand_off;
mod library;
mod memory;
mod sender;

pub use array::CudaArray;
pub use batch::CudaBatch;
use pyo3::prelude::*;
pub use sender::{Sender, Sent};

use crate::interpreter::errors::Raising;

/// Returns the devices' names. It raises if the driver is missing, or does not start.
#[pyfunction]
pub fn cuda_devices(py: Python<'_>) -> PyResult<Vec<String>> {
    let names = py.detach(|| {
        let count = driver::count_cards()?;
        (0..count)
            .map(driver::name_of)
            .collect::<feedline::Result<_>>()
    });
    names.raising()
}
