//! Computes the matrices of the steps that warp. Each maps an output pixel back to the input.

use crate::augment::options::Filter;
use crate::augment::plan::Warp;
use crate::augment::steps::AffineStep;
use crate::image::Size;

/// A point `[x, y, 1]`, or the line `[a, b, c]` on which `a * x + b * y + c` is zero.
type Homogeneous = [f64; 3];

/// Returns the warp for one counter-clockwise right angle.
pub(super) fn quarter_turn(input: Size) -> Warp {
    Warp {
        origin: [(input.width - 1) as f64, 0.0],
        per_x: [0.0, 1.0],
        per_y: [-1.0, 0.0],
        depth: None,
        size: Size {
            height: input.width,
            width: input.height,
        },
        filter: Filter::Nearest,
        fill: None,
        is_pillows: false,
    }
}

/// Returns torchvision's warp for the step, with `fill` in place of the step's own.
pub(super) fn affine(step: &AffineStep, size: Size, fill: Option<[f32; 3]>) -> Warp {
    let (sin, cos) = step.degrees.to_radians().sin_cos();
    let slope_x = step.shear_x.to_radians().tan();
    let slope_y = step.shear_y.to_radians().tan();
    // The step shears along x, then along y, and then rotates and scales. This goes backwards.
    let undo = |[x, y]: [f64; 2]| {
        let unrotated_x = (cos * x + sin * y) / step.scale;
        let unrotated_y = (cos * y - sin * x) / step.scale;
        let unsheared_y = unrotated_y + slope_y * unrotated_x;
        [unrotated_x + slope_x * unsheared_y, unsheared_y]
    };
    // Pixels' centres are at whole numbers, so the image's corner is half a pixel before the first.
    let pivot = |side: usize| {
        if step.about_corner {
            -0.5
        } else {
            (side - 1) as f64 / 2.0
        }
    };
    let pivot_x = pivot(size.width);
    let pivot_y = pivot(size.height);
    let [x, y] = undo([-pivot_x - step.translate_x, -pivot_y - step.translate_y]);
    Warp {
        origin: [x + pivot_x, y + pivot_y],
        per_x: undo([1.0, 0.0]),
        per_y: undo([0.0, 1.0]),
        depth: None,
        size,
        filter: step.filter,
        fill,
        is_pillows: false,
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
        size,
        filter,
        fill: Some(fill),
        is_pillows: false,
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
