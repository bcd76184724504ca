//! For tests that count a GPU's work, or need a second GPU.

use feedline::{Device, wgpu30};

/// Returns a device with buffers and counters of its own. `Device::gpu()` shares those with the
/// tests that run meanwhile.
pub fn gpu_of_its_own() -> Device {
    let shared = Device::gpu().unwrap();
    let (device, queue) = wgpu30::handles(&shared).unwrap();
    wgpu30::device(device.clone(), queue.clone()).unwrap()
}
