//! One wgpu device, and what feedline keeps on it.

use std::num::NonZeroUsize;
use std::ptr::NonNull;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::{Duration, Instant};

use wgpu::BufferUsages;

use super::adapters::describe;
use super::bindings::{BINDINGS, Layouts};
use super::buffers::IdleBuffers;
use super::fence::Fence;
use super::jpeg;
use super::kernels::Kernels;
use super::limits::{BINDING_ALIGNMENT, LEAST_BINDING_BYTES};
use super::read_back::Window;
use super::receipts::Receipts;
use super::room::no_room;
use super::staging::Ring;
use super::stopwatch::Stopwatches;
use super::workspace::Workspace;
use crate::error::{Error, ErrorKind, Result, catch_panic, quiet};
use crate::pipeline::runtime::{check_not_forked, lock};

const POLL_INTERVAL: Duration = Duration::from_micros(100);
/// So that a byte's place in a binding fits in the shaders' integers.
const MOST_BINDING_BYTES: u64 = 1 << 31;

/// Why a device's results cannot be trusted any more, once that is known. wgpu's callbacks set it, on any thread.
pub(super) type Failure = Arc<OnceLock<Error>>;

pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub(super) backend: wgpu::Backend,
    pub(super) failure: Failure,
    /// Whether feedline opened the device, so that nothing else polls it.
    is_own_device: bool,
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
    pub(super) workspace: Mutex<Option<Arc<Workspace>>>,
    /// The staging buffers that workers fill.
    pub(super) chunks: Mutex<Option<Arc<Ring>>>,
    decoder: OnDemand<jpeg::Kernels>,
    receipts: OnDemand<Receipts>,
    window: OnDemand<Window>,
    stopwatches: OnDemand<Stopwatches>,
    process: u32,
}

/// Made on first use, so that opening a device costs no memory. After a failure it is tried again.
pub(super) struct OnDemand<T> {
    made: OnceLock<T>,
    making: Mutex<()>,
}

/// What feedline has asked of a GPU so far, from [`Device::gpu_counters`](crate::Device::gpu_counters).
///
/// All the devices that have one adapter open share them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct GpuCounters {
    /// Buffers created. It stops growing once a pipeline has warmed up.
    pub buffers_created: u64,
    /// Submissions that augment images.
    pub submissions: u64,
    /// Compute dispatches in those submissions that decode or augment.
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
    /// On a trainer's device, whose handler of a loss stays the trainer's. The receipts tell of one.
    pub fn on_trainers_device(device: wgpu::Device, queue: wgpu::Queue) -> Result<Arc<Self>> {
        Self::new(device, queue, Failure::default(), false)
    }

    pub(super) fn on_own_device(
        device: wgpu::Device,
        queue: wgpu::Queue,
        failure: Failure,
    ) -> Result<Arc<Self>> {
        Self::new(device, queue, failure, true)
    }

    fn new(
        device: wgpu::Device,
        queue: wgpu::Queue,
        failure: Failure,
        is_own_device: bool,
    ) -> Result<Arc<Self>> {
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
            backend: device.adapter_info().backend,
            device,
            queue,
            failure,
            is_own_device,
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
            workspace: Mutex::default(),
            chunks: Mutex::default(),
            decoder: OnDemand::default(),
            receipts: OnDemand::default(),
            window: OnDemand::default(),
            stopwatches: OnDemand::default(),
            process: std::process::id(),
        }))
    }

    pub fn description(&self) -> String {
        describe(&self.device.adapter_info())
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
        self.check_is_sound()?;
        let outcome = scoped(&self.device, calls);
        // A failure meanwhile spoils a result, and is the cause of any other error.
        self.check_is_sound()?;
        outcome
    }

    pub(super) fn check_is_sound(&self) -> Result<()> {
        self.failure.get().map_or(Ok(()), |failure| Err(failure.clone()))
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
        // One that the host maps can be in the host's memory.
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
        self.buffers_created.fetch_add(1, Relaxed);
        Ok(buffer)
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

    pub(super) fn decoder(&self) -> Result<&jpeg::Kernels> {
        self.decoder.get(self, || {
            self.shaders_compiled.fetch_add(jpeg::Kernels::COUNT, Relaxed);
            Ok(jpeg::Kernels::new(&self.device, jpeg::Tuning::default()))
        })
    }

    pub(super) fn receipts(&self) -> Result<&Receipts> {
        self.receipts.get(self, || Receipts::new(self))
    }

    pub(super) fn window(&self) -> Result<&Window> {
        self.window.get(self, || Window::new(self))
    }

    pub(super) fn stopwatches(&self) -> Result<&Stopwatches> {
        self.stopwatches.get(self, || Stopwatches::new(self))
    }

    /// Moves the fences of the work that has ended, and does not wait.
    pub(super) fn poll(&self) -> Result<()> {
        let poll = || self.device.poll(wgpu::PollType::Poll).map(drop).map_err(|_| lost());
        // wgpu panics if it is the poll that finds the device lost.
        quiet::quietly(|| catch_panic(ErrorKind::Device, poll))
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
            forget((take(&mut self.decoder), take(&mut self.receipts), take(&mut self.window)));
            forget(take(&mut self.idle));
            return;
        }
        // The device outlives this, and frees a buffer that queued work uses only when it is polled.
        if self.is_own_device {
            let _ = self.guarded(|| self.poll_until(&Fence::after_submitted(&self.queue), || Ok(())));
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
    match errors.last() {
        None => result,
        Some(wgpu::Error::OutOfMemory { .. }) => Err(no_room()),
        Some(cause) => Err(Error::device(format!("the GPU failed: {cause}"))),
    }
}
