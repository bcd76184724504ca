//! Samples the view at any places.
//!
//! For each row of the output, `places` says where its pixels lie in the view, `taps` turns those
//! places into pixels and weights, and `gather` adds the pixels up. Only the last is not all
//! vectors.

mod gather;
mod places;
mod taps;

use fearless_simd::prelude::*;

use self::gather::{first_interleaved, read_interleaved, sum_interleaved, sum_planar};
use self::places::SourcePlaces;
use self::taps::{folded, taps_around, total_weight};
use super::{SamplerBuffers, Sink};
use crate::augment::{Border, Warp, WarpEdge};
use crate::cpu::reader::RowReader;
use crate::cpu::rows::{Row, Rows};
use crate::image::Size;
use crate::simd::dispatch::with_simd;

/// The taps of a cubic along one axis.
const CUBIC: usize = 4;

/// What a row is sampled from.
struct WarpInput<'a> {
    warp: &'a Warp,
    image: &'a Rows,
    size: Size,
    /// The row's places: across, and then down.
    places: [&'a [f32]; 2],
}

pub(super) fn run(
    reader: &RowReader,
    warp: &Warp,
    [image, output, row_places, _]: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    // A row of the output may cross every row of the input, so all of that is read first.
    let is_interleaved = warp.taps() == CUBIC || (warp.taps() == 2 && reader.channels == 3);
    if is_interleaved {
        read_interleaved(reader, warp.border(), output, image);
    } else {
        reader.read_all(image);
    }
    output.reshape_to_row(warp.size.width, reader.channels);
    row_places.reshape_to_row(warp.size.width, 2);
    let places = SourcePlaces::new(warp);
    for y in 0..warp.size.height {
        places.write(reader.cpu, y, &mut row_places.row_mut(0));
        let places = [0, 1].map(|axis| row_places.plane(0, axis));
        let input = &WarpInput {
            warp,
            image,
            size: reader.size(),
            places,
        };
        let row = &mut output.row_mut(0);
        with_simd!(warp, reader.cpu.simd.level, simd => match warp.taps() {
            1 => sample_row::<_, 1, false>(simd, input, row),
            2 if is_interleaved => sample_row::<_, 2, true>(simd, input, row),
            2 => sample_row::<_, 2, false>(simd, input, row),
            _ => sample_row::<_, CUBIC, true>(simd, input, row),
        });
        sink(y, row);
    }
}

#[inline(always)]
fn sample_row<S: Simd, const TAPS: usize, const IS_INTERLEAVED: bool>(
    simd: S,
    input: &WarpInput,
    row: &mut Row,
) {
    let WarpInput {
        warp,
        image,
        size,
        places: [across, down],
    } = *input;
    let lanes = S::f32s::LEN;
    for left in (0..row.width).step_by(lanes) {
        let at_x = folded(
            simd,
            warp.border(),
            S::f32s::from_slice(simd, &across[left..left + lanes]),
            size.width,
        );
        let at_y = folded(
            simd,
            warp.border(),
            S::f32s::from_slice(simd, &down[left..left + lanes]),
            size.height,
        );
        let columns = taps_around::<S, TAPS>(simd, warp, at_x, size.width);
        let rows = taps_around::<S, TAPS>(simd, warp, at_y, size.height);
        let sums = if IS_INTERLEAVED {
            let first_column = first_interleaved::<S, TAPS>(simd, at_x, size.width);
            sum_interleaved(simd, image, first_column, &rows, &columns)
        } else {
            sum_planar(simd, image, &rows, &columns)
        };
        // The share of the weights that lies inside the view.
        let inside = total_weight(simd, &rows) * total_weight(simd, &columns);
        for (channel, plane) in row.planes().enumerate() {
            let mut value = sums[channel];
            if let Some(fill) = warp.fill {
                let fill = fill[channel];
                value = match warp.edge {
                    WarpEdge::Padded(Border::Fill) => inside.mul_add(-fill, value + fill),
                    _ => (value - fill).mul_add(inside, fill),
                };
            }
            if TAPS == CUBIC && warp.clamps {
                value = value.max(0.0).min(1.0);
            }
            value.store_slice(&mut plane[left..left + lanes]);
        }
    }
}
