//! Keeps what a plan holds in memory within bounds, whatever the image's shape.

use super::{Colour, Filter, Kernel, Plan, Sampler, Sweep, Warp};
use crate::error::{Error, Result};
use crate::image::{PIXEL_LIMIT, Rect, Size};

/// A row of floats is stored as a multiple of this many.
const ROW_STEP: usize = 16;
/// An enlarged image of more pixels is made only where a warp reads it.
const MOST_MADE_WHOLE: usize = 1 << 24;

impl Plan {
    /// Fails, as a bad sample, if too much is left after making no more than is read.
    pub(super) fn bound(&mut self, input: Size) -> Result<()> {
        for warping in (1..self.sweeps.len()).rev() {
            if let [.., maker, reader] = &mut self.sweeps[..=warping]
                && maker.size().area() > MOST_MADE_WHOLE.max(input.area())
            {
                make_only_what_is_read(maker, reader);
            }
        }
        for (index, sweep) in self.sweeps.iter().enumerate() {
            if let Some(size) = excess(sweep, index + 1 < self.sweeps.len(), input.area()) {
                return Err(Error::data(format!(
                    "it is {input}, and the recipe would work on an image {size}, which takes the memory of \
                     over {PIXEL_LIMIT} pixels: crop it, or resize it to a fixed size, earlier in the recipe"
                )));
            }
        }
        Ok(())
    }
}

/// The size of an image that is too much for this sweep. `is_kept` if another reads its output.
fn excess(sweep: &Sweep, is_kept: bool, input_pixels: usize) -> Option<Size> {
    let is_too_much =
        |count: usize, times_the_input: usize| count > PIXEL_LIMIT.max(input_pixels * times_the_input);
    let is_too_much_to_keep =
        |size: Size| is_too_much(size.height.saturating_mul(size.width.next_multiple_of(ROW_STEP)), 2);
    let (view, output) = (sweep.view.rect.size(), sweep.size());
    let has_too_large_a_sampler = match &sweep.sampler {
        Sampler::Warp(_) => is_too_much_to_keep(view),
        // A resize has four weights for each input pixel, or six with Lanczos, and a blur has its kernel's size.
        Sampler::Separable { rows, columns, .. } => [rows, columns].iter().any(|axis| {
            let most = if matches!(axis.kernel, Kernel::Resize(Filter::LanczosAntialias)) { 7 } else { 5 };
            is_too_much(axis.out.saturating_mul(axis.count()), most)
        }),
        Sampler::Copy | Sampler::Sharpen(_) | Sampler::Mix { .. } => false,
    };
    if is_too_much(output.area(), 1) || (is_kept && is_too_much_to_keep(output)) {
        return Some(output);
    }
    has_too_large_a_sampler.then_some(view)
}

fn make_only_what_is_read(maker: &mut Sweep, reader: &mut Sweep) {
    let needs_all = maker.route.output.is_some()
        || maker.after.iter().any(Colour::depends_on_place)
        || reader.before.iter().any(|colour| matches!(colour, Colour::Measured(_)));
    let view = &mut reader.view;
    if needs_all || view.flip_x || view.flip_y || view.rect != maker.size().as_rect() {
        return;
    }
    let (Sampler::Separable { rows, columns, .. }, Sampler::Warp(warp)) =
        (&mut maker.sampler, &mut reader.sampler)
    else {
        return;
    };
    if warp.depth.is_some() {
        return;
    }
    let read = read_by(warp, view.rect.size());
    rows.crop(read.top as isize, read.height);
    columns.crop(read.left as isize, read.width);
    warp.origin = [warp.origin[0] - read.left as f64, warp.origin[1] - read.top as f64];
    view.rect = read.size().as_rect();
}

/// A part of the view that has every pixel that the warp reads, and at least one.
fn read_by(warp: &Warp, view: Size) -> Rect {
    let span = |axis: usize, len: usize| {
        let across = (warp.size.width - 1) as f64 * warp.per_x[axis];
        let down = (warp.size.height - 1) as f64 * warp.per_y[axis];
        let reach = warp.taps() as f64 + 1.0;
        let first = (warp.origin[axis] + across.min(0.0) + down.min(0.0) - reach) as usize;
        let last = (warp.origin[axis] + across.max(0.0) + down.max(0.0) + reach) as usize;
        first.min(len - 1)..last.min(len - 1) + 1
    };
    Rect::spanning(span(1, view.height), span(0, view.width))
}
