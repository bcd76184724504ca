//! Asks Vulkan which card an adapter is. wgpu gives no UUID, and drops an address whose bus and
//! device are 0, as all are on Azure.

use super::identity::CardIdentity;

/// Returns what identifies the adapter's card. Only Vulkan on Linux tells it.
#[cfg(target_os = "linux")]
#[expect(unsafe_code, reason = "it calls Vulkan")]
pub(super) fn identity(adapter: &wgpu::Adapter) -> Option<CardIdentity> {
    use ash::{ext, vk};

    use super::identity::PciAddress;

    // SAFETY: nothing of wgpu's is destroyed through it.
    let vulkan = unsafe { adapter.as_hal::<wgpu::hal::api::Vulkan>() }?;
    let instance = vulkan.shared_instance();
    let capabilities = vulkan.physical_device_capabilities();
    let version = instance
        .instance_api_version()
        .min(capabilities.properties().api_version);
    if version < vk::API_VERSION_1_1 {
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
    // SAFETY: a query of Vulkan 1.1 about the instance's own device, with only extensions that it
    // has.
    unsafe {
        instance
            .raw_instance()
            .get_physical_device_properties2(physical, &mut properties)
    };

    let mut identity = CardIdentity {
        uuid: Some(ids.device_uuid),
        address: None,
    };
    if has_address {
        identity.address = Some(PciAddress {
            domain: pci.pci_domain,
            bus: pci.pci_bus,
            device: pci.pci_device,
            function: pci.pci_function,
        });
    }
    Some(identity)
}

#[cfg(not(target_os = "linux"))]
pub(super) fn identity(_: &wgpu::Adapter) -> Option<CardIdentity> {
    None
}
