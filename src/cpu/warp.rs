//! Affine and perspective sampling. Coordinates and weights are vectors; only the gathering is scalar.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16};

use super::lanes::WIDEST;
use super::rows::{Row, Rows};
use super::sweep::{Reader, Sink};
use crate::augment::{LEAST_DEPTH, Warp};
use crate::image::Size;
use crate::pipeline::runtime::named::with_simd;

const CUBIC: usize = 4;
/// The values of an interleaved pixel, so that a row of a cubic's taps is one vector.
const PIXEL: usize = 4;
/// Pixels that repeat each edge of an interleaved row.
const MARGIN: usize = CUBIC - 1;

/// For each lane, the pixels along one axis and their weights.
type Taps<S, const TAPS: usize> = [(<S as Simd>::i32s, <S as Simd>::f32s); TAPS];

pub(super) fn run(reader: &Reader, warp: &Warp, [image, output, ..]: &mut [Rows; 4], sink: &mut Sink) {
    let size = reader.size();
    if warp.taps() == CUBIC {
        read_interleaved(reader, output, image);
    } else {
        reader.shape(image, size.height);
        (0..size.height).for_each(|y| reader.read(y, &mut image.row_mut(y)));
    }
    output.reshape(Size { height: 1, ..warp.size }, reader.channels);
    for y in 0..warp.size.height {
        let row = &mut output.row_mut(0);
        with_simd!(warp, reader.cpu.simd.level, simd => match warp.taps() {
            1 => sample_row::<_, 1>(simd, image, size, warp, y, row),
            2 => sample_row::<_, 2>(simd, image, size, warp, y, row),
            _ => sample_row::<_, CUBIC>(simd, image, size, warp, y, row),
        });
        sink(y, row);
    }
}

fn read_interleaved(reader: &Reader, spare: &mut Rows, image: &mut Rows) {
    let Size { height, width } = reader.size();
    reader.shape(spare, 1);
    image.reshape(Size { height, width: PIXEL * (width + 2 * MARGIN) }, 1);
    for y in 0..height {
        reader.read(y, &mut spare.row_mut(0));
        let [red, green, blue] =
            [0, 1, 2].map(|channel| &spare.row(0)[channel % spare.channels * spare.stride..][..width]);
        let pixels = image.row_mut(y).values.as_chunks_mut::<PIXEL>().0;
        for (x, pixel) in pixels[MARGIN..][..width].iter_mut().enumerate() {
            *pixel = [red[x], green[x], blue[x], 0.0];
        }
        let (first, last) = (pixels[MARGIN], pixels[MARGIN + width - 1]);
        pixels[..MARGIN].fill(first);
        pixels[MARGIN + width..][..MARGIN].fill(last);
    }
}

#[inline(always)]
fn sample_row<S: Simd, const TAPS: usize>(
    simd: S,
    image: &Rows,
    size: Size,
    warp: &Warp,
    y: usize,
    row: &mut Row,
) {
    let lanes = S::f32s::LEN;
    let zero = S::f32s::splat(simd, 0.0);
    let [start_x, start_y] = [0, 1].map(|axis| (warp.origin[axis] + y as f64 * warp.per_y[axis]) as f32);
    for left in (0..row.width).step_by(lanes) {
        let x = S::f32s::from_fn(simd, |lane| lane as f32) + left as f32;
        let (mut at_x, mut at_y) =
            (x.mul_add(warp.per_x[0] as f32, start_x), x.mul_add(warp.per_x[1] as f32, start_y));
        if let Some([start, per_x, per_y]) = warp.depth {
            let depth = x.mul_add(per_x as f32, (start + y as f64 * per_y) as f32);
            let least = S::f32s::splat(simd, LEAST_DEPTH);
            let depth = depth.abs().simd_lt(least).select(least, depth);
            (at_x, at_y) = (at_x / depth, at_y / depth);
        }
        let columns = taps_around::<S, TAPS>(simd, warp, at_x, size.width);
        let rows = taps_around::<S, TAPS>(simd, warp, at_y, size.height);
        let (mut down, mut across) = (zero, zero);
        for tap in 0..TAPS {
            (down, across) = (down + rows[tap].1, across + columns[tap].1);
        }
        let inside = down * across;
        let sums = if TAPS == CUBIC {
            let first = (at_x.floor() + (MARGIN - 1) as f32).max(zero).min((size.width + MARGIN - 1) as f32);
            sum_interleaved(
                simd,
                image,
                first.to_int::<S::i32s>().min((size.width + MARGIN - 1) as i32),
                &rows,
                &columns,
            )
        } else {
            sum_planar(simd, image, &rows, &columns)
        };
        for (channel, plane) in row.planes().enumerate() {
            let value = match warp.fill {
                Some(fill) => (sums[channel] - fill[channel]).mul_add(inside, fill[channel]),
                None => sums[channel],
            };
            (if TAPS == CUBIC { value.max(0.0).min(1.0) } else { value })
                .store_slice(&mut plane[left..left + lanes]);
        }
    }
}

#[inline(always)]
fn sum_planar<S: Simd, const TAPS: usize>(
    simd: S,
    image: &Rows,
    rows: &Taps<S, TAPS>,
    columns: &Taps<S, TAPS>,
) -> [S::f32s; 3] {
    let (values, pitch) = (image.values(), image.pitch());
    let mut sums = [S::f32s::splat(simd, 0.0); 3];
    for &(rows, row_weight) in rows {
        for &(columns, column_weight) in columns {
            let weight = row_weight * column_weight;
            for (channel, sum) in sums.iter_mut().enumerate().take(image.channels) {
                let plane = &values[channel * image.stride..];
                let gathered = S::f32s::from_fn(simd, |lane| {
                    plane[rows[lane] as usize * pitch + columns[lane] as usize]
                });
                *sum = gathered.mul_add(weight, *sum);
            }
        }
    }
    sums
}

/// Four loads for a pixel, where the planes would take 48. `first` counts the margin.
#[inline(always)]
fn sum_interleaved<S: Simd, const TAPS: usize>(
    simd: S,
    image: &Rows,
    first: S::i32s,
    rows: &Taps<S, TAPS>,
    columns: &Taps<S, TAPS>,
) -> [S::f32s; 3] {
    let (values, pitch) = (image.values(), image.pitch());
    let mut pixels = [[0.0; PIXEL]; WIDEST];
    for (lane, pixel) in pixels.iter_mut().enumerate().take(S::f32s::LEN) {
        let mut down = f32x16::splat(simd, 0.0);
        for (rows, weights) in rows {
            let taps = &values[rows[lane] as usize * pitch + first[lane] as usize * PIXEL..][..CUBIC * PIXEL];
            down = f32x16::from_slice(simd, taps).mul_add(weights[lane], down);
        }
        let (left, right) = down.split();
        let ((a, b), (c, d)) = (left.split(), right.split());
        let mut across = f32x4::splat(simd, 0.0);
        for (column, (_, weights)) in [a, b, c, d].into_iter().zip(columns) {
            across = column.mul_add(weights[lane], across);
        }
        across.store_slice(pixel);
    }
    let mut sums = [S::f32s::splat(simd, 0.0); 3];
    for (channel, sum) in sums.iter_mut().enumerate() {
        *sum = S::f32s::from_fn(simd, |lane| pixels[lane][channel]);
    }
    sums
}

/// The pixels around `at` on an axis of `len`, and their weights: zero for those outside.
#[inline(always)]
fn taps_around<S: Simd, const TAPS: usize>(simd: S, warp: &Warp, at: S::f32s, len: usize) -> Taps<S, TAPS> {
    let (zero, one) = (S::f32s::splat(simd, 0.0), S::f32s::splat(simd, 1.0));
    let (a, under_centre) = (warp.sharpness(), (at + 0.5).floor());
    let first = match TAPS {
        1 if warp.is_pillows => under_centre,
        1 => at.round_ties_even(),
        _ => at.floor() - (TAPS / 2 - 1) as f32,
    };
    let mut taps = [(S::i32s::splat(simd, 0), zero); TAPS];
    for (index, tap) in taps.iter_mut().enumerate() {
        let pixel = first + index as f32;
        let x = (pixel - at).abs();
        let weight = match (TAPS, index) {
            (1, _) => one,
            (2, _) => one - x,
            // The two pieces of Keys's cubic.
            (_, 1 | 2) => x.mul_add(a + 2.0, -a - 3.0).mul_add(x * x, 1.0),
            _ => x.mul_add(a, -5.0 * a).mul_add(x, 8.0 * a).mul_add(x, -4.0 * a),
        };
        let nearest_inside = pixel.max(zero).min((len - 1) as f32);
        let judged = if warp.is_pillows { under_centre } else { pixel };
        *tap = (
            nearest_inside.to_int::<S::i32s>().min(len as i32 - 1),
            judged.simd_eq(judged.max(zero).min((len - 1) as f32)).select(weight, zero),
        );
    }
    taps
}
