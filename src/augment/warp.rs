//! Affine and perspective sampling: where in the view each output pixel comes from.

use super::Filter;
use super::step::AffineStep;
use crate::image::Size;

/// Keeps the pixels on a perspective's horizon from dividing by zero.
pub(crate) const LEAST_DEPTH: f32 = 1e-9;

#[derive(Clone, Debug)]
pub(crate) struct Warp {
    /// Output pixel `(x, y)` samples the view at `origin + x * per_x + y * per_y`, each an `[x, y]`.
    pub origin: [f64; 2],
    pub per_x: [f64; 2],
    pub per_y: [f64; 2],
    /// In a perspective, that place is divided by `depth[0] + x * depth[1] + y * depth[2]`.
    pub depth: Option<[f64; 3]>,
    pub size: Size,
    pub filter: Filter,
    /// Outside the view is black. With a fill, the result is then blended with it by the share of
    /// the filter that fell outside.
    pub fill: Option<[f32; 3]>,
    /// Pillow blends nothing: a pixel is the fill if its centre is outside the view, and otherwise
    /// the filter finds the edge repeated. Its cubic is also sharper.
    pub is_pillows: bool,
}

impl Warp {
    pub(super) fn affine(step: &AffineStep, size: Size, fill: Option<[f32; 3]>) -> Self {
        let (sin, cos) = step.degrees.to_radians().sin_cos();
        let [shear_x, shear_y] = [step.shear_x, step.shear_y].map(|degrees| degrees.to_radians().tan());
        // The picture is sheared along x, then along y, rotated and scaled. This undoes that.
        let undo = |[x, y]: [f64; 2]| {
            let [x, y] = [(cos * x + sin * y) / step.scale, (cos * y - sin * x) / step.scale];
            let y = y + shear_y * x;
            [x + shear_x * y, y]
        };
        let pivot = [size.width, size.height]
            .map(|side| if step.about_corner { -0.5 } else { (side - 1) as f64 / 2.0 });
        let [x, y] = undo([-pivot[0] - step.translate_x, -pivot[1] - step.translate_y]);
        Self {
            origin: [x + pivot[0], y + pivot[1]],
            per_x: undo([1.0, 0.0]),
            per_y: undo([0.0, 1.0]),
            size,
            filter: step.filter,
            fill,
            depth: None,
            is_pillows: false,
        }
    }

    /// Takes the corner pixels to `corners`. `None` if three of those are in a line, so that nothing does.
    pub(super) fn perspective(
        corners: [[usize; 2]; 4],
        size: Size,
        filter: Filter,
        fill: [f32; 3],
    ) -> Option<Self> {
        let [a, b, c, d] = corners.map(|[x, y]| [x as f64, y as f64, 1.0]);
        let cross =
            |p: [f64; 3], q: [f64; 3]| [(1, 2), (2, 0), (0, 1)].map(|(i, j)| p[i] * q[j] - p[j] * q[i]);
        let dot = |p: [f64; 3], q: [f64; 3]| p[0] * q[0] + p[1] * q[1] + p[2] * q[2];
        // The lines through two of the other corners, each scaled to be 1 at the bottom right one.
        let lines = [cross(b, d), cross(d, a), cross(a, b)];
        if dot(lines[0], a) == 0.0 || lines.iter().any(|&line| dot(line, c) == 0.0) {
            return None;
        }
        let [diagonal, left, top] = lines.map(|line| line.map(|term| term / dot(line, c)));
        // In the unit square, those lines are `x + y - 1`, `x` and `y`.
        let depth = [0, 1, 2].map(|term| left[term] + top[term] - diagonal[term]);
        // torchvision measures from a pixel's edge, so its centre is half a pixel further on.
        let centred = |[per_x, per_y, start]: [f64; 3]| [start + 0.5 * (per_x + per_y), per_x, per_y];
        let [x, y] = [(left, size.width), (top, size.height)].map(|(line, side)| {
            centred([0, 1, 2].map(|term| line[term] * (side - 1) as f64 - 0.5 * depth[term]))
        });
        let [origin, per_x, per_y] = [0, 1, 2].map(|term| [x[term], y[term]]);
        let (depth, fill) = (Some(centred(depth)), Some(fill));
        Some(Self { origin, per_x, per_y, depth, size, filter, fill, is_pillows: false })
    }

    /// One counter-clockwise right angle.
    pub(super) fn quarter_turn(input: Size) -> Self {
        let size = Size { height: input.width, width: input.height };
        let origin = [(input.width - 1) as f64, 0.0];
        Self {
            origin,
            per_x: [0.0, 1.0],
            per_y: [-1.0, 0.0],
            size,
            filter: Filter::Nearest,
            fill: None,
            depth: None,
            is_pillows: false,
        }
    }

    pub(super) fn crop(&mut self, top: usize, left: usize, size: Size) {
        self.origin = [0, 1]
            .map(|axis| self.origin[axis] + left as f64 * self.per_x[axis] + top as f64 * self.per_y[axis]);
        if let Some([start, per_x, per_y]) = &mut self.depth {
            *start += left as f64 * *per_x + top as f64 * *per_y;
        }
        self.size = size;
    }

    pub(super) fn flip_x(&mut self) {
        self.crop(0, self.size.width - 1, self.size);
        self.per_x = self.per_x.map(|step| -step);
        self.depth = self.depth.map(|[start, per_x, per_y]| [start, -per_x, per_y]);
    }

    pub(super) fn flip_y(&mut self) {
        self.crop(self.size.height - 1, 0, self.size);
        self.per_y = self.per_y.map(|step| -step);
        self.depth = self.depth.map(|[start, per_x, per_y]| [start, per_x, -per_y]);
    }

    /// How many pixels the filter spans along each axis.
    pub fn taps(&self) -> usize {
        match self.filter {
            Filter::Nearest => 1,
            Filter::Bilinear | Filter::BilinearAntialias => 2,
            Filter::Bicubic | Filter::BicubicAntialias => 4,
            Filter::LanczosAntialias => unreachable!("a checked recipe only resizes with it"),
        }
    }

    /// The `a` of Keys's cubic.
    pub fn sharpness(&self) -> f32 {
        if self.is_pillows { -1.0 } else { -0.75 }
    }
}
