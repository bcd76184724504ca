//! The 3×3 stencil of `adjust_sharpness`.

use super::lanes::{Floats, Lanes, WIDEST, saturate, with_lanes};
use super::rows::Rows;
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
                with_lanes!(reader.cpu, lanes => sharpen(lanes, plane, around, sums.values_mut(), factor));
                (plane[0], plane[width - 1]) = ends;
            }
        }
        sink(y, &mut row);
    }
}

#[inline(always)]
fn sharpen<L: Lanes>(
    lanes: L,
    plane: &mut [f32],
    [a, b, c]: [&[f32]; 3],
    column_sums: &mut [f32],
    factor: f32,
) {
    for x in (0..plane.len()).step_by(L::COUNT) {
        (lanes.load(&a[x..]) + lanes.load(&b[x..]) + lanes.load(&c[x..]))
            .store(&mut column_sums[WIDEST + x..]);
    }
    for x in (0..plane.len()).step_by(L::COUNT) {
        let (centre, sums) = (lanes.load(&plane[x..]), &column_sums[WIDEST + x - 1..]);
        let box_sum = lanes.load(sums) + lanes.load(&sums[1..]) + lanes.load(&sums[2..]);
        let blurred = centre.mul_add(lanes.splat(4.0), box_sum) * lanes.splat(1.0 / 13.0);
        saturate(lanes, (centre - blurred).mul_add(lanes.splat(factor), blurred)).store(&mut plane[x..]);
    }
}
