//! Makes buffers whose memory another API can import. wgpu cannot, so Vulkan is asked.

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
pub(super) fn create(
    _: &wgpu::Device,
    _: &wgpu::BufferDescriptor,
) -> Result<(wgpu::Buffer, Export)> {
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
    use ash::prelude::VkResult;
    use ash::vk;
    use wgpu::hal::api::Vulkan;
    use wgpu::hal::vulkan as hal;

    use super::Export;
    use crate::error::{Error, Result};
    use crate::gpu::device::out_of_memory;

    const HANDLE: vk::ExternalMemoryHandleTypeFlags = vk::ExternalMemoryHandleTypeFlags::OPAQUE_FD;
    const USAGE: vk::BufferUsageFlags = vk::BufferUsageFlags::from_raw(
        vk::BufferUsageFlags::STORAGE_BUFFER.as_raw()
            | vk::BufferUsageFlags::TRANSFER_SRC.as_raw()
            | vk::BufferUsageFlags::TRANSFER_DST.as_raw(),
    );

    /// Makes an exportable buffer. It must not be empty, and may only be bound as storage and
    /// copied.
    pub fn create(
        device: &wgpu::Device,
        descriptor: &wgpu::BufferDescriptor,
    ) -> Result<(wgpu::Buffer, Export)> {
        // SAFETY: nothing of wgpu's is destroyed through it.
        let vulkan = unsafe { device.as_hal::<Vulkan>() };
        let Some(vulkan) = vulkan.filter(|vulkan| can_export(vulkan)) else {
            return Err(Error::device("the adapter cannot export its memory"));
        };
        let (buffer, export) = allocate(&vulkan, descriptor.size).map_err(|cause| match cause {
            vk::Result::ERROR_OUT_OF_DEVICE_MEMORY => out_of_memory(),
            _ => Error::device(format!("Vulkan did not export the memory: {cause}")),
        })?;
        drop(vulkan);
        // SAFETY: it is of this device, size and usage. Shaders write every word that is read.
        let buffer = unsafe { device.create_buffer_from_hal::<Vulkan>(buffer, descriptor) };
        Ok((buffer, export))
    }

    fn can_export(vulkan: &hal::Device) -> bool {
        let instance = vulkan.shared_instance();
        if instance.instance_api_version() < vk::API_VERSION_1_1
            || !vulkan
                .enabled_device_extensions()
                .contains(&external_memory_fd::NAME)
        {
            return false;
        }
        let question = vk::PhysicalDeviceExternalBufferInfo::default()
            .usage(USAGE)
            .handle_type(HANDLE);
        let mut answer = vk::ExternalBufferProperties::default();
        // SAFETY: a query of Vulkan 1.1, about the instance's own device.
        unsafe {
            let physical = vulkan.raw_physical_device();
            instance
                .raw_instance()
                .get_physical_device_external_buffer_properties(physical, &question, &mut answer);
        }
        let features = answer.external_memory_properties.external_memory_features;
        features.contains(vk::ExternalMemoryFeatureFlags::EXPORTABLE)
    }

    /// Makes a buffer with memory of its own. `can_export` must hold for the device.
    fn allocate(vulkan: &hal::Device, size: u64) -> VkResult<(hal::Buffer, Export)> {
        let device = vulkan.raw_device();
        let instance = vulkan.shared_instance().raw_instance();
        let mut external = vk::ExternalMemoryBufferCreateInfo::default().handle_types(HANDLE);
        let buffer_info = vk::BufferCreateInfo::default()
            .size(size)
            .usage(USAGE)
            .push_next(&mut external);
        // SAFETY: `can_export` has checked the version, the extension and the usage. The buffer and
        // its memory are new, and are either destroyed here or given to wgpu. The file descriptor
        // is new, and ours.
        unsafe {
            let buffer = device.create_buffer(&buffer_info, None)?;
            let requirements = device.get_buffer_memory_requirements(buffer);

            let mut exported = vk::ExportMemoryAllocateInfo::default().handle_types(HANDLE);
            let mut dedicated = vk::MemoryDedicatedAllocateInfo::default().buffer(buffer);
            let memory_info = vk::MemoryAllocateInfo::default()
                .allocation_size(requirements.size)
                .memory_type_index(memory_type_for(vulkan, requirements))
                .push_next(&mut exported)
                .push_next(&mut dedicated);
            let memory = device
                .allocate_memory(&memory_info, None)
                .inspect_err(|_| device.destroy_buffer(buffer, None))?;

            let destroy_both = |_: &vk::Result| {
                device.destroy_buffer(buffer, None);
                device.free_memory(memory, None);
            };
            device
                .bind_buffer_memory(buffer, memory, 0)
                .inspect_err(destroy_both)?;
            let file_info = vk::MemoryGetFdInfoKHR::default()
                .memory(memory)
                .handle_type(HANDLE);
            let exporter = external_memory_fd::Device::new(instance, device);
            let descriptor = exporter
                .get_memory_fd(&file_info)
                .inspect_err(destroy_both)?;

            let export = Export {
                file: Some(File::from_raw_fd(descriptor)).into(),
                bytes: requirements.size,
                device: uuid_of(vulkan),
            };
            Ok((
                hal::Buffer::from_raw_managed(buffer, memory, 0, requirements.size),
                export,
            ))
        }
    }

    /// Returns the first type of memory that is on the card and meets the requirements.
    fn memory_type_for(vulkan: &hal::Device, requirements: vk::MemoryRequirements) -> u32 {
        let instance = vulkan.shared_instance().raw_instance();
        // SAFETY: a query about the instance's own device.
        let properties =
            unsafe { instance.get_physical_device_memory_properties(vulkan.raw_physical_device()) };
        let is_suitable = |&index: &u32| {
            let is_allowed = requirements.memory_type_bits & (1 << index) != 0;
            let flags = properties.memory_types[index as usize].property_flags;
            is_allowed && flags.contains(vk::MemoryPropertyFlags::DEVICE_LOCAL)
        };
        (0..properties.memory_type_count)
            .find(is_suitable)
            .expect("Vulkan promises one")
    }

    fn uuid_of(vulkan: &hal::Device) -> [u8; 16] {
        let instance = vulkan.shared_instance().raw_instance();
        let mut ids = vk::PhysicalDeviceIDProperties::default();
        let mut properties = vk::PhysicalDeviceProperties2::default().push_next(&mut ids);
        // SAFETY: a query of Vulkan 1.1, which `can_export` has checked, about the instance's
        // device.
        unsafe {
            instance.get_physical_device_properties2(vulkan.raw_physical_device(), &mut properties)
        };
        ids.device_uuid
    }
}
