//! The operations of AVX2 and AVX-512 that depend on the number of parts, or take a count.

#![expect(unsafe_code, reason = "generic code cannot name its target features")]
// SAFETY, throughout: `self` proves that the processor has the instructions. Only the loads and
// stores touch memory, each through a slice that is cut to the vector's length on the same line.

use std::arch::x86_64::*;
use std::hint::black_box;

use bytemuck::cast;
use fearless_simd::x86::Avx2;

use super::Isa;
use crate::simd::Avx512;

impl Isa for Avx2 {
    const PARTS: usize = 2;

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> __m256i {
        unsafe { _mm256_loadu_si256(bytes[..32].as_ptr().cast()) }
    }

    #[inline(always)]
    fn join(self, [a, b, ..]: [[u8; 16]; 4]) -> __m256i {
        unsafe { _mm256_setr_m128i(cast(a), cast(b)) }
    }

    #[inline(always)]
    fn split(self, a: __m256i) -> [[u8; 16]; 4] {
        let low = unsafe { _mm256_castsi256_si128(a) };
        let high = unsafe { _mm256_extracti128_si256::<1>(a) };
        cast([low, high, low, high])
    }

    #[inline(always)]
    fn select(self, mask: __m256i, a: __m256i, b: __m256i) -> __m256i {
        unsafe { _mm256_blendv_epi8(b, a, mask) }
    }

    #[inline(always)]
    fn shift_right_16(self, a: __m256i, count: u32) -> __m256i {
        unsafe { _mm256_sra_epi16(a, _mm_cvtsi32_si128(count as i32)) }
    }

    #[inline(always)]
    fn shift_right_32(self, a: __m256i, count: u32) -> __m256i {
        unsafe { _mm256_sra_epi32(a, _mm_cvtsi32_si128(count as i32)) }
    }

    #[inline(always)]
    fn overlap_parts(self, a: __m256i) -> __m256i {
        unsafe { _mm256_permute4x64_epi64::<0b10_01_01_00>(a) }
    }

    #[inline(always)]
    fn store_halves(self, a: __m256i, first: &mut [u8], last: &mut [u8]) {
        unsafe {
            let sorted = _mm256_permute4x64_epi64::<0b11_01_10_00>(a);
            _mm256_storeu2_m128i(
                last[..16].as_mut_ptr().cast(),
                first[..16].as_mut_ptr().cast(),
                sorted,
            );
        }
    }
}

impl Isa for Avx512 {
    const PARTS: usize = 4;

    #[inline(always)]
    fn load(self, bytes: &[u8]) -> __m512i {
        unsafe { _mm512_loadu_si512(bytes[..64].as_ptr().cast()) }
    }

    #[inline(always)]
    fn join(self, [a, b, c, d]: [[u8; 16]; 4]) -> __m512i {
        unsafe {
            let low = _mm512_inserti32x4::<1>(_mm512_castsi128_si512(cast(a)), cast(b));
            _mm512_inserti32x4::<3>(_mm512_inserti32x4::<2>(low, cast(c)), cast(d))
        }
    }

    #[inline(always)]
    fn split(self, a: __m512i) -> [[u8; 16]; 4] {
        unsafe {
            let first = _mm512_castsi512_si128(a);
            let second = _mm512_extracti32x4_epi32::<1>(a);
            cast([
                first,
                second,
                _mm512_extracti32x4_epi32::<2>(a),
                _mm512_extracti32x4_epi32::<3>(a),
            ])
        }
    }

    #[inline(always)]
    fn select(self, mask: __m512i, a: __m512i, b: __m512i) -> __m512i {
        unsafe { _mm512_ternarylogic_epi32::<0xca>(mask, a, b) }
    }

    #[inline(always)]
    fn shift_right_16(self, a: __m512i, count: u32) -> __m512i {
        unsafe { _mm512_sra_epi16(a, _mm_cvtsi32_si128(count as i32)) }
    }

    #[inline(always)]
    fn shift_right_32(self, a: __m512i, count: u32) -> __m512i {
        unsafe { _mm512_sra_epi32(a, _mm_cvtsi32_si128(count as i32)) }
    }

    #[inline(always)]
    fn overlap_parts(self, a: __m512i) -> __m512i {
        unsafe { _mm512_permutexvar_epi64(_mm512_setr_epi64(0, 1, 1, 2, 2, 3, 3, 4), a) }
    }

    #[inline(always)]
    fn store_halves(self, a: __m512i, first: &mut [u8], last: &mut [u8]) {
        unsafe {
            // If the compiler can see the order, it makes five shuffles of this one.
            let sorted =
                _mm512_permutexvar_epi64(black_box(_mm512_setr_epi64(0, 2, 4, 6, 1, 3, 5, 7)), a);
            _mm256_storeu_si256(
                first[..32].as_mut_ptr().cast(),
                _mm512_castsi512_si256(sorted),
            );
            _mm256_storeu_si256(
                last[..32].as_mut_ptr().cast(),
                _mm512_extracti64x4_epi64::<1>(sorted),
            );
        }
    }
}
