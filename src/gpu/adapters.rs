//! Finds and opens GPUs. A process has one instance, and one device for each adapter.
//!
//! Neither is ever destroyed: NVIDIA's driver can crash when instances are made at once, or when a thread
//! drops a device during exit. A device's buffers go with its last user.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::Gpu;
use super::context::Failure;
use super::identity::{Identity, PciAddress};
use super::vulkan;
use crate::error::{Error, Result};
use crate::pipeline::runtime::{check_not_forked, lock};

/// wgpu takes memory in blocks of this size, and gives a larger buffer an allocation of its own. Its default
/// is 128 MiB or more.
const BLOCK_BYTES: u64 = 8 << 20;

/// A GPU that can be opened, from [`Device::gpus`](crate::Device::gpus).
#[derive(Clone)]
pub struct GpuInfo {
    pub(super) adapter: wgpu::Adapter,
    pub(super) info: wgpu::AdapterInfo,
    pub(super) identity: Identity,
    bus_id: Option<String>,
    opened: Arc<Mutex<Option<Opened>>>,
    process: u32,
}

/// An adapter's device.
struct Opened {
    device: wgpu::Device,
    queue: wgpu::Queue,
    failure: Failure,
    gpu: Weak<Gpu>,
}

impl GpuInfo {
    fn new(adapter: wgpu::Adapter) -> Self {
        let info = adapter.get_info();
        let mut identity = vulkan::identity(&adapter).unwrap_or_default();
        identity.address = identity.address.or_else(|| PciAddress::parse(&info.device_pci_bus_id));
        let bus_id = identity.address.map(|address| address.to_string());
        Self { adapter, info, identity, bus_id, opened: Arc::default(), process: std::process::id() }
    }

    /// The name that its driver gives it.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// Its PCI address, such as `0000:3b:00.0`, if the driver tells it.
    pub fn bus_id(&self) -> Option<&str> {
        self.bus_id.as_deref()
    }

    /// Whether it is emulated on the CPU, as Mesa's lavapipe is.
    pub fn is_software(&self) -> bool {
        self.info.device_type == wgpu::DeviceType::Cpu
    }

    pub(super) fn is_discrete(&self) -> bool {
        self.info.device_type == wgpu::DeviceType::DiscreteGpu
    }

    pub(crate) fn description(&self) -> String {
        describe(&self.info)
    }
}

impl fmt::Debug for GpuInfo {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("GpuInfo").field("info", &self.info).finish_non_exhaustive()
    }
}

pub(super) fn describe(info: &wgpu::AdapterInfo) -> String {
    let software = if info.device_type == wgpu::DeviceType::Cpu { ", a software adapter" } else { "" };
    format!("{} ({:?}{software})", info.name, info.backend)
}

/// The best first.
pub(crate) fn list() -> Vec<GpuInfo> {
    type Adapters = &'static OnceLock<Vec<GpuInfo>>;
    static OF_A_PROCESS: Mutex<Option<(u32, Adapters)>> = Mutex::new(None);

    // A child of `fork` leaves its parent's instance alone. The lock is not held while the drivers load,
    // since a child that was forked meanwhile could never take it.
    let adapters = {
        let mut latest = lock(&OF_A_PROCESS);
        let own = std::process::id();
        latest.take_if(|(process, _)| *process != own);
        latest.get_or_insert_with(|| (own, Box::leak(Box::default()))).1
    };
    adapters.get_or_init(enumerate).clone()
}

fn enumerate() -> Vec<GpuInfo> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    // Leaves out OpenGL, which wgpu would fall back to and which lacks what the shaders need.
    descriptor.backends &= wgpu::Backends::PRIMARY;
    let instance = wgpu::Instance::new(descriptor);
    let adapters = pollster::block_on(instance.enumerate_adapters(wgpu::Backends::PRIMARY));
    let mut gpus: Vec<_> = adapters.into_iter().map(GpuInfo::new).collect();
    gpus.sort_by_key(|gpu| match gpu.info.device_type {
        wgpu::DeviceType::DiscreteGpu => 0,
        wgpu::DeviceType::IntegratedGpu => 1,
        wgpu::DeviceType::VirtualGpu | wgpu::DeviceType::Other => 2,
        wgpu::DeviceType::Cpu => 3,
    });
    gpus
}

/// All that have an adapter open share one [`Gpu`]. A device that has failed is replaced.
pub(crate) fn open(adapter: &GpuInfo) -> Result<Arc<Gpu>> {
    check_not_forked(adapter.process, "adapter")?;
    let mut slot = lock(&adapter.opened);
    let opened = match &mut *slot {
        Some(opened) if opened.failure.get().is_none() => opened,
        slot => slot.insert(request_device(adapter)?),
    };
    if let Some(gpu) = opened.gpu.upgrade() {
        return Ok(gpu);
    }
    let gpu = Gpu::on_own_device(opened.device.clone(), opened.queue.clone(), opened.failure.clone())?;
    opened.gpu = Arc::downgrade(&gpu);
    Ok(gpu)
}

fn request_device(gpu: &GpuInfo) -> Result<Opened> {
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("feedline"),
        required_features: gpu.adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
        // The adapter's own limits, because the default ones cap a batch at 256 MiB.
        required_limits: gpu.adapter.limits(),
        memory_hints: wgpu::MemoryHints::Manual {
            suballocated_device_memory_block_size: BLOCK_BYTES..BLOCK_BYTES,
        },
        ..Default::default()
    };
    let requested = pollster::block_on(gpu.adapter.request_device(&descriptor));
    let (device, queue) =
        requested.map_err(|cause| Error::device(format!("cannot open {}: {cause}", gpu.name())))?;

    // wgpu reports a loss here alone: it is in no error scope, and fences still pass.
    let failure = Failure::default();
    let reported = failure.clone();
    device.set_device_lost_callback(move |_, cause| {
        let cause = if cause.is_empty() { "it was destroyed" } else { &cause };
        reported.get_or_init(|| Error::device(format!("the GPU was lost: {cause}")));
    });
    Ok(Opened { device, queue, failure, gpu: Weak::new() })
}
