//! Sampling at any places. `shaders/warp.wgsl` is the GPU's twin.

use super::border::Border;
use super::displacement::Displacement;
use crate::augment::options::Filter;
use crate::image::{Rect, Size};

/// Keeps the pixels on a perspective's horizon from dividing by zero.
pub(crate) const LEAST_DEPTH: f32 = 1e-9;

/// Says where in the view each output pixel comes from. Every pair is `[x, y]`.
#[derive(Clone, Debug)]
pub(crate) struct Warp {
    /// Output pixel `(x, y)` samples the view at `origin + x * per_x + y * per_y`.
    pub origin: [f64; 2],
    pub per_x: [f64; 2],
    pub per_y: [f64; 2],
    /// In a perspective, that place is divided by `depth[0] + x * depth[1] + y * depth[2]`.
    pub depth: Option<[f64; 3]>,
    /// The size of the output.
    pub size: Size,
    pub filter: Filter,
    pub edge: WarpEdge,
    pub fill: Option<[f32; 3]>,
    /// Whether the result is clamped, because the filter can overshoot.
    pub clamps: bool,
    /// If there is one, it takes the place of the matrix. The warp then cannot be cropped or
    /// flipped.
    pub displacement: Option<Box<Displacement>>,
}

/// How a warp treats the view's edges.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum WarpEdge {
    /// As torchvision does. The filter finds black outside the view. If there is a fill, the result
    /// is then blended with it, by the share of the filter that fell outside.
    Fading,
    /// As Pillow does, which blends nothing. A pixel whose centre is outside the view is the fill,
    /// and for any other the filter finds the edge repeated. Its cubic is sharper.
    Pillow,
    /// As OpenCV does. The filter finds this border outside the view.
    Padded(Border),
}

impl Warp {
    /// Returns a warp that moves nothing, with torchvision's edges and no fill.
    pub fn identity(size: Size, filter: Filter) -> Self {
        Self {
            origin: [0.0; 2],
            per_x: [1.0, 0.0],
            per_y: [0.0, 1.0],
            depth: None,
            size,
            filter,
            edge: WarpEdge::Fading,
            fill: None,
            clamps: filter.overshoots(),
            displacement: None,
        }
    }

    /// Returns what the filter finds outside the view.
    pub fn border(&self) -> Border {
        match self.edge {
            WarpEdge::Fading | WarpEdge::Pillow => Border::Fill,
            WarpEdge::Padded(border) => border,
        }
    }

    /// Keeps only this part of the output.
    pub fn crop(&mut self, part: Rect) {
        self.start_at(part.left as f64, part.top as f64);
        self.size = part.size();
    }

    pub fn flip_x(&mut self) {
        self.start_at((self.size.width - 1) as f64, 0.0);
        self.per_x = self.per_x.map(|step| -step);
        if let Some([_, per_x, _]) = &mut self.depth {
            *per_x = -*per_x;
        }
    }

    pub fn flip_y(&mut self) {
        self.start_at(0.0, (self.size.height - 1) as f64);
        self.per_y = self.per_y.map(|step| -step);
        if let Some([_, _, per_y]) = &mut self.depth {
            *per_y = -*per_y;
        }
    }

    /// Makes output pixel `(x, y)` the first one.
    fn start_at(&mut self, x: f64, y: f64) {
        self.origin =
            [0, 1].map(|axis| self.origin[axis] + x * self.per_x[axis] + y * self.per_y[axis]);
        if let Some([start, per_x, per_y]) = &mut self.depth {
            *start += x * *per_x + y * *per_y;
        }
    }

    /// Returns how many pixels the filter spans along each axis.
    pub fn taps(&self) -> usize {
        match self.filter {
            Filter::Nearest => 1,
            Filter::Bilinear => 2,
            Filter::Bicubic | Filter::PillowBicubic => 4,
            _ => unreachable!("a checked recipe only resizes with the others"),
        }
    }

    /// Returns the parameter `a` of Keys's cubic.
    pub fn sharpness(&self) -> f32 {
        if self.edge == WarpEdge::Pillow || self.filter == Filter::PillowBicubic {
            -1.0
        } else {
            -0.75
        }
    }
}
