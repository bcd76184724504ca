//! Mixes and smooths training targets, as rows of numbers.

use std::fmt::Display;
use std::ops::{Add, Div, Mul, Sub};

use super::Mix;
use crate::error::{Error, Result};

/// A type that targets can have: `f32` or `f64`.
pub trait TargetValue:
    Copy
    + PartialOrd
    + Display
    + From<f32>
    + Add<Output = Self>
    + Sub<Output = Self>
    + Mul<Output = Self>
    + Div<Output = Self>
{
}

impl TargetValue for f32 {}
impl TargetValue for f64 {}

/// Mixes rows of `width` numbers as their batch's images were mixed.
///
/// # Panics
///
/// If `targets` has fewer rows than the batch.
pub fn mix_targets<F: TargetValue>(targets: &mut [F], width: usize, mixes: &[Vec<Mix>]) {
    for mixing in mixes {
        // Every row is mixed with its partner as that was before this mixing.
        let before = targets.to_vec();
        for (index, mix) in mixing.iter().enumerate() {
            let share = F::from(1.0 - mix.weight);
            let own = &mut targets[index * width..][..width];
            let partner = &before[mix.partner * width..][..width];
            for (own, &partner) in own.iter_mut().zip(partner) {
                // In this form, a value that both rows have stays exactly as it is.
                *own = *own + (partner - *own) * share;
            }
        }
    }
}

/// Spreads the share `smoothing` of each row evenly over its `classes`, as timm and PyTorch do.
pub fn smooth_targets<F: TargetValue>(
    targets: &mut [F],
    classes: usize,
    smoothing: F,
) -> Result<()> {
    let one = F::from(1.0);
    if !(F::from(0.0)..=one).contains(&smoothing) {
        return Err(Error::invalid(format!(
            "the smoothing must be from 0 to 1, not {smoothing}"
        )));
    }
    let floor = smoothing / F::from(classes as f32);
    for target in targets {
        *target = *target * (one - smoothing) + floor;
    }
    Ok(())
}
