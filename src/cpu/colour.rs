//! Runs a colour program on a row.

use std::f32::consts::TAU;

use super::Cpu;
use super::hue::{Hue, LEAST_CHROMA};
use super::lanes::{Floats, Lanes, saturate, update, with_lanes};
use super::measure::{Resolved, Table, bin_of};
use super::rows::Row;
use crate::augment::{Colour, Erasure, GREY_WEIGHTS, TIE_BREAK};
use crate::image::Rect;

/// Instructions, and what each measured one among them has turned into, in order.
#[derive(Clone, Copy)]
pub(super) struct Program<'a> {
    pub colours: &'a [Colour],
    pub resolved: &'a [Resolved],
}

/// `x * scale + bias`.
#[derive(Clone, Copy)]
pub(super) struct Linear {
    pub scale: [f32; 3],
    pub bias: [f32; 3],
    pub clamp: bool,
}

impl Program<'_> {
    /// Takes off the first instruction if it is linear, so that it can be done while loading.
    pub fn pop_linear(&mut self) -> Option<Linear> {
        let linear;
        (linear, self.colours, self.resolved) = match (self.colours, self.resolved) {
            (&[Colour::Linear { scale, bias, clamp }, ref rest @ ..], resolved) => {
                (Linear { scale, bias, clamp }, rest, resolved)
            }
            ([Colour::Measured(_), rest @ ..], [Resolved::Linear(linear), resolved @ ..]) => {
                (*linear, rest, resolved)
            }
            _ => return None,
        };
        Some(linear)
    }

    pub fn apply(mut self, cpu: Cpu, y: usize, row: &mut Row) {
        while let Some((colour, rest)) = self.colours.split_first() {
            if let Some(linear) = self.pop_linear() {
                with_lanes!(cpu, lanes => apply_linear(lanes, row, linear));
                continue;
            }
            if let Some(hue) = Hue::pop(&mut self.colours) {
                with_lanes!(cpu, lanes => turn_hues(lanes, row, hue));
                continue;
            }
            self.colours = rest;
            match (colour, rest) {
                (&Colour::Hue(_), _) => unreachable!(),
                (&Colour::Saturation(factor), _) => with_lanes!(cpu, lanes => saturation(lanes, row, factor)),
                (&Colour::BlendWithGrey(factor), _) => {
                    with_lanes!(cpu, lanes => blend_with_grey(lanes, row, factor))
                }
                (&Colour::Solarize(threshold), _) => {
                    with_lanes!(cpu, lanes => solarize(lanes, row, threshold))
                }
                (&Colour::Posterize(levels), _) => with_lanes!(cpu, lanes => posterize(lanes, row, levels)),
                (&Colour::SolarizeAdd(amount), _) => {
                    with_lanes!(cpu, lanes => solarize_add(lanes, row, amount))
                }
                (&Colour::KeepBits(spacing), _) => with_lanes!(cpu, lanes => keep_bits(lanes, row, spacing)),
                (&Colour::Noise { mean, sigma, seed, .. }, _) => add_noise(row, y, mean, sigma, seed),
                (Colour::Wgsl { .. }, _) => unreachable!("the CPU is given only what comes before it"),
                (&Colour::Erase(rect, erasure), _) => erase(row, y, rect, erasure),
                (Colour::Linear { .. } | Colour::Measured(_), _) => {
                    let [Resolved::Tables(tables), resolved @ ..] = self.resolved else {
                        unreachable!("statistics are taken in order, and what is linear was done above")
                    };
                    self.resolved = resolved;
                    look_up(row, tables);
                }
            }
        }
    }
}

impl Linear {
    pub const IDENTITY: Self = Self { scale: [1.0; 3], bias: [0.0; 3], clamp: false };

    /// Whether values between 0 and 1 need clamping from below, and from above. A brightness needs only one.
    #[inline(always)]
    pub fn ends_reached(&self) -> [bool; 2] {
        let mut below = false;
        let mut above = false;
        for (scale, black) in self.scale.into_iter().zip(self.bias) {
            let white = black + scale;
            // Rounding may carry a result just past an end, so these leave it some room.
            below |= black < 0.0 || white < 1e-4;
            above |= black > 1.0 || white > 1.0 - 1e-4;
        }
        [self.clamp && below, self.clamp && above]
    }

    #[inline(always)]
    pub fn of<L: Lanes>(&self, lanes: L, channel: usize, value: L::Floats) -> L::Floats {
        let changed = value.mul_add(lanes.splat(self.scale[channel]), lanes.splat(self.bias[channel]));
        if self.clamp { saturate(lanes, changed) } else { changed }
    }
}

#[inline(always)]
pub(super) fn apply_linear<L: Lanes>(lanes: L, row: &mut Row, linear: Linear) {
    for (channel, plane) in row.rgb().into_iter().enumerate() {
        update(
            lanes,
            plane,
            #[inline(always)]
            |x| linear.of(lanes, channel, x),
        );
    }
}

#[inline(always)]
fn update_rgb<L: Lanes>(lanes: L, row: &mut Row, change: impl Fn([L::Floats; 3]) -> [L::Floats; 3]) {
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
fn saturation<L: Lanes>(lanes: L, row: &mut Row, factor: f32) {
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |[r, g, b]| {
            let value = r.max(g).max(b);
            let chroma = (value - r.min(g).min(b)).max(lanes.splat(LEAST_CHROMA));
            let gain = (value / chroma).min(lanes.splat(factor));
            [
                (r - value).mul_add(gain, value),
                (g - value).mul_add(gain, value),
                (b - value).mul_add(gain, value),
            ]
        },
    );
}

/// In two passes, because a pixel is one long chain of dependent instructions. The processor overlaps more of
/// the shorter chains, and each pass's constants fit in the registers.
#[inline(always)]
fn turn_hues<L: Lanes>(lanes: L, row: &mut Row, hue: Hue) {
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |rgb| hue.take_apart(lanes, rgb),
    );
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |parts| hue.put_together(lanes, parts),
    );
}

#[inline(always)]
fn blend_with_grey<L: Lanes>(lanes: L, row: &mut Row, factor: f32) {
    let [red, green, blue] = GREY_WEIGHTS.map(|weight| weight * (1.0 - factor));
    let factor = lanes.splat(factor);
    update_rgb(
        lanes,
        row,
        #[inline(always)]
        |[r, g, b]| {
            let grey = r.mul_add(lanes.splat(red), g.mul_add(lanes.splat(green), b * lanes.splat(blue)));
            [
                saturate(lanes, r.mul_add(factor, grey)),
                saturate(lanes, g.mul_add(factor, grey)),
                saturate(lanes, b.mul_add(factor, grey)),
            ]
        },
    );
}

#[inline(always)]
fn solarize<L: Lanes>(lanes: L, row: &mut Row, threshold: f32) {
    update(
        lanes,
        row.values,
        #[inline(always)]
        |x| x.if_at_least(lanes.splat(threshold), lanes.splat(1.0) - x, x),
    );
}

#[inline(always)]
fn posterize<L: Lanes>(lanes: L, row: &mut Row, levels: f32) {
    update(
        lanes,
        row.values,
        #[inline(always)]
        |x| {
            let level = ((x + lanes.splat(TIE_BREAK)) * lanes.splat(levels)).floor();
            level.max(lanes.splat(0.0)).min(lanes.splat(levels - 1.0)) * lanes.splat(1.0 / levels)
        },
    );
}

#[inline(always)]
fn solarize_add<L: Lanes>(lanes: L, row: &mut Row, amount: f32) {
    update(
        lanes,
        row.values,
        #[inline(always)]
        |x| x.if_at_least(lanes.splat(0.5 - TIE_BREAK), x, saturate(lanes, x + lanes.splat(amount))),
    );
}

#[inline(always)]
fn keep_bits<L: Lanes>(lanes: L, row: &mut Row, spacing: f32) {
    let (scale, half) = (lanes.splat(255.0 / spacing), lanes.splat((0.5 + 255.0 * TIE_BREAK) / spacing));
    update(
        lanes,
        row.values,
        #[inline(always)]
        |x| saturate(lanes, x).mul_add(scale, half).floor() * lanes.splat(spacing / 255.0),
    );
}

fn add_noise(row: &mut Row, y: usize, mean: f32, sigma: f32, seed: u32) {
    let width = row.width;
    for (channel, plane) in row.planes().enumerate() {
        for (x, value) in plane[..width].iter_mut().enumerate() {
            let index = ((y * width + x) * 3 + channel) as u32;
            *value = (*value + mean + sigma * noise(seed, index)).clamp(0.0, 1.0);
        }
    }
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
