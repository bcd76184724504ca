//! Adds up the pixels that a vector of places has around it.
//!
//! From planes, that takes a load for every value. With the channels interleaved, one load gets a
//! whole row of a place's taps.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8};

use super::taps::Tap;
use crate::augment::Border;
use crate::cpu::lanes::{WIDEST, with_lanes};
use crate::cpu::reader::RowReader;
use crate::cpu::rows::Rows;
use crate::image::Size;

/// The values of an interleaved pixel.
const PIXEL: usize = 4;
/// The pixels of border on each side of an interleaved row.
const MARGIN: usize = 3;

/// Fills `image` with pixels of [`PIXEL`] values, and a [`MARGIN`] on each side.
pub(super) fn read_interleaved(
    reader: &RowReader,
    border: Border,
    spare: &mut Rows,
    image: &mut Rows,
) {
    let Size { height, width } = reader.size();
    reader.shape(spare, 1);
    image.reshape(
        Size {
            height,
            width: PIXEL * (width + 2 * MARGIN),
        },
        1,
    );
    for y in 0..height {
        reader.read(y, &mut spare.row_mut(0));
        let planes = [0, 1, 2].map(|channel| spare.plane(0, channel));
        let (pixels, _) = image.row_mut(y).values.as_chunks_mut::<PIXEL>();
        with_lanes!(reader.cpu, _lanes => interleave(planes, &mut pixels[MARGIN..][..width]));
        for x in (0..MARGIN).chain(MARGIN + width..width + 2 * MARGIN) {
            pixels[x] = pixels[MARGIN + border.fold(x as isize - MARGIN as isize, width)];
        }
    }
}

#[inline(always)]
fn interleave([red, green, blue]: [&[f32]; 3], pixels: &mut [[f32; PIXEL]]) {
    for (((pixel, &red), &green), &blue) in pixels.iter_mut().zip(red).zip(green).zip(blue) {
        *pixel = [red, green, blue, 0.0];
    }
}

#[inline(always)]
pub(super) fn sum_planar<S: Simd, const TAPS: usize>(
    simd: S,
    image: &Rows,
    rows: &[Tap<S>; TAPS],
    columns: &[Tap<S>; TAPS],
) -> [S::f32s; 3] {
    let values = image.values();
    let pitch = image.pitch();
    let mut sums = [S::f32s::splat(simd, 0.0); 3];
    for &row in rows {
        for &column in columns {
            let weight = row.weight * column.weight;
            for (channel, sum) in sums.iter_mut().enumerate().take(image.channels) {
                let plane = &values[channel * image.stride..];
                let gathered = S::f32s::from_fn(simd, |lane| {
                    plane[row.index[lane] as usize * pitch + column.index[lane] as usize]
                });
                *sum = gathered.mul_add(weight, *sum);
            }
        }
    }
    sums
}

/// Returns the column of the first tap in an interleaved row, which begins with the margin.
#[inline(always)]
pub(super) fn first_interleaved<S: Simd, const TAPS: usize>(
    simd: S,
    at_x: S::f32s,
    width: usize,
) -> S::i32s {
    let last = width + 2 * MARGIN - TAPS;
    let first = at_x.floor() + (MARGIN + 1 - TAPS / 2) as f32;
    let clamped = first.max(S::f32s::splat(simd, 0.0)).min(last as f32);
    // Clamped again, because a huge width has no exact float.
    clamped.to_int::<S::i32s>().min(last as i32)
}

#[inline(always)]
pub(super) fn sum_interleaved<S: Simd, const TAPS: usize>(
    simd: S,
    image: &Rows,
    first_column: S::i32s,
    rows: &[Tap<S>; TAPS],
    columns: &[Tap<S>; TAPS],
) -> [S::f32s; 3] {
    let values = image.values();
    let pitch = image.pitch();
    let mut pixels = [[0.0; PIXEL]; WIDEST];
    for (lane, pixel) in pixels.iter_mut().enumerate().take(S::f32s::LEN) {
        let mut across = f32x4::splat(simd, 0.0);
        // One vector holds two neighbouring pixels of a row, so the rows are summed first.
        for pair in 0..TAPS / 2 {
            let mut down = f32x8::splat(simd, 0.0);
            for row in rows {
                let start = row.index[lane] as usize * pitch
                    + (first_column[lane] as usize + 2 * pair) * PIXEL;
                down = f32x8::from_slice(simd, &values[start..start + 2 * PIXEL])
                    .mul_add(row.weight[lane], down);
            }
            let (left, right) = down.split();
            across = left.mul_add(columns[2 * pair].weight[lane], across);
            across = right.mul_add(columns[2 * pair + 1].weight[lane], across);
        }
        across.store_slice(pixel);
    }
    let mut sums = [S::f32s::splat(simd, 0.0); 3];
    for (channel, sum) in sums.iter_mut().enumerate() {
        *sum = S::f32s::from_fn(simd, |lane| pixels[lane][channel]);
    }
    sums
}
