//! What one submission may hold.
//!
//! The limits are the same on every device. They fit the smallest bindings that we accept, and keep
//! a trainer on the same queue from waiting long.

use std::ops::Add;

use crate::gpu::device::{BINDING_ALIGNMENT, LEAST_BINDING_BYTES};
use crate::gpu::shaders::job::{ImageJob, Instruction};

pub(super) const JOB_BYTES: usize = 1 << 20;
pub(super) const PROGRAM_BYTES: usize = 1 << 20;
/// For the running totals of statistics.
pub(super) const TOTALS_BYTES: usize = 4 << 20;
/// For filters' weights, and the levels of equalizing.
pub(super) const TABLE_BYTES: usize = 8 << 20;
/// For pixels and parts of files from the host, and resident files that are gathered to be decoded.
pub(crate) const UPLOAD_BYTES: usize = 40 << 20;
/// For the decoder's samples, and again for its pixels. It is room for 256 ImageNet crops.
pub(super) const DECODED_BYTES: usize = 80 << 20;
/// For the decoder's lists. A row takes less of them than of the jobs, but for their alignment.
pub(super) const DECODING_BYTES: usize = JOB_BYTES + (1 << 20);
/// For each of the two buffers that a row's passes write in turn. It is room for 256 rows of
/// `deit_train`.
pub(super) const SCRATCH_BYTES: usize = LEAST_BINDING_BYTES;
/// The largest row of a tensor that one binding holds, wherever the row starts.
pub(crate) const MOST_ROW_BYTES: usize = LEAST_BINDING_BYTES - BINDING_ALIGNMENT;

/// Work is counted as pixel reads times colour instructions.
const MOST_WORK: usize = 1 << 30;
/// The most work for one thread. lavapipe silently ends a thread's loops after 65,535 turns.
pub(crate) const MOST_THREAD_WORK: usize = 1 << 13;
/// The most workgroups along one dimension of a dispatch.
pub(crate) const MOST_WORKGROUPS: usize = 65_535;

/// What a row, or all the rows of a submission, take of each thing that is limited.
#[derive(Clone, Copy, Default)]
pub(crate) struct Needs {
    pub jobs: usize,
    pub instructions: usize,
    pub table_words: usize,
    pub totals_words: usize,
    pub scratch_words: [usize; 2],
    pub upload_bytes: usize,
    pub sample_bytes: usize,
    pub decoded_bytes: usize,
    pub work: usize,
}

impl Needs {
    /// Whether one submission can hold this much.
    pub fn fit(&self) -> bool {
        self.jobs <= JOB_BYTES / size_of::<ImageJob>()
            && self.instructions <= PROGRAM_BYTES / size_of::<Instruction>()
            && self.table_words <= TABLE_BYTES / 4
            && self.totals_words <= TOTALS_BYTES / 4
            && self
                .scratch_words
                .iter()
                .all(|&words| words <= SCRATCH_BYTES / 4)
            && self.upload_bytes <= UPLOAD_BYTES
            && self.sample_bytes <= DECODED_BYTES
            && self.decoded_bytes <= DECODED_BYTES
            && self.work <= MOST_WORK
    }

    /// Takes more words of the tables, and returns where they start.
    pub fn take_table_words(&mut self, words: usize) -> usize {
        let start = self.table_words;
        self.table_words += words;
        start
    }

    /// Takes more words of the totals, and returns where they start.
    pub fn take_totals_words(&mut self, words: usize) -> usize {
        let start = self.totals_words;
        self.totals_words += words;
        start
    }
}

impl Add for Needs {
    type Output = Self;

    fn add(self, other: Self) -> Self {
        Self {
            jobs: self.jobs + other.jobs,
            instructions: self.instructions + other.instructions,
            table_words: self.table_words + other.table_words,
            totals_words: self.totals_words + other.totals_words,
            scratch_words: [0, 1].map(|side| self.scratch_words[side] + other.scratch_words[side]),
            upload_bytes: self.upload_bytes + other.upload_bytes,
            sample_bytes: self.sample_bytes + other.sample_bytes,
            decoded_bytes: self.decoded_bytes + other.decoded_bytes,
            work: self.work.saturating_add(other.work),
        }
    }
}
