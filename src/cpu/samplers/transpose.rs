//! Swaps the rows and the columns.

use super::{SamplerBuffers, Sink};
use crate::cpu::lanes::{Lanes, WIDEST, with_lanes};
use crate::cpu::reader::RowReader;
use crate::cpu::rows::Rows;
use crate::image::Size;

pub(super) fn run(reader: &RowReader, [image, band, ..]: &mut SamplerBuffers, sink: &mut Sink) {
    let Size { height, width } = reader.size();
    reader.read_all(image);
    // A band is made of one cache line from each of the image's rows.
    band.reshape(
        Size {
            height: WIDEST,
            width: height,
        },
        reader.channels,
    );
    for left in (0..width).step_by(WIDEST) {
        with_lanes!(reader.cpu, lanes => transpose_band(lanes, image, left, band));
        for y in left..width.min(left + WIDEST) {
            sink(y, &mut band.row_mut(y - left));
        }
    }
}

/// Fills the band's rows with the image's columns from `left` on.
#[inline(always)]
fn transpose_band<L: Lanes>(lanes: L, image: &Rows, left: usize, band: &mut Rows) {
    let height = band.width;
    let pitch = band.pitch();
    let in_squares = height - height % L::COUNT;
    for channel in 0..image.channels {
        let from = &image.values()[channel * image.stride + left..];
        let start = channel * band.stride;
        let to = &mut band.values_mut()[start..];
        for top in (0..in_squares).step_by(L::COUNT) {
            for x in (0..WIDEST).step_by(L::COUNT) {
                lanes.transpose(
                    &from[top * image.pitch() + x..],
                    image.pitch(),
                    &mut to[x * pitch + top..],
                    pitch,
                );
            }
        }
        for y in in_squares..height {
            for x in 0..WIDEST {
                to[x * pitch + y] = from[y * image.pitch() + x];
            }
        }
    }
}
