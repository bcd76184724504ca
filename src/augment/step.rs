use std::fmt;
use std::ops::Deref;

use serde::{Serialize, Serializer};

use super::colour::Adjustment;
use super::recipe::FORMAT_VERSION;
use super::{Filter, Padding, describe};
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
    /// With Pillow's edges and its cubic.
    PillowAffine(AffineStep),
    /// Where the corner pixels go, each as `[x, y]`, clockwise from the top left.
    Perspective {
        corners: [[usize; 2]; 4],
        filter: Filter,
        fill: [f32; 3],
    },
    /// Pillow's `GaussianBlur`, which is three box blurs.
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
    /// The weight is the image's own share.
    Mixup {
        weight: f32,
    },
    Cutmix {
        rect: Rect,
        weight: f32,
    },
    /// The weight is the image's own share. With the chains' it adds up to 1.
    Augmix {
        weight: f32,
        chains: Vec<Chain>,
    },
    /// It names itself when serialized.
    #[serde(untagged)]
    Adjust(Adjustment),
}

/// Steps that keep an image's size and channels, and their result's share in a blend.
#[derive(Clone, Debug, PartialEq, Serialize)]
pub(crate) struct Chain {
    pub weight: f32,
    pub steps: Vec<Step>,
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
    pub(super) fn size_after(&self, before: Size) -> Size {
        match *self {
            Self::Crop { height, width, .. } | Self::Resize { height, width, .. } => Size { height, width },
            Self::QuarterTurns { turns: 1 | 3 } => Size { height: before.width, width: before.height },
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

/// One value for all channels, or one for each of three. It reads as a slice of those.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PerChannel {
    Same(f32),
    Each([f32; 3]),
}

impl PerChannel {
    /// `values` is not empty.
    pub(super) fn new(values: &[f32]) -> Self {
        values.try_into().map_or(Self::Same(values[0]), Self::Each)
    }

    pub(super) fn rgb(self) -> [f32; 3] {
        match self {
            Self::Same(value) => [value; 3],
            Self::Each(values) => values,
        }
    }
}

impl Deref for PerChannel {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        match self {
            Self::Same(value) => std::slice::from_ref(value),
            Self::Each(values) => values,
        }
    }
}

impl fmt::Debug for PerChannel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}

impl Serialize for PerChannel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self[..].serialize(serializer)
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
