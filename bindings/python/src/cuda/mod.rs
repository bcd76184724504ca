//! Hands batches to CUDA. The driver is loaded when it is first needed.

mod array;
mod batch;
mod driver;
mod hand_off;
mod library;
mod memory;

pub use array::CudaArray;
pub use batch::{CudaBatch, Sent, to_cuda, views_to_cuda};
use pyo3::prelude::*;

use crate::errors::Raising;

/// Each one's name. It raises if the driver is missing, or does not start.
#[pyfunction]
pub fn cuda_devices(py: Python<'_>) -> PyResult<Vec<String>> {
    py.detach(|| (0..driver::count_cards()?).map(driver::name_of).collect::<feedline::Result<_>>()).raising()
}
