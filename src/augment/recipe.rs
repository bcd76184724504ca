use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::operation::Operation;
use super::{Affine, Erasing, Filter, Padding, describe, validate};
use crate::error::{Error, Result};
use crate::image::{DType, Layout};

pub(super) const FORMAT_VERSION: u32 = 1;

/// A list of image operations, run in the order written, with separate draws for each sample.
///
/// Operations see values from 0 to 1, clamped after each colour step and never rounded between
/// steps. A random strength is a range, and a fixed one is `x..=x`. Sizes are `[height, width]`.
/// A recipe is plain data: it prints, compares and serializes.
///
/// ```
/// use feedline::{Augment, Filter};
///
/// let recipe = Augment::new().flip_horizontal(0.5).hue(-0.15..=0.15).resize([224, 224], Filter::Bilinear);
/// recipe.check()?;
/// assert_eq!(Augment::from_json(&recipe.to_json())?, recipe);
/// assert!(recipe.to_string().contains("hue(turns=-0.15..=0.15)"));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
#[must_use]
pub struct Augment {
    pub(super) version: u32,
    pub(super) operations: Vec<Operation>,
    pub(super) dtype: DType,
    pub(super) layout: Layout,
}

impl Augment {
    /// A recipe that changes nothing, and gives `f32` in NCHW order.
    pub fn new() -> Self {
        Self { version: FORMAT_VERSION, operations: Vec::new(), dtype: DType::F32, layout: Layout::Nchw }
    }

    /// Sets the type of a batch's values.
    pub fn dtype(self, dtype: DType) -> Self {
        Self { dtype, ..self }
    }

    /// Sets the order of a batch's dimensions.
    pub fn layout(self, layout: Layout) -> Self {
        Self { layout, ..self }
    }

    /// Returns the first invalid argument or order, naming its operation. Every stage that takes a
    /// recipe checks it before any image is read.
    pub fn check(&self) -> Result<()> {
        validate::recipe(self)
    }

    /// The recipe as JSON.
    pub fn to_json(&self) -> String {
        serde_json::to_string(self).expect("a recipe has only string keys")
    }

    /// Reads what [`to_json`](Self::to_json) wrote, and checks it.
    pub fn from_json(json: &str) -> Result<Self> {
        #[derive(Deserialize)]
        struct AnyVersion {
            version: u32,
        }
        let unreadable = |cause| Error::invalid(format!("this is not a feedline recipe: {cause}"));
        validate::version(serde_json::from_str::<AnyVersion>(json).map_err(unreadable)?.version)?;
        let recipe: Self = serde_json::from_str(json).map_err(unreadable)?;
        recipe.check().map(|()| recipe)
    }

    fn then(mut self, operation: Operation) -> Self {
        self.operations.push(operation);
        self
    }
}

/// Geometry.
impl Augment {
    /// Mirrors left and right, with this probability.
    pub fn flip_horizontal(self, probability: f64) -> Self {
        self.then(Operation::FlipHorizontal { probability })
    }

    /// Mirrors top and bottom, with this probability.
    pub fn flip_vertical(self, probability: f64) -> Self {
        self.then(Operation::FlipVertical { probability })
    }

    /// Stretches to `size`.
    pub fn resize(self, size: [usize; 2], filter: Filter) -> Self {
        self.then(Operation::Resize { size, filter })
    }

    /// Scales so that the shorter side has this length: torchvision's `Resize(length)`.
    pub fn resize_shorter_side(self, length: usize, filter: Filter) -> Self {
        self.then(Operation::ResizeShorterSide { length, filter })
    }

    /// Scales to fit inside `size`, and centres the result on the colour `fill`.
    pub fn letterbox(self, size: [usize; 2], filter: Filter, fill: [f32; 3]) -> Self {
        self.then(Operation::Letterbox { size, filter, fill })
    }

    /// Keeps the centre. A smaller image is padded with black.
    pub fn center_crop(self, size: [usize; 2]) -> Self {
        self.then(Operation::CenterCrop { size })
    }

    /// Pads each side by `margin` pixels and keeps a random window. An image that is still too
    /// small is padded further, as with torchvision's `pad_if_needed`.
    pub fn random_crop(self, size: [usize; 2], margin: usize, padding: Padding) -> Self {
        self.then(Operation::RandomCrop { size, margin, padding })
    }

    /// Crops a random share `scale` of the area, with a random `ratio` of width to height, and
    /// resizes it. torchvision's defaults are `0.08..=1.0` and `0.75..=4.0 / 3.0`.
    pub fn random_resized_crop(
        self,
        size: [usize; 2],
        scale: RangeInclusive<f64>,
        ratio: RangeInclusive<f64>,
        filter: Filter,
    ) -> Self {
        self.then(Operation::RandomResizedCrop { size, scale, ratio, filter })
    }

    /// Turns counter-clockwise by a random number of right angles, from 0 to 3. An odd number
    /// swaps the height and the width.
    pub fn quarter_turns(self, turns: RangeInclusive<usize>) -> Self {
        self.then(Operation::QuarterTurns { turns })
    }

    /// Rotates counter-clockwise about the centre, keeping the size. The corners get `fill`.
    pub fn random_rotation(self, degrees: RangeInclusive<f64>, filter: Filter, fill: [f32; 3]) -> Self {
        self.then(Operation::RandomRotation { degrees, filter, fill })
    }

    /// Rotates, shifts, scales and shears in one sampling, keeping the size.
    pub fn random_affine(self, ranges: Affine, filter: Filter) -> Self {
        self.then(Operation::RandomAffine { ranges, filter })
    }
}

/// Colour.
impl Augment {
    /// Adds `delta`, as `tf.image.adjust_brightness` does.
    pub fn brightness(self, delta: RangeInclusive<f64>) -> Self {
        self.then(Operation::Brightness { delta })
    }

    /// Multiplies the saturation in HSV, as `tf.image.adjust_saturation` does.
    pub fn saturation(self, factor: RangeInclusive<f64>) -> Self {
        self.then(Operation::Saturation { factor })
    }

    /// Rotates the hue in HSV by up to half a turn either way, as `tf.image.adjust_hue` does.
    pub fn hue(self, turns: RangeInclusive<f64>) -> Self {
        self.then(Operation::Hue { turns })
    }

    /// Scales each channel about its mean, as `tf.image.adjust_contrast` does.
    pub fn contrast(self, factor: RangeInclusive<f64>) -> Self {
        self.then(Operation::Contrast { factor })
    }

    /// torchvision's `ColorJitter`, with its formulas, in a random order. The first three are
    /// factors: its `brightness=0.4` is `0.6..=1.4`, and `1.0..=1.0` changes nothing.
    pub fn color_jitter(
        self,
        brightness: RangeInclusive<f64>,
        contrast: RangeInclusive<f64>,
        saturation: RangeInclusive<f64>,
        hue: RangeInclusive<f64>,
    ) -> Self {
        self.then(Operation::ColorJitter { brightness, contrast, saturation, hue })
    }

    /// Converts to grey, in 1 channel or in 3 equal ones.
    pub fn grayscale(self, channels: usize) -> Self {
        self.then(Operation::Grayscale { channels })
    }

    /// Blurs with a Gaussian cut off at `kernel_size` pixels, which must be odd.
    pub fn gaussian_blur(self, kernel_size: usize, sigma: RangeInclusive<f64>) -> Self {
        self.then(Operation::GaussianBlur { kernel_size, sigma })
    }

    /// Blurs at 0, changes nothing at 1, and sharpens above.
    pub fn adjust_sharpness(self, factor: RangeInclusive<f64>) -> Self {
        self.then(Operation::AdjustSharpness { factor })
    }

    /// Inverts the values at or above `threshold`.
    pub fn solarize(self, threshold: RangeInclusive<f64>) -> Self {
        self.then(Operation::Solarize { threshold })
    }

    /// Keeps this many bits of each value, from 0 to 8.
    pub fn posterize(self, bits: RangeInclusive<usize>) -> Self {
        self.then(Operation::Posterize { bits })
    }

    /// Flattens each channel's histogram of 256 levels.
    pub fn equalize(self) -> Self {
        self.then(Operation::Equalize)
    }

    /// Stretches each channel to span 0 to 1.
    pub fn autocontrast(self) -> Self {
        self.then(Operation::Autocontrast)
    }

    /// Turns each value `x` into `1 - x`.
    pub fn invert(self) -> Self {
        self.then(Operation::Invert)
    }

    /// Overwrites a random rectangle, with this probability.
    pub fn random_erasing(self, probability: f64, options: Erasing) -> Self {
        self.then(Operation::RandomErasing { probability, options })
    }

    /// Subtracts `mean` and divides by `std`, given once or for each channel. It needs a float
    /// batch, and only erasing, MixUp and CutMix may follow it.
    pub fn normalize(self, mean: &[f32], std: &[f32]) -> Self {
        self.then(Operation::Normalize { mean: mean.to_vec(), std: std.to_vec() })
    }
}

/// Choices, policies and mixing.
impl Augment {
    /// Runs the operations of `steps` with this probability.
    pub fn random_apply(self, probability: f64, steps: Self) -> Self {
        self.then(Operation::RandomApply { probability, operations: steps.operations })
    }

    /// Runs the operations of one of `choices`, each as likely.
    pub fn random_choice(self, choices: impl IntoIterator<Item = Self>) -> Self {
        self.then(Operation::RandomChoice {
            choices: choices.into_iter().map(|choice| choice.operations).collect(),
        })
    }

    /// One of 14 operations, at a random strength. torchvision's default filter is `Nearest`.
    pub fn trivial_augment_wide(self, filter: Filter) -> Self {
        self.then(Operation::TrivialAugmentWide { filter })
    }

    /// `count` of 14 operations, at a `magnitude` from 0 to 30. torchvision's defaults are 2, 9 and
    /// `Nearest`.
    pub fn rand_augment(self, count: usize, magnitude: usize, filter: Filter) -> Self {
        self.then(Operation::RandAugment { count, magnitude, filter })
    }

    /// Blends each image with the one before it in the batch, by a weight drawn for each from
    /// Beta(`alpha`, `alpha`). Labels stay as they are: see [`Batch::soft_targets`](crate::Batch::soft_targets).
    pub fn mixup(self, alpha: f64) -> Self {
        self.then(Operation::Mixup { alpha })
    }

    /// As [`mixup`](Self::mixup), pasting a rectangle of the other image instead of blending.
    pub fn cutmix(self, alpha: f64) -> Self {
        self.then(Operation::Cutmix { alpha })
    }
}

impl Default for Augment {
    fn default() -> Self {
        Self::new()
    }
}

/// One line an operation.
impl fmt::Display for Augment {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.operations.iter().try_for_each(|operation| writeln!(f, "{}", describe::call(operation)))?;
        write!(f, "as {:?}, {:?}", self.dtype, self.layout)
    }
}
