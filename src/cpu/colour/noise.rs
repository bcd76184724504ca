//! The colour instructions that depend on where a pixel is: noise and erasing.
//!
//! A value of noise is a hash of its place, so the shaders make the same one in any order.

use std::f32::consts::TAU;

use crate::augment::Erasure;
use crate::cpu::rows::Row;
use crate::image::Rect;

pub(super) fn add_noise(row: &mut Row, y: usize, mean: f32, sigma: f32, seed: u32) {
    let width = row.width;
    for (channel, plane) in row.planes().enumerate() {
        for (x, value) in plane[..width].iter_mut().enumerate() {
            let noisy = *value + mean + sigma * noise(seed, y * width + x, channel);
            *value = noisy.clamp(0.0, 1.0);
        }
    }
}

pub(super) fn erase(row: &mut Row, y: usize, rect: Rect, erasure: Erasure) {
    if !rect.rows().contains(&y) {
        return;
    }
    let pixels_above = (y - rect.top) * rect.width;
    for (channel, plane) in row.planes().enumerate() {
        for (x, value) in plane[rect.columns()].iter_mut().enumerate() {
            *value = match erasure {
                Erasure::Value(colour) => colour[channel],
                Erasure::Noise(seed) => noise(seed, pixels_above + x, channel),
            };
        }
    }
}

/// A standard normal value for a pixel's channel, by Box and Muller's transform of two hashes.
fn noise(seed: u32, pixel: usize, channel: usize) -> f32 {
    let index = (3 * pixel + channel) as u32;
    let first = hash(seed ^ hash(index));
    let second = hash(first);
    let radius = (-2.0 * fraction(first).ln()).sqrt();
    let angle = TAU * (fraction(second) - 0.5);
    radius * angle.cos()
}

/// A number above 0 and below 1, from the top 23 bits.
fn fraction(bits: u32) -> f32 {
    ((bits >> 9) as f32 + 0.5) / (1 << 23) as f32
}

/// One step of a PCG generator.
fn hash(input: u32) -> u32 {
    let state = input.wrapping_mul(747_796_405).wrapping_add(2_891_336_453);
    let word = ((state >> ((state >> 28) + 4)) ^ state).wrapping_mul(277_803_737);
    (word >> 22) ^ word
}
