//! Buffers whose memory another API can import. wgpu has no way to ask for one, so Vulkan is asked.

use std::fs::File;
use std::sync::Mutex;

#[cfg(not(target_os = "linux"))]
use crate::error::{Error, Result};

/// A dedicated allocation that holds one buffer from its start.
#[derive(Debug)]
pub struct Export {
    /// Vulkan's opaque file descriptor, until the importer takes it.
    pub file: Mutex<Option<File>>,
    /// The size of the allocation, which may be more than the buffer's.
    pub bytes: u64,
    /// Only the device with this UUID can import it.
    pub device: [u8; 16],
}

#[cfg(not(target_os = "linux"))]
pub(super) fn create(_: &wgpu::Device, _: &wgpu::BufferDescriptor) -> Result<(wgpu::Buffer, Export)> {
    Err(Error::device("feedline exports memory only on Linux"))
}

#[cfg(target_os = "linux")]
pub(super) use vulkan::create;

#[cfg(target_os = "linux")]
#[allow(unsafe_code)]
mod vulkan {
    use std::fs::File;
    use std::os::fd::FromRawFd;

    use ash::khr::external_memory_fd;
    use ash::vk;
    use wgpu::hal::api::Vulkan;
    use wgpu::hal::vulkan as hal;

    use super::Export;
    use crate::error::{Error, Result};
    use crate::gpu::room::no_room;

    const HANDLE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
    const USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
        vk::BufferUsageFlags::STORAGE_BUFFER.as_raw()
            | vk::BufferUsageFlags::TRANSFER_SRC.as_raw()
            | vk::BufferUsageFlags::TRANSFER_DST.as_raw(),
    );

    /// For a descriptor of a buffer that is not empty, and is only bound as storage and copied.
    pub fn create(
        device: &wgpu::Device,
        descriptor: &wgpu::BufferDescriptor,
    ) -> Result<(wgpu::Buffer, Export)> {
        let (buffer, export) = {
            // SAFETY: nothing of wgpu's is destroyed through it.
            let vulkan = unsafe { device.as_hal::<Vulkan>() };
            let vulkan = vulkan.filter(|vulkan| can_export(vulkan));
            let vulkan = vulkan.ok_or_else(|| Error::device("the adapter cannot export its memory"))?;
            allocate(&vulkan, descriptor.size).map_err(|cause| match cause {
                vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => no_room(),
                _ => Error::device(format!("Vulkan did not export the memory: {cause}")),
            })?
        };
        // SAFETY: it is of this device, size and usage. Shaders write every word that is read.
        Ok((unsafe { device.create_buffer_from_hal::<Vulkan>(buffer, descriptor) }, export))
    }

    fn can_export(vulkan: &hal::Device) -> bool {
        let instance = vulkan.shared_instance();
        if instance.instance_api_version() < vk::API_VERSION_1_1
            || !vulkan.enabled_device_extensions().contains(&external_memory_fd::NAME)
        {
            return false;
        }
        let question = vk::PhysicalDeviceExternalBufferInfo::default().usage(USAGE).handle_type(HANDLE);
        let mut answer = vk::ExternalBufferProperties::default();
        // SAFETY: a query of Vulkan 1.1, about the instance's own device.
        unsafe {
            let physical = vulkan.raw_physical_device();
            instance.raw_instance().get_physical_device_external_buffer_properties(
                physical,
                &question,
                &mut answer,
            );
        }
        answer
            .external_memory_properties
            .external_memory_features
            .contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE)
    }

    fn allocate(vulkan: &hal::Device, size: u64) -> ash::prelude::VkResult<(hal::Buffer, Export)> {
        let (device, physical) = (vulkan.raw_device(), vulkan.raw_physical_device());
        let instance = vulkan.shared_instance().raw_instance();
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HANDLE);
        let wanted = vk::BufferCreateInfo::default().size(size).usage(USAGE).push_next(&mut external);
        // SAFETY: `can_export` has checked the version, the extension and the usage. The buffer and its memory
        // are new, and are either destroyed here or given to wgpu. The descriptor is new, and ours.
        unsafe {
            let buffer = device.create_buffer(&wanted, None)?;
            let needs = device.get_buffer_memory_requirements(buffer);
            let types = instance.get_physical_device_memory_properties(physical);
            let is_suitable = |(index, kind): &(u32, &vk::MemoryType)| {
                needs.memory_type_bits >> index & 1 == 1
                    && kind.property_flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
            };
            let (kind, _) =
                (0..).zip(types.memory_types_as_slice()).find(is_suitable).expect("Vulkan promises one");

            let mut exported = vk::ExportMemoryAllocateInfo::default().handle_types(HANDLE);
            let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(buffer);
            let wanted =
                vk::MemoryAllocateInfo::default().allocation_size(needs.size).memory_type_index(kind);
            let memory = device
                .allocate_memory(&wanted.push_next(&mut exported).push_next(&mut dedicated), None)
                .inspect_err(|_| device.destroy_buffer(buffer, None))?;

            let wanted = vk::MemoryGetFdInfoKHR::default().memory(memory).handle_type(HANDLE);
            let descriptor = device
                .bind_buffer_memory(buffer, memory, 0)
                .and_then(|()| external_memory_fd::Device::new(instance, device).get_memory_fd(&wanted))
                .inspect_err(|_| {
                    device.destroy_buffer(buffer, None);
                    device.free_memory(memory, None);
                })?;

            let mut ids = vk::PhysicalDeviceIDProperties::default();
            let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
            instance.get_physical_device_properties2(physical, &mut properties);
            let export = Export {
                file: Some(File::from_raw_fd(descriptor)).into(),
                bytes: needs.size,
                device: ids.device_uuid,
            };
            Ok((hal::Buffer::from_raw_managed(buffer, memory, 0, needs.size), export))
        }
    }
}
