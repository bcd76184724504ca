//! What Vulkan knows of a card, and wgpu does not pass on. Other systems and back ends give `None`.

#[cfg(target_os = "linux")]
pub(super) use linux::{free_bytes, identity};

#[cfg(not(target_os = "linux"))]
pub(super) fn identity(_: &wgpu::Adapter) -> Option<super::identity::Identity> {
    None
}

#[cfg(not(target_os = "linux"))]
pub(super) fn free_bytes(_: &wgpu::Device) -> Option<usize> {
    None
}

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod linux {
    use ash::{ext, vk};
    use wgpu::hal::api::Vulkan;

    use crate::gpu::identity::{Identity, PciAddress};

    /// wgpu has no UUID, and drops an address whose bus and device are 0, as all are on Azure.
    pub fn identity(adapter: &wgpu::Adapter) -> Option<Identity> {
        // SAFETY: nothing of wgpu's is destroyed through it.
        let vulkan = unsafe { adapter.as_hal::<Vulkan>() }?;
        let instance = vulkan.shared_instance();
        let capabilities = vulkan.physical_device_capabilities();
        if instance.instance_api_version().min(capabilities.properties().api_version) < vk::API_VERSION_1_1 {
            return None;
        }
        let has_address = capabilities.supports_extension(ext::pci_bus_info::NAME);
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        let mut pci = vk::PhysicalDevicePCIBusInfoPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
        if has_address {
            properties = properties.push_next(&mut pci);
        }
        let physical = vulkan.raw_physical_device();
        // SAFETY: a query of Vulkan 1.1 about the instance's own device, with only extensions that it has.
        unsafe { instance.raw_instance().get_physical_device_properties2(physical, &mut properties) };
        let address = PciAddress {
            domain: pci.pci_domain,
            bus: pci.pci_bus,
            device: pci.pci_device,
            function: pci.pci_function,
        };
        Some(Identity { uuid: Some(ids.device_uuid), address: has_address.then_some(address) })
    }

    /// How much more of the card's own memory the driver expects this process to get.
    pub fn free_bytes(device: &wgpu::Device) -> Option<usize> {
        // SAFETY: nothing of wgpu's is destroyed through it.
        let vulkan = unsafe { device.as_hal::<Vulkan>() }?;
        let instance = vulkan.shared_instance();
        if instance.instance_api_version() < vk::API_VERSION_1_1
            || !vulkan.enabled_device_extensions().contains(&ext::memory_budget::NAME)
        {
            return None;
        }
        let mut budget = vk::PhysicalDeviceMemoryBudgetPropertiesEXT::default();
        let mut properties = vk::PhysicalDeviceMemoryProperties2::default().push_next(&mut budget);
        let physical = vulkan.raw_physical_device();
        // SAFETY: a query of Vulkan 1.1 about the instance's own device, whose extension is enabled.
        unsafe { instance.raw_instance().get_physical_device_memory_properties2(physical, &mut properties) };

        // wgpu's allocator takes the first type that is on the card.
        let memory = properties.memory_properties;
        let is_on_card =
            |kind: &&vk::MemoryType| kind.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL);
        let heap = memory.memory_types_as_slice().iter().find(is_on_card)?.heap_index as usize;
        let free = budget.heap_budget[heap].saturating_sub(budget.heap_usage[heap]);
        Some(free.try_into().unwrap_or(usize::MAX))
    }
}
