//! Finds the pixels around a place along one axis, and their weights.

use fearless_simd::prelude::*;

use crate::augment::{Border, Warp, WarpEdge};
use crate::image::Size;

/// For each lane, one of the rows or columns around its place.
#[derive(Clone, Copy)]
pub(super) struct Tap<S: Simd> {
    /// Always inside the image.
    pub index: S::i32s,
    /// Zero where the tap finds the fill.
    pub weight: S::f32s,
}

/// The rows and columns around a vector of places.
pub(super) struct PlaceTaps<S: Simd, const TAPS: usize> {
    /// How far across the places are, once they are moved near the image.
    pub x: S::f32s,
    pub rows: [Tap<S>; TAPS],
    pub columns: [Tap<S>; TAPS],
}

impl<S: Simd, const TAPS: usize> PlaceTaps<S, TAPS> {
    #[inline(always)]
    pub fn new(simd: S, warp: &Warp, [x, y]: [S::f32s; 2], image: Size) -> Self {
        let x = folded(simd, warp.border(), x, image.width);
        let y = folded(simd, warp.border(), y, image.height);
        Self {
            x,
            rows: taps_around(simd, warp, y, image.height),
            columns: taps_around(simd, warp, x, image.width),
        }
    }

    /// Returns the share of the weights that lies inside the view.
    #[inline(always)]
    pub fn inside(&self, simd: S) -> S::f32s {
        total_weight(simd, &self.rows) * total_weight(simd, &self.columns)
    }
}

/// Moves a place to one near the image that has the same pixels around it.
#[inline(always)]
fn folded<S: Simd>(simd: S, border: Border, at: S::f32s, len: usize) -> S::f32s {
    let len = len as f32;
    match border {
        Border::Fill => at,
        // From here on, all of a cubic's taps are the edge.
        Border::Edge => at.max(-2.0).min(len + 1.0),
        Border::Reflect => mirrored(simd, at, (len - 1.0).max(0.5)),
        Border::Symmetric => mirrored(simd, at + 0.5, len) - 0.5,
        Border::Wrap => wrapped(simd, at + 0.5, len) - 0.5,
    }
}

#[inline(always)]
fn wrapped<S: Simd>(_: S, at: S::f32s, period: f32) -> S::f32s {
    (at * period.recip()).floor().mul_add(-period, at)
}

/// Folds a place between mirrors at 0 and `end`.
#[inline(always)]
fn mirrored<S: Simd>(simd: S, at: S::f32s, end: f32) -> S::f32s {
    let within = wrapped(simd, at, 2.0 * end);
    within.min(-within + 2.0 * end)
}

/// Returns the pixels around `at` on an axis of `len`, and their weights.
#[inline(always)]
fn taps_around<S: Simd, const TAPS: usize>(
    simd: S,
    warp: &Warp,
    at: S::f32s,
    len: usize,
) -> [Tap<S>; TAPS] {
    let zero = S::f32s::splat(simd, 0.0);
    let one = S::f32s::splat(simd, 1.0);
    let last = (len - 1) as f32;
    let a = warp.sharpness();
    let is_pillows = warp.edge == WarpEdge::Pillow;
    let under_centre = (at + 0.5).floor();
    let first = match TAPS {
        1 if is_pillows => under_centre,
        1 => at.round_ties_even(),
        _ => at.floor() - (TAPS / 2 - 1) as f32,
    };
    let mut taps = [Tap {
        index: S::i32s::splat(simd, 0),
        weight: zero,
    }; TAPS];
    for (number, tap) in taps.iter_mut().enumerate() {
        let mut pixel = first + number as f32;
        let x = (pixel - at).abs();
        tap.weight = match (TAPS, number) {
            (1, _) => one,
            (2, _) => one - x,
            // The two pieces of Keys's cubic.
            (_, 1 | 2) => x.mul_add(a + 2.0, -a - 3.0).mul_add(x * x, 1.0),
            _ => x
                .mul_add(a, -5.0 * a)
                .mul_add(x, 8.0 * a)
                .mul_add(x, -4.0 * a),
        };
        if warp.border() == Border::Fill {
            // Pillow takes all of a pixel's taps or none, by where its centre is.
            let judged = if is_pillows { under_centre } else { pixel };
            tap.weight = judged
                .simd_eq(judged.max(zero).min(last))
                .select(tap.weight, zero);
        } else {
            pixel = folded(simd, warp.border(), pixel, len);
        }
        // Clamped again, because a huge side has no exact float.
        tap.index = pixel
            .max(zero)
            .min(last)
            .to_int::<S::i32s>()
            .min(len as i32 - 1);
    }
    taps
}

#[inline(always)]
fn total_weight<S: Simd>(simd: S, taps: &[Tap<S>]) -> S::f32s {
    let mut total = S::f32s::splat(simd, 0.0);
    for tap in taps {
        total += tap.weight;
    }
    total
}
