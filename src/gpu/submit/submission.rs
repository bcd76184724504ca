//! Collects the rows of one submission, and gives each its places in the workspace.

use crate::gpu::jpeg::{DecodeJob, DecodeOffsets, GatherJob, QUAD, SlabGather};
use crate::gpu::lower::{JobOrder, LoweredRow, LoweredRows, RowJob, RowUpload};
use crate::gpu::memory::limits::Needs;
use crate::gpu::memory::{BindingWindow, GpuWorkspace, ImageAddress};
use crate::gpu::shaders::job::{ImageJob, Instruction, Packing, WORKGROUP_SIZE};
use crate::gpu::shaders::{ShaderKernel, grid};

/// The pass of every row's last sweep. Nothing waits for that sweep, so rows with few passes and
/// rows with many can share its dispatch.
const TENSOR_PASS: u32 = u32::MAX - 1;
const PACKING_PASS: u32 = u32::MAX;

/// What the jobs of one dispatch have in common. Dispatches run in this order.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct DispatchKey<'a> {
    pub order: JobOrder,
    /// The window that has the images, and the one that has their partners.
    pub source: Option<[BindingWindow<'a>; 2]>,
    pub destination: Option<BindingWindow<'a>>,
}

/// Stands for a job while the jobs are sorted, since those are large.
pub(crate) struct QueuedJob<'a> {
    pub dispatch: DispatchKey<'a>,
    pub workgroups: u32,
    /// The job's index in [`Submission::jobs`].
    pub index: usize,
}

pub(crate) struct PlacedUpload<'a> {
    pub upload: &'a RowUpload,
    /// Where among the workspace's uploads it goes.
    pub offset: usize,
}

/// Where a row's first pass reads, and where its last one writes.
pub(crate) struct RowAddresses<'a> {
    pub input: ImageAddress<'a>,
    pub partner: ImageAddress<'a>,
    pub output: ImageAddress<'a>,
}

/// A row is added in two calls: one for its image if that needs any work, and then `add_row`.
pub(crate) struct Submission<'a> {
    workspace: &'a GpuWorkspace,
    /// What the rows so far take, and so where the next row's part of each buffer starts.
    pub used: Needs,
    pub jobs: Vec<ImageJob>,
    pub queue: Vec<QueuedJob<'a>>,
    pub program: Vec<Instruction>,
    pub uploads: Vec<PlacedUpload<'a>>,
    pub decodings: Vec<DecodeJob>,
    pub gathers: Vec<SlabGather<'a>>,
}

impl<'a> Submission<'a> {
    pub fn new(workspace: &'a GpuWorkspace, capacity: usize) -> Self {
        Self {
            workspace,
            used: Needs::default(),
            jobs: Vec::with_capacity(capacity),
            queue: Vec::with_capacity(capacity),
            program: Vec::with_capacity(capacity),
            uploads: Vec::new(),
            decodings: Vec::new(),
            gathers: Vec::new(),
        }
    }

    pub fn has_room_for(&self, needs: Needs) -> bool {
        let together = self.used + needs;
        together.fit() && self.workspace.holds(together)
    }

    /// Has the next row's image uploaded, and returns where it will be.
    pub fn add_upload(&mut self, upload: &'a RowUpload) -> ImageAddress<'a> {
        let offset = self.used.upload_bytes;
        self.uploads.push(PlacedUpload { upload, offset });
        self.workspace.uploads.at(offset)
    }

    /// Has the next row's JPEG uploaded and decoded, and returns where its pixels will be.
    pub fn add_jpeg(&mut self, upload: &'a RowUpload, decode: &DecodeJob) -> ImageAddress<'a> {
        self.add_upload(upload);
        self.add_decoding(decode, self.used.upload_bytes)
    }

    /// Has the next row's JPEG gathered from a slab and decoded, and returns where its pixels will
    /// be.
    pub fn add_resident_jpeg(
        &mut self,
        slab: &'a wgpu::Buffer,
        gather: &GatherJob,
        decode: &DecodeJob,
    ) -> ImageAddress<'a> {
        let record = self.used.upload_bytes.next_multiple_of(QUAD);
        self.gathers.push(SlabGather {
            slab,
            job: gather.moved(record),
        });
        self.add_decoding(decode, record)
    }

    fn add_decoding(&mut self, decode: &DecodeJob, record: usize) -> ImageAddress<'a> {
        let offsets = DecodeOffsets {
            record,
            samples: self.used.sample_bytes,
            pixels: self.used.decoded_bytes,
        };
        self.decodings.push(decode.moved(offsets));
        self.workspace.decoded.at(offsets.pixels)
    }

    /// Adds the jobs and the program of one of `range`'s rows.
    pub fn add_row(&mut self, range: &LoweredRows, row: &LoweredRow, addresses: &RowAddresses<'a>) {
        for job in range.jobs_of(row) {
            self.add_job(job, addresses);
        }
        self.program.extend_from_slice(range.program_of(row));
        self.used = self.used + row.needs;
    }

    fn add_job(&mut self, lowered: &RowJob, addresses: &RowAddresses<'a>) {
        let mut order = lowered.order;
        let is_first_pass = order.pass == 0;
        let input = if is_first_pass {
            addresses.input
        } else {
            self.scratch_of(order.pass - 1)
        };
        // A later pass's partner is one of AugMix's slots, in the same scratch as its input.
        let partner = if is_first_pass {
            addresses.partner
        } else {
            input
        };
        let output = if lowered.writes_tensor {
            addresses.output
        } else {
            self.scratch_of(order.pass)
        };
        if lowered.writes_tensor {
            order.pass = TENSOR_PASS;
        }

        let is_sweep = matches!(order.kernel, ShaderKernel::Sweep { .. });
        let dispatch = DispatchKey {
            order,
            source: if order.kernel.derives() {
                None
            } else {
                Some([input.window, partner.window])
            },
            destination: if is_sweep { Some(output.window) } else { None },
        };
        self.queue.push(QueuedJob {
            dispatch,
            workgroups: lowered.workgroups,
            index: self.jobs.len(),
        });

        // The row's places count from zero, so each moves past what the earlier rows use.
        let used = &self.used;
        let job = self.jobs.push_mut(lowered.job);
        job.source += input.word;
        job.partner += partner.word;
        job.destination += if is_sweep {
            output.word
        } else {
            used.totals_words as u32
        };
        job.first += used.instructions as u32;
        job.middle += used.instructions as u32;
        job.last += used.instructions as u32;
        job.columns.table += used.table_words as u32;
        job.rows.table += used.table_words as u32;
    }

    /// Returns the start of the next row's part of the scratch buffer that a pass writes.
    fn scratch_of(&self, pass: u32) -> ImageAddress<'a> {
        let side = pass as usize % 2;
        self.workspace.scratch[side].at(4 * self.used.scratch_words[side])
    }

    /// Adds a piece of the packing, which runs after all the rows.
    pub fn add_packing(
        &mut self,
        packing: Packing,
        padded: ImageAddress<'a>,
        packed: ImageAddress<'a>,
    ) {
        let index = self.jobs.len();
        // The shader takes one piece, so each has a step, and therefore a dispatch, of its own.
        let order = JobOrder {
            pass: PACKING_PASS,
            step: index as u32,
            kernel: ShaderKernel::Pack,
        };
        let dispatch = DispatchKey {
            order,
            source: Some([padded.window; 2]),
            destination: Some(packed.window),
        };
        let workgroups = packing.len.div_ceil(4 * WORKGROUP_SIZE);
        self.queue.push(QueuedJob {
            dispatch,
            workgroups,
            index,
        });

        let source = 4 * padded.word + packing.source;
        self.jobs.push(
            Packing {
                source,
                destination: packed.word,
                ..packing
            }
            .into(),
        );
        self.used.jobs += 1;
    }

    /// Sorts the queue into dispatches, and gives each job its place in its dispatch's grid.
    pub fn arrange(&mut self) {
        self.queue.sort_by(|a, b| a.dispatch.cmp(&b.dispatch));
        for dispatch in dispatches(&self.queue) {
            let entries = grid::entries(dispatch.iter().map(|queued| queued.workgroups));
            for (queued, entry) in dispatch.iter().zip(entries) {
                let job = &mut self.jobs[queued.index];
                job.first_workgroup = entry.first_workgroup;
                job.row_start = entry.row_start;
            }
        }
    }
}

/// Yields the jobs of each dispatch, from a queue that has been sorted.
pub(super) fn dispatches<'q, 'a>(
    queue: &'q [QueuedJob<'a>],
) -> impl Iterator<Item = &'q [QueuedJob<'a>]> {
    queue.chunk_by(|a, b| a.dispatch == b.dispatch)
}
