//! Which adapter is which of CUDA's devices. Vulkan knows nothing of `CUDA_VISIBLE_DEVICES`.

use std::ffi::{CStr, c_char, c_int, c_uint};
use std::sync::LazyLock;

use libloading::Library;

use super::GpuInfo;
use crate::error::{Error, Result};
use crate::runtime::ranks;

/// The PCI addresses of the devices that CUDA shows this process, in its order; `None` without a driver.
///
/// This starts the driver, which a child of `fork` then cannot use.
#[allow(unsafe_code)]
pub(super) fn visible_addresses() -> Option<Vec<String>> {
    type Start = unsafe extern "system" fn(c_uint) -> c_int;
    type GetDevice = unsafe extern "system" fn(*mut c_int, c_int) -> c_int;
    type GetAddress = unsafe extern "system" fn(*mut c_char, c_int, c_int) -> c_int;
    const NAME: &str = if cfg!(windows) { "nvcuda.dll" } else { "libcuda.so.1" };
    // SAFETY: it is NVIDIA's driver, and stays loaded because it starts threads.
    static DRIVER: LazyLock<Option<Library>> = LazyLock::new(|| unsafe { Library::new(NAME) }.ok());

    let driver = DRIVER.as_ref()?;
    // SAFETY: the types are those of cuda.h, and the driver writes no more than the length that it is given.
    unsafe {
        let start = driver.get::<Start>(b"cuInit").ok()?;
        let get_device = driver.get::<GetDevice>(b"cuDeviceGet").ok()?;
        let get_address = driver.get::<GetAddress>(b"cuDeviceGetPCIBusId").ok()?;
        let address_of = |index| {
            let (mut device, mut text) = (0, [0_u8; 32]);
            if get_device(&mut device, index) != 0 || get_address(text.as_mut_ptr().cast(), 32, device) != 0 {
                return None;
            }
            Some(CStr::from_bytes_until_nul(&text).ok()?.to_str().ok()?.to_owned())
        };
        // It fails to start if every device is hidden.
        Some(if start(0) == 0 { (0..).map_while(address_of).collect() } else { Vec::new() })
    }
}

/// As [`visible_addresses`], without the driver; `None` if only it can tell. `listed` is `CUDA_VISIBLE_DEVICES`.
pub(super) fn presumed_addresses(
    cards: &[&wgpu::AdapterInfo],
    listed: Option<&str>,
    is_by_address: bool,
) -> Option<Vec<String>> {
    let mut addresses: Vec<_> = cards.iter().map(|card| card.device_pci_bus_id.clone()).collect();
    addresses.sort();
    addresses.dedup();
    let visible = match listed {
        None => addresses,
        Some(listed) if listed.contains("GPU-") || listed.contains("MIG-") => return None,
        // CUDA stops at the first entry that is no card's.
        Some(listed) => listed
            .split(',')
            .map_while(|entry| addresses.get(entry.trim().parse::<usize>().ok()?).cloned())
            .collect(),
    };
    // Otherwise it puts the fastest first.
    let is_order_known = is_by_address || cards.iter().all(|card| card.name == cards[0].name);
    let are_all_placed = cards.iter().all(|card| !card.device_pci_bus_id.is_empty());
    (are_all_placed && (is_order_known || visible.is_empty())).then_some(visible)
}

/// The adapter that is CUDA's device `index`, by default this rank's; `None` if CUDA has no such device.
pub(crate) fn adapter_of(index: Option<usize>) -> Result<Option<GpuInfo>> {
    let visible = visible_addresses().unwrap_or_default();
    let index = index.unwrap_or_else(|| ranks::local().own % visible.len().max(1));
    let Some(address) = visible.get(index) else { return Ok(None) };
    match super::list().into_iter().find(|gpu| is_same_address(gpu.bus_id(), address)) {
        Some(gpu) => Ok(Some(gpu)),
        None => Err(Error::device(format!("no Vulkan adapter is CUDA's device {index}, at {address}"))),
    }
}

/// Drivers differ in letter case and in leading zeros.
pub(super) fn is_same_address(ours: Option<&str>, theirs: &str) -> bool {
    let numbers = |address: &str| -> Vec<_> {
        address.split([':', '.']).map(|part| u32::from_str_radix(part, 16).ok()).collect()
    };
    ours.is_some_and(|ours| numbers(ours) == numbers(theirs))
}
