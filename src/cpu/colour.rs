//! Runs a colour program on a row.

use std::f32::consts::TAU;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::measure::{Resolved, Table, bin_of};
use super::rows::{Row, saturate, update};
use crate::augment::{Colour, Erasure, GREY_WEIGHTS, TIE_BREAK};
use crate::image::Rect;

/// Keeps a grey pixel from dividing by zero.
const LEAST_CHROMA: f32 = 1e-12;

/// `resolved` has what each measured instruction has turned into, in order.
pub(super) fn apply(level: Level, program: &[Colour], resolved: &[Resolved], y: usize, row: &mut Row) {
    let mut resolved = resolved.iter();
    for colour in program {
        match colour {
            Colour::Measured(_) => match resolved.next().expect("statistics are taken in order") {
                Resolved::Linear { scale, bias } => {
                    dispatch!(level, simd => linear(simd, row, *scale, *bias, true))
                }
                Resolved::Tables(tables) => look_up(row, tables),
            },
            Colour::Erase(rect, erasure) => erase(row, y, *rect, *erasure),
            &Colour::Linear { scale, bias, clamp } => {
                dispatch!(level, simd => linear(simd, row, scale, bias, clamp))
            }
            &Colour::Saturation(factor) => dispatch!(level, simd => saturation(simd, row, factor)),
            &Colour::Hue(turns) => dispatch!(level, simd => hue(simd, row, turns)),
            &Colour::BlendWithGrey(factor) => dispatch!(level, simd => blend_with_grey(simd, row, factor)),
            &Colour::Solarize(threshold) => dispatch!(level, simd => solarize(simd, row, threshold)),
            &Colour::Posterize(levels) => dispatch!(level, simd => posterize(simd, row, levels)),
        }
    }
}

#[inline(always)]
fn update_rgb<S: Simd>(simd: S, row: &mut Row, change: impl Fn([S::f32s; 3]) -> [S::f32s; 3]) {
    let lanes = S::f32s::LEN;
    let (red, rest) = row.values.split_at_mut(row.stride);
    let (green, blue) = rest.split_at_mut(row.stride);
    for ((red, green), blue) in
        red.chunks_exact_mut(lanes).zip(green.chunks_exact_mut(lanes)).zip(blue.chunks_exact_mut(lanes))
    {
        let [r, g, b] = change([
            S::f32s::from_slice(simd, red),
            S::f32s::from_slice(simd, green),
            S::f32s::from_slice(simd, blue),
        ]);
        r.store_slice(red);
        g.store_slice(green);
        b.store_slice(blue);
    }
}

#[inline(always)]
fn linear<S: Simd>(simd: S, row: &mut Row, scale: [f32; 3], bias: [f32; 3], clamp: bool) {
    for (channel, plane) in row.planes().enumerate() {
        let (scale, bias) = (S::f32s::splat(simd, scale[channel]), S::f32s::splat(simd, bias[channel]));
        if clamp {
            update(
                simd,
                plane,
                #[inline(always)]
                |x| saturate(simd, x.mul_add(scale, bias)),
            );
        } else {
            update(
                simd,
                plane,
                #[inline(always)]
                |x| x.mul_add(scale, bias),
            );
        }
    }
}

/// Scales each channel's distance from the largest, but not so far that the smallest passes zero.
#[inline(always)]
fn saturation<S: Simd>(simd: S, row: &mut Row, factor: f32) {
    update_rgb(
        simd,
        row,
        #[inline(always)]
        |[r, g, b]| {
            let value = r.max(g).max(b);
            let chroma = (value - r.min(g).min(b)).max(LEAST_CHROMA);
            let gain = (value / chroma).min(factor);
            [
                (r - value).mul_add(gain, value),
                (g - value).mul_add(gain, value),
                (b - value).mul_add(gain, value),
            ]
        },
    );
}

#[inline(always)]
fn hue<S: Simd>(simd: S, row: &mut Row, turns: f32) {
    let splat = |value| S::f32s::splat(simd, value);
    update_rgb(
        simd,
        row,
        #[inline(always)]
        |[r, g, b]| {
            let (value, least) = (r.max(g).max(b), r.min(g).min(b));
            let chroma = value - least;
            let (is_red, is_green) = (r.simd_eq(value), g.simd_eq(value));
            let lean = is_red.select(g - b, is_green.select(b - r, r - g)) / chroma.max(LEAST_CHROMA);
            let hue = lean
                + is_red.select(
                    splat(6.0 * turns),
                    is_green.select(splat(2.0 + 6.0 * turns), splat(4.0 + 6.0 * turns)),
                );
            // In sixths of a turn from cyan, which is as far from red as a hue can be.
            let from_cyan = (hue * (1.0 / 6.0)).floor().mul_add(-6.0, hue) - 3.0;
            let red = saturate(simd, from_cyan.abs() - 1.0);
            let green = saturate(simd, splat(2.0) - (from_cyan + 1.0).abs());
            let blue = saturate(simd, splat(2.0) - (from_cyan - 1.0).abs());
            [red.mul_add(chroma, least), green.mul_add(chroma, least), blue.mul_add(chroma, least)]
        },
    );
}

#[inline(always)]
fn blend_with_grey<S: Simd>(simd: S, row: &mut Row, factor: f32) {
    let [red, green, blue] = GREY_WEIGHTS.map(|weight| weight * (1.0 - factor));
    update_rgb(
        simd,
        row,
        #[inline(always)]
        |[r, g, b]| {
            let grey = r.mul_add(red, g.mul_add(green, b * blue));
            [
                saturate(simd, r.mul_add(factor, grey)),
                saturate(simd, g.mul_add(factor, grey)),
                saturate(simd, b.mul_add(factor, grey)),
            ]
        },
    );
}

#[inline(always)]
fn solarize<S: Simd>(simd: S, row: &mut Row, threshold: f32) {
    update(
        simd,
        row.values,
        #[inline(always)]
        |x| x.simd_ge(threshold).select(-x + 1.0, x),
    );
}

#[inline(always)]
fn posterize<S: Simd>(simd: S, row: &mut Row, levels: f32) {
    update(
        simd,
        row.values,
        #[inline(always)]
        |x| ((x + TIE_BREAK) * levels).floor().max(0.0).min(levels - 1.0) * (1.0 / levels),
    );
}

fn look_up(row: &mut Row, tables: &[Table]) {
    for (plane, table) in row.planes().zip(tables) {
        plane.iter_mut().for_each(|value| *value = table[bin_of(*value)]);
    }
}

fn erase(row: &mut Row, y: usize, rect: Rect, erasure: Erasure) {
    if !rect.rows().contains(&y) {
        return;
    }
    for (channel, plane) in row.planes().enumerate() {
        for (x, value) in plane[rect.columns()].iter_mut().enumerate() {
            *value = match erasure {
                Erasure::Value(colour) => colour[channel],
                Erasure::Noise(seed) => noise(seed, (((y - rect.top) * rect.width + x) * 3 + channel) as u32),
            };
        }
    }
}

/// A standard normal value for each index, by Box and Muller's transform of two hashes.
fn noise(seed: u32, index: u32) -> f32 {
    let first = hash(seed ^ hash(index));
    let [radius, angle] = [first, hash(first)].map(|bits| ((bits >> 9) as f32 + 0.5) / (1 << 23) as f32);
    (-2.0 * radius.ln()).sqrt() * (TAU * (angle - 0.5)).cos()
}

/// One step of a PCG generator.
fn hash(input: u32) -> u32 {
    let state = input.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = ((state >> ((state >> 28) + 4)) ^ state).wrapping_mul(277_803_737);
    (word >> 22) ^ word
}
