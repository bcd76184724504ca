//! Sixteen lanes on any processor with AVX-512 F and BW. `docs/performance.md` has the gain over AVX2.
//!
//! An [`Avx512`] is made only after those features are detected, and a [`Vector`] only from one of
//! those. Beyond that, the intrinsics need only that a pointer has 64 bytes behind it: each comes
//! straight from a slice of that length.
#![allow(unsafe_code)]

use std::arch::x86_64::*;
use std::ops::{Add, Div, Mul, Sub};

use super::{Floats, Lanes};

#[derive(Clone, Copy, Debug)]
pub(in crate::cpu) struct Avx512(());

#[derive(Clone, Copy)]
pub(in crate::cpu) struct Vector(__m512);

/// Defines methods whose bodies call intrinsics.
macro_rules! methods {
    ($(fn $name:ident($($parameters:tt)*) -> $result:ty $body:block)*) => {$(
        #[inline(always)]
        fn $name($($parameters)*) -> $result {
            // SAFETY: `self` exists, so the processor has the features.
            unsafe { $body }
        }
    )*};
}

impl Avx512 {
    pub fn detect() -> Option<Self> {
        (is_x86_feature_detected!("avx512f") && is_x86_feature_detected!("avx512bw")).then_some(Self(()))
    }

    /// Runs `kernel`, compiled with the features.
    #[inline(always)]
    pub fn enable<T>(self, kernel: impl FnOnce() -> T) -> T {
        #[target_feature(enable = "avx512f,avx512bw")]
        fn enabled<T>(kernel: impl FnOnce() -> T) -> T {
            kernel()
        }
        // SAFETY: `self` exists, so the processor has the features.
        unsafe { enabled(kernel) }
    }
}

/// Bytes can be shuffled only within a quarter of a vector. So the first indices bring each quarter
/// the words of its four pixels, and the others pick each channel's bytes from those.
const fn shuffles(channels: usize, is_mirrored: bool) -> [[u32; 16]; 4] {
    const ZEROS_ABOVE: u32 = 0x8080_8000;
    let (mut indices, mut lane) = ([[0; 16]; 4], 0);
    while lane < 16 {
        let pixel = if is_mirrored { 15 - lane } else { lane };
        let (red, step) = (ZEROS_ABOVE + (pixel % 4 * channels) as u32, channels as u32 / 3);
        indices[0][lane] = (pixel / 4 * channels + lane % 4) as u32;
        (indices[1][lane], indices[2][lane], indices[3][lane]) = (red, red + step, red + 2 * step);
        lane += 1;
    }
    indices
}

static SHUFFLES: [[[u32; 16]; 4]; 4] =
    [shuffles(1, false), shuffles(1, true), shuffles(3, false), shuffles(3, true)];

impl Lanes for Avx512 {
    const COUNT: usize = 16;
    type Floats = Vector;
    type Spreading = [__m512i; 4];

    methods! {
        fn load(self, values: &[f32]) -> Vector { Vector(_mm512_loadu_ps(values[..16].as_ptr())) }
        fn spreading(self, channels: usize, is_mirrored: bool) -> [__m512i; 4] {
            std::mem::transmute::<[[u32; 16]; 4], [__m512i; 4]>(SHUFFLES[(channels & 2) + usize::from(is_mirrored)])
        }
        fn splat(self, value: f32) -> Vector { Vector(_mm512_set1_ps(value)) }
        fn spread(self, how: [__m512i; 4], bytes: &[u8]) -> [Vector; 3] {
            let quarters = _mm512_permutexvar_epi32(how[0], _mm512_loadu_si512(bytes[..64].as_ptr().cast()));
            [
                Vector(_mm512_cvtepi32_ps(_mm512_shuffle_epi8(quarters, how[1]))),
                Vector(_mm512_cvtepi32_ps(_mm512_shuffle_epi8(quarters, how[2]))),
                Vector(_mm512_cvtepi32_ps(_mm512_shuffle_epi8(quarters, how[3]))),
            ]
        }
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident = $intrinsic:ident),*) => {$(
        impl $operator for Vector {
            type Output = Self;

            methods!(fn $method(self, other: Self) -> Self { Self($intrinsic(self.0, other.0)) });
        }
    )*};
}
operators!(
    Add::add = _mm512_add_ps,
    Sub::sub = _mm512_sub_ps,
    Mul::mul = _mm512_mul_ps,
    Div::div = _mm512_div_ps
);

impl Floats for Vector {
    methods! {
        fn store(self, values: &mut [f32]) -> () { _mm512_storeu_ps(values[..16].as_mut_ptr(), self.0) }
        fn mul_add(self, factor: Self, term: Self) -> Self { Self(_mm512_fmadd_ps(self.0, factor.0, term.0)) }
        fn min(self, other: Self) -> Self { Self(_mm512_min_ps(self.0, other.0)) }
        fn max(self, other: Self) -> Self { Self(_mm512_max_ps(self.0, other.0)) }
        fn abs(self) -> Self { Self(_mm512_abs_ps(self.0)) }
        fn floor(self) -> Self { Self(_mm512_roundscale_ps::<{ _MM_FROUND_TO_NEG_INF | _MM_FROUND_NO_EXC }>(self.0)) }
        fn sum(self) -> f32 { _mm512_reduce_add_ps(self.0) }
        fn if_at_least(self, bound: Self, then: Self, otherwise: Self) -> Self {
            Self(_mm512_mask_blend_ps(_mm512_cmp_ps_mask::<_CMP_GE_OQ>(self.0, bound.0), otherwise.0, then.0))
        }
        fn interleave(self, other: Self) -> (Self, Self) {
            let low = _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23);
            let high = _mm512_add_epi32(low, _mm512_set1_epi32(8));
            (Self(_mm512_permutex2var_ps(self.0, low, other.0)), Self(_mm512_permutex2var_ps(self.0, high, other.0)))
        }
    }
}
