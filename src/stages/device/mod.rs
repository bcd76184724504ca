//! Where batches are augmented.

mod late_choice;

use std::fmt;
use std::sync::Arc;

use self::late_choice::{LateChoice, warning_of};
use crate::cpu::Cpu;
use crate::error::{Error, Result};
use crate::gpu::{self, Gpu, GpuCounters, GpuInfo, WantedCard};
use crate::pipeline::runtime::{Pool, Warning};
use crate::simd::Simd;

/// Where batches are augmented: the CPU, or a GPU. Clones share its buffers, and so do all devices
/// on one GPU.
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
pub struct Device {
    /// An error if an environment variable asked for a device that cannot be had.
    engines: Result<HostEngines>,
    processor: Processor,
}

#[derive(Clone)]
enum Processor {
    Cpu,
    Gpu(Arc<Gpu>),
    /// Either, as the first pass decides.
    Late(Arc<LateChoice>),
}

/// What every device has. On a GPU, the CPU takes the images that are too large for the shaders.
#[derive(Clone)]
pub(crate) struct HostEngines {
    pub cpu: Cpu,
    /// Recycles tensors on the host.
    pub pool: Pool,
    /// Recycles those that go on to CUDA, which page-locks them. A consumer on the host must never
    /// get one: CUDA only queues a copy from such memory, so the buffer could be filled again
    /// before it was read.
    export_pool: Pool,
}

impl HostEngines {
    /// The pool for a batch's tensor.
    pub fn pool_for(&self, is_for_export: bool) -> &Pool {
        if is_for_export {
            &self.export_pool
        } else {
            &self.pool
        }
    }
}

impl Device {
    /// The trainer's card, or else the CPU; never a software adapter, or another GPU beside that
    /// card.
    ///
    /// The ranks of one host each get their own, as CUDA or ROCm numbers them. The first pass
    /// settles the choice, since a launcher may give the rank late. Until then,
    /// [`is_gpu`](Self::is_gpu) and printing say what it would be. If it is the CPU although a card
    /// is there, a [warning](crate::Dataset::warnings) says why.
    ///
    /// The environment variable `FEEDLINE_DEVICE` overrides the choice: `cpu`, `gpu`, or `gpu:N`
    /// for an index into [`gpus`](Self::gpus). If that cannot be had, using the device is an error.
    pub fn auto() -> Self {
        let wanted = std::env::var("FEEDLINE_DEVICE").unwrap_or_default();
        Self::named(&wanted.trim().to_ascii_lowercase()).unwrap_or_else(|cause| {
            Self::unusable(Error::device(format!(
                "FEEDLINE_DEVICE is \"{wanted}\": {cause}"
            )))
        })
    }

    fn named(name: &str) -> Result<Self> {
        match name {
            "" | "auto" => return Ok(Self::late(WantedCard::Trainers)),
            "cpu" => return Ok(Self::cpu()),
            "gpu" => return Self::gpu(),
            _ => {}
        }
        let index = name
            .strip_prefix("gpu:")
            .and_then(|index| index.parse::<usize>().ok());
        let index = index.ok_or_else(|| Error::device("it must be auto, cpu, gpu or gpu:N"))?;
        match Self::gpus().get(index) {
            Some(gpu) => Self::open(gpu),
            None => Err(Error::device("there is no such GPU")),
        }
    }

    /// The CPU, with the widest SIMD that it has. `FEEDLINE_SIMD=avx2` chooses a narrower one.
    pub fn cpu() -> Self {
        Self::with(None)
    }

    /// The best GPU, even a software adapter.
    pub fn gpu() -> Result<Self> {
        let none = "no GPU adapter was found: install a Vulkan, Metal or Direct3D 12 driver, or \
            use the CPU";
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

    pub(crate) fn with(gpu: Option<Arc<Gpu>>) -> Self {
        Self::on(gpu.map_or(Processor::Cpu, Processor::Gpu))
    }

    fn late(wanted: WantedCard) -> Self {
        Self::on(Processor::Late(Arc::new(LateChoice::new(wanted))))
    }

    fn on(processor: Processor) -> Self {
        let simd = match Simd::new() {
            Ok(simd) => simd,
            Err(cause) => return Self::unusable(cause),
        };
        let engines = HostEngines {
            cpu: Cpu::new(simd),
            pool: Pool::default(),
            export_pool: Pool::default(),
        };
        Self {
            engines: Ok(engines),
            processor,
        }
    }

    fn unusable(cause: Error) -> Self {
        Self {
            engines: Err(cause),
            processor: Processor::Cpu,
        }
    }

    /// Fails if an environment variable asked for a device that cannot be had.
    pub fn check(&self) -> Result<()> {
        self.engines().map(drop)
    }

    /// Whether batches are augmented by shaders, and stay in GPU memory.
    pub fn is_gpu(&self) -> bool {
        self.gpu_description().is_some()
    }

    /// What has been asked of the GPU so far; `None` for the CPU. It settles the choice of
    /// [`auto`](Self::auto).
    pub fn gpu_counters(&self) -> Option<GpuCounters> {
        self.settle().map(|gpu| gpu.counters())
    }

    fn gpu_description(&self) -> Option<String> {
        match &self.processor {
            Processor::Cpu => None,
            Processor::Gpu(gpu) => Some(gpu.description()),
            Processor::Late(choice) => choice.description(),
        }
    }

    /// The GPU, which is chosen here if that is still to do.
    pub(crate) fn settle(&self) -> Option<&Arc<Gpu>> {
        match &self.processor {
            Processor::Cpu => None,
            Processor::Gpu(gpu) => Some(gpu),
            Processor::Late(choice) => choice.settle(),
        }
    }

    pub(crate) fn engines(&self) -> Result<HostEngines> {
        self.engines.clone()
    }
}

/// The GPU that is CUDA's device `index`, by default the trainer's, or else the CPU. It is settled
/// as late as [`Device::auto`].
pub fn for_cuda(index: Option<usize>) -> Device {
    Device::late(WantedCard::Cuda(index))
}

/// As [`Device::is_gpu`], whatever rank this process turns out to be. It does not start CUDA.
pub fn may_be_gpu(device: &Device) -> bool {
    match &device.processor {
        Processor::Cpu => false,
        Processor::Gpu(_) => true,
        Processor::Late(choice) => choice.may_be_gpu(),
    }
}

/// Why the device is the CPU although a card is there, with the cure, as far as that is known yet.
pub fn reason_for_cpu(device: &Device) -> Option<String> {
    match &device.processor {
        Processor::Cpu | Processor::Gpu(_) => None,
        Processor::Late(choice) => choice.reason_for_cpu(),
    }
}

/// The process's one warning of [`reason_for_cpu`].
pub fn warning_of_cpu(device: &Device) -> Option<Warning> {
    reason_for_cpu(device).map(|reason| warning_of(&reason))
}

/// The adapter's name, or the CPU and its SIMD.
impl fmt::Display for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.engines, self.gpu_description()) {
            (Ok(_), Some(gpu)) => f.write_str(&gpu),
            (Ok(engines), None) => write!(f, "CPU ({})", engines.cpu.simd.name()),
            (Err(cause), _) => write!(f, "no device ({cause})"),
        }
    }
}

impl fmt::Debug for Device {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Device({self})")
    }
}
