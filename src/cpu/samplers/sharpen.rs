//! The 3×3 stencil of `adjust_sharpness`.

use super::{SamplerBuffers, Sink};
use crate::cpu::lanes::{Floats, Lanes, WIDEST, saturate, with_lanes};
use crate::cpu::reader::RowReader;
use crate::image::Size;

pub(super) fn run(
    reader: &RowReader,
    factor: f32,
    [recent, output, sums, _]: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    let Size { height, width } = reader.size();
    // The input's row `y` is in this ring's row `y % 3`.
    reader.shape(recent, 3);
    reader.shape(output, 1);
    // There is room to read one vector past each end.
    sums.reshape_to_row(recent.stride + 2 * WIDEST, 1);

    reader.read(0, &mut recent.row_mut(0));
    for y in 0..height {
        if y + 1 < height {
            reader.read(y + 1, &mut recent.row_mut((y + 1) % 3));
        }
        let mut row = output.row_mut(0);
        row.values.copy_from_slice(recent.row(y % 3));
        // The image's border stays as it is.
        if y > 0 && y + 1 < height {
            for (channel, plane) in row.planes().enumerate() {
                let around = [0, 1, 2].map(|slot| recent.plane(slot, channel));
                let first = plane[0];
                let last = plane[width - 1];
                with_lanes!(
                    reader.cpu,
                    lanes => sharpen(lanes, plane, around, sums.values_mut(), factor)
                );
                plane[0] = first;
                plane[width - 1] = last;
            }
        }
        sink(y, &mut row);
    }
}

/// Scales each value's distance from a blur in which it weighs 5 and each neighbour 1.
#[inline(always)]
fn sharpen<L: Lanes>(
    lanes: L,
    plane: &mut [f32],
    [a, b, c]: [&[f32]; 3],
    column_sums: &mut [f32],
    factor: f32,
) {
    // Each sum down a column serves three pixels.
    for x in (0..plane.len()).step_by(L::COUNT) {
        let sum = lanes.load(&a[x..]) + lanes.load(&b[x..]) + lanes.load(&c[x..]);
        sum.store(&mut column_sums[WIDEST + x..]);
    }
    for x in (0..plane.len()).step_by(L::COUNT) {
        let centre = lanes.load(&plane[x..]);
        let sums = &column_sums[WIDEST + x - 1..];
        let box_sum = lanes.load(sums) + lanes.load(&sums[1..]) + lanes.load(&sums[2..]);
        let blurred = centre.mul_add(lanes.splat(4.0), box_sum) * lanes.splat(1.0 / 13.0);
        let sharpened = (centre - blurred).mul_add(lanes.splat(factor), blurred);
        saturate(lanes, sharpened).store(&mut plane[x..]);
    }
}
