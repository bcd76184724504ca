//! The buffers that all submissions use. One set is enough, since the queue runs them in order.
//!
//! They grow to what the batches need, up to a submission's limits. A batch keeps the set that it
//! began with, so another pipeline may put a larger one in its place meanwhile.

use std::sync::{Arc, Mutex};

use super::bindings::BindableBuffer;
use super::limits::{
    DECODED_BYTES, DECODING_BYTES, JOB_BYTES, Needs, PROGRAM_BYTES, SCRATCH_BYTES, TABLE_BYTES,
    TOTALS_BYTES, UPLOAD_BYTES,
};
use super::pool::BufferPool;
use super::staging::StagingRing;
use crate::error::Result;
use crate::gpu::device::{GpuContext, bind_group, is_out_of_memory};
use crate::pipeline::runtime::lock;

/// One is filled while the GPU reads the other.
const STAGING_BUFFERS: usize = 2;
/// The lists that follow the pixels in a staging buffer.
const LIST_BYTES: usize = JOB_BYTES + PROGRAM_BYTES + DECODING_BYTES;
/// Every buffer's size is a multiple of this.
const STEP_BYTES: usize = 1 << 20;

pub(crate) struct GpuWorkspace {
    sizes: WorkspaceSizes,
    /// Each of these buffers holds the pixels that no worker staged, and then the jobs, the program
    /// and the decoder's lists.
    pub ring: Arc<StagingRing>,
    pub jobs: wgpu::Buffer,
    pub program: wgpu::Buffer,
    tables: wgpu::Buffer,
    pub totals: wgpu::Buffer,
    /// The bind groups of those four buffers.
    pub lists: wgpu::BindGroup,
    pub writable_lists: wgpu::BindGroup,
    pub uploads: BindableBuffer,
    /// A row's passes write these in turn, so that no dispatch reads the buffer that it writes.
    pub scratch: [BindableBuffer; 2],
    /// The JPEG decoder's lists of jobs.
    pub decodings: wgpu::Buffer,
    /// The planes that the decoder makes first.
    pub samples: wgpu::Buffer,
    /// The pixels that it makes of those.
    pub decoded: BindableBuffer,
}

/// The bytes of each buffer that grows.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct WorkspaceSizes {
    tables: usize,
    totals: usize,
    uploads: usize,
    scratch: [usize; 2],
    samples: usize,
    decoded: usize,
}

/// A device's largest workspace so far.
#[derive(Default)]
pub(crate) struct LatestWorkspace {
    latest: Mutex<Option<Arc<GpuWorkspace>>>,
}

impl LatestWorkspace {
    /// Returns a workspace in which these rows take as few submissions as they can.
    ///
    /// If that would leave the card no room for their tensor, the workspace is only large enough
    /// for any one of the rows.
    pub fn get_for(
        &self,
        context: &GpuContext,
        pool: &BufferPool,
        rows: impl Iterator<Item = Needs> + Clone,
        tensor_bytes: usize,
    ) -> Result<Arc<GpuWorkspace>> {
        let all = rows.clone().fold(Needs::default(), |all, row| all + row);
        match self.grow(context, WorkspaceSizes::of(all), tensor_bytes) {
            Err(error) if is_out_of_memory(&error) => {
                let largest = rows
                    .map(WorkspaceSizes::of)
                    .fold(WorkspaceSizes::default(), WorkspaceSizes::max);
                pool.making_room(context, || self.grow(context, largest, 0))
            }
            outcome => outcome,
        }
    }

    /// Enlarges the buffers that are too small, if the card would still have `spare_bytes` free.
    fn grow(
        &self,
        context: &GpuContext,
        needed: WorkspaceSizes,
        spare_bytes: usize,
    ) -> Result<Arc<GpuWorkspace>> {
        let mut latest = lock(&self.latest);
        let before = latest
            .as_ref()
            .map(|workspace| workspace.sizes)
            .unwrap_or_default();
        let sizes = before.grown_for(needed);
        if let Some(workspace) = &*latest
            && sizes == before
        {
            return Ok(workspace.clone());
        }
        // A buffer that grows is made anew, while the old one may still be in use.
        let new_buffers = sizes.zip(before, |size, before| if size == before { 0 } else { size });
        context.check_has_room(new_buffers.total() + spare_bytes)?;
        let grown = Arc::new(GpuWorkspace::new(context, sizes, latest.as_deref())?);
        *latest = Some(grown.clone());
        Ok(grown)
    }
}

impl GpuWorkspace {
    /// Makes a workspace that shares those buffers of `earlier` which have the right size.
    fn new(context: &GpuContext, sizes: WorkspaceSizes, earlier: Option<&Self>) -> Result<Self> {
        let storage =
            |label, bytes: usize, kept: fn(&Self) -> &wgpu::Buffer| match earlier.map(kept) {
                Some(buffer) if buffer.size() == bytes as u64 => Ok(buffer.clone()),
                _ => context.storage_buffer(label, bytes),
            };
        // It has twice the size, since a binding of one length must fit at any dispatch's offset.
        let jobs = storage("feedline jobs", 2 * JOB_BYTES, |kept| &kept.jobs)?;
        let program = storage("feedline program", PROGRAM_BYTES, |kept| &kept.program)?;
        let tables = storage("feedline tables", sizes.tables, |kept| &kept.tables)?;
        let totals = storage("feedline totals", sizes.totals, |kept| &kept.totals)?;
        let uploads = storage("feedline uploads", sizes.uploads, |kept| {
            &kept.uploads.buffer
        })?;
        let scratch = [
            storage("feedline scratch", sizes.scratch[0], |kept| {
                &kept.scratch[0].buffer
            })?,
            storage("feedline scratch", sizes.scratch[1], |kept| {
                &kept.scratch[1].buffer
            })?,
        ];
        let decodings = storage("feedline JPEG jobs", DECODING_BYTES, |kept| &kept.decodings)?;
        let samples = storage("feedline JPEG samples", sizes.samples, |kept| &kept.samples)?;
        let decoded = storage("feedline JPEG pixels", sizes.decoded, |kept| {
            &kept.decoded.buffer
        })?;
        let ring = match earlier {
            Some(earlier) if earlier.sizes.uploads == sizes.uploads => earlier.ring.clone(),
            _ => Arc::new(StagingRing::new(
                context,
                STAGING_BUFFERS,
                sizes.uploads + LIST_BYTES,
            )?),
        };
        let mut list_buffers =
            [&jobs, &program, &tables, &totals].map(wgpu::Buffer::as_entire_buffer_binding);
        list_buffers[0].size = wgpu::BufferSize::new(JOB_BYTES as u64);
        let lists = bind_group(&context.device, &context.layouts.lists, &list_buffers);
        let writable_lists = bind_group(
            &context.device,
            &context.layouts.writable_lists,
            &list_buffers,
        );
        Ok(Self {
            sizes,
            ring,
            jobs,
            program,
            tables,
            totals,
            lists,
            writable_lists,
            uploads: BindableBuffer::new(uploads),
            scratch: scratch.map(BindableBuffer::new),
            decodings,
            samples,
            decoded: BindableBuffer::new(decoded),
        })
    }

    /// Whether its buffers are large enough for one submission with these needs.
    pub fn holds(&self, needs: Needs) -> bool {
        self.sizes.max(WorkspaceSizes::of(needs)) == self.sizes
    }

    /// Returns where a staging buffer has the jobs.
    pub fn jobs_at(&self) -> usize {
        self.sizes.uploads
    }

    /// Returns where a staging buffer has the program.
    pub fn program_at(&self) -> usize {
        self.jobs_at() + JOB_BYTES
    }

    /// Returns where a staging buffer has the decoder's lists.
    pub fn decodings_at(&self) -> usize {
        self.program_at() + PROGRAM_BYTES
    }
}

impl WorkspaceSizes {
    const MOST: Self = Self {
        tables: TABLE_BYTES,
        totals: TOTALS_BYTES,
        uploads: UPLOAD_BYTES,
        scratch: [SCRATCH_BYTES; 2],
        samples: DECODED_BYTES,
        decoded: DECODED_BYTES,
    };

    fn of(needs: Needs) -> Self {
        Self {
            tables: 4 * needs.table_words,
            totals: 4 * needs.totals_words,
            uploads: needs.upload_bytes,
            scratch: needs.scratch_words.map(|words| 4 * words),
            samples: needs.sample_bytes,
            decoded: needs.decoded_bytes,
        }
    }

    /// Returns the sizes that hold `needed`. A buffer that has to grow gets a half more than that,
    /// since crops differ from batch to batch.
    fn grown_for(self, needed: Self) -> Self {
        let grow = |size: usize, needed: usize| {
            let enough = if needed <= size {
                size
            } else {
                needed + needed / 2
            };
            enough.max(1).next_multiple_of(STEP_BYTES)
        };
        self.zip(needed, grow).zip(Self::MOST, usize::min)
    }

    fn total(self) -> usize {
        self.tables
            + self.totals
            + self.uploads
            + self.scratch[0]
            + self.scratch[1]
            + self.samples
            + self.decoded
    }

    fn max(self, other: Self) -> Self {
        self.zip(other, usize::max)
    }

    /// Combines the two sizes of each buffer.
    fn zip(self, other: Self, combine: impl Fn(usize, usize) -> usize) -> Self {
        Self {
            tables: combine(self.tables, other.tables),
            totals: combine(self.totals, other.totals),
            uploads: combine(self.uploads, other.uploads),
            scratch: [0, 1].map(|side| combine(self.scratch[side], other.scratch[side])),
            samples: combine(self.samples, other.samples),
            decoded: combine(self.decoded, other.decoded),
        }
    }
}
