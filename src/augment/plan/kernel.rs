//! The shapes of the separable filters.

use std::f64::consts::PI;

use crate::augment::options::Filter;

/// How the input pixels along one axis are weighted.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Kernel {
    /// Takes one pixel as it is.
    Identity,
    Resize(Filter),
    /// What OpenCV's area filter does along an axis that shrinks, if the other one grows. The pixel
    /// in which the area begins is weighted by its share of that, and the next pixel gets all the
    /// rest.
    AreaOfTwo,
    /// A bell that is cut off at `size` pixels. Past the edges it finds the image reflected.
    Gaussian {
        size: usize,
        sigma: f64,
    },
    /// Equal weights out to the whole part of the radius. The next pixel is weighted by the
    /// fraction. Past the edges it finds the last pixel repeated.
    Box {
        radius: f64,
    },
}

impl Kernel {
    /// Returns three box blurs that together have this standard deviation, as Pillow's Gaussian
    /// blur does. The formula is from Gwosdek and others.
    pub fn boxes_like_gaussian(sigma: f64) -> [Self; 3] {
        // Variances add up, so each box has a third.
        let variance = sigma * sigma / 3.0;
        // The widest box of whole pixels that has no more than that.
        let whole = (((12.0 * variance + 1.0).sqrt() - 1.0) / 2.0).floor();
        let missing = 3.0 * variance - whole * (whole + 1.0);
        let fraction = (2.0 * whole + 1.0) * missing / (6.0 * ((whole + 1.0).powi(2) - variance));
        [Self::Box {
            radius: whole + fraction,
        }; 3]
    }
}

pub(super) fn triangle(distance: f64) -> f64 {
    (1.0 - distance).max(0.0)
}

/// Keys's cubic convolution kernel, with the parameter `a`.
pub(super) fn cubic(x: f64, a: f64) -> f64 {
    match x {
        ..1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        ..2.0 => ((x - 5.0) * x + 8.0) * x * a - 4.0 * a,
        _ => 0.0,
    }
}

/// Lanczos's kernel with so many lobes.
pub(super) fn lanczos(x: f64, lobes: f64) -> f64 {
    match x {
        ..1e-9 => 1.0,
        _ if x < lobes => lobes * (PI * x).sin() * (PI * x / lobes).sin() / (PI * x).powi(2),
        _ => 0.0,
    }
}

/// A Gaussian bell whose peak is 1.
pub(in crate::augment) fn bell(distance: f64, sigma: f64) -> f64 {
    (-0.5 * (distance / sigma).powi(2)).exp()
}
