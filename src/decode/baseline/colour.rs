//! Upsamples chroma and converts to RGB, 32 pixels at a time, with libjpeg's rounding.
//!
//! The even pixels and the odd ones are kept in separate vectors, since that is how upsampling makes them.

use fearless_simd::prelude::*;
use fearless_simd::{i16x16, i32x8, mask8x32, u8x16, u8x32, u16x16};

use super::vector::{narrow_to_levels, scale, weigh, weigh_bytes};

/// How many pixels are converted at once. Rows of samples must be readable this far past their end.
pub(super) const RUN: usize = 32;

/// One row of a chroma component, and the row that upsampling blends with it. Each starts one sample early.
#[derive(Clone, Copy)]
pub(super) struct Rows<'a> {
    pub near: &'a [u8],
    pub far: &'a [u8],
}

/// How to get the chroma of a row of pixels from its samples.
#[derive(Clone, Copy)]
pub(super) enum Chroma<'a> {
    Grey,
    Full([Rows<'a>; 2]),
    /// The number is added for rounding, in sixteenths.
    HalfHeight([Rows<'a>; 2], i16),
    /// The numbers are added for rounding the even and the odd pixels, in sixteenths.
    HalfWidth([Rows<'a>; 2], [i16; 2]),
}

/// Fills `runs` with interleaved RGB.
#[inline(always)]
pub(super) fn convert<S: Simd>(simd: S, luma: &[u8], chroma: Chroma, runs: &mut [[u8; 3 * RUN]]) {
    let count = runs.len();
    let luma = in_runs(luma, count);
    match chroma {
        Chroma::Grey => {
            for x in 0..count {
                let [even, odd] = full(simd, &luma[x]);
                runs[x] = interleave(simd, [narrow_to_levels(simd, even, odd); 3]);
            }
        }
        Chroma::Full([cb, cr]) => {
            let (cb, cr) = (in_runs(&cb.near[1..], count), in_runs(&cr.near[1..], count));
            for x in 0..count {
                let (cb, cr) = (full(simd, &cb[x]), full(simd, &cr[x]));
                runs[x] =
                    rgb(simd, full(simd, &luma[x]), [cb[0] - 128, cb[1] - 128], [cr[0] - 128, cr[1] - 128]);
            }
        }
        Chroma::HalfHeight([cb, cr], rounding) => {
            for x in 0..count {
                let (cb, cr) = (heighten(simd, cb, x, rounding), heighten(simd, cr, x, rounding));
                runs[x] = rgb(simd, full(simd, &luma[x]), cb, cr);
            }
        }
        Chroma::HalfWidth([cb, cr], rounding) => {
            let (cb, cr) = (cb.first(RUN / 2 * count + 2), cr.first(RUN / 2 * count + 2));
            for x in 0..count {
                let (cb, cr) = (widen(simd, cb, x, rounding), widen(simd, cr, x, rounding));
                runs[x] = rgb(simd, full(simd, &luma[x]), cb, cr);
            }
        }
    }
}

impl Rows<'_> {
    #[inline(always)]
    fn first(self, samples: usize) -> Self {
        Self { near: &self.near[..samples], far: &self.far[..samples] }
    }
}

#[inline(always)]
fn in_runs(samples: &[u8], count: usize) -> &[[u8; RUN]] {
    &samples.as_chunks().0[..count]
}

/// Added to 16 times a chroma sample, this makes grey zero.
const CENTRE: i16 = -128 * 16;

type EvenAndOdd<S> = [i16x16<S>; 2];

#[inline(always)]
fn full<S: Simd>(simd: S, samples: &[u8]) -> EvenAndOdd<S> {
    let twos: u16x16<S> = u8x32::from_slice(simd, &samples[..RUN]).bitcast();
    [(twos & 0xff).bitcast(), (twos >> 8).bitcast()]
}

/// Three parts of the nearer row to one of the farther.
#[inline(always)]
fn heighten<S: Simd>(simd: S, rows: Rows, run: usize, rounding: i16) -> EvenAndOdd<S> {
    let (x, rounding) = (RUN * run, rounding + CENTRE);
    let (near, far) = (full(simd, &rows.near[x + 1..]), full(simd, &rows.far[x + 1..]));
    [((near[0] * 3 + far[0]) * 4 + rounding) >> 4, ((near[1] * 3 + far[1]) * 4 + rounding) >> 4]
}

/// Three parts of the nearer sample to one of the farther, both down and across.
#[inline(always)]
fn widen<S: Simd>(simd: S, rows: Rows, run: usize, [even, odd]: [i16; 2]) -> EvenAndOdd<S> {
    let samples = RUN / 2 * run..RUN / 2 * (run + 1) + 2;
    let (near, far) = (neighbours(simd, &rows.near[samples.clone()]), neighbours(simd, &rows.far[samples]));
    [
        (weigh_bytes(simd, near[0], [3, 9]) + weigh_bytes(simd, far[0], [1, 3]) + (even + CENTRE)) >> 4,
        (weigh_bytes(simd, near[1], [9, 3]) + weigh_bytes(simd, far[1], [3, 1]) + (odd + CENTRE)) >> 4,
    ]
}

/// Pairs each of 16 samples with the one before it, and with the one after it.
#[inline(always)]
fn neighbours<S: Simd>(simd: S, samples: &[u8]) -> [u8x32<S>; 2] {
    let both =
        simd.combine_u8x16(u8x16::from_slice(simd, &samples[..16]), u8x16::from_slice(simd, &samples[2..18]));
    let before = u8x32::from_fn(simd, |byte| (byte.div_ceil(2) - byte / 16 * 2) as u8);
    [both.swizzle_dyn_within_blocks(before), both.swizzle_dyn_within_blocks(before + 1)]
}

#[inline(always)]
fn rgb<S: Simd>(simd: S, y: EvenAndOdd<S>, cb: EvenAndOdd<S>, cr: EvenAndOdd<S>) -> [u8; 3 * RUN] {
    let (even, odd) = (channels(simd, y[0], cb[0], cr[0]), channels(simd, y[1], cb[1], cr[1]));
    let red = narrow_to_levels(simd, even[0], odd[0]);
    let green = narrow_to_levels(simd, even[1], odd[1]);
    let blue = narrow_to_levels(simd, even[2], odd[2]);
    interleave(simd, [red, green, blue])
}

/// R = Y + 1.402 Cr, G = Y − 0.34414 Cb − 0.71414 Cr and B = Y + 1.772 Cb, each rounded once.
#[inline(always)]
fn channels<S: Simd>(simd: S, y: i16x16<S>, cb: i16x16<S>, cr: i16x16<S>) -> [i16x16<S>; 3] {
    let red = y + cr + scale(simd, cr, 13173);
    let blue = y + cb + scale(simd, cb, 25297);
    // Green's weights are in 65,536ths, and Cr's has 1 added to make it fit.
    let (cb_weight, cr_weight) = (-22554, 18734);
    let low = weigh(simd, cb, [cb_weight, 0]) + weigh(simd, cr, [cr_weight, 0]) + (1 << 15);
    let high = weigh(simd, cb, [0, cb_weight]) + weigh(simd, cr, [0, cr_weight]) + (1 << 15);
    let green: i32x8<S> = (low >> 16) & 0xffff | high & !0xffff;
    [red, y - cr + green.bitcast::<i16x16<S>>(), blue]
}

/// Each half of a channel has 16 pixels, the even ones first, which go into three times 16 bytes.
///
/// As 3 and 16 share no factor, a channel's values all land at different places within their 16 bytes.
/// So one shuffle puts them there, and each of the three outputs picks from the channels in turn.
#[inline(always)]
fn interleave<S: Simd>(simd: S, mut channels: [u8x32<S>; 3]) -> [u8; 3 * RUN] {
    for (channel, values) in channels.iter_mut().enumerate() {
        *values = values.swizzle_dyn_within_blocks(u8x32::from_slice(simd, &SPREAD[channel]));
    }
    let mut run = [0; 3 * RUN];
    for part in 0..3 {
        let channel = u8x32::from_fn(simd, |byte| ((16 * part + byte % 16) % 3) as u8);
        let (is_red, is_green): (mask8x32<S>, mask8x32<S>) = (channel.simd_eq(0), channel.simd_eq(1));
        let (first, second) = is_red.select(channels[0], is_green.select(channels[1], channels[2])).split();
        first.store_slice(&mut run[16 * part..][..16]);
        second.store_slice(&mut run[48 + 16 * part..][..16]);
    }
    run
}

const SPREAD: [[u8; 32]; 3] = {
    let mut spread = [[0; 32]; 3];
    let mut byte = 0;
    while byte < 48 {
        let (pixel, channel) = (byte / 3, byte % 3);
        let source = (pixel / 2 + pixel % 2 * 8) as u8;
        (spread[channel][byte % 16], spread[channel][16 + byte % 16]) = (source, source);
        byte += 1;
    }
    spread
};
