//! Affine sampling: where in the view each output pixel comes from.

use super::Filter;
use super::step::AffineStep;
use crate::image::Size;

#[derive(Clone, Debug)]
pub(crate) struct Warp {
    /// Output pixel `(x, y)` samples the view at `origin + x * per_x + y * per_y`, each an `[x, y]`.
    pub origin: [f64; 2],
    pub per_x: [f64; 2],
    pub per_y: [f64; 2],
    pub size: Size,
    pub filter: Filter,
    /// Outside the view is black. With a fill, the result is then blended with it by the share of
    /// the filter that fell outside.
    pub fill: Option<[f32; 3]>,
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
        }
    }

    /// One counter-clockwise right angle.
    pub(super) fn quarter_turn(input: Size) -> Self {
        let size = Size { height: input.width, width: input.height };
        let origin = [(input.width - 1) as f64, 0.0];
        Self { origin, per_x: [0.0, 1.0], per_y: [-1.0, 0.0], size, filter: Filter::Nearest, fill: None }
    }

    pub(super) fn crop(&mut self, top: usize, left: usize, size: Size) {
        self.origin = [0, 1]
            .map(|axis| self.origin[axis] + left as f64 * self.per_x[axis] + top as f64 * self.per_y[axis]);
        self.size = size;
    }

    pub(super) fn flip_x(&mut self) {
        self.crop(0, self.size.width - 1, self.size);
        self.per_x = self.per_x.map(|step| -step);
    }

    pub(super) fn flip_y(&mut self) {
        self.crop(self.size.height - 1, 0, self.size);
        self.per_y = self.per_y.map(|step| -step);
    }

    /// How many pixels the filter spans along each axis.
    pub fn taps(&self) -> usize {
        match self.filter {
            Filter::Nearest => 1,
            Filter::Bilinear | Filter::BilinearAntialias => 2,
            Filter::Bicubic | Filter::BicubicAntialias => 4,
        }
    }
}
