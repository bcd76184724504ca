//! Samples the view at any places.
//!
//! For each row of the output, `places` says where its pixels lie in the view, `taps` turns those
//! places into pixels and weights, and `gather` adds the pixels up. Only the last is not all
//! vectors.

mod gather;
mod places;
mod taps;

use fearless_simd::prelude::*;

use self::gather::{RUN, TapRun, read_interleaved, sum_planar};
use self::places::SourcePlaces;
use self::taps::PlaceTaps;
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
            1 => sample_planar::<_, 1>(simd, input, row),
            2 if is_interleaved => sample_interleaved::<_, 2>(simd, input, row),
            2 => sample_planar::<_, 2>(simd, input, row),
            _ => sample_interleaved::<_, CUBIC>(simd, input, row),
        });
        sink(y, row);
    }
}

#[inline(always)]
fn sample_planar<S: Simd, const TAPS: usize>(simd: S, input: &WarpInput, row: &mut Row) {
    for left in (0..row.width).step_by(S::f32s::LEN) {
        let taps = input.taps_at::<S, TAPS>(simd, left);
        let sums = sum_planar(simd, input.image, &taps);
        store::<S>(input.warp, sums, taps.inside(simd), row, left);
    }
}

#[inline(always)]
fn sample_interleaved<S: Simd, const TAPS: usize>(simd: S, input: &WarpInput, row: &mut Row) {
    let lanes = S::f32s::LEN;
    let mut run = TapRun::<TAPS>::new();
    let mut inside = [0.0; RUN];
    for left in (0..row.width).step_by(RUN) {
        let count = RUN.min(row.width - left);
        for at in (0..count).step_by(lanes) {
            let taps = input.taps_at::<S, TAPS>(simd, left + at);
            run.keep(simd, at, &taps, input.size.width);
            taps.inside(simd).store_slice(&mut inside[at..at + lanes]);
        }
        run.gather(simd, input.image, count);
        for at in (0..count).step_by(lanes) {
            let inside = S::f32s::from_slice(simd, &inside[at..at + lanes]);
            store::<S>(input.warp, run.sums_at(simd, at), inside, row, left + at);
        }
    }
}

impl WarpInput<'_> {
    /// Returns the taps of the vector of pixels that begins at the column `left`.
    #[inline(always)]
    fn taps_at<S: Simd, const TAPS: usize>(&self, simd: S, left: usize) -> PlaceTaps<S, TAPS> {
        let [across, down] = self.places;
        let x = S::f32s::from_slice(simd, &across[left..left + S::f32s::LEN]);
        let y = S::f32s::from_slice(simd, &down[left..left + S::f32s::LEN]);
        PlaceTaps::new(simd, self.warp, [x, y], self.size)
    }
}

/// Blends the sums with the fill, by the share of their weights that was `inside`, and stores them.
#[inline(always)]
fn store<S: Simd>(warp: &Warp, sums: [S::f32s; 3], inside: S::f32s, row: &mut Row, left: usize) {
    for (channel, plane) in row.planes().enumerate() {
        let mut value = sums[channel];
        if let Some(fill) = warp.fill {
            let fill = fill[channel];
            value = match warp.edge {
                WarpEdge::Padded(Border::Fill) => inside.mul_add(-fill, value + fill),
                _ => (value - fill).mul_add(inside, fill),
            };
        }
        if warp.clamps {
            value = value.max(0.0).min(1.0);
        }
        value.store_slice(&mut plane[left..left + S::f32s::LEN]);
    }
}
