//! The buffers that all submissions use. One set is enough, since the queue runs them in order.
//!
//! They grow to what the batches need, up to a submission's limits. A batch keeps the set that it began with, so
//! another pipeline may put a larger one in its place meanwhile.

use std::sync::Arc;

use super::Gpu;
use super::bindings::Bindable;
use super::limits::{
    DECODED_BYTES, DECODING_BYTES, JOB_BYTES, Needs, PROGRAM_BYTES, SCRATCH_BYTES, TABLE_BYTES, TOTALS_BYTES,
    UPLOAD_BYTES,
};
use super::room::is_for_want_of_room;
use super::staging::Ring;
use crate::error::Result;
use crate::pipeline::runtime::lock;

/// One is filled while the GPU reads the other.
const STAGING_BUFFERS: usize = 2;
/// What follows the pixels in one.
const LIST_BYTES: usize = JOB_BYTES + PROGRAM_BYTES + DECODING_BYTES;
/// Every size is a multiple of this.
const STEP_BYTES: usize = 1 << 20;

pub(super) struct Workspace {
    sizes: Sizes,
    /// Each holds the pixels that no worker staged, and then the jobs, the program and the decoder's lists.
    pub ring: Arc<Ring>,
    pub jobs: wgpu::Buffer,
    pub program: wgpu::Buffer,
    tables: wgpu::Buffer,
    pub totals: wgpu::Buffer,
    pub lists: wgpu::BindGroup,
    pub writable_lists: wgpu::BindGroup,
    pub uploads: Bindable,
    /// A row's passes write these in turn, so that no dispatch reads the buffer that it writes.
    pub scratch: [Bindable; 2],
    /// The JPEG decoder's lists, what it makes first, and what it makes of that.
    pub decodings: wgpu::Buffer,
    pub samples: wgpu::Buffer,
    pub decoded: Bindable,
}

/// The bytes of each buffer that grows.
#[derive(Clone, Copy, Default, PartialEq, Eq)]
struct Sizes {
    tables: usize,
    totals: usize,
    uploads: usize,
    scratch: [usize; 2],
    samples: usize,
    decoded: usize,
}

impl Gpu {
    /// One in which rows with these needs take as few submissions as they can. If that would leave no room for
    /// their tensor, one that holds any of them.
    pub(super) fn workspace_for(
        &self,
        rows: impl Iterator<Item = Needs> + Clone,
        tensor_bytes: usize,
    ) -> Result<Arc<Workspace>> {
        let all = Sizes::of(rows.clone().fold(Needs::default(), |all, row| all + row));
        match self.grow_workspace(all, tensor_bytes) {
            Err(error) if is_for_want_of_room(&error) => {
                let largest =
                    rows.map(Sizes::of).fold(Sizes::default(), |most, row| most.zip(row, usize::max));
                self.making_room(|| self.grow_workspace(largest, 0))
            }
            outcome => outcome,
        }
    }

    fn grow_workspace(&self, needed: Sizes, spare_bytes: usize) -> Result<Arc<Workspace>> {
        let mut current = lock(&self.workspace);
        let before = current.as_ref().map_or_else(Sizes::default, |current| current.sizes);
        let sizes = before.grown_for(needed);
        if let Some(unchanged) = current.as_ref().filter(|current| current.sizes == sizes) {
            return Ok(unchanged.clone());
        }
        let new_buffers = sizes.zip(before, |size, before| if size == before { 0 } else { size });
        self.check_has_room(new_buffers.total() + spare_bytes)?;
        let grown = Workspace::new(self, sizes, current.as_deref())?;
        Ok(current.insert(Arc::new(grown)).clone())
    }
}

impl Workspace {
    /// It shares the buffers of `earlier` that have the right size.
    fn new(gpu: &Gpu, sizes: Sizes, earlier: Option<&Self>) -> Result<Self> {
        let storage = |label, bytes: usize, kept: fn(&Self) -> &wgpu::Buffer| match earlier.map(kept) {
            Some(buffer) if buffer.size() == bytes as u64 => Ok(buffer.clone()),
            _ => gpu.storage_buffer(label, bytes),
        };
        // Twice the size, since a binding of one length must fit at any dispatch's offset.
        let jobs = storage("feedline jobs", 2 * JOB_BYTES, |kept| &kept.jobs)?;
        let program = storage("feedline program", PROGRAM_BYTES, |kept| &kept.program)?;
        let tables = storage("feedline tables", sizes.tables, |kept| &kept.tables)?;
        let totals = storage("feedline totals", sizes.totals, |kept| &kept.totals)?;
        let uploads = storage("feedline uploads", sizes.uploads, |kept| &kept.uploads.buffer)?;
        let scratch = [
            storage("feedline scratch", sizes.scratch[0], |kept| &kept.scratch[0].buffer)?,
            storage("feedline scratch", sizes.scratch[1], |kept| &kept.scratch[1].buffer)?,
        ];
        let decodings = storage("feedline JPEG jobs", DECODING_BYTES, |kept| &kept.decodings)?;
        let samples = storage("feedline JPEG samples", sizes.samples, |kept| &kept.samples)?;
        let decoded = storage("feedline JPEG pixels", sizes.decoded, |kept| &kept.decoded.buffer)?;
        let ring = match earlier {
            Some(earlier) if earlier.sizes.uploads == sizes.uploads => earlier.ring.clone(),
            _ => Arc::new(Ring::new(gpu, STAGING_BUFFERS, sizes.uploads + LIST_BYTES)?),
        };
        let [lists, writable_lists] = [&gpu.layouts.lists, &gpu.layouts.writable_lists].map(|layout| {
            let mut buffers = [&jobs, &program, &tables, &totals].map(wgpu::Buffer::as_entire_buffer_binding);
            buffers[0].size = wgpu::BufferSize::new(JOB_BYTES as u64);
            gpu.bind_group(layout, buffers)
        });
        Ok(Self {
            sizes,
            ring,
            jobs,
            program,
            tables,
            totals,
            lists,
            writable_lists,
            uploads: Bindable::new(uploads),
            scratch: scratch.map(Bindable::new),
            decodings,
            samples,
            decoded: Bindable::new(decoded),
        })
    }

    /// Whether its buffers are large enough for one submission with these needs.
    pub fn holds(&self, needs: Needs) -> bool {
        self.sizes.zip(Sizes::of(needs), usize::max) == self.sizes
    }

    /// Where a staging buffer has the jobs.
    pub fn jobs_at(&self) -> usize {
        self.sizes.uploads
    }

    pub fn program_at(&self) -> usize {
        self.jobs_at() + JOB_BYTES
    }

    pub fn decodings_at(&self) -> usize {
        self.program_at() + PROGRAM_BYTES
    }
}

impl Sizes {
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

    /// A buffer that has to grow gets a half more than is needed, since crops differ from batch to batch.
    fn grown_for(self, needed: Self) -> Self {
        let grow = |size: usize, needed: usize| {
            let enough = if needed <= size { size } else { needed + needed / 2 };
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
