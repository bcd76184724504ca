//! Folds resizes, blurs, flips, crops and padding into a sweep's view or sampler.

use super::builder::PlanBuilder;
use crate::augment::options::{Filter, Padding};
use crate::augment::plan::{Axis, Kernel, Sampler};
use crate::image::{Rect, Size};

const BLACK: [f32; 3] = [0.0; 3];

impl PlanBuilder {
    pub fn resize(&mut self, size: Size, filter: Filter) {
        if self.size() != size {
            self.add_separable(Kernel::Resize(filter), size);
        }
    }

    /// Filters both axes with a kernel that keeps the size.
    pub fn filter(&mut self, kernel: Kernel) {
        self.add_separable(kernel, self.size());
    }

    fn add_separable(&mut self, kernel: Kernel, to: Size) {
        let from = self.size();
        self.add_sampler(Sampler::Separable {
            rows: Axis::new(from.height, kernel, to.height),
            columns: Axis::new(from.width, kernel, to.width),
            fill: BLACK,
            clamp: matches!(kernel, Kernel::Resize(filter) if filter.overshoots()),
        });
    }

    pub fn flip_horizontal(&mut self) {
        self.make_movable();
        let sweep = self.open_mut();
        match &mut sweep.sampler {
            Sampler::Copy => sweep.view.flip_x = !sweep.view.flip_x,
            Sampler::Separable { columns, .. } => columns.flip(),
            Sampler::Warp(warp) => warp.flip_x(),
            Sampler::Sharpen(_) | Sampler::Mix { .. } => unreachable!("the sweep is movable"),
        }
    }

    pub fn flip_vertical(&mut self) {
        self.make_movable();
        let sweep = self.open_mut();
        match &mut sweep.sampler {
            Sampler::Copy => sweep.view.flip_y = !sweep.view.flip_y,
            Sampler::Separable { rows, .. } => rows.flip(),
            Sampler::Warp(warp) => warp.flip_y(),
            Sampler::Sharpen(_) | Sampler::Mix { .. } => unreachable!("the sweep is movable"),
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
        if self.open().measures() && matches!(self.open().sampler, Sampler::Copy) {
            self.filter(Kernel::Identity);
        }
        let sweep = self.open_mut();
        match &mut sweep.sampler {
            Sampler::Copy => sweep.view.crop(part),
            Sampler::Separable { rows, columns, .. } => {
                rows.crop(part.top as isize, part.height);
                columns.crop(part.left as isize, part.width);
            }
            Sampler::Warp(warp) => warp.crop(part),
            Sampler::Sharpen(_) | Sampler::Mix { .. } => unreachable!("the sweep is movable"),
        }
    }

    fn pad(&mut self, top: isize, left: isize, size: Size, padding: Padding) {
        if !self.can_pad() {
            self.filter(Kernel::Identity);
        }
        let colour = match padding {
            Padding::Constant(colour) => self.fill_colour(colour),
            Padding::Reflect => BLACK,
        };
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
        rows.reflects = padding == Padding::Reflect;
        columns.reflects = rows.reflects;
        rows.crop(top, size.height);
        columns.crop(left, size.width);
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
        let is_movable = match self.open().sampler {
            Sampler::Copy | Sampler::Separable { .. } | Sampler::Warp(_) => {
                !self.open().depends_on_place()
            }
            Sampler::Sharpen(_) | Sampler::Mix { .. } => false,
        };
        if !is_movable {
            self.begin_sweep();
        }
    }
}
