//! Random numbers for each pixel.
//!
//! A value of noise is a hash of its place, so the shaders make the same one in any order.

use std::f32::consts::{LN_2, TAU};

use fearless_simd::prelude::*;

use super::power::{log2, polynomial};
use crate::cpu::lanes::Cpu;
use crate::simd::dispatch::with_simd;

/// How many values are made at a time. They stay on the stack.
const RUN: usize = 128;
/// The series of `sin(x) / x`, in the square of `x`.
const SINE_TERMS: [f32; 5] = [1.0, -1.0 / 6.0, 1.0 / 120.0, -1.0 / 5040.0, 1.0 / 362_880.0];

/// The noise of one channel, for consecutive pixels.
#[derive(Clone, Copy)]
pub(super) struct NoiseRow {
    pub seed: u32,
    pub first_pixel: usize,
    pub channel: usize,
    /// Whether it is standard normal. If not, it is uniform from 0 to 1.
    pub is_normal: bool,
}

impl NoiseRow {
    /// Replaces the values by noise.
    pub fn fill(self, cpu: Cpu, values: &mut [f32]) {
        self.for_each_run(cpu, values, <[f32]>::copy_from_slice);
    }

    /// Adds `mean` and `sigma` times the noise, and clamps.
    pub fn add(self, cpu: Cpu, values: &mut [f32], mean: f32, sigma: f32) {
        self.for_each_run(cpu, values, |values, noise| {
            for (value, noise) in values.iter_mut().zip(noise) {
                *value = (*value + mean + sigma * noise).clamp(0.0, 1.0);
            }
        });
    }

    fn for_each_run(mut self, cpu: Cpu, values: &mut [f32], apply: impl Fn(&mut [f32], &[f32])) {
        let mut noise = [0.0; RUN];
        for values in values.chunks_mut(RUN) {
            self.make(cpu, values.len(), &mut noise);
            apply(values, &noise[..values.len()]);
            self.first_pixel += RUN;
        }
    }

    fn make(self, cpu: Cpu, len: usize, noise: &mut [f32; RUN]) {
        with_simd!(make_noise, cpu.simd.level, simd => make_noise(simd, self, len, noise));
    }
}

/// Fills at least `len` values of `noise`.
#[inline(always)]
fn make_noise<S: Simd>(simd: S, row: NoiseRow, len: usize, noise: &mut [f32; RUN]) {
    let lanes = S::f32s::LEN;
    let noise = &mut noise[..len.next_multiple_of(lanes)];
    let first = (3 * row.first_pixel + row.channel) as u32;
    let mut indices = S::u32s::from_fn(simd, |lane| first.wrapping_add(3 * lane as u32));
    // This takes two passes, so that the processor can overlap more of the long chains.
    for place in noise.chunks_exact_mut(lanes) {
        let bits = hash::<S>(hash::<S>(indices) ^ row.seed);
        bits.bitcast::<S::f32s>().store_slice(place);
        indices += 3 * lanes as u32;
    }
    for place in noise.chunks_exact_mut(lanes) {
        let bits = S::f32s::from_slice(simd, place).bitcast();
        let values = if row.is_normal {
            normal(simd, bits)
        } else {
            fraction::<S>(bits)
        };
        values.store_slice(place);
    }
}

/// Returns standard normal values, by Box and Muller's transform of two hashes.
#[inline(always)]
fn normal<S: Simd>(simd: S, bits: S::u32s) -> S::f32s {
    let radius = (log2(simd, fraction::<S>(bits)) * (-2.0 * LN_2)).sqrt();
    // The cosine is the sine of the complementary angle, whose series converges quickly.
    let turns = fraction::<S>(hash::<S>(bits)) - 0.5;
    let angle = turns.abs().mul_add(-TAU, TAU / 4.0);
    radius * angle * polynomial(simd, SINE_TERMS, angle * angle)
}

/// Returns numbers above 0 and below 1, from the top 23 bits.
#[inline(always)]
fn fraction<S: Simd>(bits: S::u32s) -> S::f32s {
    let top: S::i32s = (bits >> 9).bitcast();
    (top.to_float::<S::f32s>() + 0.5) * (1.0 / (1 << 23) as f32)
}

/// Mixes the bits, by one step of a PCG generator.
#[inline(always)]
fn hash<S: Simd>(input: S::u32s) -> S::u32s {
    let state = input * 747_796_405 + 2_891_336_453;
    let word = ((state >> ((state >> 28) + 4)) ^ state) * 277_803_737;
    (word >> 22) ^ word
}
