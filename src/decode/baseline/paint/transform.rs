//! Dequantization and the inverse DCT, one block in each part of a vector.
//!
//! The arithmetic is that of libjpeg's accurate integer method: 13-bit constants, columns before
//! rows, and two extra bits kept between them. Its butterflies are multiplied out here, which
//! changes no result.

use crate::decode::baseline::coefficients::Block;
use crate::simd::integers::{I16, I32, Isa, U8};

const CONSTANT_BITS: u32 = 13;
const EXTRA_BITS: u32 = 2;

/// What frequencies 1, 3, 5 and 7 add to the first four samples: √2 cos((2 sample + 1) frequency π
/// / 16), with the rounding errors of the butterflies.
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
    pub mcus: usize,
    /// How many blocks an MCU has: in the strip, which is 1 or 2, and in all.
    pub across: usize,
    pub mcu_blocks: usize,
}

impl Strip<'_> {
    /// Where the strip's block number `x` lies among `blocks`.
    #[inline(always)]
    fn place(self, x: usize) -> usize {
        // A shift and a mask stand in for dividing by 1 or 2.
        let is_double = usize::from(self.across == 2);
        (x >> is_double) * self.mcu_blocks + (x & is_double)
    }
}

/// Writes a strip as eight rows of samples, `stride` apart, each rounded up to whole vectors of
/// blocks.
#[inline(always)]
pub(super) fn transform<I: Isa>(
    isa: I,
    strip: Strip,
    steps: &Block,
    samples: &mut [u8],
    stride: usize,
) {
    // A group is a block for each part of a vector.
    let groups = (strip.mcus * strip.across).div_ceil(I::PARTS);
    let width = 8 * I::PARTS;
    let mut lines = samples.chunks_exact_mut(stride);
    let mut line = || &mut lines.next().expect("a strip has eight rows")[..groups * width];
    let [y0, y1, y2, y3, y4, y5, y6, y7] = [
        line(),
        line(),
        line(),
        line(),
        line(),
        line(),
        line(),
        line(),
    ];
    let last = strip
        .blocks
        .len()
        .checked_sub(1)
        .expect("a strip has blocks");
    for group in 0..groups {
        // Past the end of the strip, any block will do.
        let first = strip.place(I::PARTS * group);
        let block = |part| &strip.blocks[last.min(first + strip.place(part))];
        let blocks = [block(0), block(1), block(2), block(3)];
        let left = four_columns(isa, blocks, steps, 0);
        let right = four_columns(isa, blocks, steps, 4);
        let mut rows = [I16::splat(isa, 0); 8];
        for y in 0..8 {
            rows[y] = left[y].narrow(right[y]);
        }
        let [a, b] = four_rows(isa, [rows[0], rows[1], rows[2], rows[3]]);
        let [c, d] = four_rows(isa, [rows[4], rows[5], rows[6], rows[7]]);
        let x = group * width;
        let end = (group + 1) * width;
        a.store_halves(&mut y0[x..end], &mut y1[x..end]);
        b.store_halves(&mut y2[x..end], &mut y3[x..end]);
        c.store_halves(&mut y4[x..end], &mut y5[x..end]);
        d.store_halves(&mut y6[x..end], &mut y7[x..end]);
    }
}

/// Transforms four columns of each block, from the four vectors that start at `first`.
#[inline(always)]
fn four_columns<I: Isa>(isa: I, blocks: [&Block; 4], steps: &Block, first: usize) -> [I32<I>; 8] {
    let mut frequencies = [I16::splat(isa, 0); 4];
    for (vector, values) in (first..).zip(&mut frequencies) {
        *values = load(isa, blocks, vector) * load(isa, [steps; 4], vector);
    }
    inverse_dct(isa, frequencies, CONSTANT_BITS - EXTRA_BITS, 0)
}

/// The same vector of each block, one in each part.
#[inline(always)]
fn load<I: Isa>(isa: I, [a, b, c, d]: [&Block; 4], vector: usize) -> I16<I> {
    let part = |block: &Block| block.0.as_chunks().0[vector];
    I16::from_parts(isa, [part(a), part(b), part(c), part(d)])
}

/// Transforms four rows of each block. Each result has two rows of samples in each part.
#[inline(always)]
fn four_rows<I: Isa>(isa: I, [a, b, c, d]: [I16<I>; 4]) -> [U8<I>; 2] {
    // Two rounds of interleaving transpose the rows' twos of frequencies.
    let ac = a.zip_twos(c);
    let bd = b.zip_twos(d);
    let [f04, f26] = ac[0].zip_twos(bd[0]);
    let [f13, f57] = ac[1].zip_twos(bd[1]);
    // The two passes leave a factor of 8.
    let [x0, x1, x2, x3, x4, x5, x6, x7] = inverse_dct(
        isa,
        [f04, f26, f13, f57],
        CONSTANT_BITS + EXTRA_BITS + 3,
        128,
    );
    by_rows([x0, x1, x2, x3]).zip_fours(by_rows([x4, x5, x6, x7]))
}

/// Turns four columns of four samples into four rows of four bytes.
#[inline(always)]
fn by_rows<I: Isa>([a, b, c, d]: [I32<I>; 4]) -> U8<I> {
    a.narrow(b)
        .narrow(c.narrow(d))
        .shuffle([0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15])
}

/// The eight-point transform of each lane. It takes the frequencies in twos: 0 and 4, 2 and 6, 1
/// and 3, 5 and 7. The samples are rounded to `shift` fewer bits, and `centre` is added.
#[inline(always)]
fn inverse_dct<I: Isa>(
    isa: I,
    [f04, f26, f13, f57]: [I16<I>; 4],
    shift: u32,
    centre: i32,
) -> [I32<I>; 8] {
    const ONE: i16 = 1 << CONSTANT_BITS;
    let offset = I32::splat(isa, (centre << shift) + (1 << (shift - 1)));
    let sum = f04.weigh([ONE, ONE]) + offset;
    let difference = f04.weigh([ONE, -ONE]) + offset;
    let outer = f26.weigh([10703, 4433]);
    let inner = f26.weigh([4433, -10704]);
    let even = [
        sum + outer,
        difference + inner,
        difference - inner,
        sum - outer,
    ];
    let mut samples = [sum; 8];
    for x in 0..4 {
        let odd = f13.weigh(ODD[x][0]) + f57.weigh(ODD[x][1]);
        // The even frequencies are the same in both halves of a block, and the odd ones opposite.
        samples[x] = (even[x] + odd) >> shift;
        samples[7 - x] = (even[x] - odd) >> shift;
    }
    samples
}
