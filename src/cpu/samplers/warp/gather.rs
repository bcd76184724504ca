//! Adds up the pixels that a vector of places has around it.
//!
//! From planes, that takes a load for every value. With the channels interleaved, one load gets a
//! whole row of a place's taps.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x8};

use super::taps::PlaceTaps;
use crate::augment::Border;
use crate::cpu::lanes::{WIDEST, with_lanes};
use crate::cpu::memory::prefetch;
use crate::cpu::reader::RowReader;
use crate::cpu::rows::Rows;
use crate::image::Size;

/// The values of an interleaved pixel.
const PIXEL: usize = 4;
/// The pixels of border on each side of an interleaved row.
const MARGIN: usize = 3;
/// How many pixels a [`TapRun`] holds.
pub(super) const RUN: usize = 8 * WIDEST;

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
    taps: &PlaceTaps<S, TAPS>,
) -> [S::f32s; 3] {
    let values = image.values();
    let pitch = image.pitch();
    let mut sums = [S::f32s::splat(simd, 0.0); 3];
    for row in taps.rows {
        for column in taps.columns {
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

/// The taps of a run of pixels in an interleaved image, and then their sums.
///
/// The loads mostly miss the nearest caches. With the taps worked out beforehand, their loop is
/// short enough for the processor to wait for many at once.
pub(super) struct TapRun<const TAPS: usize> {
    /// The first tap's column, in a row that begins with the margin.
    first_columns: [i32; RUN],
    rows: [[i32; RUN]; TAPS],
    row_weights: [[f32; RUN]; TAPS],
    column_weights: [[f32; RUN]; TAPS],
    pixels: [[f32; PIXEL]; RUN],
}

impl<const TAPS: usize> TapRun<TAPS> {
    #[inline(always)]
    pub fn new() -> Self {
        Self {
            first_columns: [0; RUN],
            rows: [[0; RUN]; TAPS],
            row_weights: [[0.0; RUN]; TAPS],
            column_weights: [[0.0; RUN]; TAPS],
            pixels: [[0.0; PIXEL]; RUN],
        }
    }

    /// Keeps the taps of one vector of pixels, the first of which is at `at` in the run.
    #[inline(always)]
    pub fn keep<S: Simd>(&mut self, simd: S, at: usize, taps: &PlaceTaps<S, TAPS>, width: usize) {
        let lanes = at..at + S::f32s::LEN;
        let last = width + 2 * MARGIN - TAPS;
        let first = taps.x.floor() + (MARGIN + 1 - TAPS / 2) as f32;
        let clamped = first.max(S::f32s::splat(simd, 0.0)).min(last as f32);
        // Clamped again, because a huge width has no exact float.
        let first = clamped.to_int::<S::i32s>().min(last as i32);
        first.store_slice(&mut self.first_columns[lanes.clone()]);
        for tap in 0..TAPS {
            let row = taps.rows[tap];
            row.index.store_slice(&mut self.rows[tap][lanes.clone()]);
            row.weight
                .store_slice(&mut self.row_weights[tap][lanes.clone()]);
            let column = taps.columns[tap];
            column
                .weight
                .store_slice(&mut self.column_weights[tap][lanes.clone()]);
        }
    }

    /// Adds up the taps of the first `count` pixels.
    #[inline(always)]
    pub fn gather<S: Simd>(&mut self, simd: S, image: &Rows, count: usize) {
        let values = image.values();
        let pitch = image.pitch();
        let below = (2 * pitch * size_of::<f32>()) as isize;
        for at in 0..count.min(RUN) {
            let mut across = f32x4::splat(simd, 0.0);
            // One vector holds two neighbouring pixels of a row, so the rows are summed first.
            for pair in 0..TAPS / 2 {
                let column = self.first_columns[at] as u32 as usize + 2 * pair;
                let mut down = f32x8::splat(simd, 0.0);
                for tap in 0..TAPS {
                    let start = self.rows[tap][at] as u32 as usize * pitch + column * PIXEL;
                    let two = &values[start..start + 2 * PIXEL];
                    if tap == TAPS - 1 {
                        // The next rows of the output mostly read what lies below this.
                        prefetch(two.as_ptr().cast::<u8>(), below);
                    }
                    let two = f32x8::from_slice(simd, two);
                    down = two.mul_add(self.row_weights[tap][at], down);
                }
                let (left, right) = down.split();
                across = left.mul_add(self.column_weights[2 * pair][at], across);
                across = right.mul_add(self.column_weights[2 * pair + 1][at], across);
            }
            across.store_slice(&mut self.pixels[at]);
        }
    }

    /// Returns each channel's sums for the vector of pixels that begins at `at`.
    #[inline(always)]
    pub fn sums_at<S: Simd>(&self, simd: S, at: usize) -> [S::f32s; 3] {
        let pixels = &self.pixels[at..at + S::f32s::LEN];
        let mut sums = [S::f32s::splat(simd, 0.0); 3];
        for (channel, sum) in sums.iter_mut().enumerate() {
            *sum = S::f32s::from_fn(simd, |lane| pixels[lane][channel]);
        }
        sums
    }
}
