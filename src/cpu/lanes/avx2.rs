//! Eight lanes with AVX2, whose shuffles are cheap only within each half of a vector.
//!
//! An [`Avx2`] exists only if the processor has the features, and a [`Avx2Floats`] is made only
//! from one of those. Beyond that, the intrinsics need only that a pointer has its bytes behind it:
//! each comes from a slice that was cut to that length.
#![allow(unsafe_code)]

use std::arch::x86_64::*;

use fearless_simd::x86::Avx2;

use super::x86::{methods, operators, spreadings};
use super::{Floats, Lanes, spreading_number};

#[derive(Clone, Copy)]
pub(in crate::cpu) struct Avx2Floats(__m256);

static SHUFFLES: [[[u32; 8]; 4]; 4] = spreadings();

impl Lanes for Avx2 {
    const COUNT: usize = 8;
    type Floats = Avx2Floats;
    type Spreading = [__m256i; 4];

    methods! {
        fn load(self, values: &[f32]) -> Avx2Floats {
            Avx2Floats(_mm256_loadu_ps(values[..8].as_ptr()))
        }
        fn splat(self, value: f32) -> Avx2Floats { Avx2Floats(_mm256_set1_ps(value)) }
        fn spreading(self, channels: usize, is_mirrored: bool) -> [__m256i; 4] {
            let shuffles = SHUFFLES[spreading_number(channels, is_mirrored)];
            std::mem::transmute::<[[u32; 8]; 4], [__m256i; 4]>(shuffles)
        }
        fn spread(self, how: [__m256i; 4], bytes: &[u8]) -> [Avx2Floats; 3] {
            let halves = _mm256_permutevar8x32_epi32(_mm256_loadu_si256(bytes[..32].as_ptr().cast()), how[0]);
            [
                Avx2Floats(_mm256_cvtepi32_ps(_mm256_shuffle_epi8(halves, how[1]))),
                Avx2Floats(_mm256_cvtepi32_ps(_mm256_shuffle_epi8(halves, how[2]))),
                Avx2Floats(_mm256_cvtepi32_ps(_mm256_shuffle_epi8(halves, how[3]))),
            ]
        }
        fn deal(self, bytes: &[u8]) -> [Avx2Floats; 4] {
            let words = _mm256_loadu_si256(bytes[..32].as_ptr().cast());
            let low = _mm256_set1_epi32(0xff);
            [
                Avx2Floats(_mm256_cvtepi32_ps(_mm256_and_si256(words, low))),
                Avx2Floats(_mm256_cvtepi32_ps(_mm256_and_si256(_mm256_srli_epi32::<8>(words), low))),
                Avx2Floats(_mm256_cvtepi32_ps(_mm256_and_si256(_mm256_srli_epi32::<16>(words), low))),
                Avx2Floats(_mm256_cvtepi32_ps(_mm256_srli_epi32::<24>(words))),
            ]
        }
    }

    /// The loads bring each value to its half, so no shuffle has to cross over.
    #[inline(always)]
    fn transpose(self, from: &[f32], from_pitch: usize, to: &mut [f32], to_pitch: usize) {
        let span = |pitch: usize| pitch.saturating_mul(7).saturating_add(8);
        let from = from[..span(from_pitch)].as_ptr();
        let to = to[..span(to_pitch)].as_mut_ptr();
        for left in [0, 4] {
            // SAFETY: `self` exists, and both slices have been cut to eight rows of eight values.
            unsafe {
                let row = |y: usize| from.add(y * from_pitch + left);
                let a = _mm256_loadu2_m128(row(4), row(0));
                let b = _mm256_loadu2_m128(row(5), row(1));
                let c = _mm256_loadu2_m128(row(6), row(2));
                let d = _mm256_loadu2_m128(row(7), row(3));
                // The first two columns of each row, and then the even and the odd ones of those.
                let ab = _mm256_shuffle_ps::<0x44>(a, b);
                let cd = _mm256_shuffle_ps::<0x44>(c, d);
                _mm256_storeu_ps(to.add(left * to_pitch), _mm256_shuffle_ps::<0x88>(ab, cd));
                _mm256_storeu_ps(
                    to.add((left + 1) * to_pitch),
                    _mm256_shuffle_ps::<0xdd>(ab, cd),
                );
                // The same for the last two columns.
                let ab = _mm256_shuffle_ps::<0xee>(a, b);
                let cd = _mm256_shuffle_ps::<0xee>(c, d);
                _mm256_storeu_ps(
                    to.add((left + 2) * to_pitch),
                    _mm256_shuffle_ps::<0x88>(ab, cd),
                );
                _mm256_storeu_ps(
                    to.add((left + 3) * to_pitch),
                    _mm256_shuffle_ps::<0xdd>(ab, cd),
                );
            }
        }
    }
}

operators!(
    Avx2Floats,
    Add::add = _mm256_add_ps,
    Sub::sub = _mm256_sub_ps,
    Mul::mul = _mm256_mul_ps,
    Div::div = _mm256_div_ps
);

impl Floats for Avx2Floats {
    methods! {
        fn store(self, values: &mut [f32]) -> () {
            _mm256_storeu_ps(values[..8].as_mut_ptr(), self.0)
        }
        fn mul_add(self, factor: Self, term: Self) -> Self {
            Self(_mm256_fmadd_ps(self.0, factor.0, term.0))
        }
        fn min(self, other: Self) -> Self { Self(_mm256_min_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm256_max_ps(self.0, other.0)) }
        fn abs(self) -> Self { Self(_mm256_andnot_ps(_mm256_set1_ps(-0.0), self.0)) }
        fn times_sign_of(self, other: Self) -> Self {
            Self(_mm256_xor_ps(self.0, _mm256_and_ps(_mm256_set1_ps(-0.0), other.0)))
        }
        fn floor(self) -> Self { Self(_mm256_floor_ps(self.0)) }
        fn sum(self) -> f32 {
            let high = _mm256_extractf128_ps::<1>(self.0);
            let four = _mm_add_ps(_mm256_castps256_ps128(self.0), high);
            let two = _mm_add_ps(four, _mm_movehl_ps(four, four));
            _mm_cvtss_f32(_mm_add_ss(two, _mm_movehdup_ps(two)))
        }
        fn if_at_least(self, bound: Self, then: Self, otherwise: Self) -> Self {
            let at_least = _mm256_cmp_ps::<_CMP_GE_OQ>(self.0, bound.0);
            Self(_mm256_blendv_ps(otherwise.0, then.0, at_least))
        }
    }
}
