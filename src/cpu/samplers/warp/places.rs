//! Says where in the view the pixels of an output row lie.

use fearless_simd::prelude::*;

use crate::augment::{Displacement, LEAST_DEPTH, Spline, Warp};
use crate::cpu::lanes::{Cpu, with_lanes};
use crate::cpu::rows::Row;
use crate::simd::dispatch::with_simd;

pub(super) struct SourcePlaces<'a> {
    warp: &'a Warp,
    /// For a spline, each row of control points interpolated to every column: first x, then y.
    spline_rows: Vec<f32>,
}

impl<'a> SourcePlaces<'a> {
    pub fn new(warp: &'a Warp) -> Self {
        let spline_rows = match warp.displacement.as_deref() {
            Some(Displacement::Spline(spline)) => interpolate_across(spline, warp.size.width),
            _ => Vec::new(),
        };
        Self { warp, spline_rows }
    }

    /// Writes the x of each pixel of row `y` to the first plane, and its y to the second.
    pub fn write(&self, cpu: Cpu, y: usize, row: &mut Row) {
        let width = row.width;
        let (across, down) = row.values.split_at_mut(row.stride);
        let Some(displacement) = self.warp.displacement.as_deref() else {
            with_simd!(project, cpu.simd.level, simd => project(simd, self.warp, y, across, down));
            return;
        };
        with_lanes!(cpu, _lanes => displace(displacement, &self.spline_rows, y, &mut across[..width], &mut down[..width]));
        // The padding is sampled too.
        across[width..].fill(0.0);
        down[width..].fill(0.0);
    }
}

#[inline(always)]
fn project<S: Simd>(simd: S, warp: &Warp, y: usize, across: &mut [f32], down: &mut [f32]) {
    let lanes = S::f32s::LEN;
    let [start_x, start_y] =
        [0, 1].map(|axis| (warp.origin[axis] + y as f64 * warp.per_y[axis]) as f32);
    let [per_x, down_per_x] = warp.per_x.map(|step| step as f32);
    let depth = warp
        .depth
        .map(|[start, per_x, per_y]| [(start + y as f64 * per_y) as f32, per_x as f32]);
    let least = S::f32s::splat(simd, LEAST_DEPTH);
    let mut x = S::f32s::from_fn(simd, |lane| lane as f32);
    for (across, down) in across
        .chunks_exact_mut(lanes)
        .zip(down.chunks_exact_mut(lanes))
    {
        let mut at_x = x.mul_add(per_x, start_x);
        let mut at_y = x.mul_add(down_per_x, start_y);
        if let Some([start, step]) = depth {
            let depth = x.mul_add(step, start);
            let depth = depth.abs().simd_lt(least).select(least, depth);
            at_x /= depth;
            at_y /= depth;
        }
        at_x.store_slice(across);
        at_y.store_slice(down);
        x += lanes as f32;
    }
}

/// The loops are plain ones, which the compiler vectorizes.
#[inline(always)]
fn displace(
    displacement: &Displacement,
    spline_rows: &[f32],
    y: usize,
    across: &mut [f32],
    down: &mut [f32],
) {
    let width = across.len();
    // A vector converts only 32-bit integers quickly.
    let column = |x: usize| x as i32 as f32;
    match *displacement {
        Displacement::Radial {
            centre,
            view_centre,
            per_pixel,
            k,
        } => {
            let offset_y = y as f32 - centre[1];
            let square_y = (offset_y * per_pixel[1]).powi(2);
            for (x, (across, down)) in across.iter_mut().zip(down).enumerate() {
                let offset_x = column(x) - centre[0];
                let square = (offset_x * per_pixel[0]).powi(2) + square_y;
                let factor = 1.0 + square * (k[0] + square * k[1]);
                *across = view_centre[0] + offset_x * factor;
                *down = view_centre[1] + offset_y * factor;
            }
        }
        Displacement::Axes {
            ref columns,
            ref rows,
        } => {
            across.copy_from_slice(columns);
            down.fill(rows[y]);
        }
        Displacement::Spline(ref spline) => {
            for (x, across) in across.iter_mut().enumerate() {
                *across = column(x);
            }
            down.fill(y as f32);
            let (first, weights) = spline.weights_at(y);
            for (axis, places) in [across, down].into_iter().enumerate() {
                let [a, b, c, d] = [0, 1, 2, 3]
                    .map(|tap| &spline_rows[(2 * (first + tap) + axis) * width..][..width]);
                for (x, place) in places[..width].iter_mut().enumerate() {
                    *place += a[x] * weights[0]
                        + b[x] * weights[1]
                        + c[x] * weights[2]
                        + d[x] * weights[3];
                }
            }
        }
        Displacement::Tiles {
            ref columns,
            ref rows,
            ref shifts,
        } => {
            for (x, (across, down)) in across.iter_mut().zip(down).enumerate() {
                let shift = shifts[(rows[y] + columns[x]) as usize];
                *across = column(x) + shift[0];
                *down = y as f32 + shift[1];
            }
        }
    }
}

fn interpolate_across(spline: &Spline, width: usize) -> Vec<f32> {
    let columns: Vec<_> = (0..width).map(|x| spline.weights_at(x)).collect();
    let mut rows = Vec::new();
    for points in spline.points.chunks(spline.columns) {
        for axis in 0..2 {
            rows.extend(columns.iter().map(|&(first, weights)| {
                points[first..][..4]
                    .iter()
                    .zip(weights)
                    .map(|(point, weight)| point[axis] * weight)
                    .sum::<f32>()
            }));
        }
    }
    rows
}
