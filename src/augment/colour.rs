//! What happens to each pixel by itself: the instructions of a colour program, and the steps that
//! become one each.

use serde::Serialize;

use crate::image::{Rect, Size};

/// torchvision's weights for grey.
pub(crate) const GREY_WEIGHTS: [f32; 3] = [0.2989, 0.587, 0.114];
/// A channel whose values span less than this is flat, but for rounding: under one 16-bit level.
pub(crate) const LEAST_RANGE: f32 = 1e-5;
/// Keeps a value that equals a threshold on one side of it, however it was rounded.
pub(crate) const TIE_BREAK: f32 = 1e-6;

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Colour {
    /// `x * scale + bias`.
    Linear {
        scale: [f32; 3],
        bias: [f32; 3],
        clamp: bool,
    },
    /// Multiplies the saturation in HSV.
    Saturation(f32),
    /// Rotates the hue in HSV, in turns.
    Hue(f32),
    /// Scales the difference from the pixel's grey.
    BlendWithGrey(f32),
    Solarize(f32),
    /// Rounds down to this many levels.
    Posterize(f32),
    /// Adds this to the values below one half.
    SolarizeAdd(f32),
    /// Rounds to an 8-bit level, and then down to a multiple of this.
    KeepBits(f32),
    /// Adds normal noise, which depends on the pixel's place in an output of this width.
    Noise {
        mean: f32,
        sigma: f32,
        seed: u32,
        width: u32,
    },
    /// Depends on the pixel's place in the sweep's output.
    Erase(Rect, Erasure),
    /// The user's function, for an output of this size. Only shaders can run it.
    Wgsl {
        id: u32,
        numbers: [f32; 4],
        size: Size,
        is_grey: bool,
    },
    /// Needs a pass over the whole image first, which turns it into `Linear` or a table.
    Measured(Statistic),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Erasure {
    Value([f32; 3]),
    Noise(u32),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Statistic {
    /// Scales each channel about its own mean.
    ChannelContrast(f32),
    /// Scales all channels about the mean grey.
    GreyContrast(f32),
    Autocontrast,
    Equalize,
}

impl Colour {
    pub(super) const CLAMP: Self = Self::Linear { scale: [1.0; 3], bias: [0.0; 3], clamp: true };

    pub(super) fn normalizing(mean: [f32; 3], std: [f32; 3]) -> Self {
        let scale = std.map(f32::recip);
        Self::Linear { scale, bias: [0, 1, 2].map(|channel| -mean[channel] * scale[channel]), clamp: false }
    }

    /// Whether its result depends on where the pixel is, so that no crop or flip can move before it.
    pub(super) fn depends_on_place(&self) -> bool {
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

/// A step that takes colours from 0 to 1 to others, by one instruction.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Adjustment {
    // `tf.image`'s.
    Brightness { delta: f32 },
    Saturation { factor: f32 },
    Hue { turns: f32 },
    Contrast { factor: f32 },
    // torchvision's.
    AdjustBrightness { factor: f32 },
    AdjustSaturation { factor: f32 },
    AdjustContrast { factor: f32 },
    Solarize { threshold: f32 },
    Posterize { bits: usize },
    Equalize,
    Autocontrast,
    Invert,
    // timm's, on 8-bit levels.
    SolarizeAdd { amount: f32 },
    KeepBits { bits: usize },
}

impl Adjustment {
    /// `None` if it leaves such an image as it is.
    pub(super) fn instruction(self, is_grey: bool) -> Option<Colour> {
        let linear = |scale, bias| Colour::Linear { scale: [scale; 3], bias: [bias; 3], clamp: true };
        Some(match self {
            Self::Saturation { .. } | Self::Hue { .. } | Self::AdjustSaturation { .. } if is_grey => {
                return None;
            }
            Self::Brightness { delta } => linear(1.0, delta),
            Self::Saturation { factor } => Colour::Saturation(factor),
            Self::Hue { turns } => Colour::Hue(turns),
            Self::AdjustContrast { factor } if !is_grey => Colour::Measured(Statistic::GreyContrast(factor)),
            Self::Contrast { factor } | Self::AdjustContrast { factor } => {
                Colour::Measured(Statistic::ChannelContrast(factor))
            }
            Self::AdjustBrightness { factor } => linear(factor, 0.0),
            Self::AdjustSaturation { factor } => Colour::BlendWithGrey(factor),
            Self::Solarize { threshold } => Colour::Solarize(threshold - TIE_BREAK),
            Self::Posterize { bits } => Colour::Posterize((1 << bits) as f32),
            Self::SolarizeAdd { amount } => Colour::SolarizeAdd(amount),
            Self::KeepBits { bits: 8.. } => return None,
            Self::KeepBits { bits } => Colour::KeepBits((256 >> bits) as f32),
            Self::Equalize => Colour::Measured(Statistic::Equalize),
            Self::Autocontrast => Colour::Measured(Statistic::Autocontrast),
            Self::Invert => linear(-1.0, 1.0),
        })
    }
}
