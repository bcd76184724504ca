//! Buffers for tensors, and their two fences.

use std::collections::VecDeque;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};

use wgpu::BufferUsages;

use super::Gpu;
use super::bindings::Bindable;
use super::export::{self, Export};
use super::fence::Fence;
use super::room::is_for_want_of_room;
use crate::error::{Error, Result};
use crate::pipeline::runtime::{Attachment, lock};

const LABEL: &str = "feedline batch";
/// Bound what stays allocated after a user drops many collected batches.
const MOST_IDLE_BYTES: u64 = 1 << 30;
const MOST_IDLE_BUFFERS: usize = 64;

/// Tells whether a reader on another queue or API has finished.
type Release = Box<dyn Fn() -> bool + Send + Sync>;

#[derive(Default)]
pub(super) struct IdleBuffers {
    oldest_first: VecDeque<Arc<Bindable>>,
    /// Dropped, but perhaps still being read.
    unreleased: Vec<(Arc<Bindable>, Vec<Release>)>,
}

/// A buffer of at least `bytes`.
///
/// Work on its own queue needs neither fence, since the queue runs in order. Any other reader must
/// wait until it is *ready*, and it is not used again until they have all *released* it.
pub(crate) struct GpuBuffer {
    pub gpu: Arc<Gpu>,
    pub bytes: usize,
    bindable: Arc<Bindable>,
    /// The receipts of the work that fills it.
    ready: Vec<Fence>,
    releases: Mutex<Vec<Release>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Tensor,
    /// A tensor that another API will import.
    Export,
    ReadBack,
}

impl Purpose {
    fn of(bindable: &Bindable) -> Self {
        match bindable.export {
            Some(_) => Self::Export,
            None if bindable.buffer.usage() == Self::ReadBack.usage() => Self::ReadBack,
            None => Self::Tensor,
        }
    }

    fn usage(self) -> BufferUsages {
        match self {
            Self::Tensor | Self::Export => {
                BufferUsages::STORAGE | BufferUsages::COPY_SRC | BufferUsages::COPY_DST
            }
            Self::ReadBack => BufferUsages::MAP_READ | BufferUsages::COPY_DST,
        }
    }
}

impl Gpu {
    pub(super) fn recycled(
        self: &Arc<Self>,
        bytes: usize,
        capacity: usize,
        purpose: Purpose,
    ) -> Result<GpuBuffer> {
        self.collect_released();
        let idle = lock(&self.idle).take(capacity, purpose);
        let bindable = match idle {
            Some(bindable) => bindable,
            None => Arc::new(self.new_bindable(capacity.next_multiple_of(4), purpose)?),
        };
        Ok(GpuBuffer { gpu: self.clone(), bytes, bindable, ready: Vec::new(), releases: Mutex::default() })
    }

    fn new_bindable(&self, bytes: usize, purpose: Purpose) -> Result<Bindable> {
        let usage = purpose.usage();
        let plain = || self.making_room(|| self.create_buffer(LABEL, bytes, usage));
        if purpose != Purpose::Export {
            return plain().map(Bindable::new);
        }
        self.check_buffer_holds(bytes)?;
        let descriptor = wgpu::BufferDescriptor {
            label: Some(LABEL),
            size: bytes as u64,
            usage,
            mapped_at_creation: false,
        };
        let exportable = || {
            self.check_has_room(bytes)?;
            self.guarded(|| export::create(&self.device, &descriptor))
        };
        match self.making_room(exportable) {
            Ok((buffer, export)) => {
                self.buffers_created.fetch_add(1, Relaxed);
                Ok(Bindable::for_export(buffer, Ok(export)))
            }
            Err(error) if is_for_want_of_room(&error) => Err(error),
            // The batch can still be read back.
            Err(reason) => Ok(Bindable::for_export(plain()?, Err(reason))),
        }
    }

    fn collect_released(&self) {
        // Users' functions are called, and dropped, outside the lock.
        let unreleased = std::mem::take(&mut lock(&self.idle).unreleased);
        for (bindable, mut releases) in unreleased {
            releases.retain(|has_finished| !has_finished());
            lock(&self.idle).put(bindable, releases);
        }
    }
}

impl IdleBuffers {
    /// All but those that are still being read.
    pub fn free_all(&mut self) {
        self.oldest_first.clear();
    }

    /// Any larger one will do, so that an epoch's short last batch makes no new buffer.
    fn take(&mut self, bytes: usize, purpose: Purpose) -> Option<Arc<Bindable>> {
        let fits = |idle: &Bindable| Purpose::of(idle) == purpose && idle.buffer.size() >= bytes as u64;
        let fitting = self.oldest_first.iter().enumerate().filter(|(_, idle)| fits(idle));
        let (best, _) = fitting.min_by_key(|(_, idle)| idle.buffer.size())?;
        self.oldest_first.remove(best)
    }

    fn put(&mut self, bindable: Arc<Bindable>, releases: Vec<Release>) {
        if !releases.is_empty() {
            return self.unreleased.push((bindable, releases));
        }
        let idle = &mut self.oldest_first;
        idle.push_back(bindable);
        // The two newest stay whatever their size, or very large batches would never be recycled.
        while idle.len() > MOST_IDLE_BUFFERS
            || (idle.len() > 2 && idle.iter().map(|idle| idle.buffer.size()).sum::<u64>() > MOST_IDLE_BYTES)
        {
            idle.pop_front();
        }
    }
}

impl Drop for IdleBuffers {
    /// A buffer that is still being read is never freed.
    fn drop(&mut self) {
        for (bindable, releases) in self.unreleased.drain(..) {
            if !releases.iter().all(|has_finished| has_finished()) {
                std::mem::forget(bindable);
            }
        }
    }
}

impl GpuBuffer {
    pub fn buffer(&self) -> &wgpu::Buffer {
        &self.bindable.buffer
    }

    pub(super) fn bindable(&self) -> &Bindable {
        &self.bindable
    }

    pub fn export(&self) -> Result<(&Export, &Attachment)> {
        match &self.bindable.export {
            Some(Ok(export)) => Ok((export, &self.bindable.attachment)),
            Some(Err(reason)) => Err(reason.clone()),
            None => Err(Error::device("the batch was not made for export")),
        }
    }

    /// The length rounded up to whole words, which is what wgpu copies.
    pub fn padded_bytes(&self) -> u64 {
        self.bytes.next_multiple_of(4) as u64
    }

    pub(super) fn becomes_ready_after_submitted(&mut self) -> Result<()> {
        self.ready = self.gpu.receipts()?.outstanding();
        Ok(())
    }

    /// Fails unless the work that fills it has run to its end.
    pub fn wait_until_ready(&self) -> Result<()> {
        self.gpu.guarded(|| self.ready.iter().try_for_each(|fence| self.gpu.wait_for(fence, || Ok(()))))
    }

    /// Makes sure that work on the same queue cannot read what the buffer held before.
    ///
    /// A lost device runs no later work. Metal does after killing a command buffer, so there this waits.
    pub fn check_is_safe_to_queue_behind(&self) -> Result<()> {
        match self.gpu.backend {
            wgpu::Backend::Metal => self.wait_until_ready(),
            _ => self.gpu.check_is_sound(),
        }
    }

    pub fn release_when(&self, has_finished: Release) {
        lock(&self.releases).push(has_finished);
    }
}

impl Drop for GpuBuffer {
    fn drop(&mut self) {
        let releases = std::mem::take(&mut *lock(&self.releases));
        lock(&self.gpu.idle).put(self.bindable.clone(), releases);
    }
}
