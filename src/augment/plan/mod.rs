//! What the CPU or the GPU is asked to do with one image.

mod axis;
mod border;
mod colour;
mod displacement;
mod jpeg;
mod kernel;
mod stencil;
mod sweep;
mod warp;

use std::ops::Range;

pub(crate) use self::axis::{Axis, Taps};
pub(crate) use self::border::Border;
pub(crate) use self::colour::{
    ClaheTiles, Colour, ColourSpace, Erasure, GREY_CHROMA, GREY_WEIGHTS, Holes, LEAST_RANGE,
    LUMA_WEIGHTS, Statistic, TIE_BREAK,
};
pub(crate) use self::displacement::{Displacement, Spline};
pub(crate) use self::jpeg::{JpegBlock, JpegTables};
pub(crate) use self::kernel::Kernel;
pub(super) use self::kernel::bell;
pub(crate) use self::stencil::Stencil;
pub(crate) use self::sweep::{Route, Sampler, Slot, Sweep, View};
pub(crate) use self::warp::{LEAST_DEPTH, Warp, WarpEdge};
use crate::image::{Rect, Reduction, Size};

/// A list of sweeps over the pixels.
///
/// The first reads the image. Each other reads the floats that the one before it wrote, unless its
/// route says otherwise.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// There is at least one.
    pub sweeps: Vec<Sweep>,
}

impl Plan {
    /// Returns a plan that changes nothing.
    pub fn copying(size: Size, channels: usize) -> Self {
        Self {
            sweeps: vec![Sweep::copying(size, channels)],
        }
    }

    pub fn last(&self) -> &Sweep {
        self.sweeps.last().expect("a plan has a sweep")
    }

    /// Shrinks the first view to the pixels that affect the result, and returns that region of the
    /// input. Nothing else needs to be decoded.
    pub fn narrow(&mut self) -> Rect {
        let first = &mut self.sweeps[0];
        // A statistic reads the whole view.
        if !first.measures()
            && let Sampler::Separable { rows, columns, .. } = &mut first.sampler
        {
            let view = &mut first.view;
            let kept_rows = part_of(view.rect.rows(), rows.narrow(), view.flip_y);
            let kept_columns = part_of(view.rect.columns(), columns.narrow(), view.flip_x);
            view.rect = Rect::spanning(kept_rows, kept_columns);
        }
        first.view.rect
    }

    /// Adapts the plan to an input that holds only the region of its first view.
    pub fn crop_input(&mut self) {
        let view = &mut self.sweeps[0].view;
        view.rect = view.rect.size().as_rect();
    }

    /// Returns the factor by which the input could shrink before the first sweep would enlarge it.
    pub fn most_reduction(&self) -> usize {
        let first = &self.sweeps[0];
        match &first.sampler {
            Sampler::Separable { rows, columns, .. } if !first.is_tiled() => {
                rows.shrinkage().min(columns.shrinkage())
            }
            _ => 1,
        }
    }

    /// Adapts the plan to an input that was shrunk by at most
    /// [`most_reduction`](Self::most_reduction).
    pub fn reduce_input(&mut self, reduction: Reduction) {
        let Sweep { view, sampler, .. } = &mut self.sweeps[0];
        let Sampler::Separable { rows, columns, .. } = sampler else {
            return;
        };
        let Reduction { factor, lead } = reduction;
        let reduced_rows = rows.reduce(lead.height + view.rect.top, factor, view.flip_y);
        let reduced_columns = columns.reduce(lead.width + view.rect.left, factor, view.flip_x);
        view.rect = Rect::spanning(reduced_rows, reduced_columns);
    }

    /// Cuts the plan in two just before the user's first WGSL function, if it has one.
    ///
    /// The CPU can run the first half, and the second half takes that result as its input.
    pub fn split_at_wgsl(&self) -> Option<[Self; 2]> {
        for (index, sweep) in self.sweeps.iter().enumerate() {
            let found = sweep
                .after
                .iter()
                .position(|colour| matches!(colour, Colour::Wgsl { .. }));
            if let Some(instruction) = found {
                return Some(self.split_at(index, instruction));
            }
        }
        None
    }

    /// Cuts the sweep at `index` before one of the instructions that follow its sampler.
    fn split_at(&self, index: usize, instruction: usize) -> [Self; 2] {
        let mut first_half = self.sweeps[..=index].to_vec();
        let mut second_half = self.sweeps[index..].to_vec();
        let cut = &mut first_half[index];

        let mut rest = Sweep::copying(cut.size(), cut.channels);
        rest.after = cut.after.split_off(instruction);
        rest.route.output = cut.route.output.take();
        rest.written = cut.written;
        second_half[0] = rest;
        // The rest may read channels that the whole sweep would have dropped at its end.
        cut.written = cut.channels;
        [
            Self { sweeps: first_half },
            Self {
                sweeps: second_half,
            },
        ]
    }
}

/// Returns the pixels of `whole` that `part` selects. If flipped, `part` counts from the far end.
fn part_of(whole: Range<usize>, part: Range<usize>, is_flipped: bool) -> Range<usize> {
    if is_flipped {
        whole.end - part.end..whole.end - part.start
    } else {
        whole.start + part.start..whole.start + part.end
    }
}
