//! Dequantization and the inverse DCT, two blocks at a time.
//!
//! The arithmetic is that of libjpeg's accurate integer method: 13-bit constants, columns before rows,
//! and two extra bits kept between them. Its butterflies are multiplied out here, which changes no result.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, i16x8, i16x16, i32x8, u8x32, u64x4};

use super::coefficients::Block;
use super::vector::{narrow, narrow_to_levels, weigh, zip_high, zip_low};

const CONSTANT_BITS: u32 = 13;
const EXTRA_BITS: u32 = 2;

/// What frequencies 1, 3, 5 and 7 add to the first four samples: √2 cos((2 sample + 1) frequency π / 16).
const ODD: [[[i16; 2]; 2]; 4] = [
    [[11363, 9633], [6437, 2260]],
    [[9633, -2259], [-11362, -6436]],
    [[6437, -11362], [2261, 9633]],
    [[2260, -6436], [9633, -11363]],
];

/// A row of one component's blocks, which lie among the others' in the order of the scan.
#[derive(Clone, Copy)]
pub(super) struct Strip<'a> {
    /// From the strip's first block on.
    pub blocks: &'a [Block],
    pub pairs: usize,
    /// From the first block of a pair to the second, and to the next pair.
    pub to_second: usize,
    pub to_next: usize,
}

/// Writes a strip as eight rows of samples, `stride` apart.
pub(super) fn transform(level: Level, strip: Strip, steps: &Block, samples: &mut [u8], stride: usize) {
    dispatch!(level, simd => transform_strip(simd, strip, steps, samples, stride));
}

#[inline(always)]
fn transform_strip<S: Simd>(simd: S, strip: Strip, steps: &Block, samples: &mut [u8], stride: usize) {
    let mut rows = samples.chunks_mut(stride);
    let rows: [&mut [[u8; 16]]; 8] = std::array::from_fn(|_| {
        &mut rows.next().expect("a strip has eight rows").as_chunks_mut().0[..strip.pairs]
    });
    for x in 0..strip.pairs {
        let first = &strip.blocks[x * strip.to_next];
        let pair = [first, strip.blocks.get(x * strip.to_next + strip.to_second).unwrap_or(first)];
        let (left, right) = (columns(simd, pair, steps, 0), columns(simd, pair, steps, 4));
        for top in [0, 4] {
            let [upper, lower] = four_rows(
                simd,
                [
                    narrow(simd, left[top], right[top]),
                    narrow(simd, left[top + 1], right[top + 1]),
                    narrow(simd, left[top + 2], right[top + 2]),
                    narrow(simd, left[top + 3], right[top + 3]),
                ],
            );
            for (y, two_rows) in [(top, upper), (top + 2, lower)] {
                let (first, second) = two_rows.split();
                first.store_slice(&mut rows[y][x]);
                second.store_slice(&mut rows[y + 1][x]);
            }
        }
    }
}

/// Transforms four columns of each block, from the four vectors that start at `first`.
#[inline(always)]
fn columns<S: Simd>(simd: S, pair: [&Block; 2], steps: &Block, first: usize) -> [i32x8<S>; 8] {
    let mut frequencies = [i16x16::splat(simd, 0); 4];
    for (vector, values) in (first..).zip(&mut frequencies) {
        *values = load(simd, pair, vector) * load(simd, [steps; 2], vector);
    }
    inverse_dct(simd, frequencies, CONSTANT_BITS - EXTRA_BITS, 0)
}

#[inline(always)]
fn load<S: Simd>(simd: S, [first, second]: [&Block; 2], vector: usize) -> i16x16<S> {
    let values = 8 * vector..8 * vector + 8;
    simd.combine_i16x8(
        i16x8::from_slice(simd, &first.0[values.clone()]),
        i16x8::from_slice(simd, &second.0[values]),
    )
}

/// Transforms four rows of each block. Each result holds two rows of 16 samples.
#[inline(always)]
fn four_rows<S: Simd>(simd: S, [a, b, c, d]: [i16x16<S>; 4]) -> [u8x32<S>; 2] {
    let (a, b, c, d) = (a.bitcast(), b.bitcast(), c.bitcast(), d.bitcast());
    let (low, high) =
        ([zip_low(simd, a, c), zip_low(simd, b, d)], [zip_high(simd, a, c), zip_high(simd, b, d)]);
    let frequencies = [
        zip_low(simd, low[0], low[1]).bitcast(),
        zip_high(simd, low[0], low[1]).bitcast(),
        zip_low(simd, high[0], high[1]).bitcast(),
        zip_high(simd, high[0], high[1]).bitcast(),
    ];
    // The two passes leave a factor of 8.
    let [x0, x1, x2, x3, x4, x5, x6, x7] =
        inverse_dct(simd, frequencies, CONSTANT_BITS + EXTRA_BITS + 3, 128);
    let (left, right) = (by_rows(simd, [x0, x1, x2, x3]), by_rows(simd, [x4, x5, x6, x7]));
    [side_by_side(simd, zip_low(simd, left, right)), side_by_side(simd, zip_high(simd, left, right))]
}

/// Turns four columns into four rows, each of four bytes in a lane.
#[inline(always)]
fn by_rows<S: Simd>(simd: S, [a, b, c, d]: [i32x8<S>; 4]) -> i32x8<S> {
    let transpose = u8x32::from_fn(simd, |byte| (byte % 4 * 4 + byte % 16 / 4) as u8);
    narrow_to_levels(simd, narrow(simd, a, b), narrow(simd, c, d))
        .swizzle_dyn_within_blocks(transpose)
        .bitcast()
}

/// Turns two rows of one block and two of the next into two rows of both.
#[inline(always)]
fn side_by_side<S: Simd>(simd: S, rows: i32x8<S>) -> u8x32<S> {
    let (first, second) = rows.bitcast::<u64x4<S>>().split();
    simd.combine_u64x2(first.zip_low(second), first.zip_high(second)).bitcast()
}

/// The eight-point transform of each lane. It takes the frequencies in twos: 0 and 4, 2 and 6, 1 and 3,
/// 5 and 7. The samples are rounded to `shift` fewer bits, and `centre` is added.
#[inline(always)]
fn inverse_dct<S: Simd>(
    simd: S,
    [f04, f26, f13, f57]: [i16x16<S>; 4],
    shift: u32,
    centre: i32,
) -> [i32x8<S>; 8] {
    const ONE: i16 = 1 << CONSTANT_BITS;
    let offset = (centre << shift) + (1 << (shift - 1));
    let (sum, difference) = (weigh(simd, f04, [ONE, ONE]) + offset, weigh(simd, f04, [ONE, -ONE]) + offset);
    let (outer, inner) = (weigh(simd, f26, [10703, 4433]), weigh(simd, f26, [4433, -10704]));
    let even = [sum + outer, difference + inner, difference - inner, sum - outer];
    let mut samples = [sum; 8];
    for x in 0..4 {
        let odd = weigh(simd, f13, ODD[x][0]) + weigh(simd, f57, ODD[x][1]);
        (samples[x], samples[7 - x]) = ((even[x] + odd) >> shift, (even[x] - odd) >> shift);
    }
    samples
}
