use std::fmt;

use serde::Serialize;

use super::recipe::FORMAT_VERSION;
use super::{Colour, Filter, Padding, describe};
use crate::image::{Rect, Size};

/// An operation with its numbers drawn. Most stand for one call of `tf.image` or of torchvision's
/// functional API.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "op", rename_all = "snake_case")]
pub(crate) enum Step {
    FlipHorizontal,
    FlipVertical,
    /// The window may reach past the image's edges.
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
    QuarterTurns {
        turns: usize,
    },
    Affine(AffineStep),
    GaussianBlur {
        kernel_size: usize,
        sigma: f64,
    },
    AdjustSharpness {
        factor: f32,
    },
    // `tf.image`'s.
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
    // torchvision's.
    AdjustBrightness {
        factor: f32,
    },
    AdjustSaturation {
        factor: f32,
    },
    AdjustContrast {
        factor: f32,
    },
    Grayscale {
        channels: usize,
    },
    Solarize {
        threshold: f32,
    },
    Posterize {
        bits: usize,
    },
    Equalize,
    Autocontrast,
    Invert,
    Erase {
        rect: Rect,
        value: [f32; 3],
    },
    EraseWithNoise {
        rect: Rect,
        seed: u32,
    },
    Normalize {
        mean: Vec<f32>,
        std: Vec<f32>,
    },
    /// The weight is the image's own share.
    Mixup {
        weight: f32,
    },
    Cutmix {
        rect: Rect,
        weight: f32,
    },
}

#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct AffineStep {
    /// Clockwise.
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
    /// Whether it is defined only on values from 0 to 1.
    pub(super) fn adjusts_colour(&self) -> bool {
        let takes_any_values =
            matches!(self, Self::Erase { .. } | Self::EraseWithNoise { .. } | Self::Normalize { .. });
        matches!(self, Self::AdjustSharpness { .. })
            || (!takes_any_values && Colour::of(self, false).is_some())
    }

    pub fn size_after(&self, before: Size) -> Size {
        match *self {
            Self::Crop { height, width, .. } | Self::Resize { height, width, .. } => Size { height, width },
            Self::QuarterTurns { turns: 1 | 3 } => Size { height: before.width, width: before.height },
            _ => before,
        }
    }

    /// The image's own share, if this step mixes in another.
    pub fn mix_weight(&self) -> Option<f32> {
        match *self {
            Self::Mixup { weight } | Self::Cutmix { weight, .. } => Some(weight),
            _ => None,
        }
    }
}

/// What was drawn for one sample, from [`Batch::parameters`](crate::Batch::parameters): the steps
/// that ran, with their numbers. It prints as one line a step, and serializes for logs. Those forms
/// are not a stored format, and may change.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub struct Parameters {
    version: u32,
    pub(crate) steps: Vec<Step>,
}

impl Parameters {
    pub(crate) fn new(steps: Vec<Step>) -> Self {
        Self { version: FORMAT_VERSION, steps }
    }
}

impl fmt::Display for Parameters {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.steps.iter().map(describe::call).collect::<Vec<_>>().join("\n"))
    }
}
