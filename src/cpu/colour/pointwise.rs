//! The colour instructions that are a few operations on each vector.

use crate::augment::{GREY_WEIGHTS, TIE_BREAK};
use crate::cpu::lanes::{Floats, Lanes, saturate, update};
use crate::cpu::rows::Row;

/// Keeps a grey pixel from dividing by zero.
pub(super) const LEAST_CHROMA: f32 = 1e-12;

/// Replaces each vector of pixels by what `change` makes of it. A grey row stays as it is.
#[inline(always)]
pub(super) fn update_rgb<L: Lanes>(
    lanes: L,
    row: &mut Row,
    mut change: impl FnMut([L::Floats; 3]) -> [L::Floats; 3],
) {
    let [red, green, blue] = row.rgb().map(|plane| plane.chunks_exact_mut(L::COUNT));
    for ((red, green), blue) in red.zip(green).zip(blue) {
        let [r, g, b] = change([lanes.load(red), lanes.load(green), lanes.load(blue)]);
        r.store(red);
        g.store(green);
        b.store(blue);
    }
}

/// Scales each channel's distance from the largest, but not so far that the smallest passes zero.
#[inline(always)]
pub(super) fn saturation<L: Lanes>(lanes: L, row: &mut Row, factor: f32) {
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |[r, g, b]| {
            let value = r.max(g).max(b);
            let least = r.min(g).min(b);
            let chroma = (value - least).max(lanes.splat(LEAST_CHROMA));
            let gain = (value / chroma).min(lanes.splat(factor));
            [
                (r - value).mul_add(gain, value),
                (g - value).mul_add(gain, value),
                (b - value).mul_add(gain, value),
            ]
        },
    );
}

/// Scales each channel's distance from the pixel's grey.
#[inline(always)]
pub(super) fn blend_with_grey<L: Lanes>(lanes: L, row: &mut Row, factor: f32) {
    // The grey's share of the blend is folded into its weights.
    let [red, green, blue] = GREY_WEIGHTS.map(|weight| weight * (1.0 - factor));
    let factor = lanes.splat(factor);
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |[r, g, b]| {
            let mut grey = b * lanes.splat(blue);
            grey = g.mul_add(lanes.splat(green), grey);
            grey = r.mul_add(lanes.splat(red), grey);
            [
                saturate(lanes, r.mul_add(factor, grey)),
                saturate(lanes, g.mul_add(factor, grey)),
                saturate(lanes, b.mul_add(factor, grey)),
            ]
        },
    );
}

/// Inverts the values from `threshold` up.
#[inline(always)]
pub(super) fn solarize<L: Lanes>(lanes: L, row: &mut Row, threshold: f32) {
    update(
        lanes,
        row.values,
        #[inline(always)]
        |x| x.if_at_least(lanes.splat(threshold), lanes.splat(1.0) - x, x),
    );
}

/// Rounds down to so many levels.
#[inline(always)]
pub(super) fn posterize<L: Lanes>(lanes: L, row: &mut Row, levels: f32) {
    update(
        lanes,
        row.values,
        #[inline(always)]
        |x| {
            let level = ((x + lanes.splat(TIE_BREAK)) * lanes.splat(levels)).floor();
            let level = level.max(lanes.splat(0.0)).min(lanes.splat(levels - 1.0));
            level * lanes.splat(1.0 / levels)
        },
    );
}

/// Adds `amount` to the values below one half.
#[inline(always)]
pub(super) fn solarize_add<L: Lanes>(lanes: L, row: &mut Row, amount: f32) {
    update(
        lanes,
        row.values,
        #[inline(always)]
        |x| {
            let raised = saturate(lanes, x + lanes.splat(amount));
            x.if_at_least(lanes.splat(0.5 - TIE_BREAK), x, raised)
        },
    );
}

/// Rounds to an 8-bit level, and then down to a multiple of `spacing`.
#[inline(always)]
pub(super) fn keep_bits<L: Lanes>(lanes: L, row: &mut Row, spacing: f32) {
    // One floor does both roundings, since the spacing is a whole number.
    let scale = lanes.splat(255.0 / spacing);
    let half = lanes.splat((0.5 + 255.0 * TIE_BREAK) / spacing);
    update(
        lanes,
        row.values,
        #[inline(always)]
        |x| {
            let multiple = saturate(lanes, x).mul_add(scale, half).floor();
            multiple * lanes.splat(spacing / 255.0)
        },
    );
}

/// Gives each channel the value that another had.
#[inline(always)]
pub(super) fn pick<L: Lanes>(lanes: L, row: &mut Row, [red, green, blue]: [usize; 3]) {
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |old| [old[red], old[green], old[blue]],
    );
}

/// Makes grey of a pixel's largest value, its smallest and its mean.
#[inline(always)]
pub(super) fn grey_by_rank<L: Lanes>(lanes: L, row: &mut Row, [largest, smallest, mean]: [f32; 3]) {
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |[r, g, b]| {
            let mut grey = (r + g + b) * lanes.splat(mean / 3.0);
            grey = r.max(g).max(b).mul_add(lanes.splat(largest), grey);
            grey = r.min(g).min(b).mul_add(lanes.splat(smallest), grey);
            [grey; 3]
        },
    );
}
