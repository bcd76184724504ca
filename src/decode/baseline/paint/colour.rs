//! Upsamples chroma and converts to RGB, with libjpeg's rounding: 16 pixels in each part of a
//! vector.
//!
//! The even pixels and the odd ones are kept in separate vectors, since that is how upsampling
//! makes them.

use crate::simd::integers::{I16, Isa, U8};

/// The most pixels that are converted at once. Rows of samples must be readable twice this far past
/// their end.
pub(super) const LONGEST_RUN: usize = 64;

/// Added to 16 times a chroma sample, this makes grey zero.
const CENTRE: i16 = -128 * 16;

/// One row of a chroma component, and the row that upsampling blends with it. Each starts one
/// sample early.
#[derive(Clone, Copy)]
pub(super) struct ChromaRows<'a> {
    pub near: &'a [u8],
    pub far: &'a [u8],
}

/// How to get the chroma of a row of pixels from its samples.
#[derive(Clone, Copy)]
pub(super) enum Chroma<'a> {
    Grey,
    Full([ChromaRows<'a>; 2]),
    /// The number is added for rounding, in sixteenths.
    HalfHeight([ChromaRows<'a>; 2], i16),
    /// The numbers are added for rounding the even and the odd pixels, in sixteenths.
    HalfWidth([ChromaRows<'a>; 2], [i16; 2]),
}

type EvenAndOdd<I> = [I16<I>; 2];

/// How many pixels are converted at once.
pub(super) const fn run<I: Isa>() -> usize {
    16 * I::PARTS
}

/// Fills `output`, which is a whole number of runs, with interleaved RGB.
#[inline(always)]
pub(super) fn convert<I: Isa>(isa: I, luma: &[u8], chroma: Chroma, output: &mut [u8]) {
    let runs = luma
        .chunks_exact(run::<I>())
        .zip(output.chunks_exact_mut(3 * run::<I>()));
    match chroma {
        Chroma::Grey => {
            for (y, output) in runs {
                let [even, odd] = U8::load(isa, y).even_and_odd();
                interleave(isa, [even.narrow(odd); 3], output);
            }
        }
        Chroma::Full([cb, cr]) => {
            let cb = cb.near[1..].chunks_exact(run::<I>());
            let cr = cr.near[1..].chunks_exact(run::<I>());
            for ((y, output), (cb, cr)) in runs.zip(cb.zip(cr)) {
                to_rgb(isa, y, centre(isa, cb), centre(isa, cr), output);
            }
        }
        Chroma::HalfHeight([cb, cr], rounding) => {
            for (index, (y, output)) in runs.enumerate() {
                let x = index * run::<I>();
                to_rgb(
                    isa,
                    y,
                    heighten(isa, cb, x, rounding),
                    heighten(isa, cr, x, rounding),
                    output,
                );
            }
        }
        Chroma::HalfWidth([cb, cr], rounding) => {
            for (index, (y, output)) in runs.enumerate() {
                let x = index * run::<I>() / 2;
                to_rgb(
                    isa,
                    y,
                    widen(isa, cb, x, rounding),
                    widen(isa, cr, x, rounding),
                    output,
                );
            }
        }
    }
}

/// Makes grey zero.
#[inline(always)]
fn centre<I: Isa>(isa: I, samples: &[u8]) -> EvenAndOdd<I> {
    let [even, odd] = U8::load(isa, samples).even_and_odd();
    let grey = I16::splat(isa, 128);
    [even - grey, odd - grey]
}

/// Three parts of the nearer row to one of the farther.
#[inline(always)]
fn heighten<I: Isa>(isa: I, rows: ChromaRows, x: usize, rounding: i16) -> EvenAndOdd<I> {
    let near = U8::load(isa, &rows.near[x + 1..]);
    let far = U8::load(isa, &rows.far[x + 1..]);
    let offset = I16::splat(isa, rounding + CENTRE);
    // A weight of zero picks the even samples, or the odd ones.
    [
        (near.weigh([12, 0]) + far.weigh([4, 0]) + offset) >> 4,
        (near.weigh([0, 12]) + far.weigh([0, 4]) + offset) >> 4,
    ]
}

/// Three parts of the nearer sample to one of the farther, both down and across.
#[inline(always)]
fn widen<I: Isa>(isa: I, rows: ChromaRows, x: usize, rounding: [i16; 2]) -> EvenAndOdd<I> {
    // These pair each sample with its neighbour: the left one for an even pixel, and the right one
    // for an odd.
    const WITH_LEFT: [u8; 16] = [1, 0, 2, 1, 3, 2, 4, 3, 5, 4, 6, 5, 7, 6, 8, 7];
    const WITH_RIGHT: [u8; 16] = [1, 2, 2, 3, 3, 4, 4, 5, 5, 6, 6, 7, 7, 8, 8, 9];
    let near = U8::load_overlapping(isa, &rows.near[x..x + run::<I>()]);
    let far = U8::load_overlapping(isa, &rows.far[x..x + run::<I>()]);
    let even = near.shuffle(WITH_LEFT).weigh([9, 3]) + far.shuffle(WITH_LEFT).weigh([3, 1]);
    let odd = near.shuffle(WITH_RIGHT).weigh([9, 3]) + far.shuffle(WITH_RIGHT).weigh([3, 1]);
    [
        (even + I16::splat(isa, rounding[0] + CENTRE)) >> 4,
        (odd + I16::splat(isa, rounding[1] + CENTRE)) >> 4,
    ]
}

#[inline(always)]
fn to_rgb<I: Isa>(isa: I, luma: &[u8], cb: EvenAndOdd<I>, cr: EvenAndOdd<I>, output: &mut [u8]) {
    let y = U8::load(isa, luma).even_and_odd();
    let even = channels(y[0], cb[0], cr[0]);
    let odd = channels(y[1], cb[1], cr[1]);
    interleave(
        isa,
        [
            even[0].narrow(odd[0]),
            even[1].narrow(odd[1]),
            even[2].narrow(odd[2]),
        ],
        output,
    );
}

/// R = Y + 1.402 Cr, G = Y − 0.34414 Cb − 0.71414 Cr and B = Y + 1.772 Cb, each rounded once.
#[inline(always)]
fn channels<I: Isa>(y: I16<I>, cb: I16<I>, cr: I16<I>) -> [I16<I>; 3] {
    // Factors are in units of 2⁻¹⁵, so one above 1 is an addition and its fraction.
    const GREEN: [i16; 2] = [-11277, -23401];
    const HALF: i16 = 1 << 14;
    let [low, high] = cb.zip(cr);
    // Green has two products, which are summed in 32 bits and rounded by halving.
    let twice_green = (low.weigh(GREEN) >> 14).narrow(high.weigh(GREEN) >> 14);
    [
        y + cr + cr.scale(13173),
        y + twice_green.scale(HALF),
        y + cb + cb.scale(25297),
    ]
}

/// Each part of a channel has 16 pixels, the even ones first, which go into three times 16 bytes.
///
/// As 3 and 16 share no factor, a channel's values all land at different places within their 16
/// bytes. So one shuffle puts them there, and each 16 bytes then pick from the three channels in
/// turn.
#[inline(always)]
fn interleave<I: Isa>(isa: I, [red, green, blue]: [U8<I>; 3], output: &mut [u8]) {
    let red = red.shuffle(SPREAD[0]);
    let green = green.shuffle(SPREAD[1]);
    let blue = blue.shuffle(SPREAD[2]);
    for third in 0..3 {
        let is_red = U8::repeat(isa, EVERY_THIRD[(3 - third) % 3]);
        let is_green = U8::repeat(isa, EVERY_THIRD[(4 - third) % 3]);
        let parts = is_red.select(red, is_green.select(green, blue)).parts();
        for (index, part) in parts[..I::PARTS].iter().enumerate() {
            output[48 * index + 16 * third..][..16].copy_from_slice(part);
        }
    }
}

/// For each channel, the shuffle that puts its values where they lie within 16 bytes of RGB.
const SPREAD: [[u8; 16]; 3] = {
    let mut spread = [[0; 16]; 3];
    let mut byte = 0;
    while byte < 48 {
        let pixel = byte / 3;
        let channel = byte % 3;
        spread[channel][byte % 16] = (pixel / 2 + pixel % 2 * 8) as u8;
        byte += 1;
    }
    spread
};

/// Masks of every third byte, from byte 0, 1 and 2.
const EVERY_THIRD: [[u8; 16]; 3] = {
    let mut masks = [[0; 16]; 3];
    let mut byte = 0;
    while byte < 16 {
        masks[byte % 3][byte] = 0xff;
        byte += 1;
    }
    masks
};
