//! A weighted sum of any of a pixel's neighbours.

use super::neighbours::{Neighbours, filter_planes};
use super::{SamplerBuffers, Sink};
use crate::augment::{Border, Stencil};
use crate::cpu::lanes::{Floats, Lanes, saturate, update, with_lanes};
use crate::cpu::reader::RowReader;

pub(super) fn run(
    reader: &RowReader,
    stencil: &Stencil,
    [ring, line, ..]: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    let radius = stencil.radius();
    filter_planes(
        reader,
        radius,
        Border::Reflect,
        [ring, line],
        sink,
        |around, plane| {
            with_lanes!(reader.cpu, lanes => add_taps(lanes, stencil, radius, around, plane));
        },
    );
}

#[inline(always)]
fn add_taps<L: Lanes>(
    lanes: L,
    stencil: &Stencil,
    radius: usize,
    around: &Neighbours,
    plane: &mut [f32],
) {
    plane.fill(0.0);
    for tap in &stencil.taps {
        let row = around.row(radius.wrapping_add_signed(tap.down));
        let values = &row[radius.wrapping_add_signed(tap.right)..];
        let weight = lanes.splat(tap.weight);
        for (sum, values) in plane
            .chunks_exact_mut(L::COUNT)
            .zip(values.chunks_exact(L::COUNT))
        {
            lanes
                .load(values)
                .mul_add(weight, lanes.load(sum))
                .store(sum);
        }
    }
    if stencil.clamps {
        update(
            lanes,
            plane,
            #[inline(always)]
            |sum| saturate(lanes, sum),
        );
    }
}
