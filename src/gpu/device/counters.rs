//! Counts what feedline asks of a GPU.

use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

/// What feedline has asked of a GPU so far, from
/// [`Device::gpu_counters`](crate::Device::gpu_counters).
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

/// The running counts behind [`GpuCounters`], to which any thread adds.
#[derive(Default)]
pub(crate) struct RunningCounts {
    pub buffers_created: RunningCount,
    pub submissions: RunningCount,
    pub dispatches: RunningCount,
    pub pixel_bytes_uploaded: RunningCount,
    pub job_bytes_uploaded: RunningCount,
    pub images_decoded: RunningCount,
    pub read_backs: RunningCount,
    pub shaders_compiled: RunningCount,
    /// How long batches have been held up by waiting for the GPU.
    pub nanoseconds_waited: RunningCount,
}

#[derive(Default)]
pub(crate) struct RunningCount(AtomicU64);

impl RunningCount {
    pub fn add(&self, amount: u64) {
        self.0.fetch_add(amount, Relaxed);
    }

    pub fn get(&self) -> u64 {
        self.0.load(Relaxed)
    }
}

impl RunningCounts {
    pub fn snapshot(&self) -> GpuCounters {
        GpuCounters {
            buffers_created: self.buffers_created.get(),
            submissions: self.submissions.get(),
            dispatches: self.dispatches.get(),
            pixel_bytes_uploaded: self.pixel_bytes_uploaded.get(),
            job_bytes_uploaded: self.job_bytes_uploaded.get(),
            images_decoded: self.images_decoded.get(),
            read_backs: self.read_backs.get(),
            shaders_compiled: self.shaders_compiled.get(),
        }
    }
}
