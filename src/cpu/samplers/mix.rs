//! MixUp, CutMix and AugMix's blends.

use super::{SamplerBuffers, Sink};
use crate::cpu::lanes::{Floats, Lanes, with_lanes};
use crate::cpu::reader::RowReader;
use crate::image::Rect;

/// Takes the partner inside `rect` or, without one, everywhere by `1 - weight`.
pub(super) fn run(
    own: &RowReader,
    partner: &RowReader,
    weight: f32,
    rect: Option<Rect>,
    [ours, theirs, ..]: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    own.shape(ours, 1);
    partner.shape(theirs, 1);
    let ours = &mut ours.row_mut(0);
    let theirs = &mut theirs.row_mut(0);
    for y in 0..own.size().height {
        own.read(y, ours);
        match rect {
            None => {
                partner.read(y, theirs);
                with_lanes!(own.cpu, lanes => blend(lanes, ours.values, theirs.values, weight));
            }
            Some(rect) if rect.rows().contains(&y) => {
                partner.read(y, theirs);
                for (to, from) in ours.planes().zip(theirs.planes()) {
                    to[rect.columns()].copy_from_slice(&from[rect.columns()]);
                }
            }
            Some(_) => {}
        }
        sink(y, ours);
    }
}

#[inline(always)]
fn blend<L: Lanes>(lanes: L, ours: &mut [f32], theirs: &[f32], weight: f32) {
    for (ours, theirs) in ours
        .chunks_exact_mut(L::COUNT)
        .zip(theirs.chunks_exact(L::COUNT))
    {
        let theirs = lanes.load(theirs);
        let difference = lanes.load(ours) - theirs;
        difference.mul_add(lanes.splat(weight), theirs).store(ours);
    }
}
