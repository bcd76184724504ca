//! Finds and opens GPUs.

use std::sync::Arc;

use super::Gpu;
use crate::error::{Error, Result};

/// A GPU that can be opened, from [`Device::gpus`](crate::Device::gpus).
#[derive(Clone, Debug)]
pub struct GpuInfo {
    pub(super) adapter: wgpu::Adapter,
    info: wgpu::AdapterInfo,
}

impl GpuInfo {
    /// The name that its driver gives it.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// Its PCI address, such as `0000:3b:00.0`, if the driver tells it.
    pub fn bus_id(&self) -> Option<&str> {
        Some(self.info.device_pci_bus_id.as_str()).filter(|id| !id.is_empty())
    }

    /// Whether it is emulated on the CPU, as Mesa's lavapipe is.
    pub fn is_software(&self) -> bool {
        self.info.device_type == wgpu::DeviceType::Cpu
    }
}

/// The best first.
pub(crate) fn list() -> Vec<GpuInfo> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    // Leaves out OpenGL, which wgpu would fall back to and which lacks what the shaders need.
    descriptor.backends &= wgpu::Backends::PRIMARY;
    let adapters =
        pollster::block_on(wgpu::Instance::new(descriptor).enumerate_adapters(wgpu::Backends::PRIMARY));
    let mut gpus: Vec<_> =
        adapters.into_iter().map(|adapter| GpuInfo { info: adapter.get_info(), adapter }).collect();
    gpus.sort_by_key(|gpu| match gpu.info.device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    gpus
}

pub(crate) fn open(gpu: &GpuInfo) -> Result<Arc<Gpu>> {
    // The adapter's own limits, because the default ones cap a batch at 256 MiB.
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("feedline"),
        required_features: gpu.adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
        required_limits: gpu.adapter.limits(),
        ..Default::default()
    };
    let opened = pollster::block_on(gpu.adapter.request_device(&descriptor));
    let (device, queue) =
        opened.map_err(|cause| Error::device(format!("cannot open {}: {cause}", gpu.name())))?;
    Gpu::new(device, queue)
}
