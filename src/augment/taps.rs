//! The weights of a separable sampling, along one axis. `shaders/weigh.wgsl` is the GPU's twin.

use std::f64::consts::PI;
use std::ops::Range;

use super::Filter;

/// One axis: `len` input pixels are filtered to `resized`, of which the output is a window.
#[derive(Clone, Debug)]
pub(crate) struct Axis {
    pub len: usize,
    /// Where the picture begins and ends in the input: its edges, unless the input was reduced.
    pub span: Range<f64>,
    /// How many input pixels come before the first that the executor is given.
    pub skipped: usize,
    pub kernel: Kernel,
    pub resized: usize,
    /// Output pixel `i` is filtered pixel `first + step * i`, where the step is 1 or -1.
    pub first: isize,
    pub step: isize,
    pub out: usize,
    /// Whether what lies past the filtered pixels is their reflection, and not the fill.
    pub reflects: bool,
}

#[derive(Clone, Copy, Debug)]
pub(crate) enum Kernel {
    Identity,
    Resize(Filter),
    Gaussian {
        size: usize,
        sigma: f64,
    },
    /// Equal weights out to the radius, and its fraction for the next pixel. The edges are repeated.
    Box {
        radius: f64,
    },
}

impl Kernel {
    /// Three boxes that together have this deviation, by Gwosdek and others' formula.
    pub(super) fn boxes_like_gaussian(sigma: f64) -> [Self; 3] {
        let variance = sigma * sigma / 3.0;
        let whole = (((12.0 * variance + 1.0).sqrt() - 1.0) / 2.0).floor();
        let missing = 3.0 * variance - whole * (whole + 1.0);
        let fraction = (2.0 * whole + 1.0) * missing / (6.0 * ((whole + 1.0).powi(2) - variance));
        [Self::Box { radius: whole + fraction }; 3]
    }
}

/// For each output pixel, `count` weights of consecutive input pixels.
pub(crate) struct Taps {
    pub count: usize,
    /// The first input pixel, or [`Taps::OUTSIDE`] where the output is the fill.
    pub starts: Vec<u32>,
    pub weights: Vec<f32>,
}

impl Taps {
    pub const OUTSIDE: u32 = u32::MAX;

    /// The start and weights of each output pixel that is not the fill.
    pub fn get(&self, index: usize) -> Option<(usize, &[f32])> {
        let start = self.starts[index];
        (start != Self::OUTSIDE).then(|| (start as usize, &self.weights[index * self.count..][..self.count]))
    }
}

impl Axis {
    pub(super) fn new(len: usize, kernel: Kernel, resized: usize) -> Self {
        // Every filter leaves an axis as it is if its length does not change.
        let kernel =
            if len == resized && matches!(kernel, Kernel::Resize(_)) { Kernel::Identity } else { kernel };
        Self {
            len,
            span: 0.0..len as f64,
            skipped: 0,
            kernel,
            resized,
            first: 0,
            step: 1,
            out: resized,
            reflects: false,
        }
    }

    pub fn identity(len: usize) -> Self {
        Self::new(len, Kernel::Identity, len)
    }

    /// Whether the output is all of the filtered pixels, so that padding it is padding them.
    pub(super) fn is_whole(&self) -> bool {
        self.out == self.resized && self.first == if self.step == 1 { 0 } else { self.resized as isize - 1 }
    }

    pub(super) fn flip(&mut self) {
        self.first += self.step * (self.out as isize - 1);
        self.step = -self.step;
    }

    pub(super) fn crop(&mut self, start: isize, len: usize) {
        self.first += self.step * start;
        self.out = len;
    }

    /// Takes a new input of `len` pixels, in which the picture is `span`.
    pub(super) fn respan(&mut self, len: usize, span: Range<f64>) {
        (self.len, self.span) = (len, span);
    }

    /// Gives up the input pixels that no output reads, and returns those that are left.
    pub(super) fn narrow(&mut self) -> Range<usize> {
        let ends = [self.first, self.first + self.step * (self.out as isize - 1)];
        if self.is_whole() || ends.iter().any(|at| !(0..self.resized as isize).contains(at)) {
            return 0..self.len;
        }
        let [one, other] = ends.map(|at| {
            let mut sources = Vec::new();
            self.weigh(at as usize, &mut sources);
            self.start_of(&sources)
        });
        self.skipped = one.min(other);
        self.skipped..one.max(other) + self.count()
    }

    /// How many weights each output pixel has.
    pub fn count(&self) -> usize {
        self.most_taps().min(self.len)
    }

    fn start_of(&self, sources: &[(usize, f64)]) -> usize {
        sources.iter().map(|&(source, _)| source).fold(self.len - self.count(), usize::min)
    }

    /// Which filtered pixel an output pixel is, unless it is the fill.
    fn filtered_pixel(&self, index: usize) -> Option<usize> {
        let at = self.first + self.step * index as isize;
        (self.reflects || (0..self.resized as isize).contains(&at)).then(|| reflect(at, self.resized))
    }

    pub fn filters(&self) -> bool {
        !matches!(self.kernel, Kernel::Identity)
    }

    /// On an axis that does not filter, the input pixel of each output pixel that is not the fill.
    pub fn unfiltered(&self) -> impl Iterator<Item = Option<usize>> {
        (0..self.out).map(|index| Some(self.filtered_pixel(index)? - self.skipped))
    }

    pub fn taps(&self) -> Taps {
        let count = self.count();
        let mut taps =
            Taps { count, starts: vec![Taps::OUTSIDE; self.out], weights: vec![0.0; self.out * count] };
        let mut sources = Vec::with_capacity(self.most_taps());
        for (index, (start, weights)) in
            taps.starts.iter_mut().zip(taps.weights.chunks_mut(count)).enumerate()
        {
            let Some(at) = self.filtered_pixel(index) else { continue };
            sources.clear();
            self.weigh(at, &mut sources);
            let share = sources.iter().map(|(_, weight)| weight).sum::<f64>().recip();
            let first = self.start_of(&sources);
            for &(source, weight) in &sources {
                weights[source - first] += (weight * share) as f32;
            }
            *start = (first - self.skipped) as u32;
        }
        taps
    }

    pub fn scale(&self) -> f64 {
        (self.span.end - self.span.start) / self.resized as f64
    }

    /// In single precision, to pick the same pixels as PyTorch.
    pub fn nearest_scale(&self) -> f32 {
        (self.span.end - self.span.start) as f32 / self.resized as f32
    }

    fn most_taps(&self) -> usize {
        match self.kernel {
            Kernel::Identity | Kernel::Resize(Filter::Nearest) => 1,
            Kernel::Resize(Filter::Bilinear) => 2,
            Kernel::Resize(Filter::Bicubic) => 4,
            Kernel::Resize(Filter::BilinearAntialias) => (2.0 * self.scale().max(1.0)).ceil() as usize,
            Kernel::Resize(Filter::BicubicAntialias) => (4.0 * self.scale().max(1.0)).ceil() as usize,
            Kernel::Resize(Filter::LanczosAntialias) => (6.0 * self.scale().max(1.0)).ceil() as usize,
            Kernel::Box { radius } => 2 * radius.ceil() as usize + 1,
            Kernel::Gaussian { size, .. } => size,
        }
    }

    /// The input pixels of filtered pixel `at`, and their weights before normalizing. They lie
    /// within `most_taps` of each other.
    #[inline(always)]
    fn weigh(&self, at: usize, sources: &mut Vec<(usize, f64)>) {
        let centre = self.span.start + (at as f64 + 0.5) * self.scale() - 0.5;
        let count = self.most_taps() as isize;
        let around = |reach: f64| {
            let first = floor(centre - reach) + 1;
            (first..first + count).map(|source| (source, (source as f64 - centre).abs()))
        };
        // Without antialiasing the edge pixel is repeated; with it, the filter is cut off there.
        let repeating = |reach: f64, filter: fn(f64) -> f64| {
            around(reach).map(move |(source, distance)| {
                (source.clamp(0, self.len as isize - 1) as usize, filter(distance))
            })
        };
        let widened = |reach: f64, filter: fn(f64) -> f64| {
            let width = self.scale().max(1.0);
            let per_pixel = width.recip();
            let inside = around(reach * width).filter(|(source, _)| (0..self.len as isize).contains(source));
            inside.map(move |(source, distance)| (source as usize, filter(distance * per_pixel)))
        };
        match self.kernel {
            Kernel::Identity => sources.push((at, 1.0)),
            Kernel::Resize(Filter::Nearest) => {
                let source = (self.span.start as f32 + at as f32 * self.nearest_scale()) as usize;
                sources.push((source.min(self.len - 1), 1.0));
            }
            Kernel::Resize(Filter::Bilinear) => sources.extend(repeating(1.0, triangle)),
            Kernel::Resize(Filter::Bicubic) => sources.extend(repeating(2.0, |x| cubic(x, -0.75))),
            Kernel::Resize(Filter::BilinearAntialias) => sources.extend(widened(1.0, triangle)),
            Kernel::Resize(Filter::BicubicAntialias) => sources.extend(widened(2.0, |x| cubic(x, -0.5))),
            Kernel::Resize(Filter::LanczosAntialias) => sources.extend(widened(3.0, lanczos)),
            Kernel::Box { radius } => sources.extend((-(count / 2)..=count / 2).map(|offset| {
                let source = at.saturating_add_signed(offset).min(self.len - 1);
                (source, (radius + 1.0 - offset.abs() as f64).min(1.0))
            })),
            Kernel::Gaussian { sigma, .. } => {
                let bell = |offset: isize| (-0.5 * (offset as f64 / sigma).powi(2)).exp();
                sources.extend(
                    (-(count / 2)..=count / 2)
                        .map(|offset| (reflect(at as isize + offset, self.len), bell(offset))),
                );
            }
        }
    }
}

/// `f64::floor` is a library call on plain x86-64, and would cost as much as the rest of a pixel's weights.
fn floor(value: f64) -> isize {
    let truncated = value as isize;
    truncated - isize::from(value < truncated as f64)
}

fn triangle(distance: f64) -> f64 {
    (1.0 - distance).max(0.0)
}

/// Keys's cubic convolution kernel.
fn cubic(x: f64, a: f64) -> f64 {
    match x {
        ..1.0 => ((a + 2.0) * x - (a + 3.0)) * x * x + 1.0,
        ..2.0 => ((x - 5.0) * x + 8.0) * x * a - 4.0 * a,
        _ => 0.0,
    }
}

fn lanczos(x: f64) -> f64 {
    match x {
        ..1e-9 => 1.0,
        ..3.0 => 3.0 * (PI * x).sin() * (PI * x / 3.0).sin() / (PI * x).powi(2),
        _ => 0.0,
    }
}

/// Folds any index into `0..len`, without repeating the edges.
fn reflect(index: isize, len: usize) -> usize {
    if (0..len as isize).contains(&index) {
        return index as usize;
    }
    let period = (2 * (len - 1)).max(1);
    let folded = index.rem_euclid(period as isize) as usize;
    folded.min(period - folded)
}
