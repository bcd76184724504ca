//! Every kind of step.

use serde::Serialize;

use super::affine::AffineStep;
use super::distortion::Distortion;
use super::per_channel::PerChannel;
use crate::augment::options::{EqualizeTable, Filter, GrayMethod, HoleFill, Padding, is_default};
use crate::image::{Rect, Size};

/// An operation with its numbers drawn. Most stand for one call of `tf.image`, of OpenCV, or of
/// torchvision's functional API.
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
    /// Resizes by exactly this factor, whichever way the new sides are rounded.
    Shrink {
        factor: f64,
        filter: Filter,
    },
    Transpose,
    /// Turns counter-clockwise.
    QuarterTurns {
        turns: usize,
    },
    /// Warps with torchvision's cubic, and with its edges unless there is a border.
    Affine(AffineStep),
    /// Warps with Pillow's edges and its cubic.
    PillowAffine(AffineStep),
    /// Moves the corner pixels to `corners`, which are `[x, y]`, clockwise from the top left.
    Perspective {
        corners: [[usize; 2]; 4],
        filter: Filter,
        fill: [f32; 3],
    },
    /// Stretches the quadrilateral `corners` to the width and height `stretched`, and keeps a
    /// window at its top left.
    PerspectiveCrop {
        corners: [[f64; 2]; 4],
        stretched: [f64; 2],
        height: usize,
        width: usize,
        filter: Filter,
        border: Padding,
    },
    Distort {
        by: Distortion,
        filter: Filter,
        border: Padding,
    },
    /// Blurs as Pillow's `GaussianBlur` does, with three box blurs.
    PillowBlur {
        sigma: f64,
    },
    GaussianNoise {
        mean: f32,
        sigma: f32,
        seed: u32,
        #[serde(skip_serializing_if = "is_default")]
        shared: bool,
    },
    GaussianBlur {
        kernel_size: usize,
        sigma: f64,
        #[serde(skip_serializing_if = "is_default")]
        kernel_height: Option<usize>,
    },
    BoxBlur {
        kernel_size: usize,
    },
    MedianBlur {
        kernel_size: usize,
    },
    /// The line's middle is `shift` pixels from the kernel's, as `[x, y]`.
    MotionBlur {
        kernel_size: usize,
        degrees: f64,
        direction: f64,
        shift: [f64; 2],
    },
    Sharpen {
        alpha: f32,
        lightness: f32,
    },
    UnsharpMask {
        amount: f64,
        kernel_size: usize,
        sigma: f64,
    },
    Jpeg {
        quality: usize,
    },
    AdjustSharpness {
        factor: f32,
    },
    Grayscale {
        channels: Option<usize>,
        #[serde(skip_serializing_if = "is_default")]
        method: GrayMethod,
    },
    ToRgb,
    Equalize {
        #[serde(skip_serializing_if = "is_default")]
        table: EqualizeTable,
        #[serde(skip_serializing_if = "is_default")]
        luma_only: bool,
    },
    Clahe {
        clip_limit: f64,
        grid: [usize; 2],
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
    CoarseDropout {
        holes: Vec<Rect>,
        fill: HoleFill,
        seed: u32,
    },
    /// There may be very many holes, so they are drawn from the seed when the plan is made.
    GridDropout {
        grid: [usize; 2],
        ratio: f64,
        offset: Option<[usize; 2]>,
        fill: HoleFill,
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
    Brightness {
        delta: f32,
    },
    Saturation {
        factor: f32,
    },
    Hue {
        turns: f32,
    },
    Contrast {
        factor: f32,
    },
    // These follow torchvision.
    AdjustBrightness {
        factor: f32,
    },
    AdjustSaturation {
        factor: f32,
    },
    AdjustContrast {
        factor: f32,
    },
    Solarize {
        threshold: f32,
    },
    Posterize {
        bits: usize,
    },
    Autocontrast,
    Invert,
    // These follow timm, which works on 8-bit levels.
    SolarizeAdd {
        amount: f32,
    },
    KeepBits {
        bits: usize,
    },
    // These follow Albumentations.
    BrightnessContrast {
        brightness: f32,
        contrast: f32,
        relative_to_mean: bool,
    },
    Gamma {
        gamma: f32,
    },
    ShiftHsv {
        hue: f32,
        saturation: f32,
        value: f32,
    },
    ShiftRgb {
        shifts: [f32; 3],
    },
    PermuteChannels {
        order: [usize; 3],
    },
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

impl Step {
    /// Equalizes as torchvision and Pillow do.
    pub(in crate::augment) const EQUALIZE: Self = Self::Equalize {
        table: EqualizeTable::Pillow,
        luma_only: false,
    };

    /// Rounds a length down to a side of an image. It is at least 1, and small enough that no area
    /// overflows before the plan refuses it.
    pub(in crate::augment) fn side_of(length: f64) -> usize {
        (length as usize).clamp(1, 1 << 30)
    }

    /// Returns the size that an image has after this step.
    pub(in crate::augment) fn size_after(&self, before: Size) -> Size {
        match *self {
            Self::Crop { height, width, .. }
            | Self::Resize { height, width, .. }
            | Self::PerspectiveCrop { height, width, .. } => Size { height, width },
            Self::Affine(AffineStep {
                window: Some(window),
                ..
            }) => window.size(),
            Self::Shrink { factor, .. } => {
                let shrunk = |side: usize| Self::side_of((side as f64 * factor).round_ties_even());
                Size {
                    height: shrunk(before.height),
                    width: shrunk(before.width),
                }
            }
            Self::Transpose | Self::QuarterTurns { turns: 1 | 3 } => Size {
                height: before.width,
                width: before.height,
            },
            Self::QuarterTurns { .. }
            | Self::FlipHorizontal
            | Self::FlipVertical
            | Self::Affine(_)
            | Self::PillowAffine(_)
            | Self::Perspective { .. }
            | Self::Distort { .. }
            | Self::PillowBlur { .. }
            | Self::BoxBlur { .. }
            | Self::MedianBlur { .. }
            | Self::MotionBlur { .. }
            | Self::Sharpen { .. }
            | Self::UnsharpMask { .. }
            | Self::Jpeg { .. }
            | Self::Equalize { .. }
            | Self::Clahe { .. }
            | Self::CoarseDropout { .. }
            | Self::GridDropout { .. }
            | Self::ToRgb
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
