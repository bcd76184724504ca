//! Operations on each 128-bit half of a vector, which `fearless_simd` has only across whole vectors.
//!
//! Each is one AVX2 instruction. Other processors compute exactly the same on the two halves in turn.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use fearless_simd::prelude::*;
use fearless_simd::{i16x16, i32x8, u8x32, u16x8};

/// Returns the result of an AVX2 intrinsic, if `simd` has it.
macro_rules! prefer_avx2 {
    ($simd:ident, $intrinsic:ident($a:expr, $b:expr)) => {
        #[cfg(target_arch = "x86_64")]
        if let Some(avx2) = $simd.level().as_avx2() {
            fearless_simd::kernel!(
                #[inline(always)]
                fn call(_avx2: Avx2, a: __m256i, b: __m256i) -> __m256i {
                    $intrinsic(a, b)
                }
            );
            return call(avx2, $a.into(), $b.into()).simd_into($simd);
        }
    };
}

/// Interleaves the first two lanes of each half.
#[inline(always)]
pub(super) fn zip_low<S: Simd>(simd: S, a: i32x8<S>, b: i32x8<S>) -> i32x8<S> {
    prefer_avx2!(simd, _mm256_unpacklo_epi32(a, b));
    let (a, b) = (a.split(), b.split());
    simd.combine_i32x4(a.0.zip_low(b.0), a.1.zip_low(b.1))
}

/// Interleaves the last two lanes of each half.
#[inline(always)]
pub(super) fn zip_high<S: Simd>(simd: S, a: i32x8<S>, b: i32x8<S>) -> i32x8<S> {
    prefer_avx2!(simd, _mm256_unpackhi_epi32(a, b));
    let (a, b) = (a.split(), b.split());
    simd.combine_i32x4(a.0.zip_high(b.0), a.1.zip_high(b.1))
}

/// In each half, the lanes of `a` and then those of `b`, clamped to 16 bits.
#[inline(always)]
pub(super) fn narrow<S: Simd>(simd: S, a: i32x8<S>, b: i32x8<S>) -> i16x16<S> {
    prefer_avx2!(simd, _mm256_packs_epi32(a, b));
    let (a, b) = (a.split(), b.split());
    simd.combine_i16x8(simd.saturating_narrow_i32x4(a.0, b.0), simd.saturating_narrow_i32x4(a.1, b.1))
}

/// In each half, the lanes of `a` and then those of `b`, clamped to between 0 and 255.
#[inline(always)]
pub(super) fn narrow_to_levels<S: Simd>(simd: S, a: i16x16<S>, b: i16x16<S>) -> u8x32<S> {
    prefer_avx2!(simd, _mm256_packus_epi16(a, b));
    let zero = i16x16::splat(simd, 0);
    let (a, b) = (a.max(zero).split(), b.max(zero).split());
    let [a0, a1, b0, b1]: [u16x8<S>; 4] = [a.0.bitcast(), a.1.bitcast(), b.0.bitcast(), b.1.bitcast()];
    simd.combine_u8x16(simd.saturating_narrow_u16x8(a0, b0), simd.saturating_narrow_u16x8(a1, b1))
}

/// `a` times `fraction` / 2¹⁵, rounded.
#[inline(always)]
pub(super) fn scale<S: Simd>(simd: S, a: i16x16<S>, fraction: i16) -> i16x16<S> {
    let fraction = i16x16::splat(simd, fraction);
    prefer_avx2!(simd, _mm256_mulhrs_epi16(a, fraction));
    let (low, high) = simd.widening_mul_i16x16(a, fraction);
    simd.narrow_i32x8((low + (1 << 14)) >> 15, (high + (1 << 14)) >> 15)
}

/// Multiplies each two neighbouring lanes by the two weights, and adds them.
#[inline(always)]
pub(super) fn weigh<S: Simd>(simd: S, pairs: i16x16<S>, weights: [i16; 2]) -> i32x8<S> {
    simd.pairwise_dot_product_i16x16(pairs, i32x8::splat(simd, bytemuck::cast(weights)).bitcast())
}

/// The same for bytes. The weights must add up to no more than 127.
#[inline(always)]
pub(super) fn weigh_bytes<S: Simd>(simd: S, pairs: u8x32<S>, weights: [u8; 2]) -> i16x16<S> {
    let weights: u8x32<S> = i16x16::splat(simd, bytemuck::cast(weights)).bitcast();
    prefer_avx2!(simd, _mm256_maddubs_epi16(pairs, weights));
    simd.pairwise_dot_product_u8x32(pairs, weights).bitcast()
}
