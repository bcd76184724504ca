//! What an executor is asked to do with one image.

use std::ops::Range;

use super::taps::{Axis, Kernel};
use super::{Colour, Warp};
use crate::image::{Rect, Reduction, Size};

/// Sweeps that each read the one before's output, in floats, unless their route says otherwise.
#[derive(Clone, Debug)]
pub(crate) struct Plan {
    /// Never empty.
    pub sweeps: Vec<Sweep>,
}

/// One pass over the pixels: select, colour, sample, colour again.
#[derive(Clone, Debug)]
pub(crate) struct Sweep {
    pub view: View,
    /// Runs on the pixels of the view. Statistics are taken over the view, and stand only here.
    pub before: Vec<Colour>,
    pub sampler: Sampler,
    /// Runs on the output's pixels.
    pub after: Vec<Colour>,
    /// How many channels are worked on. With 3, a grey input is repeated.
    pub channels: usize,
    /// How many of those are written.
    pub written: usize,
    pub route: Route,
}

/// Where an image is put aside for later sweeps.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Slot {
    Original,
    Blend,
}

/// The slots that a sweep uses in place of the sweep before, the partner image, and the sweep after.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Route {
    pub input: Option<Slot>,
    pub partner: Option<Slot>,
    pub output: Option<Slot>,
}

/// A region of the input, perhaps mirrored, which the rest of the sweep takes for the whole image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct View {
    pub rect: Rect,
    pub flip_x: bool,
    pub flip_y: bool,
}

#[derive(Clone, Debug)]
pub(crate) enum Sampler {
    Copy,
    /// Resizing, blurring and padding: each axis has a table of weights.
    Separable {
        rows: Axis,
        columns: Axis,
        fill: [f32; 3],
        clamp: bool,
    },
    Warp(Warp),
    /// Scales each inner pixel's difference from a 3×3 blur.
    Sharpen(f32),
    /// Takes the partner image inside `rect` or, without one, everywhere by `1 - weight`.
    Mix {
        weight: f32,
        rect: Option<Rect>,
    },
}

impl View {
    /// All of an image, as it is.
    pub fn of(size: Size) -> Self {
        Self { rect: size.as_rect(), flip_x: false, flip_y: false }
    }
}

impl Sweep {
    pub(super) fn copying(size: Size, channels: usize) -> Self {
        Self {
            view: View::of(size),
            before: Vec::new(),
            sampler: Sampler::Copy,
            after: Vec::new(),
            channels,
            written: channels,
            route: Route::default(),
        }
    }

    /// The output's size.
    pub fn size(&self) -> Size {
        match &self.sampler {
            Sampler::Separable { rows, columns, .. } => Size { height: rows.out, width: columns.out },
            Sampler::Warp(warp) => warp.size,
            Sampler::Copy | Sampler::Sharpen(_) | Sampler::Mix { .. } => self.view.rect.size(),
        }
    }
}

impl Plan {
    pub fn copying(size: Size, channels: usize) -> Self {
        Self { sweeps: vec![Sweep::copying(size, channels)] }
    }

    pub fn last(&self) -> &Sweep {
        self.sweeps.last().expect("a plan has a sweep")
    }

    /// What comes before the user's first function, and a plan that takes that result on from there.
    pub fn split_at_wgsl(&self) -> Option<[Self; 2]> {
        let is_wgsl = |colour: &Colour| matches!(colour, Colour::Wgsl { .. });
        let place_in = |(index, sweep): (usize, &Sweep)| Some((index, sweep.after.iter().position(is_wgsl)?));
        let (index, place) = self.sweeps.iter().enumerate().find_map(place_in)?;
        let (mut first, mut rest) = (self.sweeps[..=index].to_vec(), self.sweeps[index..].to_vec());
        let cut = &mut first[index];
        let after = cut.after.split_off(place);
        let route = Route { output: cut.route.output.take(), ..Route::default() };
        rest[0] = Sweep { after, route, written: cut.written, ..Sweep::copying(cut.size(), cut.channels) };
        cut.written = cut.channels;
        Some([first, rest].map(|sweeps| Self { sweeps }))
    }

    /// By what factor the input could be smaller, and the first sweep still not enlarge it.
    pub fn most_reduction(&self) -> usize {
        let first = &self.sweeps[0];
        let shrinkage =
            |axis: &Axis| if matches!(axis.kernel, Kernel::Resize(_)) { axis.len / axis.resized } else { 1 };
        match &first.sampler {
            Sampler::Separable { rows, columns, .. } => shrinkage(rows).min(shrinkage(columns)),
            _ => 1,
        }
    }

    /// Adapts the plan to the same picture shrunk, where [`most_reduction`](Self::most_reduction)
    /// allows that.
    pub fn reduce_input(&mut self, Reduction { factor, lead }: Reduction) {
        let Sweep { view, sampler: Sampler::Separable { rows, columns, .. }, .. } = &mut self.sweeps[0]
        else {
            return;
        };
        let shrink = |axis: &mut Axis, start: usize, is_flipped: bool| {
            let end = start + axis.len;
            let (first, last) = (start / factor, end.div_ceil(factor));
            let margin = if is_flipped { last * factor - end } else { start - first * factor };
            let [from, to] = [margin, margin + axis.len].map(|edge| edge as f64 / factor as f64);
            axis.respan(last - first, from..to);
            first..last
        };
        view.rect = Rect::spanning(
            shrink(rows, lead.height + view.rect.top, view.flip_y),
            shrink(columns, lead.width + view.rect.left, view.flip_x),
        );
    }

    /// Shrinks the first view to the pixels that matter, and returns that region of the input.
    pub fn narrow(&mut self) -> Rect {
        let Sweep { view, before, sampler, .. } = &mut self.sweeps[0];
        let has_statistic = before.iter().any(|colour| matches!(colour, Colour::Measured(_)));
        if let (Sampler::Separable { rows, columns, .. }, false) = (sampler, has_statistic) {
            let within = |all: Range<usize>, read: Range<usize>, is_flipped: bool| match is_flipped {
                true => all.end - read.end..all.end - read.start,
                false => all.start + read.start..all.start + read.end,
            };
            view.rect = Rect::spanning(
                within(view.rect.rows(), rows.narrow(), view.flip_y),
                within(view.rect.columns(), columns.narrow(), view.flip_x),
            );
        }
        view.rect
    }

    /// Adapts the plan to an input that is just its first view's region.
    pub fn crop_input(&mut self) {
        let view = &mut self.sweeps[0].view;
        view.rect = view.rect.size().as_rect();
    }
}
