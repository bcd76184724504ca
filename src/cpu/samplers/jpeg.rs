//! Loses what a JPEG loses, with libjpeg's roundings. No file is made, since its coding is
//! lossless.
//!
//! Samples are 8-bit levels less 128. The loops are plain ones, which the compiler vectorizes.

use super::{SamplerBuffers, Sink};
use crate::augment::{JpegBlock, JpegTables, LUMA_WEIGHTS};
use crate::cpu::lanes::with_lanes;
use crate::cpu::reader::RowReader;
use crate::cpu::rows::{Row, Rows};
use crate::image::Size;

const BLOCK: usize = 8;
/// Cb and Cr are how far blue and red are above the luma, divided by these.
const BLUE_SPAN: f32 = 1.772;
const RED_SPAN: f32 = 1.402;

pub(super) fn run(
    reader: &RowReader,
    tables: &JpegTables,
    [luma, chroma, line, _]: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    let cpu = reader.cpu;
    let size = reader.size();
    let halved = Size {
        height: size.height.div_ceil(2),
        width: size.width.div_ceil(2),
    };
    let has_chroma = reader.channels == 3;
    luma.reshape(size, 1);
    chroma.reshape(halved, 2);
    // The width has room for the pixels of whole blocks of chroma, in which the last is repeated.
    let padded_width = 2 * halved.width.next_multiple_of(BLOCK);
    reader.shape(line, 2);

    for y in 0..size.height {
        let row = &mut line.row_mut(y % 2);
        reader.read(y, row);
        with_lanes!(cpu, _lanes => to_samples(row, padded_width));
        luma.row_mut(y).values.copy_from_slice(line.plane(y % 2, 0));
        // A last row without a partner is paired with itself.
        if has_chroma && (y % 2 == 1 || y + 1 == size.height) {
            for (channel, plane) in chroma.row_mut(y / 2).planes().enumerate() {
                let pair = [0, y % 2].map(|slot| &line.plane(slot, channel + 1)[..padded_width]);
                with_lanes!(cpu, _lanes => halve(pair, plane));
            }
        }
    }

    with_lanes!(cpu, _lanes => quantize_blocks(luma, size.height, &tables.cosines, &tables.luma_steps));
    if has_chroma {
        with_lanes!(cpu, _lanes => quantize_blocks(chroma, halved.height, &tables.cosines, &tables.chroma_steps));
    }

    let mut blended = vec![0.0; halved.width + 2];
    for y in 0..size.height {
        let row = &mut line.row_mut(0);
        let [first, blue, red] = row.rgb();
        first.copy_from_slice(luma.row(y));
        if has_chroma {
            let farther = if y % 2 == 0 {
                (y / 2).saturating_sub(1)
            } else {
                (y / 2 + 1).min(halved.height - 1)
            };
            for (channel, plane) in [blue, red].into_iter().enumerate() {
                let pair = [y / 2, farther].map(|index| chroma.plane(index, channel));
                with_lanes!(cpu, _lanes => double(pair, &mut blended, plane));
            }
        }
        with_lanes!(cpu, _lanes => from_samples(row));
        sink(y, row);
    }
}

#[inline(always)]
fn round(value: f32) -> f32 {
    (value + 0.5).floor()
}

/// Turns a row into Y, Cb and Cr, and repeats its last pixel up to `padded_width`.
#[inline(always)]
fn to_samples(row: &mut Row, padded_width: usize) {
    let width = row.width;
    for plane in row.planes() {
        let last = plane[width - 1];
        plane[width..padded_width].fill(last);
        for value in plane {
            *value = round(value.clamp(0.0, 1.0) * 255.0) - 128.0;
        }
    }
    let [first, second, third] = row.rgb();
    for ((first, second), third) in first.iter_mut().zip(second).zip(third) {
        let [red, green, blue] = [*first, *second, *third];
        let luma = LUMA_WEIGHTS[0] * red + LUMA_WEIGHTS[1] * green + LUMA_WEIGHTS[2] * blue;
        *first = round(luma);
        *second = round((blue - luma) / BLUE_SPAN).min(127.0);
        *third = round((red - luma) / RED_SPAN).min(127.0);
    }
}

#[inline(always)]
fn from_samples(row: &mut Row) {
    let [first, second, third] = row.rgb();
    for ((first, second), third) in first.iter_mut().zip(second).zip(third) {
        let luma = *first;
        let blue = BLUE_SPAN * *second;
        let red = RED_SPAN * *third;
        *first = luma + red;
        *second = luma - (LUMA_WEIGHTS[0] * red + LUMA_WEIGHTS[2] * blue) / LUMA_WEIGHTS[1];
        *third = luma + blue;
    }
    for value in row.values.iter_mut() {
        *value = round(*value + 128.0).clamp(0.0, 255.0) / 255.0;
    }
}

/// Takes the mean of each 2×2 pixels. Halves are rounded down and up in turn.
#[inline(always)]
fn halve([upper, lower]: [&[f32]; 2], plane: &mut [f32]) {
    let squares = upper
        .as_chunks::<2>()
        .0
        .iter()
        .zip(lower.as_chunks::<2>().0);
    for (x, (place, ([a, b], [c, d]))) in plane.iter_mut().zip(squares).enumerate() {
        let bias = if x % 2 == 0 { 1.0 } else { 2.0 };
        *place = ((a + b + c + d + bias) / 4.0).floor();
    }
}

/// Interpolates a row of chroma, with three parts of the nearer sample on each axis.
#[inline(always)]
fn double([nearer, farther]: [&[f32]; 2], blended: &mut [f32], plane: &mut [f32]) {
    // `blended` has a margin of one value at each end.
    let width = blended.len() - 2;
    for ((place, nearer), farther) in blended[1..=width].iter_mut().zip(nearer).zip(farther) {
        *place = 3.0 * nearer + farther;
    }
    blended[0] = blended[1];
    blended[width + 1] = blended[width];
    for (pair, [left, own, right]) in plane
        .as_chunks_mut::<2>()
        .0
        .iter_mut()
        .zip(blended.array_windows())
    {
        *pair = [
            ((3.0 * own + left + 8.0) / 16.0).floor(),
            ((3.0 * own + right + 7.0) / 16.0).floor(),
        ];
    }
}

/// Replaces each block by what its quantized coefficients give. A block that reaches past the last
/// row has that row repeated.
#[inline(always)]
fn quantize_blocks(samples: &mut Rows, height: usize, cosines: &JpegBlock, steps: &JpegBlock) {
    let inverse: JpegBlock = std::array::from_fn(|x| cosines.map(|row| row[x]));
    let pitch = samples.pitch();
    let Rows {
        width,
        stride,
        channels,
        ..
    } = *samples;
    let values = samples.values_mut();
    for top in (0..height).step_by(BLOCK) {
        let lefts = (0..channels)
            .flat_map(|channel| (channel * stride..channel * stride + width).step_by(BLOCK));
        for left in lefts {
            let mut block = [[0.0; BLOCK]; BLOCK];
            for (y, row) in (top..).zip(&mut block) {
                row.copy_from_slice(&values[y.min(height - 1) * pitch + left..][..BLOCK]);
            }
            let mut coefficients = product(cosines, &product(&block, &inverse));
            for (value, step) in coefficients
                .as_flattened_mut()
                .iter_mut()
                .zip(steps.as_flattened())
            {
                // libjpeg has coefficients in eighths, and rounds a half away from zero. The extra
                // sixteenth keeps our rounding errors from deciding such a tie.
                let eighths = round(value.abs() * 8.0) + 0.5;
                *value = (round(eighths / (8.0 * step)) * step).copysign(*value);
            }
            let block = product(&inverse, &product(&coefficients, cosines));
            for (y, row) in (top..height).zip(block) {
                for (place, sample) in values[y * pitch + left..][..BLOCK].iter_mut().zip(row) {
                    *place = round(sample).clamp(-128.0, 127.0);
                }
            }
        }
    }
}

#[inline(always)]
fn product(left: &JpegBlock, right: &JpegBlock) -> JpegBlock {
    let mut product = [[0.0; BLOCK]; BLOCK];
    for (sums, factors) in product.iter_mut().zip(left) {
        for (factor, row) in factors.iter().zip(right) {
            for (sum, value) in sums.iter_mut().zip(row) {
                *sum += factor * value;
            }
        }
    }
    product
}
