//! The enums that operations take as arguments.

use std::ops::RangeInclusive;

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
    /// Pillow's `NEAREST`, which takes the pixel under each centre. For resizing only.
    NearestExact,
    /// OpenCV's `INTER_AREA`: the mean of the area that a pixel covers. For resizing only.
    Area,
    /// OpenCV's `INTER_LANCZOS4`: four lobes, no antialiasing. For resizing only.
    Lanczos4,
    /// Pillow's `BICUBIC`. A warp gets its sharper cubic and its hard edges, as torchvision's
    /// bicubic warps do. In a resize it is `BicubicAntialias`.
    PillowBicubic,
}

impl Filter {
    /// Whether a warp can use the filter.
    pub(super) fn can_warp(self) -> bool {
        matches!(
            self,
            Self::Nearest | Self::Bilinear | Self::Bicubic | Self::PillowBicubic
        )
    }

    /// Whether the filter has negative weights, which can take a result outside 0 to 1.
    pub(super) fn overshoots(self) -> bool {
        matches!(
            self,
            Self::Bicubic
                | Self::BicubicAntialias
                | Self::LanczosAntialias
                | Self::Lanczos4
                | Self::PillowBicubic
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

/// What a crop or a warp finds past the image's edge.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Padding {
    /// This colour, from 0 to 1. A grey image takes the first value.
    Constant([f32; 3]),
    /// The image mirrored, without repeating the edge. It is OpenCV's `BORDER_REFLECT_101`.
    Reflect,
    /// The image mirrored, with the edge repeated. It is OpenCV's `BORDER_REFLECT`.
    Symmetric,
    /// The nearest pixel of the edge. It is OpenCV's `BORDER_REPLICATE`.
    Edge,
    /// The image again, as if it were a tile. It is OpenCV's `BORDER_WRAP`.
    Wrap,
}

impl Padding {
    /// Black.
    pub const ZERO: Self = Self::Constant([0.0; 3]);
}

/// Where [`pad_to`](crate::Augment::pad_to) puts the image.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum PadPosition {
    /// In the middle. An odd pixel of padding goes below, or to the right.
    #[default]
    Center,
    /// In the top left corner.
    TopLeft,
    /// In the top right corner.
    TopRight,
    /// In the bottom left corner.
    BottomLeft,
    /// In the bottom right corner.
    BottomRight,
    /// Anywhere.
    Random,
}

/// How much of its result an [`Affine`](crate::Affine) warp keeps.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum AffineExtent {
    /// The rectangle that the image had.
    #[default]
    Same,
    /// All of the warped image. It is Albumentations' `fit_output`.
    Whole,
    /// The largest upright rectangle inside the rotated image. It is Albumentations'
    /// `crop_border`, and takes account only of the rotation.
    Inside,
}

/// The formula of an [`optical_distortion`](crate::Augment::optical_distortion) of strength `k`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Lens {
    /// Scales a radius `r` by `1 + k r² + k r⁴`, where `r` counts in widths and heights.
    Camera,
    /// Scales a radius `r` by `1 + k r²`, where `r` is 1 in the corners.
    Fisheye,
}

/// How [`grayscale_with`](crate::Augment::grayscale_with) makes one value of three.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GrayMethod {
    /// The usual weighted sum.
    #[default]
    Luma,
    /// The mean of the three.
    Average,
    /// The largest.
    Max,
    /// The mean of the largest and the smallest.
    Desaturation,
    /// The lightness of CIELAB.
    Lab,
}

/// Whose table of new levels equalizing uses.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum EqualizeTable {
    /// A level goes by the pixels that are darker, and the brightest level does not count.
    #[default]
    Pillow,
    /// As Pillow's, but a level's own pixels count as darker too.
    Inclusive,
    /// A level goes by the pixels up to it, and the darkest level does not count.
    OpenCv,
}

/// What [`brightness_contrast`](crate::Augment::brightness_contrast) makes of its two numbers.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum BrightnessMode {
    /// The brightness is added as it is.
    #[default]
    Absolute,
    /// The brightness is a share of the image's mean value.
    RelativeToMean,
    /// Both are reduced until no value needs clamping.
    SafeRange,
}

/// What a dropout puts in its holes.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum HoleFill {
    /// This colour, from 0 to 1. A grey image takes the first value.
    Constant([f32; 3]),
    /// A uniform random number for each value.
    Noise,
    /// A uniform random colour for each hole.
    RandomColor,
}

/// How [`grid_dropout`](crate::Augment::grid_dropout) divides an image.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum GridCells {
    /// Into this many rows and columns.
    Count([usize; 2]),
    /// Into as many cells as fit, if their side is drawn from this range of pixels.
    Side(RangeInclusive<usize>),
    /// Into cells with a tenth of each side, but at least 2 pixels.
    Tenths,
}

/// Says which arguments are left out of a stored recipe. That keeps the fingerprints of the
/// recipes which do not use them.
pub(super) fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
