//! Filters that cannot be taken an axis at a time.

use super::kernel::bell;

/// A weighted sum of a pixel's neighbours. Past the edges it finds the image reflected.
#[derive(Clone, Debug)]
pub(crate) struct Stencil {
    pub taps: Vec<StencilTap>,
    /// Whether the result is clamped, because the weights can overshoot.
    pub clamps: bool,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct StencilTap {
    pub right: isize,
    pub down: isize,
    pub weight: f32,
}

impl Stencil {
    /// Returns the mean of the pixels that a line passes through, within a square of side `size`.
    pub fn line(size: usize, degrees: f64, direction: f64, shift: [f64; 2]) -> Self {
        let radius = (size / 2) as f64;
        let start = -radius * (1.0 - direction.max(0.0));
        let end = radius * (1.0 + direction.min(0.0));
        let (sin, cos) = degrees.to_radians().sin_cos();
        // Counting from the square's corner decides which way a half is rounded.
        let nearest = |offset: f64| {
            ((radius + offset).round_ties_even().clamp(0.0, 2.0 * radius) - radius) as isize
        };
        let mut taps = Vec::with_capacity(size);
        for point in 0..size {
            let along = start + (end - start) * point as f64 / (size - 1).max(1) as f64;
            taps.push(StencilTap {
                right: nearest(cos * along + shift[0]),
                down: nearest(sin * along + shift[1]),
                weight: 1.0,
            });
        }
        // A pixel counts once, however many of the points it has.
        taps.dedup();
        let weight = 1.0 / taps.len() as f32;
        for tap in &mut taps {
            tap.weight = weight;
        }
        Self {
            taps,
            clamps: false,
        }
    }

    /// Returns the filter of `sharpen`.
    pub fn sharpening(alpha: f32, lightness: f32) -> Self {
        let centre = 1.0 - alpha + alpha * (8.0 + lightness);
        Self::square(3, |right, down| {
            if right == 0 && down == 0 {
                centre
            } else {
                -alpha
            }
        })
    }

    /// Returns the filter of `unsharp_mask`.
    pub fn unsharp(amount: f64, size: usize, sigma: f64) -> Self {
        let radius = size as isize / 2;
        let total: f64 = (-radius..=radius)
            .map(|offset| bell(offset as f64, sigma))
            .sum();
        Self::square(size, |right, down| {
            let blur = bell(right as f64, sigma) * bell(down as f64, sigma) / (total * total);
            let own = if right == 0 && down == 0 { 1.0 } else { 0.0 };
            (own + amount * (own - blur)) as f32
        })
    }

    fn square(size: usize, weight: impl Fn(isize, isize) -> f32) -> Self {
        let radius = size as isize / 2;
        let mut taps = Vec::with_capacity(size * size);
        for down in -radius..=radius {
            for right in -radius..=radius {
                taps.push(StencilTap {
                    right,
                    down,
                    weight: weight(right, down),
                });
            }
        }
        Self { taps, clamps: true }
    }

    /// Returns how far its farthest tap is, along either axis.
    pub fn radius(&self) -> usize {
        self.taps
            .iter()
            .map(|tap| tap.right.unsigned_abs().max(tap.down.unsigned_abs()))
            .max()
            .unwrap_or(0)
    }
}
