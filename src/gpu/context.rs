//! One wgpu device, and what feedline keeps on it.

use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use wgpu::BufferUsages;

use super::bindings::{BINDINGS, Layouts};
use super::buffers::IdleBuffers;
use super::fence::Fence;
use super::kernels::Kernels;
use super::limits::{BINDING_ALIGNMENT, LEAST_BINDING_BYTES};
use super::shelf::{CHUNK_BYTES, CHUNKS};
use super::staging::Ring;
use super::stopwatch::Stopwatches;
use super::workspace::{Decoder, Workspace};
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::runtime::{check_not_forked, lock};

const POLL_INTERVAL: Duration = Duration::from_micros(100);
/// So that a byte's place in a binding fits in the shaders' integers.
const MOST_BINDING_BYTES: u64 = 1 << 31;

pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    /// The most that one binding can hold.
    pub(super) binding_bytes: usize,
    pub(super) layouts: Layouts,
    pub(super) kernels: Kernels,
    pub(super) idle: Mutex<IdleBuffers>,
    pub(super) submissions: AtomicU64,
    pub(super) dispatches: AtomicU64,
    pub(super) read_backs: AtomicU64,
    pub(super) pixel_bytes_uploaded: AtomicU64,
    pub(super) job_bytes_uploaded: AtomicU64,
    pub(super) images_decoded: AtomicU64,
    pub(super) shaders_compiled: AtomicU64,
    nanoseconds_waited: AtomicU64,
    pub(super) buffers_created: AtomicU64,
    workspace: OnDemand<Workspace>,
    decoder: OnDemand<Decoder>,
    chunks: OnDemand<Ring>,
    stopwatches: OnDemand<Stopwatches>,
    process: u32,
}

/// Made on first use, so that opening a device costs no memory. After a failure it is tried again.
pub(super) struct OnDemand<T> {
    made: OnceLock<T>,
    making: Mutex<()>,
}

/// What feedline has asked of a GPU so far, from [`Device::gpu_counters`](crate::Device::gpu_counters).
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GpuCounters {
    /// Buffers created. It stops growing once a pipeline has warmed up.
    pub buffers_created: u64,
    /// Submissions that augment images.
    pub submissions: u64,
    /// Compute dispatches in those submissions.
    pub dispatches: u64,
    /// Bytes of images copied from the host, as pixels or as parts of JPEGs.
    pub pixel_bytes_uploaded: u64,
    /// Bytes copied from the host that say what to do with the images.
    pub job_bytes_uploaded: u64,
    /// JPEGs that shaders have decoded.
    pub images_decoded: u64,
    /// Tensors copied to the host.
    pub read_backs: u64,
    /// Shaders compiled. A recipe's are all compiled for its first batch.
    pub shaders_compiled: u64,
}

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Result<Arc<Self>> {
        let limits = device.limits();
        if limits.max_storage_buffers_per_shader_stage < BINDINGS
            || limits.max_storage_buffer_binding_size < LEAST_BINDING_BYTES as u64
        {
            return Err(Error::device(
                "the device's limits are too low: request at least wgpu's default limits",
            ));
        }
        let binding_bytes = limits.max_storage_buffer_binding_size.min(MOST_BINDING_BYTES) as usize;
        let layouts = scoped(&device, || Ok(Layouts::new(&device)))?;
        Ok(Arc::new(Self {
            device,
            queue,
            binding_bytes: binding_bytes - binding_bytes % BINDING_ALIGNMENT,
            layouts,
            kernels: Kernels::default(),
            idle: Mutex::default(),
            submissions: AtomicU64::new(0),
            dispatches: AtomicU64::new(0),
            read_backs: AtomicU64::new(0),
            pixel_bytes_uploaded: AtomicU64::new(0),
            job_bytes_uploaded: AtomicU64::new(0),
            images_decoded: AtomicU64::new(0),
            shaders_compiled: AtomicU64::new(0),
            nanoseconds_waited: AtomicU64::new(0),
            buffers_created: AtomicU64::new(0),
            workspace: OnDemand::default(),
            decoder: OnDemand::default(),
            chunks: OnDemand::default(),
            stopwatches: OnDemand::default(),
            process: std::process::id(),
        }))
    }

    pub fn description(&self) -> String {
        let info = self.device.adapter_info();
        let software = if info.device_type == wgpu::DeviceType::Cpu { ", a software adapter" } else { "" };
        format!("{} ({:?}{software})", info.name, info.backend)
    }

    pub fn counters(&self) -> GpuCounters {
        GpuCounters {
            buffers_created: self.buffers_created.load(Relaxed),
            submissions: self.submissions.load(Relaxed),
            dispatches: self.dispatches.load(Relaxed),
            pixel_bytes_uploaded: self.pixel_bytes_uploaded.load(Relaxed),
            job_bytes_uploaded: self.job_bytes_uploaded.load(Relaxed),
            images_decoded: self.images_decoded.load(Relaxed),
            read_backs: self.read_backs.load(Relaxed),
            shaders_compiled: self.shaders_compiled.load(Relaxed),
        }
    }

    /// Tells it from every other that is open.
    pub fn id(&self) -> NonZeroUsize {
        NonNull::from(self).addr()
    }

    /// How long the host has waited for it so far.
    pub fn time_waited(&self) -> Duration {
        Duration::from_nanos(self.nanoseconds_waited.load(Relaxed))
    }

    /// Runs wgpu calls, with their errors returned and not sent to the device's owner.
    pub(super) fn guarded<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        self.check_not_forked()?;
        scoped(&self.device, calls)
    }

    pub(super) fn check_not_forked(&self) -> Result<()> {
        check_not_forked(self.process, "device")
    }

    pub fn check_buffer_holds(&self, bytes: usize) -> Result<()> {
        let most = self.most_buffer_bytes();
        if bytes > most {
            return Err(Error::device(format!(
                "the batch needs at least {bytes} bytes, and this device's buffers hold {most}: use smaller batches, or f16"
            )));
        }
        Ok(())
    }

    pub(super) fn create_buffer(
        &self,
        label: &str,
        bytes: usize,
        usage: BufferUsages,
    ) -> Result<wgpu::Buffer> {
        self.check_buffer_holds(bytes)?;
        self.buffers_created.fetch_add(1, Relaxed);
        let mapped_at_creation = usage.contains(BufferUsages::MAP_WRITE);
        self.guarded(|| {
            Ok(self.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(label),
                size: bytes as u64,
                usage,
                mapped_at_creation,
            }))
        })
    }

    pub(super) fn storage_buffer(&self, label: &str, bytes: usize) -> Result<wgpu::Buffer> {
        self.create_buffer(label, bytes, BufferUsages::STORAGE | BufferUsages::COPY_DST)
    }

    pub(super) fn most_buffer_bytes(&self) -> usize {
        self.device.limits().max_buffer_size.try_into().unwrap_or(usize::MAX)
    }

    /// Takes effect before the next submission.
    pub(super) fn write(&self, buffer: &wgpu::Buffer, offset: usize, values: &[u8]) {
        self.queue.write_buffer(buffer, offset as u64, values);
        self.pixel_bytes_uploaded.fetch_add(values.len() as u64, Relaxed);
    }

    pub(super) fn decoder(&self) -> Result<&Decoder> {
        self.decoder.get(self, || Decoder::new(self))
    }

    pub(super) fn workspace(&self) -> Result<&Workspace> {
        self.workspace.get(self, || Workspace::new(self))
    }

    /// The staging buffers that workers fill.
    pub(super) fn chunks(&self) -> Result<&Ring> {
        self.chunks.get(self, || Ring::new(self, CHUNKS, CHUNK_BYTES))
    }

    pub(super) fn stopwatches(&self) -> Result<&Stopwatches> {
        self.stopwatches.get(self, || Stopwatches::new(self))
    }

    /// Moves the fences of the work that has ended, and does not wait.
    pub(super) fn poll(&self) -> Result<()> {
        catch_panic(ErrorKind::Device, || {
            self.device.poll(wgpu::PollType::Poll).map(drop).map_err(|_| lost())
        })
    }

    /// As [`poll_until`](Self::poll_until), for a wait that holds a batch up.
    pub(super) fn wait_for(&self, fence: &Fence, check: impl Fn() -> Result<()>) -> Result<()> {
        let start = Instant::now();
        self.poll_until(fence, check)?;
        self.nanoseconds_waited.fetch_add(start.elapsed().as_nanos() as u64, Relaxed);
        Ok(())
    }

    /// Waits until the fence has passed, or `check` fails. Whichever thread polls the device moves
    /// the fence, perhaps the trainer's.
    ///
    /// It never asks wgpu to wait. That holds a lock that a trainer on the same device needs, and
    /// with a time-out it panics in wgpu 30.0.2 if another thread polls at the wrong moment.
    pub(super) fn poll_until(&self, fence: &Fence, check: impl Fn() -> Result<()>) -> Result<()> {
        while !fence.has_passed()? {
            self.poll()?;
            if !fence.has_passed()? {
                check()?;
                std::thread::sleep(POLL_INTERVAL);
            }
        }
        Ok(())
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        use std::mem::{forget, take};
        // In a child of `fork` the driver's objects are the parent's, and must not be freed or waited on.
        if self.process != std::process::id() {
            forget((self.device.clone(), self.queue.clone(), self.layouts.clone(), take(&mut self.kernels)));
            forget((take(&mut self.workspace), take(&mut self.chunks), take(&mut self.stopwatches)));
            forget((take(&mut self.decoder), take(&mut self.idle)));
        }
    }
}

impl<T> OnDemand<T> {
    pub fn get(&self, gpu: &Gpu, make: impl FnOnce() -> Result<T>) -> Result<&T> {
        if let Some(made) = self.made.get() {
            return Ok(made);
        }
        gpu.check_not_forked()?;
        let _making = lock(&self.making);
        if let Some(made) = self.made.get() {
            return Ok(made);
        }
        let made = gpu.guarded(make)?;
        Ok(self.made.get_or_init(|| made))
    }
}

impl<T> Default for OnDemand<T> {
    fn default() -> Self {
        Self { made: OnceLock::new(), making: Mutex::default() }
    }
}

pub(super) fn lost() -> Error {
    Error::device("the GPU was lost or destroyed")
}

fn scoped<T>(device: &wgpu::Device, calls: impl FnOnce() -> Result<T>) -> Result<T> {
    use wgpu::ErrorFilter::{Internal, OutOfMemory, Validation};
    let scopes = [Internal, OutOfMemory, Validation].map(|filter| device.push_error_scope(filter));
    let result = catch_panic(ErrorKind::Device, calls);
    let errors: Vec<_> =
        scopes.into_iter().rev().filter_map(|scope| pollster::block_on(scope.pop())).collect();
    // Running out of memory causes validation errors, so it is the one to report.
    errors.last().map_or(result, |cause| Err(Error::device(format!("the GPU failed: {cause}"))))
}
