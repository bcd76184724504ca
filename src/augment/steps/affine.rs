//! The numbers of an affine warp, and where they take a point. A point is `[x, y]`.

use serde::Serialize;

use crate::augment::options::{Filter, Padding, is_default};
use crate::image::Size;

/// Keeps a side of a window, and so its area, from overflowing.
const FARTHEST: f64 = (1 << 29) as f64;
/// Keeps two skews that flatten the image to a line from dividing by zero.
const LEAST_DETERMINANT: f64 = 1e-6;

/// The arguments of torchvision's `affine`, and those that Albumentations adds. Shifts are in
/// pixels, and shears and skews in degrees.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct AffineStep {
    /// The rotation, clockwise.
    pub degrees: f64,
    pub translate_x: f64,
    pub translate_y: f64,
    pub scale: f64,
    pub shear_x: f64,
    pub shear_y: f64,
    /// Whether the fixed point is the top left corner and not the centre.
    pub about_corner: bool,
    pub filter: Filter,
    /// torchvision fades the edge once without a fill, and twice with one, even a black one.
    pub fill: Option<[f32; 3]>,
    /// If it is given, `scale` is only for the width.
    #[serde(skip_serializing_if = "is_default")]
    pub scale_y: Option<f64>,
    #[serde(skip_serializing_if = "is_default")]
    pub skew: [f64; 2],
    /// If it is given, the edges are OpenCV's, and `fill` is not used.
    #[serde(skip_serializing_if = "is_default")]
    pub border: Option<Padding>,
    #[serde(skip_serializing_if = "is_default")]
    pub window: Option<AffineWindow>,
}

impl AffineStep {
    /// Returns a warp that moves nothing.
    pub fn identity(filter: Filter, fill: Option<[f32; 3]>) -> Self {
        Self {
            degrees: 0.0,
            translate_x: 0.0,
            translate_y: 0.0,
            scale: 1.0,
            shear_x: 0.0,
            shear_y: 0.0,
            about_corner: false,
            filter,
            fill,
            scale_y: None,
            skew: [0.0; 2],
            border: None,
            window: None,
        }
    }

    /// Returns the fixed point, in an image of this size.
    pub fn pivot(&self, image: Size) -> [f64; 2] {
        // Pixels' centres are at whole numbers, so the image's corner is half a pixel before the
        // first.
        [image.width, image.height].map(|side| {
            if self.about_corner {
                -0.5
            } else {
                (side - 1) as f64 / 2.0
            }
        })
    }

    /// Returns the vector that the warp, without its shift, turns into this one.
    ///
    /// The warp scales, shears along x and then along y, rotates, and skews. This goes backwards.
    pub fn undo(&self, vector: [f64; 2]) -> [f64; 2] {
        let [x, y] = self.unskew(vector);
        let (sin, cos) = self.degrees.to_radians().sin_cos();
        let unrotated_x = cos * x + sin * y;
        let unrotated_y = cos * y - sin * x;
        let unsheared_y = unrotated_y + self.shear_y.to_radians().tan() * unrotated_x;
        let unsheared_x = unrotated_x + self.shear_x.to_radians().tan() * unsheared_y;
        [
            unsheared_x / self.scale,
            unsheared_y / self.scale_y.unwrap_or(self.scale),
        ]
    }

    fn unskew(&self, [x, y]: [f64; 2]) -> [f64; 2] {
        let [slope_x, slope_y] = self.skew.map(|degrees| degrees.to_radians().tan());
        let determinant = 1.0 - slope_x * slope_y;
        let determinant = determinant
            .abs()
            .max(LEAST_DETERMINANT)
            .copysign(determinant);
        [
            (x + slope_x * y) / determinant,
            (y + slope_y * x) / determinant,
        ]
    }

    /// Returns the window that has all of the warped image, with Albumentations' rounding.
    pub fn window_around(&self, image: Size) -> AffineWindow {
        // The warp's own matrix is the inverse of the one whose columns are these two.
        let [a, c] = self.undo([1.0, 0.0]);
        let [b, d] = self.undo([0.0, 1.0]);
        let determinant = a * d - b * c;
        let [pivot_x, pivot_y] = self.pivot(image);
        // Returns the first pixel, and the number of pixels, that one row of the matrix reaches.
        let span = |per_x: f64, per_y: f64, centre: f64| {
            let across = [-pivot_x, image.width as f64 - pivot_x].map(|x| x * per_x / determinant);
            let down = [-pivot_y, image.height as f64 - pivot_y].map(|y| y * per_y / determinant);
            let first = (centre + across[0].min(across[1]) + down[0].min(down[1]))
                .floor()
                .max(-FARTHEST);
            let last = (centre + across[0].max(across[1]) + down[0].max(down[1]))
                .ceil()
                .min(FARTHEST);
            (first, (last - first) as usize + 1)
        };
        let (left, width) = span(d, -b, pivot_x + self.translate_x);
        let (top, height) = span(-c, a, pivot_y + self.translate_y);
        AffineWindow {
            top,
            left,
            height,
            width,
        }
    }

    /// Returns the largest upright window inside the rotated image.
    pub fn window_inside(&self, image: Size) -> AffineWindow {
        let sin = self.degrees.to_radians().sin().abs();
        let cos = self.degrees.to_radians().cos().abs();
        let width = image.width as f64;
        let height = image.height as f64;
        let shorter = width.min(height);
        // In a narrow image only two of the window's corners touch an edge. At 45 degrees that
        // holds for any image.
        let is_narrow = shorter <= 2.0 * sin * cos * width.max(height) || (sin - cos).abs() < 1e-10;
        let [across, down] = match is_narrow {
            true if width >= height => [shorter / (2.0 * sin), shorter / (2.0 * cos)],
            true => [shorter / (2.0 * cos), shorter / (2.0 * sin)],
            false => [width * cos - height * sin, height * cos - width * sin]
                .map(|side| side / (cos * cos - sin * sin)),
        };
        let span = |side: f64, kept: f64| {
            let first = (side / 2.0 - kept / 2.0).floor().max(0.0);
            let end = (side / 2.0 + kept / 2.0).floor().min(side);
            (first, ((end - first) as usize).max(1))
        };
        let (left, width) = span(width, across);
        let (top, height) = span(height, down);
        AffineWindow {
            top,
            left,
            height,
            width,
        }
    }
}

/// The part of a warp's result that is kept. It counts from where the image's corner was.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
pub(crate) struct AffineWindow {
    pub top: f64,
    pub left: f64,
    pub height: usize,
    pub width: usize,
}

impl AffineWindow {
    pub fn size(self) -> Size {
        Size {
            height: self.height,
            width: self.width,
        }
    }
}
