//! Bounds the memory that a plan takes, whatever the image's shape.
//!
//! Resizing the shorter side of a very long image makes a huge one. Usually a crop follows, and
//! folds into the resize. If a warp stands between them, the huge image would have to be made.

use crate::augment::options::Filter;
use crate::augment::plan::{Axis, Border, Kernel, Plan, Sampler, Sweep, Warp};
use crate::error::{Error, Result};
use crate::image::{PIXEL_LIMIT, Rect, Size};

/// The CPU stores a row of floats as a multiple of this many.
const ROW_STEP: usize = 16;
/// An enlarged image of more pixels than this is made only where a warp reads it.
const MOST_MADE_WHOLE: usize = 1 << 24;

/// Trims huge intermediate images to what is read of them. If one is still too large, the sample
/// is a bad one.
pub(super) fn bound_memory(plan: &mut Plan, input: Size) -> Result<()> {
    // From the end, since trimming a sweep can shrink what it reads of the one before.
    for index in (1..plan.sweeps.len()).rev() {
        let (earlier, later) = plan.sweeps.split_at_mut(index);
        let maker = &mut earlier[index - 1];
        if maker.size().area() > MOST_MADE_WHOLE.max(input.area()) {
            make_only_what_is_read(maker, &mut later[0]);
        }
    }
    for (index, sweep) in plan.sweeps.iter().enumerate() {
        let is_kept = index + 1 < plan.sweeps.len();
        if let Some(size) = too_large_an_image(sweep, is_kept, input.area()) {
            return Err(too_large(input, size));
        }
    }
    Ok(())
}

/// Fails if an image is too large for a step that makes tables in proportion to its size.
pub(super) fn check_area(size: Size, input: Size) -> Result<()> {
    if size.area() > PIXEL_LIMIT.max(input.area()) {
        return Err(too_large(input, size));
    }
    Ok(())
}

fn too_large(input: Size, size: Size) -> Error {
    Error::data(format!(
        "it is {input}, and the recipe would work on an image {size}, which takes the memory of \
         over {PIXEL_LIMIT} pixels: crop it, or resize it to a fixed size, earlier in the recipe"
    ))
}

/// Returns the size of the sweep's output or view, if it takes too much memory.
///
/// `is_kept` says whether the output is kept as floats for another sweep.
fn too_large_an_image(sweep: &Sweep, is_kept: bool, input_pixels: usize) -> Option<Size> {
    // An input that is itself over the limit was allowed by the user, so the limit grows with it.
    let limit = |times_the_input: usize| PIXEL_LIMIT.max(input_pixels * times_the_input);
    let can_keep = |size: Size| {
        size.height
            .saturating_mul(size.width.next_multiple_of(ROW_STEP))
            <= limit(2)
    };
    let can_weigh =
        |axis: &Axis| axis.out.saturating_mul(axis.count()) <= limit(most_weights_a_pixel(axis));

    let output = sweep.size();
    if output.area() > limit(1) || (is_kept && !can_keep(output)) {
        return Some(output);
    }
    let view = sweep.view.rect.size();
    let sampler_fits = match &sweep.sampler {
        // These keep their whole view as floats.
        Sampler::Warp(_) | Sampler::Transpose | Sampler::Jpeg(_) => can_keep(view),
        Sampler::Separable { rows, columns, .. } => can_weigh(rows) && can_weigh(columns),
        Sampler::Copy
        | Sampler::Stencil(_)
        | Sampler::Median(_)
        | Sampler::Sharpen(_)
        | Sampler::Mix { .. } => true,
    };
    if sampler_fits { None } else { Some(view) }
}

/// A resize has up to four weights for each input pixel, or Lanczos two a lobe. One more allows for
/// rounding. A blur has its kernel's size, which may be too many.
fn most_weights_a_pixel(axis: &Axis) -> usize {
    match axis.kernel {
        Kernel::Resize(Filter::LanczosAntialias) => 7,
        Kernel::Resize(Filter::Lanczos4) => 9,
        _ => 5,
    }
}

/// If `maker` resizes and `reader` is an affine warp, crops the resize to what the warp reads.
fn make_only_what_is_read(maker: &mut Sweep, reader: &mut Sweep) {
    let needs_all = maker.route.output.is_some() || maker.depends_on_place() || reader.measures();
    let view = &mut reader.view;
    let views_all = view.rect == maker.size().as_rect() && !view.flip_x && !view.flip_y;
    if needs_all || !views_all {
        return;
    }
    let Sampler::Separable { rows, columns, .. } = &mut maker.sampler else {
        return;
    };
    let Sampler::Warp(
        warp @ Warp {
            depth: None,
            displacement: None,
            ..
        },
    ) = &mut reader.sampler
    else {
        return;
    };
    // Any other border shows pixels from elsewhere.
    if warp.border() != Border::Fill {
        return;
    }
    let read = read_by(warp, view.rect.size());
    rows.crop(read.top as isize, read.height);
    columns.crop(read.left as isize, read.width);
    warp.origin[0] -= read.left as f64;
    warp.origin[1] -= read.top as f64;
    view.rect = read.size().as_rect();
}

/// Returns a part of the view that has every pixel which an affine warp reads, and at least one.
fn read_by(warp: &Warp, view: Size) -> Rect {
    let reach = warp.taps() as f64 + 1.0;
    // The extremes are at the output's corners.
    let span = |axis: usize, len: usize| {
        let across = (warp.size.width - 1) as f64 * warp.per_x[axis];
        let down = (warp.size.height - 1) as f64 * warp.per_y[axis];
        // The casts turn a negative place into 0.
        let first = (warp.origin[axis] + across.min(0.0) + down.min(0.0) - reach) as usize;
        let last = (warp.origin[axis] + across.max(0.0) + down.max(0.0) + reach) as usize;
        first.min(len - 1)..last.min(len - 1) + 1
    };
    Rect::spanning(span(1, view.height), span(0, view.width))
}
