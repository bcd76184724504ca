//! The instructions of a colour program, each of which changes a pixel without its neighbours.

use crate::image::{Rect, Size};

/// torchvision's weights for grey.
pub(crate) const GREY_WEIGHTS: [f32; 3] = [0.2989, 0.587, 0.114];
/// A channel whose values span less than this counts as flat. It is under one 16-bit level, so
/// only rounding can have made it.
pub(crate) const LEAST_RANGE: f32 = 1e-5;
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
    /// Adds normal noise, which is a function of the pixel's place in an output of this width.
    Noise {
        mean: f32,
        sigma: f32,
        seed: u32,
        width: u32,
    },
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
    /// Flattens each channel's histogram.
    Equalize,
}

impl Colour {
    pub fn is_measured(&self) -> bool {
        matches!(self, Self::Measured(_))
    }

    /// Whether the result depends on where the pixel is. No crop or flip can move ahead of such an
    /// instruction.
    pub fn depends_on_place(&self) -> bool {
        match self {
            Self::Erase(..) | Self::Noise { .. } | Self::Wgsl { .. } => true,
            Self::Linear { .. }
            | Self::Saturation(_)
            | Self::Hue(_)
            | Self::BlendWithGrey(_)
            | Self::Solarize(_)
            | Self::Posterize(_)
            | Self::SolarizeAdd(_)
            | Self::KeepBits(_)
            | Self::Measured(_) => false,
        }
    }
}
