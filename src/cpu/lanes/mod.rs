//! The few vector operations that the kernels are written in.

#[cfg(target_arch = "x86_64")]
mod avx2;
#[cfg(target_arch = "x86_64")]
mod avx512;
mod portable;
mod transpose;
#[cfg(target_arch = "x86_64")]
mod x86;

use std::ops::{Add, Div, Mul, Sub};

use crate::simd::Simd;

/// The processor, as a device that runs plans.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Cpu {
    pub simd: Simd,
}

/// The lanes of the widest vector.
pub(super) const WIDEST: usize = 16;

/// Evaluates an expression with the CPU's [`Lanes`]. All that it calls must be `#[inline(always)]`,
/// or be compiled without the wider instructions. A profile shows a call under its function's name.
macro_rules! with_lanes {
    ($cpu:expr, $lanes:ident => $kernel:ident($($argument:expr),* $(,)?)) => {
        $crate::simd::dispatch::with_widest!($kernel, $cpu.simd, $lanes => $kernel($($argument),*))
    };
}
pub(super) use with_lanes;

/// Proof that the processor has an instruction set, from which its vectors are made.
pub(super) trait Lanes: Copy {
    const COUNT: usize;
    type Floats: Floats;
    /// The shuffles of [`spread`](Self::spread).
    type Spreading: Copy;

    fn splat(self, value: f32) -> Self::Floats;
    /// The first [`COUNT`](Self::COUNT) values.
    fn load(self, values: &[f32]) -> Self::Floats;
    fn spreading(self, channels: usize, is_mirrored: bool) -> Self::Spreading;
    /// The red, green and blue levels of the first pixels. It reads `4 * COUNT` bytes. Grey is
    /// repeated.
    fn spread(self, how: Self::Spreading, bytes: &[u8]) -> [Self::Floats; 3];
    /// Deals the first `4 * COUNT` bytes out to four vectors, one to each in turn.
    fn deal(self, bytes: &[u8]) -> [Self::Floats; 4];
    /// Transposes a square of `COUNT` values on a side. A pitch is the distance from one row to the
    /// next.
    fn transpose(self, from: &[f32], from_pitch: usize, to: &mut [f32], to_pitch: usize);
}

pub(super) trait Floats:
    Copy + Add<Output = Self> + Sub<Output = Self> + Mul<Output = Self> + Div<Output = Self>
{
    /// To the start of `values`.
    fn store(self, values: &mut [f32]);
    fn mul_add(self, factor: Self, term: Self) -> Self;
    fn min(self, other: Self) -> Self;
    fn max(self, other: Self) -> Self;
    fn abs(self) -> Self;
    fn floor(self) -> Self;
    /// `then` in the lanes that are at least `bound`, and `otherwise` in the rest.
    fn if_at_least(self, bound: Self, then: Self, otherwise: Self) -> Self;
    /// Negated in the lanes where `other` has its sign bit set.
    fn times_sign_of(self, other: Self) -> Self;
    fn sum(self) -> f32;
}

impl Cpu {
    pub fn new(simd: Simd) -> Self {
        Self { simd }
    }

    pub(super) fn lane_count(self) -> usize {
        with_lanes!(self, lanes => count(lanes))
    }
}

#[inline(always)]
fn count<L: Lanes>(_: L) -> usize {
    L::COUNT
}

/// Which of the four spreadings applies: grey or RGB, and each as stored or mirrored.
#[inline(always)]
fn spreading_number(channels: usize, is_mirrored: bool) -> usize {
    2 * usize::from(channels == 3) + usize::from(is_mirrored)
}

/// Clamps to between 0 and 1.
#[inline(always)]
pub(super) fn saturate<L: Lanes>(lanes: L, value: L::Floats) -> L::Floats {
    value.max(lanes.splat(0.0)).min(lanes.splat(1.0))
}

/// Replaces each vector of `plane` by what `change` makes of it.
#[inline(always)]
pub(super) fn update<L: Lanes>(
    lanes: L,
    plane: &mut [f32],
    change: impl Fn(L::Floats) -> L::Floats,
) {
    for chunk in plane.chunks_exact_mut(L::COUNT) {
        change(lanes.load(chunk)).store(chunk);
    }
}
