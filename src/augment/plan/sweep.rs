//! One pass over an image's pixels.

use super::axis::Axis;
use super::colour::{Colour, Statistic};
use super::jpeg::JpegTables;
use super::stencil::Stencil;
use super::warp::Warp;
use crate::image::{Rect, Size};

/// One pass over the pixels. It selects a view, colours it, samples it, and colours the result.
#[derive(Clone, Debug)]
pub(crate) struct Sweep {
    pub view: View,
    /// Runs on the pixels of the view. Statistics stand only here, and are taken over the view.
    pub before: Vec<Colour>,
    pub sampler: Sampler,
    /// Runs on the pixels of the output.
    pub after: Vec<Colour>,
    /// How many channels are worked on. With 3, a grey input is repeated.
    pub channels: usize,
    /// How many of those channels are written.
    pub written: usize,
    pub route: Route,
}

/// A region of the input, perhaps mirrored. The rest of the sweep takes it for the whole image.
#[derive(Clone, Copy, Debug)]
pub(crate) struct View {
    pub rect: Rect,
    pub flip_x: bool,
    pub flip_y: bool,
}

/// How an output pixel is made of the view's pixels.
#[derive(Clone, Debug)]
pub(crate) enum Sampler {
    /// Takes the pixel at the same place.
    Copy,
    /// Resizes, blurs or pads, with a table of weights for each axis.
    Separable {
        rows: Axis,
        columns: Axis,
        /// The colour of the padding.
        fill: [f32; 3],
        /// Whether the result is clamped, because the filter can overshoot.
        clamp: bool,
    },
    /// Swaps the rows and the columns.
    Transpose,
    Warp(Warp),
    Stencil(Stencil),
    /// Takes the median of a square with this odd side. Past the edges it finds them repeated.
    Median(usize),
    /// Makes the pixels that a JPEG of the view would decode to.
    Jpeg(Box<JpegTables>),
    /// Multiplies each inner pixel's difference from a 3×3 blur by this factor.
    Sharpen(f32),
    /// Takes the partner image inside `rect`. Without a `rect`, it blends the two images
    /// everywhere, and `weight` is this one's share.
    Mix {
        weight: f32,
        rect: Option<Rect>,
    },
}

/// Where a sweep reads and writes, if that is not the usual place. Only AugMix needs this.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Route {
    /// Replaces the output of the sweep before.
    pub input: Option<Slot>,
    /// Replaces the batch's other image, in a mix.
    pub partner: Option<Slot>,
    /// Replaces the input of the sweep after.
    pub output: Option<Slot>,
}

/// A place where an image is put aside for later sweeps.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Slot {
    /// The image from which each of AugMix's chains starts.
    Original,
    /// The blend of the chains that have run so far.
    Blend,
}

impl View {
    /// Returns a view of a whole image, as it is.
    pub fn of(size: Size) -> Self {
        Self {
            rect: size.as_rect(),
            flip_x: false,
            flip_y: false,
        }
    }

    /// Keeps only `part`, which counts in the view's own, perhaps mirrored, pixels.
    pub fn crop(&mut self, part: Rect) {
        let whole = self.rect;
        let top = if self.flip_y {
            whole.height - part.height - part.top
        } else {
            part.top
        };
        let left = if self.flip_x {
            whole.width - part.width - part.left
        } else {
            part.left
        };
        self.rect = Rect {
            top: whole.top + top,
            left: whole.left + left,
            ..part
        };
    }
}

impl Sweep {
    /// Returns a sweep that changes nothing.
    pub fn copying(size: Size, channels: usize) -> Self {
        Self {
            view: View::of(size),
            before: Vec::new(),
            sampler: Sampler::Copy,
            after: Vec::new(),
            channels,
            written: channels,
            route: Route::default(),
        }
    }

    /// Returns the size of the output.
    pub fn size(&self) -> Size {
        match &self.sampler {
            Sampler::Separable { rows, columns, .. } => Size {
                height: rows.out,
                width: columns.out,
            },
            Sampler::Warp(warp) => warp.size,
            Sampler::Transpose => Size {
                height: self.view.rect.width,
                width: self.view.rect.height,
            },
            Sampler::Copy
            | Sampler::Stencil(_)
            | Sampler::Median(_)
            | Sampler::Jpeg(_)
            | Sampler::Sharpen(_)
            | Sampler::Mix { .. } => self.view.rect.size(),
        }
    }

    /// Whether it takes a statistic of its view.
    pub fn measures(&self) -> bool {
        self.before.iter().any(Colour::is_measured)
    }

    /// Whether its view is coloured by CLAHE, whose result depends on where a pixel lies in the
    /// view.
    pub fn is_tiled(&self) -> bool {
        self.before
            .iter()
            .any(|colour| matches!(colour, Colour::Measured(Statistic::Clahe(_))))
    }

    /// Whether a colour instruction depends on where a pixel lies. If so, the output
    /// cannot be cropped or flipped within this sweep.
    pub fn depends_on_place(&self) -> bool {
        self.is_tiled() || self.after.iter().any(Colour::depends_on_place)
    }
}
