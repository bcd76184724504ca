//! The warps that no matrix describes. `shaders/displace.wgsl` is the GPU's twin.

/// Says where in the view each output pixel comes from. Every pair is `[x, y]`.
#[derive(Clone, Debug)]
pub(crate) enum Displacement {
    /// A pixel at the offset `d` from `centre` samples `view_centre + d * (1 + k₀ r² + k₁ r⁴)`,
    /// where `r` is the length of `d * per_pixel`.
    Radial {
        centre: [f32; 2],
        view_centre: [f32; 2],
        per_pixel: [f32; 2],
        k: [f32; 2],
    },
    /// Each column samples the view at an x of its own, and each row at a y.
    Axes {
        columns: Vec<f32>,
        rows: Vec<f32>,
    },
    Spline(Spline),
    /// Pixel `(x, y)` is in tile `columns[x] + rows[y]`, and all of a tile's pixels have one shift.
    Tiles {
        columns: Vec<u32>,
        rows: Vec<u32>,
        shifts: Vec<[f32; 2]>,
    },
}

/// A smooth field of shifts: the cubic B-spline over a square grid of control points.
///
/// The grid's second row and column pass through the first pixel.
#[derive(Clone, Debug)]
pub(crate) struct Spline {
    /// One over the distance between the points, in pixels.
    pub per_pixel: f32,
    /// How many points a row has.
    pub columns: usize,
    pub points: Vec<[f32; 2]>,
}

impl Spline {
    /// Returns the first of the four rows, or columns, of points that a pixel depends on, and their
    /// weights.
    pub fn weights_at(&self, pixel: usize) -> (usize, [f32; 4]) {
        let at = pixel as f32 * self.per_pixel;
        let first = at as usize;
        let ahead = at - first as f32;
        let behind = 1.0 - ahead;
        let outer = |t: f32| t * t * t / 6.0;
        let inner = |t: f32| (0.5 * t - 1.0) * t * t + 2.0 / 3.0;
        (
            first,
            [outer(behind), inner(ahead), inner(behind), outer(ahead)],
        )
    }
}
