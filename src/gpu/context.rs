//! One wgpu device, and what feedline keeps on it.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Waker};
use std::time::Duration;

use futures_intrusive::channel::shared::{OneshotReceiver, oneshot_channel};
use wgpu::BufferUsages;

use super::buffers::IdleBuffers;
use super::kernels::{BINDINGS, Kernels};
use super::staging::Ring;
use super::submission::{ARENA_BYTES, JOB_BYTES, PROGRAM_BYTES, TOTALS_BYTES};
use crate::error::{Error, ErrorKind, Result, catch_panic};
use crate::runtime::{check_not_forked, lock};

const POLL_INTERVAL: Duration = Duration::from_micros(100);

pub(crate) struct Gpu {
    pub device: wgpu::Device,
    pub queue: wgpu::Queue,
    pub(super) kernels: Kernels,
    pub(super) idle: Mutex<IdleBuffers>,
    pub(super) submissions: AtomicU64,
    pub(super) dispatches: AtomicU64,
    pub(super) read_backs: AtomicU64,
    pub(super) pixel_bytes_uploaded: AtomicU64,
    buffers_created: AtomicU64,
    workspace: Mutex<Option<Arc<Workspace>>>,
    process: u32,
}

/// The buffers that all submissions use. One set is enough, since the queue runs them in order.
pub(super) struct Workspace {
    pub ring: Ring,
    pub jobs: wgpu::Buffer,
    pub program: wgpu::Buffer,
    pub arena: wgpu::Buffer,
    pub totals: wgpu::Buffer,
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
    /// Bytes of images copied from the host.
    pub pixel_bytes_uploaded: u64,
    /// Tensors copied to the host.
    pub read_backs: u64,
}

/// A buffer that becomes mapped when a submission has finished.
pub(super) struct Mapping(OneshotReceiver<Result<(), wgpu::BufferAsyncError>>);

impl Gpu {
    pub fn new(device: wgpu::Device, queue: wgpu::Queue) -> Result<Arc<Self>> {
        let limits = device.limits();
        if limits.max_storage_buffers_per_shader_stage < BINDINGS
            || limits.max_storage_buffer_binding_size < ARENA_BYTES as u64
        {
            return Err(Error::device(
                "the device's limits are too low: request at least wgpu's default limits",
            ));
        }
        let kernels = scoped(&device, || Ok(Kernels::new(&device)))?;
        Ok(Arc::new(Self {
            device,
            queue,
            kernels,
            idle: Mutex::default(),
            submissions: AtomicU64::new(0),
            dispatches: AtomicU64::new(0),
            read_backs: AtomicU64::new(0),
            pixel_bytes_uploaded: AtomicU64::new(0),
            buffers_created: AtomicU64::new(0),
            workspace: Mutex::default(),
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
            read_backs: self.read_backs.load(Relaxed),
        }
    }

    /// Runs wgpu calls, with their errors returned and not sent to the device's owner.
    pub(super) fn guarded<T>(&self, calls: impl FnOnce() -> Result<T>) -> Result<T> {
        check_not_forked(self.process, "device")?;
        scoped(&self.device, calls)
    }

    pub(super) fn create_buffer(
        &self,
        label: &str,
        bytes: usize,
        usage: BufferUsages,
    ) -> Result<wgpu::Buffer> {
        let (size, most) = (bytes as u64, self.device.limits().max_buffer_size);
        if size > most {
            return Err(Error::device(format!(
                "the batch needs {size} bytes, and this device's buffers hold {most}: use smaller batches, or f16"
            )));
        }
        self.buffers_created.fetch_add(1, Relaxed);
        let mapped_at_creation = usage.contains(BufferUsages::MAP_WRITE);
        self.guarded(|| {
            Ok(self.device.create_buffer(&wgpu::BufferDescriptor {
                label: Some(label),
                size,
                usage,
                mapped_at_creation,
            }))
        })
    }

    /// Made on first use, so that opening a device costs no memory.
    pub(super) fn workspace(&self) -> Result<Arc<Workspace>> {
        check_not_forked(self.process, "device")?;
        let mut workspace = lock(&self.workspace);
        if let Some(workspace) = &*workspace {
            return Ok(workspace.clone());
        }
        let storage =
            |label, bytes| self.create_buffer(label, bytes, BufferUsages::STORAGE | BufferUsages::COPY_DST);
        let made = Workspace {
            ring: Ring::new(self)?,
            jobs: storage("feedline jobs", JOB_BYTES)?,
            program: storage("feedline program", PROGRAM_BYTES)?,
            arena: storage("feedline arena", ARENA_BYTES)?,
            totals: storage("feedline totals", TOTALS_BYTES)?,
        };
        Ok(workspace.insert(Arc::new(made)).clone())
    }

    /// Waits until a buffer is mapped, or `check` fails.
    pub(super) fn wait_for(&self, mapping: &Mapping, check: impl Fn() -> Result<()>) -> Result<()> {
        self.poll_until(|| {
            match std::pin::pin!(mapping.0.receive()).poll(&mut Context::from_waker(Waker::noop())) {
                Poll::Ready(Some(Ok(()))) => Ok(true),
                Poll::Ready(_) => Err(lost()),
                Poll::Pending => check().map(|()| false),
            }
        })
    }

    /// Waits for a callback, which whichever thread polls the device runs, perhaps the trainer's.
    ///
    /// It never asks wgpu to wait. That holds a lock that a trainer on the same device needs, and
    /// with a time-out it panics in wgpu 30.0.2 if another thread polls at the wrong moment.
    pub(super) fn poll_until(&self, has_happened: impl Fn() -> Result<bool>) -> Result<()> {
        loop {
            catch_panic(ErrorKind::Device, || self.device.poll(wgpu::PollType::Poll).map_err(|_| lost()))?;
            if has_happened()? {
                return Ok(());
            }
            std::thread::sleep(POLL_INTERVAL);
        }
    }
}

impl Drop for Gpu {
    fn drop(&mut self) {
        // In a child of `fork` the driver's objects are the parent's, and must not be freed or waited on.
        if self.process != std::process::id() {
            let buffers = (std::mem::take(&mut self.workspace), std::mem::take(&mut self.idle));
            std::mem::forget((self.device.clone(), self.queue.clone(), self.kernels.clone(), buffers));
        }
    }
}

impl Mapping {
    pub fn request(buffer: &wgpu::Buffer, mode: wgpu::MapMode) -> Self {
        let (sender, outcome) = oneshot_channel();
        // Nobody is listening if the pass was dropped.
        buffer.map_async(mode, .., move |result| drop(sender.send(result)));
        Self(outcome)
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
