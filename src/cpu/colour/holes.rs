//! The colour instructions that overwrite rectangles.

use super::noise::NoiseRow;
use crate::augment::{Erasure, HoleFill, Holes};
use crate::cpu::lanes::Cpu;
use crate::cpu::rows::Row;
use crate::image::Rect;

pub(super) fn erase(cpu: Cpu, row: &mut Row, y: usize, rect: Rect, erasure: Erasure) {
    if !rect.rows().contains(&y) {
        return;
    }
    let first_pixel = (y - rect.top) * rect.width;
    for (channel, plane) in row.planes().enumerate() {
        let values = &mut plane[rect.columns()];
        match erasure {
            Erasure::Value(colour) => values.fill(colour[channel]),
            Erasure::Noise(seed) => NoiseRow {
                seed,
                first_pixel,
                channel,
                is_normal: true,
            }
            .fill(cpu, values),
        }
    }
}

pub(super) fn cut_holes(cpu: Cpu, row: &mut Row, y: usize, holes: &Holes) {
    for index in holes.near_row(y) {
        let rect = holes.rects[index];
        if !rect.rows().contains(&y) {
            continue;
        }
        for (channel, plane) in row.planes().enumerate() {
            let values = &mut plane[rect.columns()];
            let noise_from = |first_pixel| NoiseRow {
                seed: holes.seed,
                first_pixel,
                channel,
                is_normal: false,
            };
            match holes.fill {
                HoleFill::Constant(colour) => values.fill(colour[channel]),
                HoleFill::Noise => noise_from(y * holes.size.width + rect.left).fill(cpu, values),
                HoleFill::RandomColor => {
                    // A hole's colour is the noise of the pixel that has the hole's number.
                    let mut colour = [0.0];
                    noise_from(index).fill(cpu, &mut colour);
                    values.fill(colour[0]);
                }
            }
        }
    }
}
