//! Finds and opens GPUs. A process has one instance, and one device for each adapter.
//!
//! Neither is destroyed while it works. NVIDIA's driver can crash when instances are made at once,
//! or when a thread drops a device during exit. A device's buffers do go, with its last user.

use std::fmt;
use std::sync::{Arc, Mutex, OnceLock, Weak};

use super::identity::{CardIdentity, PciAddress};
use super::vulkan;
use crate::error::{Error, Result};
use crate::gpu::device::{DeviceFailure, describe};
use crate::gpu::state::Gpu;
use crate::pipeline::runtime::{check_not_forked, lock};

/// wgpu takes memory in blocks of this size, and gives a larger buffer an allocation of its own.
/// Its default is 128 MiB or more, which the trainer would lose.
const BLOCK_BYTES: u64 = 8 << 20;

/// A GPU that can be opened, from [`Device::gpus`](crate::Device::gpus).
#[derive(Clone)]
pub struct GpuInfo {
    pub(crate) adapter: wgpu::Adapter,
    pub(super) info: wgpu::AdapterInfo,
    pub(super) identity: CardIdentity,
    bus_id: Option<String>,
    /// All the clones share this.
    opened: Arc<Mutex<Option<OpenedDevice>>>,
    /// The id of the process that listed it.
    process: u32,
}

/// An adapter's device.
struct OpenedDevice {
    device: wgpu::Device,
    queue: wgpu::Queue,
    failure: DeviceFailure,
    /// What feedline keeps on the device, while anything uses it.
    gpu: Weak<Gpu>,
}

impl GpuInfo {
    fn new(adapter: wgpu::Adapter) -> Self {
        let info = adapter.get_info();
        let mut identity = vulkan::identity(&adapter).unwrap_or_default();
        if identity.address.is_none() {
            identity.address = PciAddress::parse(&info.device_pci_bus_id);
        }
        let bus_id = identity.address.map(|address| address.to_string());
        Self {
            adapter,
            info,
            identity,
            bus_id,
            opened: Arc::default(),
            process: std::process::id(),
        }
    }

    /// Returns the name that its driver gives it.
    pub fn name(&self) -> &str {
        &self.info.name
    }

    /// Returns its PCI address, such as `0000:3b:00.0`, if the driver tells it.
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
        f.debug_struct("GpuInfo")
            .field("info", &self.info)
            .finish_non_exhaustive()
    }
}

/// One process's list of adapters, which is made on first use.
struct AdapterList {
    process: u32,
    adapters: &'static OnceLock<Vec<GpuInfo>>,
}

/// Returns all the adapters, the best first.
pub(crate) fn list() -> Vec<GpuInfo> {
    // The lock is not held while the drivers load. A child that was forked meanwhile could never
    // take it.
    list_of_this_process().get_or_init(enumerate).clone()
}

/// A child of `fork` gets a list of its own, and leaves its parent's instance alone.
fn list_of_this_process() -> &'static OnceLock<Vec<GpuInfo>> {
    static LATEST: Mutex<Option<AdapterList>> = Mutex::new(None);

    let process = std::process::id();
    let mut latest = lock(&LATEST);
    if let Some(list) = &*latest
        && list.process == process
    {
        return list.adapters;
    }
    let adapters = Box::leak(Box::default());
    latest.insert(AdapterList { process, adapters }).adapters
}

fn enumerate() -> Vec<GpuInfo> {
    let mut descriptor = wgpu::InstanceDescriptor::new_without_display_handle_from_env();
    // This leaves out OpenGL, which wgpu would fall back to and which lacks what the shaders need.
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

/// Opens an adapter. All that have it open share one [`Gpu`], until its device fails. The next call
/// then makes a new device.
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
    let gpu = Gpu::on_own_device(
        opened.device.clone(),
        opened.queue.clone(),
        opened.failure.clone(),
    )?;
    opened.gpu = Arc::downgrade(&gpu);
    Ok(gpu)
}

fn request_device(gpu: &GpuInfo) -> Result<OpenedDevice> {
    let descriptor = wgpu::DeviceDescriptor {
        label: Some("feedline"),
        required_features: gpu.adapter.features() & wgpu::Features::TIMESTAMP_QUERY,
        // The default limits would cap a batch at 256 MiB.
        required_limits: gpu.adapter.limits(),
        memory_hints: wgpu::MemoryHints::Manual {
            suballocated_device_memory_block_size: BLOCK_BYTES..BLOCK_BYTES,
        },
        ..Default::default()
    };
    let requested = pollster::block_on(gpu.adapter.request_device(&descriptor));
    let (device, queue) =
        requested.map_err(|cause| Error::device(format!("cannot open {}: {cause}", gpu.name())))?;

    // wgpu reports a loss only to this callback. It is in no error scope, and fences still pass.
    let failure = DeviceFailure::default();
    let reported = failure.clone();
    device.set_device_lost_callback(move |_, cause| {
        let cause = if cause.is_empty() {
            "it was destroyed"
        } else {
            &cause
        };
        reported.get_or_init(|| Error::device(format!("the GPU was lost: {cause}")));
    });
    Ok(OpenedDevice {
        device,
        queue,
        failure,
        gpu: Weak::new(),
    })
}
