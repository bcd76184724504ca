//! What the Python binding needs besides the public API. None of it is promised to anyone else.

use std::time::Duration;

use crate::error::{Error, Result};
pub use crate::gpu::Export;
use crate::gpu::{self, GpuInfo};
use crate::runtime::{self, ranks};
pub use crate::vision::hand_off::{device_of, exported, hand_off, pinned, take_images, with_images};

/// Tells the tuner and the profiler that this thread has entered Python after such a wait.
pub fn waited_for_gil(time: Duration) {
    runtime::waited_for_gil(time);
}

/// For a process that no launcher's variables describe.
pub fn set_world(rank: usize, size: usize) {
    ranks::tell(rank, size);
}

/// Which of `cards` is this rank's.
pub fn card_of_this_rank(cards: usize) -> usize {
    ranks::local().own % cards.max(1)
}

/// The adapter that is CUDA's device `index`, by default this rank's; `None` if CUDA has no such device.
pub fn adapter_of_cuda_device(index: Option<usize>) -> Result<Option<GpuInfo>> {
    gpu::adapter_of_cuda_device(index)
}

/// An error of the kind `Device`.
pub fn device_error(reason: String) -> Error {
    Error::device(reason)
}
