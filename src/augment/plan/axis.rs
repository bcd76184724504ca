//! A separable sampling along one axis, and its weights. `shaders/weigh.wgsl` is the GPU's twin.

use std::ops::Range;

use super::border::Border;
use super::kernel::{Kernel, bell, cubic, lanczos, triangle};
use crate::augment::options::Filter;

/// What a separable sampler does along one axis.
///
/// It filters `len` input pixels to `resized` pixels. The output is a window on those, which may be
/// mirrored and may reach past their ends. So later crops, flips and padding only move the window.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub len: usize,
    /// Where the picture begins and ends in the input. That is at its edges, unless it was decoded
    /// at a reduced scale, or is shrunk by an exact factor.
    pub span: Range<f64>,
    /// How many input pixels at the start the executor is not given, because nothing reads them.
    pub skipped: usize,
    pub kernel: Kernel,
    pub resized: usize,
    /// Output pixel `i` is filtered pixel `first + step * i`.
    pub first: isize,
    /// Either 1 or -1.
    pub step: isize,
    /// The length of the output.
    pub out: usize,
    /// What the window finds past the filtered pixels.
    pub border: Border,
}

/// An axis's table of weights. Each output pixel has `count` weights of consecutive input pixels.
pub(crate) struct Taps {
    pub count: usize,
    /// Each output pixel's first input pixel, or [`Taps::OUTSIDE`] if it is the fill.
    pub starts: Vec<u32>,
    pub weights: Vec<f32>,
}

/// An input pixel, and its weight before normalizing.
#[derive(Clone, Copy)]
struct WeightedPixel {
    pixel: usize,
    weight: f64,
}

impl Taps {
    pub const OUTSIDE: u32 = u32::MAX;

    /// Returns an output pixel's first input pixel and its weights, unless it is the fill.
    pub fn get(&self, index: usize) -> Option<(usize, &[f32])> {
        let start = self.starts[index];
        if start == Self::OUTSIDE {
            return None;
        }
        Some((
            start as usize,
            &self.weights[index * self.count..][..self.count],
        ))
    }
}

/// Building and moving the window.
impl Axis {
    pub fn new(len: usize, kernel: Kernel, resized: usize) -> Self {
        // Every resizing filter leaves an axis as it is if its length does not change.
        let changes_nothing = len == resized && matches!(kernel, Kernel::Resize(_));
        Self {
            len,
            span: 0.0..len as f64,
            skipped: 0,
            kernel: if changes_nothing {
                Kernel::Identity
            } else {
                kernel
            },
            resized,
            first: 0,
            step: 1,
            out: resized,
            border: Border::Fill,
        }
    }

    pub fn identity(len: usize) -> Self {
        Self::new(len, Kernel::Identity, len)
    }

    /// Whether the window is exactly the filtered pixels, in either direction.
    pub fn is_whole(&self) -> bool {
        self.out == self.resized && self.first.min(self.last()) == 0
    }

    pub fn flip(&mut self) {
        self.first = self.last();
        self.step = -self.step;
    }

    /// Keeps `len` output pixels from `start` on. They may reach past either end.
    pub fn crop(&mut self, start: isize, len: usize) {
        self.first += self.step * start;
        self.out = len;
    }

    /// Gives up the input pixels that no output reads, and returns those that are left.
    pub(super) fn narrow(&mut self) -> Range<usize> {
        let ends = [self.first, self.last()];
        let is_padded = ends.iter().any(|&end| !self.is_filtered_pixel(end));
        if self.is_whole() || is_padded {
            return 0..self.len;
        }
        let mut sources = Vec::new();
        let [one, other] = ends.map(|end| {
            sources.clear();
            self.weigh(end as usize, &mut sources);
            self.start_of(&sources)
        });
        self.skipped = one.min(other);
        self.skipped..one.max(other) + self.count()
    }

    /// Returns the whole factor by which a resize shrinks this axis, or 1 for any other kernel.
    pub(super) fn shrinkage(&self) -> usize {
        match self.kernel {
            Kernel::Resize(_) => self.len / self.resized,
            _ => 1,
        }
    }

    /// Adapts the axis to an image that was shrunk by `factor`, and returns the pixels of that
    /// image which it reads. Its input began at `start` in the full-size image.
    pub(super) fn reduce(&mut self, start: usize, factor: usize, is_flipped: bool) -> Range<usize> {
        let end = start + self.len;
        let reduced = start / factor..end.div_ceil(factor);
        // The reduced pixels cover a little more than the input did, so the picture begins inside
        // the first of them.
        let margin = if is_flipped {
            reduced.end * factor - end
        } else {
            start - reduced.start * factor
        };
        self.span = margin as f64 / factor as f64..(margin as f64 + self.span.end) / factor as f64;
        self.len = reduced.len();
        reduced
    }

    /// Returns the filtered pixel at which the window ends.
    fn last(&self) -> isize {
        self.first + self.step * (self.out as isize - 1)
    }

    fn is_filtered_pixel(&self, at: isize) -> bool {
        (0..self.resized as isize).contains(&at)
    }

    /// Returns the filtered pixel that an output pixel shows, unless it shows the fill.
    fn filtered_pixel(&self, index: usize) -> Option<usize> {
        let at = self.first + self.step * index as isize;
        if self.border == Border::Fill && !self.is_filtered_pixel(at) {
            return None;
        }
        Some(self.border.fold(at, self.resized))
    }
}

/// The weights.
impl Axis {
    /// Whether an output pixel is anything but a copy of one input pixel.
    pub fn filters(&self) -> bool {
        !matches!(self.kernel, Kernel::Identity)
    }

    /// For an axis that does not filter, yields each output pixel's input pixel, or `None` for the
    /// fill.
    pub fn unfiltered(&self) -> impl Iterator<Item = Option<usize>> {
        (0..self.out).map(|index| Some(self.filtered_pixel(index)? - self.skipped))
    }

    /// Returns how many weights each output pixel has.
    pub fn count(&self) -> usize {
        self.most_taps().min(self.len)
    }

    /// Computes the table of weights.
    pub fn taps(&self) -> Taps {
        let count = self.count();
        let mut starts = vec![Taps::OUTSIDE; self.out];
        let mut weights = vec![0.0; self.out * count];
        let mut sources = Vec::with_capacity(self.most_taps());
        for (index, own_weights) in weights.chunks_mut(count).enumerate() {
            let Some(at) = self.filtered_pixel(index) else {
                continue;
            };
            sources.clear();
            self.weigh(at, &mut sources);
            let total: f64 = sources.iter().map(|source| source.weight).sum();
            let normalizer = total.recip();
            let start = self.start_of(&sources);
            // Near an edge one pixel can be listed several times.
            for source in &sources {
                own_weights[source.pixel - start] += (source.weight * normalizer) as f32;
            }
            starts[index] = (start - self.skipped) as u32;
        }
        Taps {
            count,
            starts,
            weights,
        }
    }

    /// Returns how many input pixels there are for each filtered pixel.
    pub fn scale(&self) -> f64 {
        (self.span.end - self.span.start) / self.resized as f64
    }

    /// Returns the scale in single precision, which picks the same nearest pixels as PyTorch.
    pub fn nearest_scale(&self) -> f32 {
        (self.span.end - self.span.start) as f32 / self.resized as f32
    }

    /// Returns the place from which the nearest pixels are counted.
    pub fn nearest_start(&self) -> f32 {
        let Kernel::Resize(Filter::NearestExact) = self.kernel else {
            return self.span.start as f32;
        };
        // Centres lie on multiples of `0.5 / resized`. Half of that more keeps one that is on the
        // line between two pixels from being rounded back.
        (self.span.start + 0.5 * self.scale() + 0.25 / self.resized as f64) as f32
    }

    /// Returns where the first area begins. It is a little late, so that no rounding moves an area
    /// that begins with a pixel into the one before.
    pub fn area_start(&self) -> f64 {
        self.span.start + 1e-5
    }

    fn most_taps(&self) -> usize {
        let widened = |taps: f64| (taps * self.scale().max(1.0)).ceil() as usize;
        match self.kernel {
            Kernel::Identity | Kernel::Resize(Filter::Nearest | Filter::NearestExact) => 1,
            Kernel::Resize(Filter::Area) => self.scale().ceil() as usize + 1,
            Kernel::Resize(Filter::Lanczos4) => 8,
            Kernel::Resize(Filter::Bilinear) | Kernel::AreaOfTwo => 2,
            Kernel::Resize(Filter::Bicubic) => 4,
            Kernel::Resize(Filter::BilinearAntialias) => widened(2.0),
            Kernel::Resize(Filter::BicubicAntialias | Filter::PillowBicubic) => widened(4.0),
            Kernel::Resize(Filter::LanczosAntialias) => widened(6.0),
            Kernel::Box { radius } => 2 * radius.ceil() as usize + 1,
            Kernel::Gaussian { size, .. } => size,
        }
    }

    /// Returns the first of `count` consecutive input pixels that include all the sources.
    fn start_of(&self, sources: &[WeightedPixel]) -> usize {
        let latest = self.len - self.count();
        sources
            .iter()
            .map(|source| source.pixel)
            .fold(latest, usize::min)
    }

    /// Adds the input pixels of filtered pixel `at` to `sources`. They lie within `most_taps` of
    /// each other.
    #[inline(always)]
    fn weigh(&self, at: usize, sources: &mut Vec<WeightedPixel>) {
        match self.kernel {
            Kernel::Identity => sources.push(WeightedPixel {
                pixel: at,
                weight: 1.0,
            }),
            Kernel::Resize(Filter::Nearest | Filter::NearestExact) => {
                let pixel = (self.nearest_start() + at as f32 * self.nearest_scale()) as usize;
                sources.push(WeightedPixel {
                    pixel: pixel.min(self.len - 1),
                    weight: 1.0,
                });
            }
            Kernel::Resize(Filter::Bilinear) => {
                sources.extend(self.interpolating(at, 1.0, triangle))
            }
            Kernel::Resize(Filter::Bicubic) => {
                sources.extend(self.interpolating(at, 2.0, |x| cubic(x, -0.75)));
            }
            Kernel::Resize(Filter::BilinearAntialias) => {
                sources.extend(self.antialiasing(at, 1.0, triangle))
            }
            Kernel::Resize(Filter::BicubicAntialias | Filter::PillowBicubic) => {
                sources.extend(self.antialiasing(at, 2.0, |x| cubic(x, -0.5)));
            }
            Kernel::Resize(Filter::LanczosAntialias) => {
                sources.extend(self.antialiasing(at, 3.0, |x| lanczos(x, 3.0)))
            }
            Kernel::Resize(Filter::Lanczos4) => {
                sources.extend(self.interpolating(at, 4.0, |x| lanczos(x, 4.0)))
            }
            Kernel::Resize(Filter::Area) => sources.extend(self.covering(at)),
            Kernel::AreaOfTwo => {
                let start = self.area_start() + at as f64 * self.scale();
                let pixel = (start as usize).min(self.len - 1);
                let weight = (pixel as f64 + 1.0 - start) / self.scale();
                sources.push(WeightedPixel { pixel, weight });
                sources.push(WeightedPixel {
                    pixel: (pixel + 1).min(self.len - 1),
                    weight: 1.0 - weight,
                });
            }
            Kernel::Box { radius } => {
                sources.extend(self.blur_offsets().map(|offset| WeightedPixel {
                    pixel: at.saturating_add_signed(offset).min(self.len - 1),
                    weight: (radius + 1.0 - offset.abs() as f64).min(1.0),
                }))
            }
            Kernel::Gaussian { sigma, .. } => {
                sources.extend(self.blur_offsets().map(|offset| WeightedPixel {
                    pixel: Border::Reflect.fold(at as isize + offset, self.len),
                    weight: bell(offset as f64, sigma),
                }))
            }
        }
    }

    /// Weighs the pixels within `reach` by `shape`. Past an edge, the last pixel is repeated.
    #[inline(always)]
    fn interpolating(
        &self,
        at: usize,
        reach: f64,
        shape: impl Fn(f64) -> f64,
    ) -> impl Iterator<Item = WeightedPixel> {
        let centre = self.centre_of(at);
        self.pixels_from(centre - reach)
            .map(move |pixel| WeightedPixel {
                pixel: pixel.clamp(0, self.len as isize - 1) as usize,
                weight: shape((pixel as f64 - centre).abs()),
            })
    }

    /// Weighs the pixels by `shape`, widened by the scale. At an edge, the filter is cut off.
    #[inline(always)]
    fn antialiasing(
        &self,
        at: usize,
        reach: f64,
        shape: impl Fn(f64) -> f64,
    ) -> impl Iterator<Item = WeightedPixel> {
        let centre = self.centre_of(at);
        let width = self.scale().max(1.0);
        let per_pixel = width.recip();
        let pixels = self.pixels_from(centre - reach * width);
        let inside = pixels.filter(move |pixel| (0..self.len as isize).contains(pixel));
        inside.map(move |pixel| WeightedPixel {
            pixel: pixel as usize,
            weight: shape((pixel as f64 - centre).abs() * per_pixel),
        })
    }

    /// Weighs each pixel by how much of it the filtered pixel covers.
    fn covering(&self, at: usize) -> impl Iterator<Item = WeightedPixel> {
        let centre = self.centre_of(at);
        let reach = (self.scale() + 1.0) / 2.0;
        let most = self.scale().min(1.0);
        let inside = self
            .pixels_from(centre - reach)
            .filter(move |pixel| (0..self.len as isize).contains(pixel));
        inside.map(move |pixel| WeightedPixel {
            pixel: pixel as usize,
            weight: (reach - (pixel as f64 - centre).abs()).clamp(0.0, most),
        })
    }

    /// Returns where in the input the centre of filtered pixel `at` lies.
    #[inline(always)]
    fn centre_of(&self, at: usize) -> f64 {
        self.span.start + (at as f64 + 0.5) * self.scale() - 0.5
    }

    /// Returns the `most_taps` pixels that come after `edge`.
    #[inline(always)]
    fn pixels_from(&self, edge: f64) -> Range<isize> {
        let first = floor(edge) + 1;
        first..first + self.most_taps() as isize
    }

    #[inline(always)]
    fn blur_offsets(&self) -> Range<isize> {
        let radius = self.most_taps() as isize / 2;
        -radius..radius + 1
    }
}

/// Rounds down. On plain x86-64 `f64::floor` is a library call, which would cost as much as the
/// rest of a pixel's weights.
fn floor(value: f64) -> isize {
    let truncated = value as isize;
    truncated - isize::from(value < truncated as f64)
}
