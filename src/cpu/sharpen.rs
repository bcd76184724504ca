//! The 3×3 stencil of `adjust_sharpness`.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::rows::{Rows, WIDEST, saturate};
use super::sweep::{Reader, Sink};
use crate::image::Size;

pub(super) fn run(reader: &Reader, factor: f32, [recent, output, sums, _]: &mut [Rows; 4], sink: &mut Sink) {
    let Size { height, width } = reader.size();
    reader.shape(recent, 3);
    reader.shape(output, 1);
    // Room to read one vector past each end.
    sums.reshape(Size { height: 1, width: recent.stride + 2 * WIDEST }, 1);
    reader.read(0, &mut recent.row_mut(0));
    for y in 0..height {
        if y + 1 < height {
            reader.read(y + 1, &mut recent.row_mut((y + 1) % 3));
        }
        let mut row = output.row_mut(0);
        row.values.copy_from_slice(recent.row(y % 3));
        // The border stays as it is.
        if y > 0 && y + 1 < height {
            for (channel, plane) in row.planes().enumerate() {
                let around =
                    [0, 1, 2].map(|slot| &recent.row(slot)[channel * recent.stride..][..recent.stride]);
                let ends = (plane[0], plane[width - 1]);
                dispatch!(reader.level, simd => sharpen(simd, plane, around, sums.values_mut(), factor));
                (plane[0], plane[width - 1]) = ends;
            }
        }
        sink(y, &mut row);
    }
}

#[inline(always)]
fn sharpen<S: Simd>(
    simd: S,
    plane: &mut [f32],
    [a, b, c]: [&[f32]; 3],
    column_sums: &mut [f32],
    factor: f32,
) {
    let lanes = S::f32s::LEN;
    let load = |values: &[f32], x: usize| S::f32s::from_slice(simd, &values[x..x + lanes]);
    for x in (0..plane.len()).step_by(lanes) {
        (load(a, x) + load(b, x) + load(c, x)).store_slice(&mut column_sums[WIDEST + x..][..lanes]);
    }
    for x in (0..plane.len()).step_by(lanes) {
        let centre = load(plane, x);
        let box_sum = load(column_sums, WIDEST + x - 1)
            + load(column_sums, WIDEST + x)
            + load(column_sums, WIDEST + x + 1);
        let blurred = centre.mul_add(4.0, box_sum) * (1.0 / 13.0);
        saturate(simd, (centre - blurred).mul_add(factor, blurred)).store_slice(&mut plane[x..x + lanes]);
    }
}
