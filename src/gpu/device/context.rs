//! A wgpu device and its queue, with the checks that every call to them needs.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use wgpu::BufferUsages;

use super::counters::{GpuCounters, RunningCounts};
use super::errors::{capture_errors, lost, out_of_memory};
use super::fence::Fence;
use super::free_memory::free_bytes;
use super::layouts::{BindLayouts, MOST_BINDINGS};
use crate::error::{Error, ErrorKind, Result, catch_panic, quiet};
use crate::pipeline::runtime::check_not_forked;

/// The largest offset alignment that a device may ask of a binding.
pub(crate) const BINDING_ALIGNMENT: usize = 256;
/// What every device that we accept can bind. It is wgpu's default limit.
pub(crate) const LEAST_BINDING_BYTES: usize = 128 << 20;
/// No more than this is bound, so that a byte's place in a binding fits in the shaders' integers.
const MOST_BINDING_BYTES: u64 = 1 << 31;
/// This is left free for what wgpu and the driver allocate by themselves. If they run out of
/// memory, the device is lost.
const HEADROOM_BYTES: usize = 32 << 20;
const POLL_INTERVAL: Duration = Duration::from_micros(100);

/// Why a device's results cannot be trusted any more, once that is known. wgpu's callbacks set it,
/// on any thread.
pub(crate) type DeviceFailure = Arc<OnceLock<Error>>;

pub(crate) struct GpuContext {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub backend: wgpu::Backend,
    /// The most that one binding can hold.
    pub binding_bytes: usize,
    pub layouts: BindLayouts,
    pub counts: RunningCounts,
    pub(super) failure: DeviceFailure,
    /// The id of the process that made it.
    process: u32,
}

/// Returns an adapter's name and back end, for messages.
pub(crate) fn describe(info: &wgpu::AdapterInfo) -> String {
    let software = if info.device_type == wgpu::DeviceType::Cpu {
        ", a software adapter"
    } else {
        ""
    };
    format!("{} ({:?}{software})", info.name, info.backend)
}

impl GpuContext {
    /// Fails if the device has lower limits than the shaders need.
    pub fn new(device: wgpu::Device, queue: wgpu::Queue, failure: DeviceFailure) -> Result<Self> {
        let limits = device.limits();
        if (limits.max_storage_buffers_per_shader_stage as usize) < MOST_BINDINGS
            || limits.max_storage_buffer_binding_size < LEAST_BINDING_BYTES as u64
        {
            return Err(Error::device(
                "the device's limits are too low: request at least wgpu's default limits",
            ));
        }
        let binding_bytes = limits
            .max_storage_buffer_binding_size
            .min(MOST_BINDING_BYTES) as usize;
        Ok(Self {
            layouts: capture_errors(&device, || Ok(BindLayouts::new(&device)))?,
            backend: device.adapter_info().backend,
            device,
            queue,
            binding_bytes: binding_bytes - binding_bytes % BINDING_ALIGNMENT,
            counts: RunningCounts::default(),
            failure,
            process: std::process::id(),
        })
    }

    pub fn description(&self) -> String {
        describe(&self.device.adapter_info())
    }

    pub fn counters(&self) -> GpuCounters {
        self.counts.snapshot()
    }

    /// Returns how long batches have waited for the GPU so far.
    pub fn time_waited(&self) -> Duration {
        Duration::from_nanos(self.counts.nanoseconds_waited.get())
    }
}

/// Errors.
impl GpuContext {
    /// Runs wgpu calls, unless the device is unusable, and returns any error that they cause.
    pub fn guarded<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_not_forked()?;
        self.check_not_failed()?;
        let outcome = capture_errors(&self.device, calls);
        // A failure meanwhile spoils a result, and is the cause of any other error.
        self.check_not_failed()?;
        outcome
    }

    pub fn check_not_failed(&self) -> Result<()> {
        match self.failure.get() {
            Some(failure) => Err(failure.clone()),
            None => Ok(()),
        }
    }

    pub fn check_not_forked(&self) -> Result<()> {
        check_not_forked(self.process, "device")
    }

    /// Whether this is a child of `fork`. The driver's objects are then the parent's, and must not
    /// be freed or waited on.
    pub fn is_forked(&self) -> bool {
        self.process != std::process::id()
    }
}

/// Memory.
impl GpuContext {
    pub fn most_buffer_bytes(&self) -> usize {
        self.device
            .limits()
            .max_buffer_size
            .try_into()
            .unwrap_or(usize::MAX)
    }

    /// Fails if no buffer of the device's can be this large.
    pub fn check_buffer_holds(&self, bytes: usize) -> Result<()> {
        let most = self.most_buffer_bytes();
        if bytes > most {
            return Err(Error::device(format!(
                "the batch needs at least {bytes} bytes, and this device's buffers hold {most}: \
                 use smaller batches, or f16"
            )));
        }
        Ok(())
    }

    /// Fails if the driver says that the card has too little memory free.
    ///
    /// Allocating to find out would not do. Some drivers never refuse, and move the trainer's
    /// memory to the host to make room.
    pub fn check_has_room(&self, bytes: usize) -> Result<()> {
        match free_bytes(&self.device) {
            Some(free) if free < bytes.saturating_add(HEADROOM_BYTES) => Err(out_of_memory()),
            _ => Ok(()),
        }
    }

    /// Makes a buffer. One that the host writes is mapped already.
    pub fn create_buffer(
        &self,
        label: &str,
        bytes: usize,
        usage: BufferUsages,
    ) -> Result<wgpu::Buffer> {
        self.check_buffer_holds(bytes)?;
        // The others are mapped by the host, and can be in the host's memory.
        if usage.contains(BufferUsages::STORAGE) {
            self.check_has_room(bytes)?;
        }
        let descriptor = wgpu::BufferDescriptor {
            label: Some(label),
            size: bytes as u64,
            usage,
            mapped_at_creation: usage.contains(BufferUsages::MAP_WRITE),
        };
        let buffer = self.guarded(|| Ok(self.device.create_buffer(&descriptor)))?;
        self.counts.buffers_created.add(1);
        Ok(buffer)
    }

    /// Makes a buffer that can be copied to, and bound by shaders.
    pub fn storage_buffer(&self, label: &str, bytes: usize) -> Result<wgpu::Buffer> {
        self.create_buffer(label, bytes, BufferUsages::STORAGE | BufferUsages::COPY_DST)
    }
}

/// Commands, and waiting for them.
impl GpuContext {
    pub fn encoder(&self) -> wgpu::CommandEncoder {
        self.device
            .create_command_encoder(&wgpu::CommandEncoderDescriptor {
                label: Some("feedline"),
            })
    }

    /// Moves the fences of the work that has ended. It does not wait.
    pub fn poll(&self) -> Result<()> {
        let poll = || match self.device.poll(wgpu::PollType::Poll) {
            Ok(_) => Ok(()),
            Err(_) => Err(lost()),
        };
        // wgpu panics if it is the poll that finds the device lost.
        quiet::quietly(|| catch_panic(ErrorKind::Device, poll))
    }

    /// Waits as [`poll_until`](Self::poll_until) does, and counts the time as a batch's.
    pub fn wait_for(&self, fence: &Fence, check: impl Fn() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        self.poll_until(fence, check)?;
        self.counts
            .nanoseconds_waited
            .add(start.elapsed().as_nanos() as u64);
        Ok(())
    }

    /// Waits until the fence has passed, or `check` fails. Whichever thread polls the device moves
    /// the fence, perhaps the trainer's.
    ///
    /// It never asks wgpu to wait. That holds a lock that a trainer on the same device needs, and
    /// with a time-out it panics in wgpu 30.0.2 if another thread polls at the wrong moment.
    pub fn poll_until(&self, fence: &Fence, check: impl Fn() -> Result<()>) -> Result<()> {
        while !fence.has_passed()? {
            self.poll()?;
            if fence.has_passed()? {
                break;
            }
            check()?;
            std::thread::sleep(POLL_INTERVAL);
        }
        Ok(())
    }
}

impl Drop for GpuContext {
    fn drop(&mut self) {
        if self.is_forked() {
            // These are counted handles, so a forgotten clone keeps each from being freed.
            std::mem::forget((
                self.device.clone(),
                self.queue.clone(),
                self.layouts.clone(),
            ));
        }
    }
}
