use std::fmt;
use std::sync::Arc;

use crate::cpu::Cpu;
use crate::error::{Error, Result};
use crate::gpu::{self, Gpu, GpuCounters, GpuInfo};
use crate::runtime::{Pool, Simd};

/// Where batches are augmented: the CPU, or a GPU. Clones share its buffers.
///
/// To use a trainer's own wgpu device, see [`wgpu30::device`](crate::wgpu30::device).
///
/// ```
/// let device = feedline::Device::auto();
/// device.check()?;
/// println!("augmenting on {device}");
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone)]
pub struct Device(Result<Engines>);

/// A GPU comes with the CPU, which takes the images that are too large for it.
#[derive(Clone)]
pub(super) struct Engines {
    pub cpu: Cpu,
    pub gpu: Option<Arc<Gpu>>,
    /// For tensors on the host.
    pub pool: Pool,
}

impl Device {
    /// The best real GPU, or else the CPU; never a software adapter.
    ///
    /// The ranks of one host each get their own. Of NVIDIA's cards it takes only the one that CUDA
    /// gives this local rank under `CUDA_VISIBLE_DEVICES`.
    ///
    /// The environment variable `FEEDLINE_DEVICE` overrides the choice: `cpu`, `gpu`, or `gpu:N`
    /// for an index into [`gpus`](Self::gpus). If that cannot be had, using the device is an error.
    pub fn auto() -> Self {
        let wanted = std::env::var("FEEDLINE_DEVICE").unwrap_or_default();
        let chosen = match wanted.trim().to_ascii_lowercase().as_str() {
            "" | "auto" => Ok(Self::best_real_gpu().unwrap_or_else(Self::cpu)),
            "cpu" => Ok(Self::cpu()),
            "gpu" => Self::gpu(),
            other => match other.strip_prefix("gpu:").and_then(|index| index.parse::<usize>().ok()) {
                Some(index) => Self::gpus()
                    .get(index)
                    .ok_or_else(|| Error::device("there is no such GPU"))
                    .and_then(Self::open),
                None => Err(Error::device("it must be auto, cpu, gpu or gpu:N")),
            },
        };
        chosen.unwrap_or_else(|cause| {
            Self(Err(Error::device(format!("FEEDLINE_DEVICE is \"{wanted}\": {cause}"))))
        })
    }

    fn best_real_gpu() -> Option<Self> {
        let opened = |gpu: &GpuInfo| Self::open(gpu).inspect_err(|cause| tracing::warn!("{cause}")).ok();
        gpu::list_for_this_rank().iter().find_map(opened)
    }

    /// The CPU, with the widest SIMD that it has. `FEEDLINE_SIMD=avx2` chooses a narrower one.
    pub fn cpu() -> Self {
        Self::with(None)
    }

    /// The best GPU, even a software adapter.
    pub fn gpu() -> Result<Self> {
        let none = "no GPU adapter was found: install a Vulkan, Metal or Direct3D 12 driver, or use the CPU";
        Self::open(Self::gpus().first().ok_or_else(|| Error::device(none))?)
    }

    /// The GPUs that can be opened, the best first.
    pub fn gpus() -> Vec<GpuInfo> {
        gpu::list()
    }

    /// Opens one of [`gpus`](Self::gpus).
    pub fn open(gpu: &GpuInfo) -> Result<Self> {
        Ok(Self::with(Some(gpu::open(gpu)?)))
    }

    pub(super) fn with(gpu: Option<Arc<Gpu>>) -> Self {
        Self(Simd::new().map(|simd| Engines { cpu: Cpu::new(simd), gpu, pool: Pool::default() }))
    }

    /// Fails if an environment variable asked for a device that cannot be had.
    pub fn check(&self) -> Result<()> {
        self.engines().map(drop)
    }

    /// Whether batches are augmented by shaders, and stay in GPU memory.
    pub fn is_gpu(&self) -> bool {
        self.as_gpu().is_some()
    }

    /// What has been asked of the GPU so far; `None` for the CPU.
    pub fn gpu_counters(&self) -> Option<GpuCounters> {
        self.as_gpu().map(|gpu| gpu.counters())
    }

    pub(super) fn as_gpu(&self) -> Option<&Arc<Gpu>> {
        self.0.as_ref().ok()?.gpu.as_ref()
    }

    pub(super) fn engines(&self) -> Result<Engines> {
        self.0.clone()
    }
}

/// The adapter's name, or the CPU and its SIMD.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Ok(Engines { gpu: Some(gpu), .. }) => f.write_str(&gpu.description()),
            Ok(Engines { cpu, .. }) => write!(f, "CPU ({})", cpu.simd.name()),
            Err(cause) => write!(f, "no device ({cause})"),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
