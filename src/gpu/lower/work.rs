//! Estimates how much a thread has to do, which must stay within `MOST_THREAD_WORK`.

use crate::augment::{Colour, Sweep};
use crate::gpu::shaders::job::{self, ImageJob};

/// Returns how many pixels a sweep reads for each that it writes.
pub(super) fn reads_a_pixel(job: &ImageJob) -> usize {
    let taps_across = job.columns.taps as usize;
    match job.kind {
        job::SAMPLE_SEPARABLE => taps_across * job.rows.taps as usize,
        job::SAMPLE_WARP => taps_across * taps_across,
        job::SAMPLE_SHARPEN | job::SAMPLE_JPEG => 10,
        job::SAMPLE_STENCIL => taps_across,
        job::SAMPLE_MEDIAN => taps_across * taps_across * job::MEDIAN_ROUNDS as usize,
        job::SAMPLE_MIX => 2,
        _ => 1,
    }
}

/// Each pixel that is read goes through the instructions before the sampler.
pub(super) fn work_a_read(job: &ImageJob) -> usize {
    1 + (job.middle - job.first) as usize
}

/// Returns the most holes that a pixel is tested against.
pub(super) fn holes_a_pixel(sweep: &Sweep) -> usize {
    let most_of = |colour: &Colour| match colour {
        Colour::Holes(holes) => holes
            .rects
            .iter()
            .map(|rect| holes.near_row(rect.top).len())
            .max()
            .unwrap_or(0),
        _ => 0,
    };
    sweep.after.iter().map(most_of).sum()
}
