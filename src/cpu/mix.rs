//! MixUp and CutMix.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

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
                None => dispatch!(own.level, simd => blend(simd, ours.values, theirs.values, weight)),
            }
        }
        sink(y, &mut ours);
    }
}

#[inline(always)]
fn blend<S: Simd>(simd: S, ours: &mut [f32], theirs: &[f32], weight: f32) {
    for (ours, theirs) in ours.chunks_exact_mut(S::f32s::LEN).zip(theirs.chunks_exact(S::f32s::LEN)) {
        let theirs = S::f32s::from_slice(simd, theirs);
        (S::f32s::from_slice(simd, ours) - theirs).mul_add(weight, theirs).store_slice(ours);
    }
}
