//! Gives a job its sampler's arguments, and adds the passes that some samplers need before it.

use super::{PlanLowering, floats};
use crate::augment::{Axis, Kernel, Sampler, Sweep};
use crate::gpu::lower::fields::{
    filter_loop_flag, flag_if, sigma_of, transposed, with_taps, with_warp,
};
use crate::gpu::shaders::job::{self, ImageJob, JobAxis, edges, sampler_kind};
use crate::image::Size;

/// A filter with more taps than this runs as two passes, one for each axis. With 16, `deit_train`
/// would execute 2% fewer instructions, but write half as much scratch again, which takes a second
/// submission.
const MOST_FUSED_TAPS: usize = 36;
/// Shaders place pixels in 32-bit fixed point, which drifts along a longer side, and then
/// overflows.
const LONGEST_RESIZED: usize = 1 << 22;

impl PlanLowering<'_> {
    /// Adds all of a JPEG's passes but the last, and returns that.
    fn compress(&mut self, mut job: ImageJob, sweep: &Sweep) -> ImageJob {
        let Size { height, width } = sweep.view.rect.size();
        let in_blocks = floats(
            [height, width].map(|side| side.next_multiple_of(8)).into(),
            sweep.channels,
        );
        for stage in job::JPEG_SPLIT..job::JPEG_JOIN {
            job.columns.kernel = stage;
            // These passes end at `middle`, so this tells how much further on the constants are.
            job.columns.skipped = job.last - job.middle;
            job = self.pass_before(job, in_blocks);
        }
        job.columns.kernel = job::JPEG_JOIN;
        job
    }

    /// Returns the job with the sampler's arguments. If that takes several passes, it adds all
    /// but the last.
    pub(super) fn with_sampler(&mut self, job: ImageJob, sweep: &Sweep) -> ImageJob {
        let job = ImageJob {
            kind: sampler_kind(&sweep.sampler),
            ..job
        };
        match &sweep.sampler {
            Sampler::Copy => job,
            Sampler::Transpose => transposed(job),
            Sampler::Stencil(stencil) => with_taps(
                ImageJob {
                    flags: flag_if(stencil.clamps, job::CLAMPS),
                    ..job
                },
                stencil.taps.len(),
            ),
            Sampler::Median(side) => with_taps(job, *side),
            Sampler::Jpeg(_) => self.compress(job, sweep),
            Sampler::Sharpen(factor) => ImageJob {
                amount: *factor,
                ..job
            },
            // The shader blends within a rectangle. In CutMix's, the image keeps nothing of itself.
            Sampler::Mix {
                rect: Some(rect), ..
            } => ImageJob {
                amount: 0.0,
                rect: edges(*rect),
                ..job
            },
            Sampler::Mix { rect: None, weight } => ImageJob {
                amount: *weight,
                rect: edges(sweep.size().as_rect()),
                ..job
            },
            Sampler::Warp(warp) => with_warp(job, warp),
            Sampler::Separable {
                rows,
                columns,
                fill,
                clamp,
            } => {
                let flags = flag_if(*clamp, job::CLAMPS);
                let job = ImageJob {
                    fill: *fill,
                    amount: sigma_of(rows),
                    flags,
                    ..job
                };
                if columns.count() * rows.count() <= MOST_FUSED_TAPS {
                    return self.with_axes(job, columns, rows);
                }
                self.filter_in_two_passes(job, sweep, columns, rows)
            }
        }
    }

    /// Adds a pass that filters along the rows, and returns the job that filters its result down
    /// the columns.
    fn filter_in_two_passes(
        &mut self,
        whole: ImageJob,
        sweep: &Sweep,
        columns: &Axis,
        rows: &Axis,
    ) -> ImageJob {
        let halfway = floats(
            Size {
                height: sweep.view.rect.height,
                width: columns.out,
            },
            sweep.channels,
        );

        // The first pass does not clamp.
        let along = self.with_axes(
            ImageJob { flags: 0, ..whole },
            columns,
            &Axis::identity(halfway.size.height),
        );
        let rest = self.pass_before(along, halfway);
        let down = ImageJob {
            fill: whole.fill,
            amount: whole.amount,
            flags: whole.flags,
            ..rest
        };
        self.with_axes(down, &Axis::identity(columns.out), rows)
    }

    fn with_axes(&mut self, job: ImageJob, columns: &Axis, rows: &Axis) -> ImageJob {
        let columns = self.add_table(columns);
        let rows = self.add_table(rows);
        ImageJob {
            columns,
            rows,
            flags: job.flags | filter_loop_flag(&job),
            ..job
        }
    }

    /// Takes room for an axis's table, which has each output pixel's start and then its weights.
    fn add_table(&mut self, axis: &Axis) -> JobAxis {
        self.is_too_large |=
            matches!(axis.kernel, Kernel::Resize(_)) && axis.resized > LONGEST_RESIZED;
        let table = self.needs.take_table_words(axis.out * (1 + axis.count()));
        JobAxis::new(axis, table)
    }
}
