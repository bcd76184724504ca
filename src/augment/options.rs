//! The types of the operations' arguments.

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
}

/// Where a centre crop starts if the difference of the sizes is odd: how half of the image's side
/// less the crop's is rounded.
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

/// How [`Augment::evaluation`](crate::Augment::evaluation) brings an image to its size: timm's `crop_mode`.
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

/// The ranges of [`random_affine`](crate::Augment::random_affine). By default nothing moves.
///
/// ```
/// use feedline::{Affine, Augment, Filter};
///
/// let wobble = Affine::new().degrees(-10.0..=10.0).translate([0.1, 0.1]).scale(0.9..=1.1);
/// Augment::new().random_affine(wobble, Filter::Bilinear).check()?;
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Affine {
    pub(super) degrees: RangeInclusive<f64>,
    pub(super) translate: [f64; 2],
    pub(super) scale: RangeInclusive<f64>,
    pub(super) shear_x: RangeInclusive<f64>,
    pub(super) shear_y: RangeInclusive<f64>,
    pub(super) fill: [f32; 3],
}

impl Affine {
    /// No rotation, shift, scaling or shear, and a black fill.
    pub fn new() -> Self {
        Self {
            degrees: 0.0..=0.0,
            translate: [0.0; 2],
            scale: 1.0..=1.0,
            shear_x: 0.0..=0.0,
            shear_y: 0.0..=0.0,
            fill: [0.0; 3],
        }
    }

    /// Rotates clockwise about the centre.
    pub fn degrees(self, degrees: RangeInclusive<f64>) -> Self {
        Self { degrees, ..self }
    }

    /// Shifts either way by up to these fractions of `[height, width]`. (torchvision lists the
    /// width's first.)
    pub fn translate(self, translate: [f64; 2]) -> Self {
        Self { translate, ..self }
    }

    /// Magnifies about the centre.
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale, ..self }
    }

    /// Shears parallel to the x axis, in degrees.
    pub fn shear_x(self, shear_x: RangeInclusive<f64>) -> Self {
        Self { shear_x, ..self }
    }

    /// Shears parallel to the y axis, in degrees.
    pub fn shear_y(self, shear_y: RangeInclusive<f64>) -> Self {
        Self { shear_y, ..self }
    }

    /// The colour of what was outside the image, from 0 to 1.
    pub fn fill(self, fill: [f32; 3]) -> Self {
        Self { fill, ..self }
    }
}

impl Default for Affine {
    fn default() -> Self {
        Self::new()
    }
}

/// The options of [`random_erasing`](crate::Augment::random_erasing), with torchvision's defaults.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Erasing {
    pub(super) scale: RangeInclusive<f64>,
    pub(super) ratio: RangeInclusive<f64>,
    /// `None` is noise.
    pub(super) value: Option<[f32; 3]>,
    // These two are stored only if they are set, which keeps other recipes' fingerprints.
    /// Whether the noise is drawn once for a whole rectangle.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) random_color: bool,
    #[serde(default = "once", skip_serializing_if = "is_once")]
    pub(super) count: RangeInclusive<usize>,
}

fn once() -> RangeInclusive<usize> {
    1..=1
}

fn is_once(count: &RangeInclusive<usize>) -> bool {
    *count == once()
}

impl Erasing {
    /// Zeros, over 2% to 33% of the area, with a ratio from 0.3 to 3.3.
    pub fn new() -> Self {
        Self {
            scale: 0.02..=0.33,
            ratio: 0.3..=3.3,
            value: Some([0.0; 3]),
            random_color: false,
            count: once(),
        }
    }

    /// The share of the image's area.
    pub fn scale(self, scale: RangeInclusive<f64>) -> Self {
        Self { scale, ..self }
    }

    /// The rectangle's height over its width.
    pub fn ratio(self, ratio: RangeInclusive<f64>) -> Self {
        Self { ratio, ..self }
    }

    /// Fills with this value, as it is: after `normalize`, zero is the mean colour.
    pub fn value(self, value: [f32; 3]) -> Self {
        Self { value: Some(value), random_color: false, ..self }
    }

    /// Fills with standard normal noise, which suits a place after `normalize`.
    pub fn noise(self) -> Self {
        Self { value: None, random_color: false, ..self }
    }

    /// Fills each rectangle with one colour, whose channels are standard normal: timm's mode `rand`.
    pub fn random_color(self) -> Self {
        Self { value: None, random_color: true, ..self }
    }

    /// Erases this many rectangles, each with its area divided by their number, as timm does.
    pub fn count(self, count: RangeInclusive<usize>) -> Self {
        Self { count, ..self }
    }
}

impl Default for Erasing {
    fn default() -> Self {
        Self::new()
    }
}
