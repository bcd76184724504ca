//! Folds resizes, blurs, flips, crops and padding into a sweep's view or sampler.

use super::builder::PlanBuilder;
use crate::augment::options::{Filter, Padding};
use crate::augment::plan::{Axis, Kernel, Sampler};
use crate::image::{Rect, Size};

const BLACK: [f32; 3] = [0.0; 3];

impl PlanBuilder {
    pub fn resize(&mut self, size: Size, filter: Filter) {
        let from = self.size();
        if from == size {
            return;
        }
        let grows = size.height > from.height || size.width > from.width;
        let axis = |len: usize, resized: usize| match filter {
            Filter::Area if grows && resized < len => Axis::new(len, Kernel::AreaOfTwo, resized),
            _ => Axis::new(len, Kernel::Resize(filter), resized),
        };
        self.add_axes(axis(from.height, size.height), axis(from.width, size.width));
    }

    /// Resizes to `size`, with pixels that are exactly `1 / factor` times as large as they were.
    pub fn shrink(&mut self, size: Size, factor: f64, filter: Filter) {
        if self.size() == size {
            return;
        }
        let axis = |len: usize, resized: usize| Axis {
            span: 0.0..resized as f64 / factor,
            ..Axis::new(len, Kernel::Resize(filter), resized)
        };
        let from = self.size();
        self.add_axes(axis(from.height, size.height), axis(from.width, size.width));
    }

    /// Filters both axes with a kernel that keeps the size.
    pub fn filter(&mut self, kernel: Kernel) {
        let Size { height, width } = self.size();
        self.add_axes(
            Axis::new(height, kernel, height),
            Axis::new(width, kernel, width),
        );
    }

    /// Blurs with a Gaussian that is cut off at `kernel`.
    pub fn blur(&mut self, kernel: Size, sigma: f64) {
        let axis = |len: usize, size: usize| Axis::new(len, Kernel::Gaussian { size, sigma }, len);
        let image = self.size();
        self.add_axes(
            axis(image.height, kernel.height),
            axis(image.width, kernel.width),
        );
    }

    fn add_axes(&mut self, rows: Axis, columns: Axis) {
        let overshoots =
            |axis: &Axis| matches!(axis.kernel, Kernel::Resize(filter) if filter.overshoots());
        let clamp = !self.range.is_normalized && (overshoots(&rows) || overshoots(&columns));
        self.add_sampler(Sampler::Separable {
            rows,
            columns,
            fill: BLACK,
            clamp,
        });
    }

    pub fn flip_horizontal(&mut self) {
        self.make_movable();
        let sweep = self.open_mut();
        match &mut sweep.sampler {
            Sampler::Copy => sweep.view.flip_x = !sweep.view.flip_x,
            Sampler::Separable { columns, .. } => columns.flip(),
            Sampler::Transpose => sweep.view.flip_y = !sweep.view.flip_y,
            Sampler::Warp(warp) => warp.flip_x(),
            _ => unreachable!("the sweep is movable"),
        }
    }

    pub fn flip_vertical(&mut self) {
        self.make_movable();
        let sweep = self.open_mut();
        match &mut sweep.sampler {
            Sampler::Copy => sweep.view.flip_y = !sweep.view.flip_y,
            Sampler::Separable { rows, .. } => rows.flip(),
            Sampler::Transpose => sweep.view.flip_x = !sweep.view.flip_x,
            Sampler::Warp(warp) => warp.flip_y(),
            _ => unreachable!("the sweep is movable"),
        }
    }

    /// Keeps a window, and pads it where it reaches past the image.
    pub fn crop(&mut self, top: isize, left: isize, size: Size, padding: Padding) {
        let image = self.size();
        let fits =
            |start: isize, len: usize, side: usize| start >= 0 && start as usize + len <= side;
        if fits(top, size.height, image.height) && fits(left, size.width, image.width) {
            self.crop_inside(Rect {
                top: top as usize,
                left: left as usize,
                ..size.as_rect()
            });
        } else {
            self.pad(top, left, size, padding);
        }
    }

    fn crop_inside(&mut self, part: Rect) {
        self.make_movable();
        // A statistic is taken over the view, so the view must stay whole. A sampler crops instead.
        if self.open().measures()
            && matches!(self.open().sampler, Sampler::Copy | Sampler::Transpose)
        {
            self.filter(Kernel::Identity);
        }
        let sweep = self.open_mut();
        match &mut sweep.sampler {
            Sampler::Copy => sweep.view.crop(part),
            Sampler::Separable { rows, columns, .. } => {
                rows.crop(part.top as isize, part.height);
                columns.crop(part.left as isize, part.width);
            }
            Sampler::Transpose => sweep.view.crop(Rect::spanning(part.columns(), part.rows())),
            Sampler::Warp(warp) => warp.crop(part),
            _ => unreachable!("the sweep is movable"),
        }
    }

    fn pad(&mut self, top: isize, left: isize, size: Size, padding: Padding) {
        if !self.can_pad() {
            self.filter(Kernel::Identity);
        }
        let colour = self.colour_of(padding).unwrap_or(BLACK);
        let Sampler::Separable {
            rows,
            columns,
            fill,
            ..
        } = &mut self.open_mut().sampler
        else {
            unreachable!("a sweep that can pad is separable");
        };
        *fill = colour;
        rows.border = padding.into();
        columns.border = padding.into();
        rows.crop(top, size.height);
        columns.crop(left, size.width);
    }

    /// Returns a padding's colour for this image, if it has one.
    pub fn colour_of(&self, padding: Padding) -> Option<[f32; 3]> {
        match padding {
            Padding::Constant(colour) => Some(self.fill_colour(colour)),
            _ => None,
        }
    }

    /// Whether padding can widen the windows of the open sweep's sampler.
    ///
    /// A window that was cropped would get its pixels back in place of padding, and a colour step
    /// after the sampler would colour the padding too.
    fn can_pad(&self) -> bool {
        let Sampler::Separable { rows, columns, .. } = &self.open().sampler else {
            return false;
        };
        rows.is_whole() && columns.is_whole() && self.open().after.is_empty()
    }

    /// Begins a sweep, unless the open one can be cropped or flipped through its view or sampler.
    fn make_movable(&mut self) {
        let can_move = match &self.open().sampler {
            Sampler::Copy | Sampler::Transpose | Sampler::Separable { .. } => true,
            Sampler::Warp(warp) => warp.displacement.is_none(),
            Sampler::Stencil(_)
            | Sampler::Median(_)
            | Sampler::Jpeg(_)
            | Sampler::Sharpen(_)
            | Sampler::Mix { .. } => false,
        };
        if !can_move || self.open().depends_on_place() {
            self.begin_sweep();
        }
    }
}
