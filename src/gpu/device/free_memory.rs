//! Asks the driver how much memory is free. wgpu does not pass that on, so Vulkan is asked.

/// Returns how much more of the card's own memory the driver expects this process to get.
///
/// Only Vulkan on Linux tells it.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "it calls Vulkan")]
pub(super) fn free_bytes(device: &wgpu::Device) -> Option<usize> {
    use ash::{ext, vk};

    // SAFETY: nothing of wgpu's is destroyed through it.
    let vulkan = unsafe { device.as_hal::<wgpu::hal::api::Vulkan>() }?;
    let instance = vulkan.shared_instance();
    let has_budget = vulkan
        .enabled_device_extensions()
        .contains(&ext::memory_budget::NAME);
    if instance.instance_api_version() < vk::API_VERSION_1_1 || !has_budget {
        return None;
    }
    let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
    let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
    let physical = vulkan.raw_physical_device();
    // SAFETY: a query of Vulkan 1.1 about the instance's own device, whose extension is enabled.
    unsafe {
        instance
            .raw_instance()
            .get_physical_device_memory_properties2(physical, &mut properties)
    };

    // wgpu's allocator takes the first type that is on the card.
    let memory = properties.memory_properties;
    let is_on_card = |kind: &&vk::MemoryType| {
        kind.property_flags
            .contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
    };
    let heap = memory
        .memory_types_as_slice()
        .iter()
        .find(is_on_card)?
        .heap_index as usize;
    let free = budget.heap_budget[heap].saturating_sub(budget.heap_usage[heap]);
    Some(free.try_into().unwrap_or(usize::MAX))
}

#[cfg(not(target_os = "linux"))]
pub(super) fn free_bytes(_: &wgpu::Device) -> Option<usize> {
    None
}
