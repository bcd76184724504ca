//! Filters down the columns, then along the rows.
//!
//! Filtering along a row would gather from scattered places. Instead a band of rows is transposed,
//! so that a vector holds one column of them and each weight multiplies a whole vector.

use fearless_simd::dispatch;
use fearless_simd::prelude::*;

use super::rows::{Rows, WIDEST, saturate};
use super::sweep::{Reader, Sink};
use crate::augment::Taps;
use crate::image::Size;

const BAND: usize = WIDEST;
/// Bounds the memory for a filter that spans very many rows, at the cost of reading them again.
const MOST_REMEMBERED: usize = 256;

pub(super) fn run(
    reader: &Reader,
    [down, along]: [&Taps; 2],
    fill: [f32; 3],
    clamp: bool,
    working: &mut [Rows; 4],
    sink: &mut Sink,
) {
    let [recent, band, transposed, output] = working;
    let (level, height) = (reader.level, down.starts.len());
    // Consecutive output rows share at most this many input rows, which are then read once.
    let remembered = down.count.clamp(2, MOST_REMEMBERED);
    reader.shape(recent, remembered);
    reader.shape(band, BAND);
    transposed.reshape(Size { height: band.stride, width: WIDEST }, 1);
    output.reshape(Size { height: BAND, width: along.starts.len() }, reader.channels);
    let mut held = vec![usize::MAX; remembered];

    for top in (0..height).step_by(BAND) {
        let band_height = BAND.min(height - top);
        for y in 0..band_height {
            let mut row = band.row_mut(y);
            let Some((start, weights)) = down.get(top + y) else {
                row.planes().zip(fill).for_each(|(plane, fill)| plane.fill(fill));
                continue;
            };
            for (pair, weights) in weights.chunks(2).enumerate() {
                let sources = [0, weights.len() - 1].map(|tap| start + 2 * pair + tap);
                for source in sources {
                    if std::mem::replace(&mut held[source % remembered], source) != source {
                        reader.read(source, &mut recent.row_mut(source % remembered));
                    }
                }
                let weights = [weights[0], weights.get(1).copied().unwrap_or(0.0)];
                let sources = sources.map(|source| recent.row(source % remembered));
                dispatch!(level, simd => add_rows(simd, row.values, sources, weights, pair == 0));
            }
        }
        dispatch!(level, simd => filter_band(simd, band, along, fill, clamp, transposed.values_mut(), output));
        (0..band_height).for_each(|y| sink(top + y, &mut output.row_mut(y)));
    }
}

#[inline(always)]
fn add_rows<S: Simd>(
    simd: S,
    sums: &mut [f32],
    [a, b]: [&[f32]; 2],
    [weight_a, weight_b]: [f32; 2],
    is_first: bool,
) {
    let lanes = S::f32s::LEN;
    for ((sums, a), b) in sums.chunks_exact_mut(lanes).zip(a.chunks_exact(lanes)).zip(b.chunks_exact(lanes)) {
        let so_far = if is_first { S::f32s::splat(simd, 0.0) } else { S::f32s::from_slice(simd, sums) };
        S::f32s::from_slice(simd, a)
            .mul_add(weight_a, S::f32s::from_slice(simd, b).mul_add(weight_b, so_far))
            .store_slice(sums);
    }
}

#[inline(always)]
fn filter_band<S: Simd>(
    simd: S,
    band: &Rows,
    along: &Taps,
    fill: [f32; 3],
    clamp: bool,
    columns: &mut [f32],
    output: &mut Rows,
) {
    let lanes = S::f32s::LEN;
    let zero = S::f32s::splat(simd, 0.0);
    let (pitch, stride) = (output.pitch(), output.stride);
    for top in (0..BAND).step_by(lanes) {
        for (channel, &fill) in fill.iter().enumerate().take(band.channels) {
            let plane = &band.values()[top * band.pitch() + channel * band.stride..];
            for (block, columns) in columns[..band.stride * lanes].chunks_exact_mut(lanes * lanes).enumerate()
            {
                let mut tile = [zero; WIDEST];
                for (y, row) in tile.iter_mut().enumerate().take(lanes) {
                    *row = S::f32s::from_slice(simd, &plane[y * band.pitch() + block * lanes..][..lanes]);
                }
                for (column, place) in transpose::<S>(tile).iter().zip(columns.chunks_exact_mut(lanes)) {
                    column.store_slice(place);
                }
            }
            let plane = &mut output.values_mut()[top * pitch + channel * stride..];
            for left in (0..along.starts.len()).step_by(lanes) {
                let mut tile = [S::f32s::splat(simd, fill); WIDEST];
                for (x, sum) in (left..along.starts.len()).zip(&mut tile[..lanes]) {
                    let Some((start, weights)) = along.get(x) else { continue };
                    let mut total = zero;
                    for (&weight, column) in weights.iter().zip(columns[start * lanes..].chunks_exact(lanes))
                    {
                        total = S::f32s::from_slice(simd, column).mul_add(weight, total);
                    }
                    *sum = if clamp { saturate(simd, total) } else { total };
                }
                for (y, row) in transpose::<S>(tile).iter().enumerate().take(lanes) {
                    row.store_slice(&mut plane[y * pitch + left..][..lanes]);
                }
            }
        }
    }
}

/// Transposes the square made of as many vectors as one has lanes.
#[inline(always)]
fn transpose<S: Simd>(mut tile: [S::f32s; WIDEST]) -> [S::f32s; WIDEST] {
    let lanes = S::f32s::LEN;
    for _ in 0..lanes.ilog2() {
        let before = tile;
        for index in 0..lanes / 2 {
            (tile[2 * index], tile[2 * index + 1]) = before[index].interleave(before[index + lanes / 2]);
        }
    }
    tile
}
