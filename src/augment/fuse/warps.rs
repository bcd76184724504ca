//! Computes the matrices of the steps that warp. Each maps an output pixel back to the input.

use crate::augment::options::Filter;
use crate::augment::plan::Warp;
use crate::augment::steps::AffineStep;
use crate::image::Size;

/// A point `[x, y, 1]`, or the line `[a, b, c]` on which `a * x + b * y + c` is zero.
type Homogeneous = [f64; 3];

/// Returns the warp for the step's matrix and window. The caller sets its edges.
pub(super) fn affine(step: &AffineStep, image: Size) -> Warp {
    let [pivot_x, pivot_y] = step.pivot(image);
    let [left, top] = step
        .window
        .map_or([0.0; 2], |window| [window.left, window.top]);
    let [x, y] = step.undo([
        left - pivot_x - step.translate_x,
        top - pivot_y - step.translate_y,
    ]);
    let size = step.window.map_or(image, |window| window.size());
    Warp {
        origin: [x + pivot_x, y + pivot_y],
        per_x: step.undo([1.0, 0.0]),
        per_y: step.undo([0.0, 1.0]),
        ..Warp::identity(size, step.filter)
    }
}

/// Returns the warp that takes a convex quadrilateral to a rectangle whose sides are `stretched`.
pub(super) fn stretching(
    corners: [[f64; 2]; 4],
    stretched: [f64; 2],
    size: Size,
    filter: Filter,
) -> Warp {
    let [top_left, top_right, bottom_right, bottom_left] = corners.map(|[x, y]| [x, y, 1.0]);
    // In homogeneous coordinates a perspective is linear, so it keeps the unit square's opposite
    // corners adding up to the same point. That is where the diagonals cross, and so a corner's
    // depth is in proportion to the opposite corner's distance from the other diagonal.
    let rising = line_through(bottom_left, top_right);
    let falling = line_through(top_left, bottom_right);
    let share = |diagonal: Homogeneous, own: Homogeneous, opposite: Homogeneous| {
        value_at(diagonal, opposite) / (value_at(diagonal, opposite) - value_at(diagonal, own))
    };
    let start = top_left.map(|term| term * share(rising, top_left, bottom_right));
    let right = top_right.map(|term| term * share(falling, top_right, bottom_left));
    let below = bottom_left.map(|term| term * share(falling, bottom_left, top_right));
    let per_x = [0, 1, 2].map(|term| (right[term] - start[term]) / stretched[0]);
    let per_y = [0, 1, 2].map(|term| (below[term] - start[term]) / stretched[1]);
    Warp {
        origin: [start[0], start[1]],
        per_x: [per_x[0], per_x[1]],
        per_y: [per_y[0], per_y[1]],
        depth: Some([start[2], per_x[2], per_y[2]]),
        ..Warp::identity(size, filter)
    }
}

/// Returns the warp that takes the image's corner pixels to `corners`.
///
/// There is none if three of the corners are in a line.
pub(super) fn perspective(
    corners: [[usize; 2]; 4],
    size: Size,
    filter: Filter,
    fill: [f32; 3],
) -> Option<Warp> {
    let [top_left, top_right, bottom_right, bottom_left] =
        corners.map(|[x, y]| [x as f64, y as f64, 1.0]);
    let diagonal = line_through(top_right, bottom_left);
    let left = line_through(bottom_left, top_left);
    let top = line_through(top_left, top_right);
    let lines = [diagonal, left, top];
    if value_at(diagonal, top_left) == 0.0
        || lines
            .iter()
            .any(|&line| value_at(line, bottom_right) == 0.0)
    {
        return None;
    }

    // A perspective keeps lines straight. In the unit square these three are `x + y - 1`, `x` and
    // `y`, which are all 1 at the bottom right corner. Scaled to be 1 there too, ours differ from
    // those only by a common factor: the depth.
    let [diagonal, left, top] =
        lines.map(|line| line.map(|term| term / value_at(line, bottom_right)));
    let depth = [0, 1, 2].map(|term| left[term] + top[term] - diagonal[term]);

    // Scales the unit square to the image, and moves half a pixel back to count from a centre.
    let to_pixels = |line: Homogeneous, side: usize| {
        from_centres([0, 1, 2].map(|term| line[term] * (side - 1) as f64 - 0.5 * depth[term]))
    };
    let x = to_pixels(left, size.width);
    let y = to_pixels(top, size.height);
    Some(Warp {
        origin: [x[0], y[0]],
        per_x: [x[1], y[1]],
        per_y: [x[2], y[2]],
        depth: Some(from_centres(depth)),
        fill: Some(fill),
        ..Warp::identity(size, filter)
    })
}

/// Returns a line's value at the first output pixel, and its steps along x and y.
///
/// torchvision measures from a pixel's edge, so the centre is half a pixel further on.
fn from_centres([per_x, per_y, at_zero]: Homogeneous) -> [f64; 3] {
    [at_zero + 0.5 * (per_x + per_y), per_x, per_y]
}

/// The line through two points is their cross product.
fn line_through(p: Homogeneous, q: Homogeneous) -> Homogeneous {
    [
        p[1] * q[2] - p[2] * q[1],
        p[2] * q[0] - p[0] * q[2],
        p[0] * q[1] - p[1] * q[0],
    ]
}

/// Returns zero if the point is on the line.
fn value_at(line: Homogeneous, point: Homogeneous) -> f64 {
    line[0] * point[0] + line[1] * point[1] + line[2] * point[2]
}
