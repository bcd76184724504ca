//! Folds the steps that move pixels into a sweep's view or sampler.

use super::Fuser;
use crate::augment::{Axis, Colour, Filter, Kernel, Padding, Sampler, Warp};
use crate::image::{Rect, Size};

impl Fuser {
    pub(super) fn quarter_turns(&mut self, turns: usize) {
        if turns % 2 == 1 {
            self.sample(Sampler::Warp(Warp::quarter_turn(self.open().size())));
        }
        if turns >= 2 {
            self.flip(true, true);
        }
    }

    pub(super) fn resize(&mut self, size: Size, filter: Filter) {
        if self.open().size() != size {
            self.filter(Kernel::Resize(filter), size);
        }
    }

    pub(super) fn filter(&mut self, kernel: Kernel, to: Size) {
        let from = self.open().size();
        let clamp = matches!(
            kernel,
            Kernel::Resize(Filter::Bicubic | Filter::BicubicAntialias | Filter::LanczosAntialias)
        );
        let (rows, columns) =
            (Axis::new(from.height, kernel, to.height), Axis::new(from.width, kernel, to.width));
        self.sample(Sampler::Separable { rows, columns, fill: [0.0; 3], clamp });
    }

    pub(super) fn flip(&mut self, x: bool, y: bool) {
        if !self.can_move() {
            self.begin_sweep();
        }
        match &mut self.open_mut().sampler {
            Sampler::Separable { rows, columns, .. } => {
                if x {
                    columns.flip();
                }
                if y {
                    rows.flip();
                }
            }
            Sampler::Warp(warp) => {
                if x {
                    warp.flip_x();
                }
                if y {
                    warp.flip_y();
                }
            }
            Sampler::Copy => {
                let view = &mut self.open_mut().view;
                view.flip_x ^= x;
                view.flip_y ^= y;
            }
            Sampler::Sharpen(_) | Sampler::Mix { .. } => unreachable!("a new sweep was begun above"),
        }
    }

    pub(super) fn crop(&mut self, top: isize, left: isize, size: Size, padding: Padding) {
        let image = self.open().size();
        let fits = |start: isize, len: usize, side: usize| start >= 0 && start as usize + len <= side;
        if !(fits(top, size.height, image.height) && fits(left, size.width, image.width)) {
            return self.pad(top, left, size, padding);
        }
        // A statistic is taken over the view, so the view must stay as it was.
        let has_measured = self.open().before.iter().any(|colour| matches!(colour, Colour::Measured(_)));
        if !self.can_move() {
            self.begin_sweep();
        } else if has_measured && matches!(self.open().sampler, Sampler::Copy) {
            self.filter(Kernel::Identity, image);
        }
        match &mut self.open_mut().sampler {
            Sampler::Separable { rows, columns, .. } => {
                rows.crop(top, size.height);
                columns.crop(left, size.width);
            }
            Sampler::Warp(warp) => warp.crop(top as usize, left as usize, size),
            Sampler::Sharpen(_) | Sampler::Mix { .. } => unreachable!("a new sweep was begun above"),
            Sampler::Copy => {
                let view = &mut self.open_mut().view;
                let top = if view.flip_y { image.height - size.height - top as usize } else { top as usize };
                let left = if view.flip_x { image.width - size.width - left as usize } else { left as usize };
                view.rect = Rect { top: view.rect.top + top, left: view.rect.left + left, ..size.as_rect() };
            }
        }
    }

    /// A crop that reaches past the edge.
    fn pad(&mut self, top: isize, left: isize, size: Size, padding: Padding) {
        let is_whole = matches!(&self.open().sampler, Sampler::Separable { rows, columns, .. } if rows.is_whole() && columns.is_whole());
        if !(is_whole && self.open().after.is_empty()) {
            self.filter(Kernel::Identity, self.open().size());
        }
        let colour = if let Padding::Constant(colour) = padding { self.suited(colour) } else { [0.0; 3] };
        if let Sampler::Separable { rows, columns, fill, .. } = &mut self.open_mut().sampler {
            *fill = colour;
            for (axis, start, len) in [(rows, top, size.height), (columns, left, size.width)] {
                axis.reflects = padding == Padding::Reflect;
                axis.crop(start, len);
            }
        }
    }
}
