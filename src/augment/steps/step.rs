//! Every kind of step.

use serde::Serialize;

use super::per_channel::PerChannel;
use crate::augment::options::{Filter, Padding};
use crate::image::{Rect, Size};

/// An operation with its numbers drawn. Most stand for one call of `tf.image` or of torchvision's
/// functional API.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Step {
    FlipHorizontal,
    FlipVertical,
    /// Keeps a window, which may reach past the image's edges.
    Crop {
        top: isize,
        left: isize,
        height: usize,
        width: usize,
        padding: Padding,
    },
    Resize {
        height: usize,
        width: usize,
        filter: Filter,
    },
    /// Turns counter-clockwise.
    QuarterTurns {
        turns: usize,
    },
    /// Warps with torchvision's edges and its cubic.
    Affine(AffineStep),
    /// Warps with Pillow's edges and its cubic.
    PillowAffine(AffineStep),
    /// Moves the corner pixels to `corners`, which are `[x, y]`, clockwise from the top left.
    Perspective {
        corners: [[usize; 2]; 4],
        filter: Filter,
        fill: [f32; 3],
    },
    /// Blurs as Pillow's `GaussianBlur` does, with three box blurs.
    PillowBlur {
        sigma: f64,
    },
    GaussianNoise {
        mean: f32,
        sigma: f32,
        seed: u32,
    },
    GaussianBlur {
        kernel_size: usize,
        sigma: f64,
    },
    AdjustSharpness {
        factor: f32,
    },
    Grayscale {
        channels: usize,
    },
    /// Calls the user's function that has this id.
    Wgsl {
        id: u32,
        numbers: [f32; 4],
    },
    Erase {
        rect: Rect,
        value: [f32; 3],
    },
    EraseWithNoise {
        rect: Rect,
        seed: u32,
    },
    Normalize {
        mean: PerChannel,
        std: PerChannel,
    },
    /// Blends with the partner image. The weight is this image's own share.
    Mixup {
        weight: f32,
    },
    /// Pastes a rectangle of the partner image. The weight is the share of the area that is left.
    Cutmix {
        rect: Rect,
        weight: f32,
    },
    /// Blends the image with each chain's result. Its own weight and the chains' add up to 1.
    Augmix {
        weight: f32,
        chains: Vec<AugMixChain>,
    },
    /// Serializes under the adjustment's own name.
    #[serde(untagged)]
    Adjust(Adjustment),
}

/// A step that changes each pixel's colour, and becomes one instruction of a colour program.
/// It takes and gives values from 0 to 1.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Adjustment {
    // These follow `tf.image`.
    Brightness { delta: f32 },
    Saturation { factor: f32 },
    Hue { turns: f32 },
    Contrast { factor: f32 },
    // These follow torchvision.
    AdjustBrightness { factor: f32 },
    AdjustSaturation { factor: f32 },
    AdjustContrast { factor: f32 },
    Solarize { threshold: f32 },
    Posterize { bits: usize },
    Equalize,
    Autocontrast,
    Invert,
    // These follow timm, which works on 8-bit levels.
    SolarizeAdd { amount: f32 },
    KeepBits { bits: usize },
}

impl From<Adjustment> for Step {
    fn from(adjustment: Adjustment) -> Self {
        Self::Adjust(adjustment)
    }
}

/// One of AugMix's chains. Its steps keep the image's size and channels.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct AugMixChain {
    /// The share of this chain's result in the blend.
    pub weight: f32,
    pub steps: Vec<Step>,
}

/// The arguments of torchvision's `affine`. Shifts are in pixels, and shears in degrees.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct AffineStep {
    /// The rotation, clockwise.
    pub degrees: f64,
    pub translate_x: f64,
    pub translate_y: f64,
    pub scale: f64,
    pub shear_x: f64,
    pub shear_y: f64,
    /// Whether the fixed point is the top left corner and not the centre.
    pub about_corner: bool,
    pub filter: Filter,
    /// torchvision fades the edge once without a fill, and twice with one, even a black one.
    pub fill: Option<[f32; 3]>,
}

impl AffineStep {
    /// Returns a warp that moves nothing.
    pub fn identity(filter: Filter, fill: Option<[f32; 3]>) -> Self {
        Self {
            degrees: 0.0,
            translate_x: 0.0,
            translate_y: 0.0,
            scale: 1.0,
            shear_x: 0.0,
            shear_y: 0.0,
            about_corner: false,
            filter,
            fill,
        }
    }
}

impl Step {
    /// Returns the size that an image has after this step.
    pub(super) fn size_after(&self, before: Size) -> Size {
        match *self {
            Self::Crop { height, width, .. } | Self::Resize { height, width, .. } => {
                Size { height, width }
            }
            Self::QuarterTurns { turns: 1 | 3 } => Size {
                height: before.width,
                width: before.height,
            },
            Self::QuarterTurns { .. }
            | Self::FlipHorizontal
            | Self::FlipVertical
            | Self::Affine(_)
            | Self::PillowAffine(_)
            | Self::Perspective { .. }
            | Self::PillowBlur { .. }
            | Self::GaussianNoise { .. }
            | Self::GaussianBlur { .. }
            | Self::AdjustSharpness { .. }
            | Self::Grayscale { .. }
            | Self::Wgsl { .. }
            | Self::Erase { .. }
            | Self::EraseWithNoise { .. }
            | Self::Normalize { .. }
            | Self::Augmix { .. }
            | Self::Mixup { .. }
            | Self::Cutmix { .. }
            | Self::Adjust(_) => before,
        }
    }
}
