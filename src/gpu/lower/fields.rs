//! Fills in those fields of a job that follow from the plan alone.

use crate::augment::{Axis, Displacement, Kernel, View, Warp, WarpEdge};
use crate::gpu::shaders::job::{self, ImageJob, JobAxis, depth_code};
use crate::image::{Format, Size};

/// Returns a job that reads this view of an image, and has nothing else set.
pub(super) fn reading(source: Format, view: View) -> ImageJob {
    let rect = view.rect;
    let pitch = source.size.width;
    // A mirrored view starts at the far edge, and steps backwards.
    let x = if view.flip_x {
        rect.left + rect.width - 1
    } else {
        rect.left
    };
    let y = if view.flip_y {
        rect.top + rect.height - 1
    } else {
        rect.top
    };
    let step_x = if view.flip_x { -1 } else { 1 };
    let step_y = if view.flip_y {
        -(pitch as i32)
    } else {
        pitch as i32
    };
    ImageJob {
        source_depth: depth_code(source.depth),
        source_channels: source.channels as u32,
        view_size: width_and_height(rect.size()),
        view_steps: [step_x, step_y],
        view_origin: (y * pitch + x) as u32,
        ..ImageJob::default()
    }
}

/// Returns the job with a warp's arguments. Some go in fields that only other samplers need.
pub(super) fn with_warp(job: ImageJob, warp: &Warp) -> ImageJob {
    let edge = match warp.edge {
        WarpEdge::Fading => job::WARP_FADING,
        WarpEdge::Pillow => job::WARP_PILLOW,
        WarpEdge::Padded(_) => job::WARP_PADDED,
    };
    let place = match warp.displacement.as_deref() {
        None if warp.depth.is_some() => job::PLACE_PERSPECTIVE,
        None => job::PLACE_AFFINE,
        Some(Displacement::Radial { .. }) => job::PLACE_RADIAL,
        Some(Displacement::Axes { .. }) => job::PLACE_AXES,
        Some(Displacement::Spline(_)) => job::PLACE_SPLINE,
        Some(Displacement::Tiles { .. }) => job::PLACE_TILES,
    };
    let [start, per_x, per_y] = warp.depth.unwrap_or_default();
    ImageJob {
        amount: warp.sharpness(),
        rect: [start, per_x, per_y, 0.0].map(|term| (term as f32).to_bits()),
        warp_origin: warp.origin.map(|value| value as f32),
        warp_per_x: warp.per_x.map(|value| value as f32),
        warp_per_y: warp.per_y.map(|value| value as f32),
        fill: warp.fill.unwrap_or_default(),
        columns: JobAxis {
            kernel: edge,
            border: warp.border() as u32,
            taps: warp.taps() as u32,
            ..job.columns
        },
        rows: JobAxis {
            kernel: place,
            ..job.rows
        },
        flags: flag_if(warp.fill.is_some(), job::BLENDS_FILL) | flag_if(warp.clamps, job::CLAMPS),
        ..job
    }
}

/// Returns the job with the rows and the columns of its view swapped.
pub(super) fn transposed(mut job: ImageJob) -> ImageJob {
    job.view_size.reverse();
    job.view_steps.reverse();
    job
}

/// Returns the job with the number of taps that its sampler has, or their number along a side.
pub(super) fn with_taps(job: ImageJob, taps: usize) -> ImageJob {
    ImageJob {
        columns: JobAxis {
            taps: taps as u32,
            ..job.columns
        },
        ..job
    }
}

/// Returns the flag of the quickest loop in `shaders/separable.wgsl` that can read the job's input.
/// The general loop has no flag.
pub(super) fn filter_loop_flag(job: &ImageJob) -> u32 {
    let colours_first = job.first != job.middle;
    if job.source_channels != 3 || colours_first {
        return 0;
    }
    match job.source_depth {
        job::DEPTH_U8 => job::FILTERS_BYTES,
        job::DEPTH_F32 => job::FILTERS_FLOATS,
        _ => 0,
    }
}

pub(super) fn flag_if(is_set: bool, flag: u32) -> u32 {
    if is_set { flag } else { 0 }
}

pub(super) fn width_and_height(size: Size) -> [u32; 2] {
    [size.width as u32, size.height as u32]
}

/// Returns the deviation of a Gaussian blur, or 0 for any other kernel.
pub(super) fn sigma_of(axis: &Axis) -> f32 {
    match axis.kernel {
        Kernel::Gaussian { sigma, .. } => sigma as f32,
        _ => 0.0,
    }
}
