//! Collects images' work until one submission's limits are reached.

use super::job::{Instruction, Job, WORKGROUP_SIZE};
use super::kernels::Kernel;
use crate::cpu::Pixels;
use crate::image::{Format, Rect};

pub(super) const JOB_BYTES: usize = 1 << 20;
pub(super) const PROGRAM_BYTES: usize = 1 << 20;
pub(super) const TOTALS_BYTES: usize = 4 << 20;

// The arena holds tables, then uploaded pixels, then scratch images. The staging buffer holds the
// first two in the same places, then the jobs and the program.
const TABLE_BYTES: usize = 8 << 20;
const PIXEL_BYTES: usize = 40 << 20;
const SCRATCH_BYTES: usize = 64 << 20;
pub(super) const PIXELS_AT: usize = TABLE_BYTES;
const SCRATCH_AT: usize = PIXELS_AT + PIXEL_BYTES;
/// With room for the words that `fetch` reads past an image's end.
pub(super) const ARENA_BYTES: usize = SCRATCH_AT + SCRATCH_BYTES + 16;
pub(super) const JOBS_AT: usize = SCRATCH_AT;
pub(super) const PROGRAM_AT: usize = JOBS_AT + JOB_BYTES;
pub(super) const STAGING_BYTES: usize = PROGRAM_AT + PROGRAM_BYTES;

/// The largest offset alignment that a device may ask of a binding.
pub(super) const BINDING_ALIGNMENT: usize = 256;
/// The part of a tensor that one submission writes. It is below every device's binding limit.
const MOST_TENSOR_BYTES: usize = 64 << 20;
/// Pixel reads times colour instructions. Bounds how long a trainer waits behind us in the queue.
const MOST_WORK: usize = 1 << 30;
/// The same for one thread. lavapipe silently ends a thread's loops after 65,535 turns, and a
/// read takes up to five.
const MOST_THREAD_WORK: usize = 1 << 13;
/// The most workgroups along one dimension of a dispatch.
const MOST_WORKGROUPS: usize = 65_535;

/// Where an image's pixels are.
#[derive(Clone, Copy)]
pub(crate) enum Input<'a> {
    Host(Pixels<'a>),
    /// An image of a cache, which also has it on the host, or of an earlier phase's tensor.
    Resident {
        buffer: &'a wgpu::Buffer,
        offset: usize,
        format: Format,
        on_host: Option<Pixels<'a>>,
    },
}

impl<'a> Input<'a> {
    pub fn on_host(self) -> Option<Pixels<'a>> {
        match self {
            Self::Host(pixels) => Some(pixels),
            Self::Resident { on_host, .. } => on_host,
        }
    }
}

/// When a job runs. Jobs of the same turn share a dispatch, whichever images they belong to.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Turn {
    pub sweep: usize,
    /// Counts the statistics; the samplings come after all of them.
    pub step: usize,
    pub kernel: Kernel,
}

pub(super) struct Upload<'a> {
    pub pixels: Pixels<'a>,
    pub rect: Rect,
    pub to: usize,
}

pub(super) struct Transfer<'a> {
    pub from: &'a wgpu::Buffer,
    pub offset: usize,
    pub bytes: usize,
    pub to: usize,
}

#[derive(Default)]
pub(super) struct Submission<'a> {
    pub jobs: Vec<(Turn, Job)>,
    pub program: Vec<Instruction>,
    pub tables: Vec<u32>,
    pub uploads: Vec<Upload<'a>>,
    pub transfers: Vec<Transfer<'a>>,
    pub used: Used,
}

/// What a submission needs besides its lists.
#[derive(Clone, Copy, Default)]
pub(super) struct Used {
    pub pixel_bytes: usize,
    scratch_bytes: usize,
    pub totals_bytes: usize,
    /// The bytes of the tensor that are bound, from an aligned start.
    pub tensor: Option<(usize, usize)>,
    work: usize,
    thread_work: usize,
    workgroups: usize,
}

impl Submission<'_> {
    /// Runs `add`, and undoes it unless the submission then still fits.
    pub fn try_add(&mut self, add: impl FnOnce(&mut Self)) -> bool {
        let lens = [
            self.jobs.len(),
            self.program.len(),
            self.tables.len(),
            self.uploads.len(),
            self.transfers.len(),
        ];
        let used = self.used;
        add(self);
        let fits = self.fits();
        if !fits {
            self.jobs.truncate(lens[0]);
            self.program.truncate(lens[1]);
            self.tables.truncate(lens[2]);
            self.uploads.truncate(lens[3]);
            self.transfers.truncate(lens[4]);
            self.used = used;
        }
        fits
    }

    fn fits(&self) -> bool {
        let used = self.used;
        // At worst each job is a dispatch of its own, and so starts at an aligned place.
        self.jobs.len() * size_of::<Job>().next_multiple_of(BINDING_ALIGNMENT) <= JOB_BYTES
            && size_of_val(&self.program[..]) <= PROGRAM_BYTES
            && size_of_val(&self.tables[..]) <= TABLE_BYTES
            && used.pixel_bytes <= PIXEL_BYTES
            && used.scratch_bytes <= SCRATCH_BYTES
            && used.totals_bytes <= TOTALS_BYTES
            && used.tensor.is_none_or(|(start, end)| end - start <= MOST_TENSOR_BYTES)
            && used.work <= MOST_WORK
            && used.thread_work <= MOST_THREAD_WORK
            && used.workgroups <= MOST_WORKGROUPS
    }

    /// Adds a job whose threads each read `reads` pixels.
    pub fn push(&mut self, turn: Turn, job: Job, reads: usize) {
        let workgroups = turn.kernel.workgroups(&job) as usize;
        let thread_work = reads * (1 + job.middle - job.first) as usize + (job.last - job.middle) as usize;
        self.used.work =
            self.used.work.saturating_add(thread_work.saturating_mul(workgroups * WORKGROUP_SIZE as usize));
        self.used.thread_work = self.used.thread_work.max(thread_work);
        self.used.workgroups = self.used.workgroups.max(workgroups);
        self.jobs.push((turn, job));
    }
}

impl Used {
    /// Room among the uploaded pixels, as a byte offset in the arena.
    pub fn reserve_pixels(&mut self, bytes: usize) -> usize {
        PIXELS_AT + bump(&mut self.pixel_bytes, bytes)
    }

    /// Room that only the GPU writes, as a byte offset in the arena.
    pub fn reserve_scratch(&mut self, bytes: usize) -> usize {
        SCRATCH_AT + bump(&mut self.scratch_bytes, bytes)
    }

    pub fn reserve_totals(&mut self, bytes: usize) -> usize {
        bump(&mut self.totals_bytes, bytes)
    }

    /// Extends the tensor's binding over these bytes, and returns their offset in it.
    pub fn bind_tensor(&mut self, offset: usize, bytes: usize) -> usize {
        let start = self.tensor.map_or(offset - offset % BINDING_ALIGNMENT, |(start, _)| start);
        self.tensor = Some((start, (offset + bytes).next_multiple_of(4)));
        offset - start
    }
}

fn bump(used: &mut usize, bytes: usize) -> usize {
    std::mem::replace(used, *used + bytes.next_multiple_of(wgpu::MAP_ALIGNMENT as usize))
}
