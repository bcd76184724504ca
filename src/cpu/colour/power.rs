//! Logarithms and powers of whole vectors, to about five digits.

use std::f32::consts::FRAC_1_SQRT_2;

use fearless_simd::prelude::*;

use crate::cpu::rows::Row;

const MANTISSA_BITS: u32 = 23;
/// A polynomial for `log2(1 + x) / x`, where `1 + x` is within a factor of √2 from 1.
const LOG2_TERMS: [f32; 6] = [
    1.442_701_8,
    -0.721_208_2,
    0.479_791_4,
    -0.366_417_8,
    0.318_441_3,
    -0.206_881_2,
];
/// A polynomial for `2^x`, from -0.5 to 0.5.
const EXP2_TERMS: [f32; 5] = [1.0, 0.693_121_94, 0.240_237_19, 0.055_917_31, 0.009_600_46];
/// Adding this rounds a float to a whole number, and leaves that in the lowest bits.
pub(super) const ROUNDER: f32 = (3 << (MANTISSA_BITS - 1)) as f32;

/// Evaluates a polynomial whose terms begin with the constant one.
#[inline(always)]
pub(super) fn polynomial<S: Simd, const N: usize>(simd: S, terms: [f32; N], x: S::f32s) -> S::f32s {
    let mut sum = S::f32s::splat(simd, terms[N - 1]);
    for index in (0..N - 1).rev() {
        sum = sum.mul_add(x, terms[index]);
    }
    sum
}

/// Takes values above zero. For others, the result is of no use but is finite.
#[inline(always)]
pub(super) fn log2<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    // Counting the exponent from √½ leaves a mantissa near 1, where the polynomial is accurate.
    let bits: S::i32s = x.bitcast();
    let exponent = (bits - FRAC_1_SQRT_2.to_bits() as i32) >> MANTISSA_BITS;
    let mantissa: S::f32s = (bits - (exponent << MANTISSA_BITS)).bitcast();
    let excess = mantissa - 1.0;
    polynomial(simd, LOG2_TERMS, excess).mul_add(excess, exponent.to_float::<S::f32s>())
}

/// Takes values from -125 to 125.
#[inline(always)]
fn exp2<S: Simd>(simd: S, x: S::f32s) -> S::f32s {
    let rounded = x + ROUNDER;
    let fraction = x - (rounded - ROUNDER);
    // The whole part is added to the exponent's bits. The shift drops those of `ROUNDER`.
    let whole: S::i32s = rounded.bitcast();
    let bits: S::i32s = polynomial(simd, EXP2_TERMS, fraction).bitcast();
    (bits + (whole << MANTISSA_BITS)).bitcast()
}

/// Replaces each vector of `values` by what `change` makes of it.
#[inline(always)]
pub(super) fn update_vectors<S: Simd>(
    simd: S,
    values: &mut [f32],
    change: impl Fn(S::f32s) -> S::f32s,
) {
    for chunk in values.chunks_exact_mut(S::f32s::LEN) {
        change(S::f32s::from_slice(simd, chunk)).store_slice(chunk);
    }
}

#[inline(always)]
pub(super) fn raise<S: Simd>(simd: S, row: &mut Row, gamma: f32) {
    let zero = S::f32s::splat(simd, 0.0);
    update_vectors(
        simd,
        row.values,
        #[inline(always)]
        |x| {
            let logarithm = (log2(simd, x) * gamma).max(-125.0).min(0.0);
            x.simd_gt(zero).select(exp2(simd, logarithm), zero)
        },
    );
}
