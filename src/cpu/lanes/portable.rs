//! The lanes of any processor, from `fearless_simd`.

use std::ops::{Add, Div, Mul, Sub};

use fearless_simd::prelude::*;

use super::transpose::{Interleave, by_interleaving};
use super::{Lanes, WIDEST, spreading_number};
use crate::simd::Portable;

#[derive(Clone, Copy)]
pub(in crate::cpu) struct PortableFloats<S: Simd>(S::f32s);

/// For grey and RGB, as stored and mirrored: the bytes that each lane takes.
const fn byte_picks(lanes: usize) -> [[u32; WIDEST]; 4] {
    let mut picks = [[0; WIDEST]; 4];
    let mut lane = 0;
    while lane < lanes {
        // Each byte of a word is an index: one pixel's thrice for grey, or three in a row for RGB.
        let grey = lane as u32 * 0x0101_0101;
        let rgb = 3 * grey + 0x0002_0100;
        let mirrored = lanes - 1 - lane;
        picks[0][lane] = grey;
        picks[1][mirrored] = grey;
        picks[2][lane] = rgb;
        picks[3][mirrored] = rgb;
        lane += 1;
    }
    picks
}

impl<S: Simd> Portable<S> {
    #[inline(always)]
    fn low_bytes(self, words: S::u32s) -> PortableFloats<S> {
        // Signed conversion is one instruction everywhere.
        let levels: S::i32s = (words & S::u32s::splat(self.0, 0xff)).bitcast();
        PortableFloats(levels.to_float())
    }
}

impl<S: Simd> Lanes for Portable<S> {
    const COUNT: usize = S::f32s::LEN;
    type Floats = PortableFloats<S>;
    type Spreading = S::u32s;

    #[inline(always)]
    fn splat(self, value: f32) -> PortableFloats<S> {
        PortableFloats(S::f32s::splat(self.0, value))
    }

    #[inline(always)]
    fn load(self, values: &[f32]) -> PortableFloats<S> {
        PortableFloats(S::f32s::from_slice(self.0, &values[..Self::COUNT]))
    }

    #[inline(always)]
    fn spreading(self, channels: usize, is_mirrored: bool) -> S::u32s {
        let picks = const { &byte_picks(Self::COUNT) };
        S::u32s::from_slice(
            self.0,
            &picks[spreading_number(channels, is_mirrored)][..Self::COUNT],
        )
    }

    #[inline(always)]
    fn spread(self, picks: S::u32s, bytes: &[u8]) -> [PortableFloats<S>; 3] {
        let words: S::u32s = S::u8s::from_slice(self.0, &bytes[..4 * Self::COUNT])
            .swizzle_dyn(picks.to_bytes())
            .bitcast();
        [
            self.low_bytes(words),
            self.low_bytes(words >> 8),
            self.low_bytes(words >> 16),
        ]
    }

    #[inline(always)]
    fn deal(self, bytes: &[u8]) -> [PortableFloats<S>; 4] {
        let words: S::u32s = S::u8s::from_slice(self.0, &bytes[..4 * Self::COUNT]).bitcast();
        [
            self.low_bytes(words),
            self.low_bytes(words >> 8),
            self.low_bytes(words >> 16),
            self.low_bytes(words >> 24),
        ]
    }

    #[inline(always)]
    fn transpose(self, from: &[f32], from_pitch: usize, to: &mut [f32], to_pitch: usize) {
        by_interleaving(self, from, from_pitch, to, to_pitch);
    }
}

macro_rules! operators {
    ($($operator:ident::$method:ident),*) => {$(
        impl<S: Simd> $operator for PortableFloats<S> {
            type Output = Self;

            #[inline(always)]
            fn $method(self, other: Self) -> Self {
                Self(self.0.$method(other.0))
            }
        }
    )*};
}
operators!(Add::add, Sub::sub, Mul::mul, Div::div);

impl<S: Simd> super::Floats for PortableFloats<S> {
    #[inline(always)]
    fn store(self, values: &mut [f32]) {
        self.0.store_slice(&mut values[..S::f32s::LEN]);
    }

    #[inline(always)]
    fn mul_add(self, factor: Self, term: Self) -> Self {
        Self(self.0.mul_add(factor.0, term.0))
    }

    #[inline(always)]
    fn min(self, other: Self) -> Self {
        Self(self.0.min(other.0))
    }

    #[inline(always)]
    fn max(self, other: Self) -> Self {
        Self(self.0.max(other.0))
    }

    #[inline(always)]
    fn abs(self) -> Self {
        Self(self.0.abs())
    }

    #[inline(always)]
    fn floor(self) -> Self {
        Self(self.0.floor())
    }

    #[inline(always)]
    fn if_at_least(self, bound: Self, then: Self, otherwise: Self) -> Self {
        Self(self.0.simd_ge(bound.0).select(then.0, otherwise.0))
    }

    #[inline(always)]
    fn times_sign_of(self, other: Self) -> Self {
        let bits: S::u32s = self.0.bitcast();
        let other: S::u32s = other.0.bitcast();
        let sign = other >> 31 << 31;
        Self((bits ^ sign).bitcast())
    }

    #[inline(always)]
    fn sum(self) -> f32 {
        self.0.reduce_sum()
    }
}

impl<S: Simd> Interleave for PortableFloats<S> {
    #[inline(always)]
    fn interleave(self, other: Self) -> (Self, Self) {
        let (low, high) = self.0.interleave(other.0);
        (Self(low), Self(high))
    }
}
