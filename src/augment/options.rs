//! The enums that operations take as arguments.

use serde::{Deserialize, Serialize};

/// How pixels are interpolated. It is always named, because TensorFlow's default and
/// torchvision's differ, and the wrong one costs accuracy.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Filter {
    /// torchvision's `NEAREST`.
    Nearest,
    /// The default of `tf.image.resize`: half-pixel centres, no antialiasing.
    Bilinear,
    /// The default of torchvision's `Resize`, close to Pillow's. For resizing only.
    BilinearAntialias,
    /// torchvision's `BICUBIC` with `antialias=False`.
    Bicubic,
    /// torchvision's `BICUBIC` with `antialias=True`, close to Pillow's. For resizing only.
    BicubicAntialias,
    /// Pillow's `LANCZOS`, which has three lobes. For resizing only.
    LanczosAntialias,
}

impl Filter {
    /// Whether the filter widens when it shrinks an image, so that every input pixel counts.
    pub(super) fn antialiases(self) -> bool {
        matches!(
            self,
            Self::BilinearAntialias | Self::BicubicAntialias | Self::LanczosAntialias
        )
    }

    /// Whether the filter has negative weights, which can take a result outside 0 to 1.
    pub(super) fn overshoots(self) -> bool {
        matches!(
            self,
            Self::Bicubic | Self::BicubicAntialias | Self::LanczosAntialias
        )
    }
}

/// How a centre crop rounds its start. The start is half the difference between the image's side
/// and the crop's, which is not whole if that difference is odd.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Rounding {
    /// To the even number, and toward zero when padding: torchvision and timm.
    Even,
    /// Hugging Face's processors, with their torchvision backend.
    TowardZero,
    /// Hugging Face's processors, with their Pillow backend.
    Down,
}

/// How [`Augment::evaluation`](crate::Augment::evaluation) brings an image to its size. It is
/// timm's `crop_mode`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CropMode {
    /// Keeps the shape, and loses the ends of the longer side.
    Center,
    /// Stretches each side by itself.
    Squash,
    /// Keeps the shape, and pads the shorter side with the mean colour.
    Border,
}

/// The data set on which a policy of [`auto_augment`](crate::Augment::auto_augment) was learned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum AutoAugmentPolicy {
    /// Photos.
    ImageNet,
    /// Thumbnails.
    Cifar10,
    /// House numbers.
    Svhn,
}

/// What a crop finds past the image's edge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Padding {
    /// This colour, from 0 to 1. A grey image takes the first value.
    Constant([f32; 3]),
    /// The image mirrored, without repeating the edge.
    Reflect,
}

impl Padding {
    /// Black.
    pub const ZERO: Self = Self::Constant([0.0; 3]);
}
