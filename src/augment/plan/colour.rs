//! The instructions of a colour program, each of which changes a pixel without its neighbours.

use std::ops::Range;

use crate::augment::options::{EqualizeTable, HoleFill};
use crate::image::{Rect, Size};

/// torchvision's weights for grey.
pub(crate) const GREY_WEIGHTS: [f32; 3] = [0.2989, 0.587, 0.114];
/// The weights for luma in YCbCr, which add up to 1.
pub(crate) const LUMA_WEIGHTS: [f32; 3] = [0.299, 0.587, 0.114];
/// A channel whose values span less than this counts as flat. It is under one 16-bit level, so
/// only rounding can have made it.
pub(crate) const LEAST_RANGE: f32 = 1e-5;
/// A shift in HSV takes a pixel for grey if its channels are closer than this. It is near half an
/// 8-bit level, but not on it, since means of two levels are.
pub(crate) const GREY_CHROMA: f32 = 0.51 / 255.0;
/// Keeps a value that equals a threshold on one side of it, however the value was rounded.
pub(crate) const TIE_BREAK: f32 = 1e-6;

/// One instruction of a colour program.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Colour {
    /// Computes `x * scale + bias` for each channel.
    Linear {
        scale: [f32; 3],
        bias: [f32; 3],
        clamp: bool,
    },
    /// Multiplies the saturation in HSV.
    Saturation(f32),
    /// Rotates the hue in HSV by this many turns.
    Hue(f32),
    /// Multiplies the difference from the pixel's grey.
    BlendWithGrey(f32),
    /// Inverts the values at or above this threshold.
    Solarize(f32),
    /// Rounds down to this many levels.
    Posterize(f32),
    /// Adds this to the values below one half.
    SolarizeAdd(f32),
    /// Rounds to an 8-bit level, and then down to a multiple of this.
    KeepBits(f32),
    /// Raises each value to this power.
    Gamma(f32),
    /// Adds to each part of HSV. The hue is in turns.
    ShiftHsv {
        hue: f32,
        saturation: f32,
        value: f32,
    },
    /// Gives each channel the value that the channel with this number had.
    Pick([usize; 3]),
    /// Makes grey of the largest value, the smallest and the mean, with these weights.
    GreyByRank([f32; 3]),
    /// Puts the lightness, from 0 to 1, in the first channel, and the rest of the colour in the
    /// others.
    Enter(ColourSpace),
    /// Undoes `Enter`, and clamps.
    Leave(ColourSpace),
    /// Adds normal noise, which is a function of the pixel's place in an output of this width.
    Noise {
        mean: f32,
        sigma: f32,
        seed: u32,
        width: u32,
        is_shared: bool,
    },
    Holes(Holes),
    /// Overwrites a rectangle of the sweep's output.
    Erase(Rect, Erasure),
    /// Calls the user's function, for an output of this size. Only shaders can run it.
    Wgsl {
        id: u32,
        numbers: [f32; 4],
        size: Size,
        is_grey: bool,
    },
    /// Needs a pass over the whole view first, which turns it into `Linear` or a lookup table.
    Measured(Statistic),
}

/// What an erased rectangle is filled with.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Erasure {
    Value([f32; 3]),
    /// Standard normal noise, from this seed.
    Noise(u32),
}

/// A change that depends on all of an image's pixels.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Statistic {
    /// Scales each channel about its own mean.
    ChannelContrast(f32),
    /// Scales all channels about the mean grey.
    GreyContrast(f32),
    /// Stretches each channel to span 0 to 1.
    Autocontrast,
    /// Computes `x * contrast + mean * brightness`, with the mean of all values.
    MeanBrightness { contrast: f32, brightness: f32 },
    /// Flattens the histogram of each channel, or only of the first.
    Equalize {
        table: EqualizeTable,
        first_only: bool,
    },
    /// Flattens the first channel's histogram in each tile of the view.
    Clahe(ClaheTiles),
}

/// A form of colours in which the lightness can be changed by itself.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum ColourSpace {
    /// CIELAB, as `L / 100`, `a / 500` and `b / 200`.
    Lab,
    /// The luma, rounded to an 8-bit level, and how far red and blue are above it.
    Luma,
}

/// How CLAHE divides an image. The tiles may reach past its ends, where they find it reflected.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct ClaheTiles {
    /// How many tiles there are down and across.
    pub grid: Size,
    pub tile: Size,
    /// The most pixels that a level keeps. The rest are dealt out to all levels.
    pub most_count: u32,
}

impl ClaheTiles {
    pub fn new(image: Size, grid: Size, clip_limit: f64) -> Self {
        // If either side leaves pixels over, OpenCV enlarges the tiles along both.
        let divides =
            image.height.is_multiple_of(grid.height) && image.width.is_multiple_of(grid.width);
        let extra = usize::from(!divides);
        let tile = Size {
            height: image.height / grid.height + extra,
            width: image.width / grid.width + extra,
        };
        let most_count = ((clip_limit * tile.area() as f64 / 256.0) as u32).max(1);
        Self {
            grid,
            tile,
            most_count,
        }
    }
}

/// Rectangles of a sweep's output that are overwritten.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Holes {
    /// They are sorted by their tops.
    pub rects: Vec<Rect>,
    tallest: usize,
    pub fill: HoleFill,
    pub seed: u32,
    /// The size of the output.
    pub size: Size,
}

impl Holes {
    pub fn new(mut rects: Vec<Rect>, fill: HoleFill, seed: u32, size: Size) -> Self {
        rects.sort_by_key(|rect| rect.top);
        let tallest = rects.iter().map(|rect| rect.height).max().unwrap_or(0);
        Self {
            rects,
            tallest,
            fill,
            seed,
            size,
        }
    }

    /// Returns a range of `rects` that includes all which cross row `y`.
    pub fn near_row(&self, y: usize) -> Range<usize> {
        let first = self
            .rects
            .partition_point(|rect| rect.top + self.tallest <= y);
        first..self.rects.partition_point(|rect| rect.top <= y)
    }
}

impl Colour {
    pub fn is_measured(&self) -> bool {
        matches!(self, Self::Measured(_))
    }

    /// Whether the result depends on where the pixel is. No crop or flip can move ahead of such an
    /// instruction.
    pub fn depends_on_place(&self) -> bool {
        match self {
            Self::Erase(..) | Self::Holes(_) | Self::Noise { .. } | Self::Wgsl { .. } => true,
            Self::Linear { .. }
            | Self::Saturation(_)
            | Self::Hue(_)
            | Self::BlendWithGrey(_)
            | Self::Solarize(_)
            | Self::Posterize(_)
            | Self::SolarizeAdd(_)
            | Self::KeepBits(_)
            | Self::Gamma(_)
            | Self::ShiftHsv { .. }
            | Self::Pick(_)
            | Self::GreyByRank(_)
            | Self::Enter(_)
            | Self::Leave(_)
            | Self::Measured(_) => false,
        }
    }
}
