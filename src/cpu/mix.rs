//! MixUp, CutMix and AugMix's blends.

use super::lanes::{Floats, Lanes, with_lanes};
use super::rows::Rows;
use super::sweep::{Reader, Sink};
use crate::image::Rect;

pub(super) fn run(
    own: &Reader,
    partner: &Reader,
    weight: f32,
    rect: Option<Rect>,
    [ours, theirs, ..]: &mut [Rows; 4],
    sink: &mut Sink,
) {
    own.shape(ours, 1);
    partner.shape(theirs, 1);
    for y in 0..own.size().height {
        let (mut ours, mut theirs) = (ours.row_mut(0), theirs.row_mut(0));
        own.read(y, &mut ours);
        if rect.is_none_or(|rect| rect.rows().contains(&y)) {
            partner.read(y, &mut theirs);
            match rect {
                Some(rect) => {
                    ours.planes()
                        .zip(theirs.planes())
                        .for_each(|(to, from)| to[rect.columns()].copy_from_slice(&from[rect.columns()]));
                }
                None => with_lanes!(own.cpu, lanes => blend(lanes, ours.values, theirs.values, weight)),
            }
        }
        sink(y, &mut ours);
    }
}

#[inline(always)]
fn blend<L: Lanes>(lanes: L, ours: &mut [f32], theirs: &[f32], weight: f32) {
    for (ours, theirs) in ours.chunks_exact_mut(L::COUNT).zip(theirs.chunks_exact(L::COUNT)) {
        let theirs = lanes.load(theirs);
        (lanes.load(ours) - theirs).mul_add(lanes.splat(weight), theirs).store(ours);
    }
}
