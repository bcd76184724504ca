//! Sixteen lanes on any processor with AVX-512 F and BW.
//!
//! An [`Avx512`] is made only after those features are detected, and a [`Avx512Floats`] only from
//! one of those. Beyond that, the intrinsics need only that a pointer has 64 bytes behind it: each
//! comes straight from a slice of that length.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use super::transpose::{Interleave, by_interleaving};
use super::x86::{methods, operators, spreadings};
use super::{Floats, Lanes, spreading_number};
use crate::simd::Avx512;

#[derive(Clone, Copy)]
pub(in crate::cpu) struct Avx512Floats(__m512);

static SHUFFLES: [[[u32; 16]; 4]; 4] = spreadings();

impl Lanes for Avx512 {
    const COUNT: usize = 16;
    type Floats = Avx512Floats;
    type Spreading = [__m512i; 4];

    methods! {
        fn load(self, values: &[f32]) -> Avx512Floats {
            Avx512Floats(_mm512_loadu_ps(values[..16].as_ptr()))
        }
        fn spreading(self, channels: usize, is_mirrored: bool) -> [__m512i; 4] {
            let shuffles = SHUFFLES[spreading_number(channels, is_mirrored)];
            std::mem::transmute::<[[u32; 16]; 4], [__m512i; 4]>(shuffles)
        }
        fn splat(self, value: f32) -> Avx512Floats { Avx512Floats(_mm512_set1_ps(value)) }
        fn spread(self, how: [__m512i; 4], bytes: &[u8]) -> [Avx512Floats; 3] {
            let quarters = _mm512_permutexvar_epi32(how[0], _mm512_loadu_si512(bytes[..64].as_ptr().cast()));
            [
                Avx512Floats(_mm512_cvtepi32_ps(_mm512_shuffle_epi8(quarters, how[1]))),
                Avx512Floats(_mm512_cvtepi32_ps(_mm512_shuffle_epi8(quarters, how[2]))),
                Avx512Floats(_mm512_cvtepi32_ps(_mm512_shuffle_epi8(quarters, how[3]))),
            ]
        }
        fn deal(self, bytes: &[u8]) -> [Avx512Floats; 4] {
            let words = _mm512_loadu_si512(bytes[..64].as_ptr().cast());
            let low = _mm512_set1_epi32(0xff);
            [
                Avx512Floats(_mm512_cvtepi32_ps(_mm512_and_si512(words, low))),
                Avx512Floats(_mm512_cvtepi32_ps(_mm512_and_si512(_mm512_srli_epi32::<8>(words), low))),
                Avx512Floats(_mm512_cvtepi32_ps(_mm512_and_si512(_mm512_srli_epi32::<16>(words), low))),
                Avx512Floats(_mm512_cvtepi32_ps(_mm512_srli_epi32::<24>(words))),
            ]
        }
    }

    #[inline(always)]
    fn transpose(self, from: &[f32], from_pitch: usize, to: &mut [f32], to_pitch: usize) {
        by_interleaving(self, from, from_pitch, to, to_pitch);
    }
}

operators!(
    Avx512Floats,
    Add::add = _mm512_add_ps,
    Sub::sub = _mm512_sub_ps,
    Mul::mul = _mm512_mul_ps,
    Div::div = _mm512_div_ps
);

impl Floats for Avx512Floats {
    methods! {
        fn store(self, values: &mut [f32]) -> () {
            _mm512_storeu_ps(values[..16].as_mut_ptr(), self.0)
        }
        fn mul_add(self, factor: Self, term: Self) -> Self {
            Self(_mm512_fmadd_ps(self.0, factor.0, term.0))
        }
        fn min(self, other: Self) -> Self { Self(_mm512_min_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_ps(self.0, other.0)) }
        fn abs(self) -> Self { Self(_mm512_abs_ps(self.0)) }
        fn times_sign_of(self, other: Self) -> Self {
            let sign = _mm512_and_si512(_mm512_set1_epi32(i32::MIN), _mm512_castps_si512(other.0));
            Self(_mm512_castsi512_ps(_mm512_xor_si512(_mm512_castps_si512(self.0), sign)))
        }
        fn floor(self) -> Self {
            Self(_mm512_roundscale_ps::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(self.0))
        }
        fn sum(self) -> f32 { _mm512_reduce_add_ps(self.0) }
        fn if_at_least(self, bound: Self, then: Self, otherwise: Self) -> Self {
            let at_least = _mm512_cmp_ps_mask::<_CMP_GE_OQ>(self.0, bound.0);
            Self(_mm512_mask_blend_ps(at_least, otherwise.0, then.0))
        }
    }
}

impl Interleave for Avx512Floats {
    methods! {
        fn interleave(self, other: Self) -> (Self, Self) {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            (
                Self(_mm512_permutex2var_ps(self.0, low, other.0)),
                Self(_mm512_permutex2var_ps(self.0, high, other.0)),
            )
        }
    }
}
