//! Takes the lightness apart from the rest of a colour, and puts them together again.
//!
//! Each stage is a pass of its own over the row, so that the processor can overlap many pixels'
//! chains of instructions.

use std::sync::LazyLock;

use fearless_simd::prelude::*;

use super::power::{ROUNDER, polynomial, update_vectors};
use crate::augment::{ColourSpace, LUMA_WEIGHTS};
use crate::cpu::rows::Row;

type Matrix = [[f32; 3]; 3];

/// From linear sRGB to XYZ, scaled so that white is 1 in each.
const TO_XYZ: Matrix = [
    [0.433_953, 0.376_219, 0.189_828],
    [871.0 / 4096.0, 2929.0 / 4096.0, 296.0 / 4096.0],
    [0.017_758, 0.109_477, 0.872_765],
];
const FROM_XYZ: Matrix = [
    [3.079_933, -1.537_15, -0.542_783],
    [-0.921_235, 1.875_99, 0.045_245],
    [0.052_891, -0.204_043, 1.151_152],
];
/// From the cube roots of XYZ, less black's, to Lab.
const TO_LAB: Matrix = [
    [0.0, LIGHTNESS_GAIN, 0.0],
    [1.0, -1.0, 0.0],
    [0.0, 1.0, -1.0],
];
const FROM_LAB: Matrix = [
    [1.0 / 1.16, 1.0, 0.0],
    [1.0 / 1.16, 0.0, 0.0],
    [1.0 / 1.16, 0.0, -1.0],
];
/// On the way to 8-bit Lab, OpenCV has these in place of 1.16 and of black's root. It also rounds
/// the weights of Y to 12 bits, and linear light to so many steps. CLAHE magnifies any slip in the
/// lightness, so all of that is followed.
const LIGHTNESS_GAIN: f32 = 296.0 / 255.0;
const ROOT_OF_NO_LIGHTNESS: f32 = 0.16 / LIGHTNESS_GAIN;
const LIGHT_STEPS: f32 = 2040.0;
/// Near black, a line takes the place of the cube root. It starts here, and has this slope.
const BLACK_ROOT: f32 = 16.0 / 116.0;
const DARK_SLOPE: f32 = 7.787;
const DARK_END: f32 = 0.008_856;
/// sRGB's curve, as a polynomial in the light's fourth root. It is within 0.003 levels.
const CURVE_TERMS: [f32; 6] = [
    -0.061_629_706,
    0.164_974,
    1.244_214,
    -0.557_555_7,
    0.272_752_24,
    -0.062_758_99,
];

/// Undoes sRGB's curve.
static LIGHT_OF_LEVEL: LazyLock<[f32; 256]> = LazyLock::new(|| {
    std::array::from_fn(|level| {
        let value = level as f32 / 255.0;
        let light = if value > 0.04045 {
            ((value + 0.055) / 1.055).powf(2.4)
        } else {
            value / 12.92
        };
        (light * LIGHT_STEPS).round() / LIGHT_STEPS
    })
});

/// The cube root of each step of light, less black's.
static ROOT_OF_LIGHT: LazyLock<[f32; 2048]> = LazyLock::new(|| {
    std::array::from_fn(|step| {
        let light = step as f32 / LIGHT_STEPS;
        let root = if light > DARK_END {
            light.cbrt()
        } else {
            light * DARK_SLOPE + BLACK_ROOT
        };
        root - ROOT_OF_NO_LIGHTNESS
    })
});

#[inline(always)]
pub(super) fn enter<S: Simd>(simd: S, row: &mut Row, space: ColourSpace) {
    let [red, green, blue] = LUMA_WEIGHTS;
    if space == ColourSpace::Luma {
        multiply(
            simd,
            row,
            [
                LUMA_WEIGHTS,
                [1.0 - red, -green, -blue],
                [-red, -green, 1.0 - blue],
            ],
        );
        update_vectors(
            simd,
            row.rgb()[0],
            #[inline(always)]
            |luma| rounded::<S>(luma, 255.0),
        );
        return;
    }
    look_up(simd, row.values, 255.0, &LIGHT_OF_LEVEL);
    multiply(simd, row, TO_XYZ);
    look_up(simd, row.values, LIGHT_STEPS, &ROOT_OF_LIGHT);
    multiply(simd, row, TO_LAB);
}

#[inline(always)]
pub(super) fn leave<S: Simd>(simd: S, row: &mut Row, space: ColourSpace) {
    let [red, green, blue] = LUMA_WEIGHTS;
    if space == ColourSpace::Luma {
        multiply(
            simd,
            row,
            [
                [1.0, 1.0, 0.0],
                [1.0, -red / green, -blue / green],
                [1.0, 0.0, 1.0],
            ],
        );
        update_vectors(
            simd,
            row.values,
            #[inline(always)]
            |x| x.max(0.0).min(1.0),
        );
        return;
    }
    multiply(simd, row, FROM_LAB);
    update_vectors(
        simd,
        row.values,
        #[inline(always)]
        |above_black| {
            let root = above_black + BLACK_ROOT;
            above_black
                .simd_gt(DARK_END * DARK_SLOPE)
                .select(root * root * root, above_black * (1.0 / DARK_SLOPE))
        },
    );
    multiply(simd, row, FROM_XYZ);
    // Applies sRGB's curve.
    update_vectors(
        simd,
        row.values,
        #[inline(always)]
        |light| {
            let curved = polynomial(simd, CURVE_TERMS, light.min(1.0).max(0.0).sqrt().sqrt());
            light
                .simd_gt(0.003_130_8)
                .select(curved, light * 12.92)
                .max(0.0)
                .min(1.0)
        },
    );
}

/// Rounds each value as [`rounded`] does, and replaces it by the table's entry for that step.
#[inline(always)]
fn look_up<S: Simd, const N: usize>(simd: S, values: &mut [f32], steps: f32, table: &[f32; N]) {
    update_vectors(
        simd,
        values,
        #[inline(always)]
        |x| x.max(0.0).min(1.0).mul_add(steps, 0.001) + ROUNDER,
    );
    for value in values {
        // The step is in the lowest bits, and `N` is a power of two.
        *value = table[value.to_bits() as usize % N];
    }
}

/// Rounds to a multiple of `1 / steps`. A mean of two levels goes up, however it was computed.
#[inline(always)]
fn rounded<S: Simd>(x: S::f32s, steps: f32) -> S::f32s {
    x.mul_add(steps, 0.501).floor() * steps.recip()
}

#[inline(always)]
fn multiply<S: Simd>(simd: S, row: &mut Row, matrix: Matrix) {
    let [first, second, third] = row.rgb().map(|plane| plane.chunks_exact_mut(S::f32s::LEN));
    for ((first, second), third) in first.zip(second).zip(third) {
        let a = S::f32s::from_slice(simd, first);
        let b = S::f32s::from_slice(simd, second);
        let c = S::f32s::from_slice(simd, third);
        for (place, weights) in [first, second, third].into_iter().zip(matrix) {
            a.mul_add(weights[0], b.mul_add(weights[1], c * weights[2]))
                .store_slice(place);
        }
    }
}
