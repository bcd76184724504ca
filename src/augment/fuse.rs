//! Packs steps into as few sweeps as give the same pixels.
//!
//! Crops and flips cost nothing: they fold into the view before a sampler, or into the sampler's
//! tables or matrix after it. A step that needs neighbours, or a statistic, of pixels that have
//! already been sampled begins a new sweep.

use super::taps::{Axis, Kernel};
use super::{Colour, Filter, Padding, Plan, Sampler, Step, Sweep, Warp};
use crate::error::{Error, Result};
use crate::image::{PIXEL_LIMIT, Rect, Size};

struct Fuser {
    done: Vec<Sweep>,
    open: Sweep,
    /// Whether erasing may have left values outside 0..=1, which the next colour step must clamp.
    is_erased: bool,
}

pub(super) fn fuse(steps: &[Step], size: Size, channels: usize, is_erased: bool) -> Result<Plan> {
    let mut fuser = Fuser { done: Vec::new(), open: Sweep::copying(size, channels), is_erased };
    steps.iter().try_for_each(|step| fuser.add(step))?;
    let Fuser { mut done, open, .. } = fuser;
    done.push(open);
    let most = PIXEL_LIMIT.max(size.area());
    match done.iter().map(Sweep::size).find(|size| size.area() > most) {
        Some(size) => {
            Err(Error::invalid(format!("the recipe makes an image {size}, which is over {most} pixels")))
        }
        None => Ok(Plan { sweeps: done }),
    }
}

impl Fuser {
    fn add(&mut self, step: &Step) -> Result<()> {
        if step.adjusts_colour() && std::mem::take(&mut self.is_erased) {
            self.colour(Colour::CLAMP);
        }
        self.is_erased |= matches!(step, Step::Erase { .. } | Step::EraseWithNoise { .. });
        match *step {
            Step::FlipHorizontal => self.flip(true, false),
            Step::FlipVertical => self.flip(false, true),
            Step::Crop { top, left, height, width, padding } => {
                self.crop(top, left, Size { height, width }, padding)
            }
            Step::Resize { height, width, filter } if self.open.size() != (Size { height, width }) => {
                self.filter(Kernel::Resize(filter), Size { height, width });
            }
            Step::GaussianBlur { kernel_size, sigma } => {
                self.filter(Kernel::Gaussian { size: kernel_size, sigma }, self.open.size())
            }
            Step::QuarterTurns { turns } => {
                if turns % 2 == 1 {
                    self.sample(Sampler::Warp(Warp::quarter_turn(self.open.size())));
                }
                if turns >= 2 {
                    self.flip(true, true);
                }
            }
            Step::Affine(ref affine) => {
                let fill = affine.fill.map(|fill| self.suited(fill));
                self.sample(Sampler::Warp(Warp::affine(affine, self.open.size(), fill)));
            }
            Step::AdjustSharpness { factor } => self.sample(Sampler::Sharpen(factor)),
            Step::Mixup { weight } => self.sample(Sampler::Mix { weight, rect: None }),
            Step::Cutmix { rect, weight } => self.sample(Sampler::Mix { weight, rect: Some(rect) }),
            Step::Normalize { ref mean, ref std } if mean.len().max(std.len()) > self.open.written => {
                return Err(Error::invalid("normalize: it has values for 3 channels, and the image has 1"));
            }
            _ => Colour::of(step, self.open.written == 1).into_iter().for_each(|colour| self.colour(colour)),
        }
        if let Step::Grayscale { channels } = *step {
            self.set_channels(channels);
        }
        Ok(())
    }

    fn begin_sweep(&mut self) {
        let next = Sweep::copying(self.open.size(), self.open.written);
        self.done.push(std::mem::replace(&mut self.open, next));
    }

    /// Whether nothing has happened yet after the view and its colours.
    fn is_unsampled(&self) -> bool {
        matches!(self.open.sampler, Sampler::Copy) && self.open.after.is_empty()
    }

    /// Whether the output can be cropped or flipped by changing the view or the sampler.
    fn can_move(&self) -> bool {
        let is_pinned = self.open.after.iter().any(|colour| matches!(colour, Colour::Erase(..)));
        !is_pinned && !matches!(self.open.sampler, Sampler::Sharpen(_) | Sampler::Mix { .. })
    }

    fn suited(&self, colour: [f32; 3]) -> [f32; 3] {
        if self.open.written == 1 { [colour[0]; 3] } else { colour }
    }

    fn set_channels(&mut self, channels: usize) {
        // Noise in three working channels would not be grey.
        let has_noise = self.open.after.iter().any(|colour| matches!(colour, Colour::Erase(..)));
        if channels > self.open.written && has_noise {
            self.begin_sweep();
        }
        self.open.written = channels;
        self.open.channels = self.open.channels.max(channels);
    }

    fn colour(&mut self, colour: Colour) {
        if matches!(colour, Colour::Measured(_)) && !self.is_unsampled() {
            self.begin_sweep();
        }
        let is_early = self.is_unsampled() && !matches!(colour, Colour::Erase(..));
        if is_early { &mut self.open.before } else { &mut self.open.after }.push(colour);
    }

    fn sample(&mut self, sampler: Sampler) {
        if !self.is_unsampled() {
            self.begin_sweep();
        }
        self.open.sampler = sampler;
    }

    fn filter(&mut self, kernel: Kernel, to: Size) {
        let from = self.open.size();
        let clamp = matches!(kernel, Kernel::Resize(Filter::Bicubic | Filter::BicubicAntialias));
        let (rows, columns) =
            (Axis::new(from.height, kernel, to.height), Axis::new(from.width, kernel, to.width));
        self.sample(Sampler::Separable { rows, columns, fill: [0.0; 3], clamp });
    }

    fn flip(&mut self, x: bool, y: bool) {
        if !self.can_move() {
            self.begin_sweep();
        }
        match &mut self.open.sampler {
            Sampler::Separable { rows, columns, .. } => {
                [(x, columns), (y, rows)]
                    .into_iter()
                    .filter(|(flips, _)| *flips)
                    .for_each(|(_, axis)| axis.flip());
            }
            Sampler::Warp(warp) => {
                if x {
                    warp.flip_x();
                }
                if y {
                    warp.flip_y();
                }
            }
            _ => {
                self.open.view.flip_x ^= x;
                self.open.view.flip_y ^= y;
            }
        }
    }

    fn crop(&mut self, top: isize, left: isize, size: Size, padding: Padding) {
        let image = self.open.size();
        let fits = |start: isize, len: usize, side: usize| start >= 0 && start as usize + len <= side;
        if !(fits(top, size.height, image.height) && fits(left, size.width, image.width)) {
            return self.pad(top, left, size, padding);
        }
        // A statistic is taken over the view, so the view must stay as it was.
        let has_measured = self.open.before.iter().any(|colour| matches!(colour, Colour::Measured(_)));
        if !self.can_move() {
            self.begin_sweep();
        } else if has_measured && matches!(self.open.sampler, Sampler::Copy) {
            self.filter(Kernel::Identity, image);
        }
        match &mut self.open.sampler {
            Sampler::Separable { rows, columns, .. } => {
                rows.crop(top, size.height);
                columns.crop(left, size.width);
            }
            Sampler::Warp(warp) => warp.crop(top as usize, left as usize, size),
            _ => {
                let view = &mut self.open.view;
                let top = if view.flip_y { image.height - size.height - top as usize } else { top as usize };
                let left = if view.flip_x { image.width - size.width - left as usize } else { left as usize };
                view.rect = Rect { top: view.rect.top + top, left: view.rect.left + left, ..size.as_rect() };
            }
        }
    }

    /// A crop that reaches past the edge.
    fn pad(&mut self, top: isize, left: isize, size: Size, padding: Padding) {
        let is_whole = matches!(&self.open.sampler, Sampler::Separable { rows, columns, .. } if rows.is_whole() && columns.is_whole());
        if !(is_whole && self.open.after.is_empty()) {
            self.filter(Kernel::Identity, self.open.size());
        }
        let colour = if let Padding::Constant(colour) = padding { self.suited(colour) } else { [0.0; 3] };
        if let Sampler::Separable { rows, columns, fill, .. } = &mut self.open.sampler {
            *fill = colour;
            for (axis, start, len) in [(rows, top, size.height), (columns, left, size.width)] {
                axis.reflects = padding == Padding::Reflect;
                axis.crop(start, len);
            }
        }
    }
}
