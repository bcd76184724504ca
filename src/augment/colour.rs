//! The instructions of a colour program: what happens to each pixel by itself.

use super::Step;
use crate::image::Rect;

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
    /// Depends on the pixel's place in the sweep's output.
    Erase(Rect, Erasure),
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

    /// The instruction for a step, or `None` if it does not change the colours of such an image.
    pub(super) fn of(step: &Step, is_grey: bool) -> Option<Self> {
        let linear = |scale, bias| Self::Linear { scale: [scale; 3], bias: [bias; 3], clamp: true };
        Some(match *step {
            Step::Brightness { delta } => linear(1.0, delta),
            Step::AdjustBrightness { factor } => linear(factor, 0.0),
            Step::Invert => linear(-1.0, 1.0),
            Step::Saturation { factor } if !is_grey => Self::Saturation(factor),
            Step::Hue { turns } if !is_grey => Self::Hue(turns),
            Step::AdjustSaturation { factor } if !is_grey => Self::BlendWithGrey(factor),
            Step::Grayscale { .. } if !is_grey => Self::BlendWithGrey(0.0),
            Step::AdjustContrast { factor } if !is_grey => Self::Measured(Statistic::GreyContrast(factor)),
            Step::Contrast { factor } | Step::AdjustContrast { factor } => {
                Self::Measured(Statistic::ChannelContrast(factor))
            }
            Step::Autocontrast => Self::Measured(Statistic::Autocontrast),
            Step::Equalize => Self::Measured(Statistic::Equalize),
            Step::Solarize { threshold } => Self::Solarize(threshold - TIE_BREAK),
            Step::Posterize { bits } => Self::Posterize((1 << bits) as f32),
            Step::Erase { rect, value } => {
                Self::Erase(rect, Erasure::Value(if is_grey { [value[0]; 3] } else { value }))
            }
            Step::EraseWithNoise { rect, seed } => Self::Erase(rect, Erasure::Noise(seed)),
            Step::Normalize { ref mean, ref std } => {
                let scale = [0, 1, 2].map(|channel| 1.0 / std[channel % std.len()]);
                Self::Linear {
                    scale,
                    bias: [0, 1, 2].map(|channel| -mean[channel % mean.len()] * scale[channel]),
                    clamp: false,
                }
            }
            _ => return None,
        })
    }
}
