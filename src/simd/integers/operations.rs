//! Each operation in its three forms, which give the same bits: AVX2, AVX-512 and portable.

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::*;

use fearless_simd::prelude::*;
#[cfg(target_arch = "x86_64")]
use fearless_simd::x86::Avx2;
use fearless_simd::{i16x8, i32x4, u8x16, u16x8, u64x2};

#[cfg(target_arch = "x86_64")]
use crate::simd::Avx512;
use crate::simd::Portable;

/// An instruction set. A value of it proves that the processor has those instructions.
pub(crate) trait Isa: Arithmetic {
    const PARTS: usize;

    fn load(self, bytes: &[u8]) -> Self::Vector;
    fn join(self, parts: [[u8; 16]; 4]) -> Self::Vector;
    fn split(self, a: Self::Vector) -> [[u8; 16]; 4];
    fn select(self, mask: Self::Vector, a: Self::Vector, b: Self::Vector) -> Self::Vector;
    fn shift_right_16(self, a: Self::Vector, count: u32) -> Self::Vector;
    fn shift_right_32(self, a: Self::Vector, count: u32) -> Self::Vector;
    /// Starts each part 8 bytes after the one before.
    fn overlap_parts(self, a: Self::Vector) -> Self::Vector;
    /// Writes the first 8 bytes of every part to one slice, and the last 8 to the other.
    fn store_halves(self, a: Self::Vector, first: &mut [u8], last: &mut [u8]);
}

/// Defines the operations on two vectors. Each line has a name, the AVX2 and the AVX-512 intrinsic,
/// and the portable form.
macro_rules! arithmetic {
    ($($name:ident: $avx2:ident, $avx512:ident, |$a:ident, $b:ident: $lanes:ident| $portable:expr;)*) => {
        pub(crate) trait Arithmetic: Copy {
            type Vector: Copy;
            $(fn $name(self, a: Self::Vector, b: Self::Vector) -> Self::Vector;)*
        }

        impl<S: Simd> Arithmetic for Portable<S> {
            type Vector = u8x16<S>;
            $(#[inline(always)]
            fn $name(self, a: u8x16<S>, b: u8x16<S>) -> u8x16<S> {
                let $a: $lanes<S> = a.bitcast();
                let $b: $lanes<S> = b.bitcast();
                $portable.bitcast()
            })*
        }

        arithmetic!(for Avx2, __m256i, $($name $avx2)*);
        arithmetic!(for Avx512, __m512i, $($name $avx512)*);
    };
    (for $isa:ident, $vector:ident, $($name:ident $intrinsic:ident)*) => {
        #[cfg(target_arch = "x86_64")]
        #[expect(unsafe_code, reason = "generic code cannot name its target features")]
        impl Arithmetic for $isa {
            type Vector = $vector;
            $(#[inline(always)]
            fn $name(self, a: $vector, b: $vector) -> $vector {
                // SAFETY: `self` proves that the processor has the instruction, which touches no
                // memory.
                unsafe { $intrinsic(a, b) }
            })*
        }
    };
}

arithmetic! {
    and: _mm256_and_si256, _mm512_and_si512, |a, b: u8x16| a & b;
    shuffle: _mm256_shuffle_epi8, _mm512_shuffle_epi8, |a, b: u8x16| a.swizzle_dyn_within_blocks(b);
    weigh_8: _mm256_maddubs_epi16, _mm512_maddubs_epi16, |a, b: u8x16| a.pairwise_dot_product(b);
    add_16: _mm256_add_epi16, _mm512_add_epi16, |a, b: i16x8| a + b;
    subtract_16: _mm256_sub_epi16, _mm512_sub_epi16, |a, b: i16x8| a - b;
    multiply_16: _mm256_mullo_epi16, _mm512_mullo_epi16, |a, b: i16x8| a * b;
    scale_16: _mm256_mulhrs_epi16, _mm512_mulhrs_epi16, |a, b: i16x8| scale(a, b);
    weigh_16: _mm256_madd_epi16, _mm512_madd_epi16, |a, b: i16x8| a.pairwise_dot_product(b);
    zip_low_16: _mm256_unpacklo_epi16, _mm512_unpacklo_epi16, |a, b: i16x8| a.zip_low(b);
    zip_high_16: _mm256_unpackhi_epi16, _mm512_unpackhi_epi16, |a, b: i16x8| a.zip_high(b);
    narrow_16: _mm256_packus_epi16, _mm512_packus_epi16, |a, b: i16x8| unsigned(a).saturating_narrow(unsigned(b));
    add_32: _mm256_add_epi32, _mm512_add_epi32, |a, b: i32x4| a + b;
    subtract_32: _mm256_sub_epi32, _mm512_sub_epi32, |a, b: i32x4| a - b;
    zip_low_32: _mm256_unpacklo_epi32, _mm512_unpacklo_epi32, |a, b: i32x4| a.zip_low(b);
    zip_high_32: _mm256_unpackhi_epi32, _mm512_unpackhi_epi32, |a, b: i32x4| a.zip_high(b);
    narrow_32: _mm256_packs_epi32, _mm512_packs_epi32, |a, b: i32x4| a.saturating_narrow(b);
}

#[inline(always)]
fn scale<S: Simd>(a: i16x8<S>, fraction: i16x8<S>) -> i16x8<S> {
    let (low, high) = a.widening_mul(fraction);
    ((low + (1 << 14)) >> 15).narrow((high + (1 << 14)) >> 15)
}

#[inline(always)]
fn unsigned<S: Simd>(a: i16x8<S>) -> u16x8<S> {
    a.max(0).bitcast()
}

impl<S: Simd> Isa for Portable<S> {
    const PARTS: usize = 1;

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> u8x16<S> {
        u8x16::from_slice(self.0, &bytes[..16])
    }

    #[inline(always)]
    fn join(self, parts: [[u8; 16]; 4]) -> u8x16<S> {
        self.load(&parts[0])
    }

    #[inline(always)]
    fn split(self, a: u8x16<S>) -> [[u8; 16]; 4] {
        [a.into(); 4]
    }

    #[inline(always)]
    fn select(self, mask: u8x16<S>, a: u8x16<S>, b: u8x16<S>) -> u8x16<S> {
        a & mask | b & !mask
    }

    #[inline(always)]
    fn shift_right_16(self, a: u8x16<S>, count: u32) -> u8x16<S> {
        (a.bitcast::<i16x8<S>>() >> count).bitcast()
    }

    #[inline(always)]
    fn shift_right_32(self, a: u8x16<S>, count: u32) -> u8x16<S> {
        (a.bitcast::<i32x4<S>>() >> count).bitcast()
    }

    #[inline(always)]
    fn overlap_parts(self, a: u8x16<S>) -> u8x16<S> {
        a
    }

    #[inline(always)]
    fn store_halves(self, a: u8x16<S>, first: &mut [u8], last: &mut [u8]) {
        let halves: u64x2<S> = a.bitcast();
        first.copy_from_slice(&halves[0].to_ne_bytes());
        last.copy_from_slice(&halves[1].to_ne_bytes());
    }
}
