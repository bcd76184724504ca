//! Affine and perspective sampling. Coordinates and weights are vectors, and only the gathering
//! is scalar.

use fearless_simd::prelude::*;
use fearless_simd::{f32x4, f32x16};

use super::{SamplerBuffers, Sink};
use crate::augment::{LEAST_DEPTH, Warp};
use crate::cpu::lanes::WIDEST;
use crate::cpu::reader::RowReader;
use crate::cpu::rows::{Row, Rows};
use crate::image::Size;
use crate::simd::dispatch::with_simd;

/// The taps of a cubic along one axis.
const CUBIC: usize = 4;
/// The values of an interleaved pixel, so that a row of a cubic's taps is one vector.
const PIXEL: usize = 4;
/// Pixels that repeat each edge of an interleaved row.
const MARGIN: usize = CUBIC - 1;

/// For each lane, one of the rows or columns around its place.
#[derive(Clone, Copy)]
struct Tap<S: Simd> {
    /// Always inside the image.
    index: S::i32s,
    /// Zero where the tap really lies outside.
    weight: S::f32s,
}

pub(super) fn run(
    reader: &RowReader,
    warp: &Warp,
    [image, output, ..]: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    // A row of the output may cross every row of the input, so all of that is read first.
    let size = reader.size();
    if warp.taps() == CUBIC {
        read_interleaved(reader, output, image);
    } else {
        reader.shape(image, size.height);
        for y in 0..size.height {
            reader.read(y, &mut image.row_mut(y));
        }
    }
    output.reshape_to_row(warp.size.width, reader.channels);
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

/// Fills `image` with pixels of [`PIXEL`] values, and a [`MARGIN`] on each side.
fn read_interleaved(reader: &RowReader, spare: &mut Rows, image: &mut Rows) {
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
        let [red, green, blue] = [0, 1, 2].map(|channel| &spare.plane(0, channel)[..width]);
        let (pixels, _) = image.row_mut(y).values.as_chunks_mut::<PIXEL>();
        for (x, pixel) in pixels[MARGIN..][..width].iter_mut().enumerate() {
            *pixel = [red[x], green[x], blue[x], 0.0];
        }
        let first = pixels[MARGIN];
        let last = pixels[MARGIN + width - 1];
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
    for left in (0..row.width).step_by(lanes) {
        let x = S::f32s::from_fn(simd, |lane| lane as f32) + left as f32;
        let [at_x, at_y] = places(simd, warp, x, y);
        let columns = taps_around::<S, TAPS>(simd, warp, at_x, size.width);
        let rows = taps_around::<S, TAPS>(simd, warp, at_y, size.height);
        let sums = if TAPS == CUBIC {
            let first_column = first_interleaved(simd, at_x, size.width);
            sum_interleaved(simd, image, first_column, &rows, &columns)
        } else {
            sum_planar(simd, image, &rows, &columns)
        };
        // torchvision blends with the fill by the share of the weights that lies inside.
        let inside = total_weight(simd, &rows) * total_weight(simd, &columns);
        for (channel, plane) in row.planes().enumerate() {
            let mut value = sums[channel];
            if let Some(fill) = warp.fill {
                value = (value - fill[channel]).mul_add(inside, fill[channel]);
            }
            if TAPS == CUBIC {
                value = value.max(0.0).min(1.0);
            }
            value.store_slice(&mut plane[left..left + lanes]);
        }
    }
}

/// Where the output's pixels lie in the input: across, and then down.
#[inline(always)]
fn places<S: Simd>(simd: S, warp: &Warp, x: S::f32s, y: usize) -> [S::f32s; 2] {
    let [start_x, start_y] =
        [0, 1].map(|axis| (warp.origin[axis] + y as f64 * warp.per_y[axis]) as f32);
    let at_x = x.mul_add(warp.per_x[0] as f32, start_x);
    let at_y = x.mul_add(warp.per_x[1] as f32, start_y);
    let Some([start, per_x, per_y]) = warp.depth else {
        return [at_x, at_y];
    };
    let depth = x.mul_add(per_x as f32, (start + y as f64 * per_y) as f32);
    let least = S::f32s::splat(simd, LEAST_DEPTH);
    let depth = depth.abs().simd_lt(least).select(least, depth);
    [at_x / depth, at_y / depth]
}

#[inline(always)]
fn total_weight<S: Simd>(simd: S, taps: &[Tap<S>]) -> S::f32s {
    let mut total = S::f32s::splat(simd, 0.0);
    for tap in taps {
        total += tap.weight;
    }
    total
}

#[inline(always)]
fn sum_planar<S: Simd, const TAPS: usize>(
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

/// The column of a cubic's first tap in an interleaved row, which begins with the margin.
#[inline(always)]
fn first_interleaved<S: Simd>(simd: S, at_x: S::f32s, width: usize) -> S::i32s {
    let last = width + MARGIN - 1;
    let first = at_x.floor() + (MARGIN - 1) as f32;
    let clamped = first.max(S::f32s::splat(simd, 0.0)).min(last as f32);
    // Clamped again, because a huge width has no exact float.
    clamped.to_int::<S::i32s>().min(last as i32)
}

/// This takes four loads for a pixel, where the planes would take 48.
#[inline(always)]
fn sum_interleaved<S: Simd, const TAPS: usize>(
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
        // One vector holds the four neighbouring pixels of a row, so the rows are summed first.
        let mut down = f32x16::splat(simd, 0.0);
        for row in rows {
            let start = row.index[lane] as usize * pitch + first_column[lane] as usize * PIXEL;
            let taps = f32x16::from_slice(simd, &values[start..][..CUBIC * PIXEL]);
            down = taps.mul_add(row.weight[lane], down);
        }
        let (left, right) = down.split();
        let (a, b) = left.split();
        let (c, d) = right.split();
        let mut across = f32x4::splat(simd, 0.0);
        for (sum, column) in [a, b, c, d].into_iter().zip(columns) {
            across = sum.mul_add(column.weight[lane], across);
        }
        across.store_slice(pixel);
    }
    let mut sums = [S::f32s::splat(simd, 0.0); 3];
    for (channel, sum) in sums.iter_mut().enumerate() {
        *sum = S::f32s::from_fn(simd, |lane| pixels[lane][channel]);
    }
    sums
}

/// The pixels around `at` on an axis of `len`, and their weights.
#[inline(always)]
fn taps_around<S: Simd, const TAPS: usize>(
    simd: S,
    warp: &Warp,
    at: S::f32s,
    len: usize,
) -> [Tap<S>; TAPS] {
    let zero = S::f32s::splat(simd, 0.0);
    let one = S::f32s::splat(simd, 1.0);
    let last = (len - 1) as f32;
    let a = warp.sharpness();
    let under_centre = (at + 0.5).floor();
    let first = match TAPS {
        1 if warp.is_pillows => under_centre,
        1 => at.round_ties_even(),
        _ => at.floor() - (TAPS / 2 - 1) as f32,
    };
    let mut taps = [Tap {
        index: S::i32s::splat(simd, 0),
        weight: zero,
    }; TAPS];
    for (number, tap) in taps.iter_mut().enumerate() {
        let pixel = first + number as f32;
        let x = (pixel - at).abs();
        let weight = match (TAPS, number) {
            (1, _) => one,
            (2, _) => one - x,
            // The two pieces of Keys's cubic.
            (_, 1 | 2) => x.mul_add(a + 2.0, -a - 3.0).mul_add(x * x, 1.0),
            _ => x
                .mul_add(a, -5.0 * a)
                .mul_add(x, 8.0 * a)
                .mul_add(x, -4.0 * a),
        };
        // Pillow takes all of a pixel's taps or none, by where its centre is.
        let judged = if warp.is_pillows { under_centre } else { pixel };
        let is_inside = judged.simd_eq(judged.max(zero).min(last));
        tap.weight = is_inside.select(weight, zero);
        tap.index = pixel
            .max(zero)
            .min(last)
            .to_int::<S::i32s>()
            .min(len as i32 - 1);
    }
    taps
}
