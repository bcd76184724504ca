use std::fmt;
use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::operation::Operation;
use super::timm::Policy;
use super::{AugMix, AutoAugmentPolicy, Erasing, Filter, describe, validate};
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

    pub(super) fn then(mut self, operation: Operation) -> Self {
        self.operations.push(operation);
        self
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

    /// Adds normal noise to each value, and clamps: torchvision's `GaussianNoise`.
    pub fn gaussian_noise(self, mean: f64, sigma: RangeInclusive<f64>) -> Self {
        self.then(Operation::GaussianNoise { mean, sigma })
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

    /// Runs your own WGSL on each pixel, within the pass. It needs a GPU. `code` is the body of
    ///
    /// ```wgsl
    /// fn (rgb: vec3f, at: vec2f, size: vec2f, numbers: vec4f) -> vec3f
    /// ```
    ///
    /// `at` is the pixel's centre as x and y, and `size` the width and height. `numbers` has one draw
    /// from each of up to four `ranges`, and then zeros. The result is clamped, and a grey image keeps
    /// its first value. [`check`](Self::check) reports a compile error with its line.
    pub fn wgsl(self, code: &str, ranges: &[RangeInclusive<f64>]) -> Self {
        self.then(Operation::Wgsl { code: code.to_owned(), ranges: ranges.to_vec() })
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

    /// One of a learned policy's 25 pairs of operations: torchvision's `AutoAugment`, whose defaults
    /// are `ImageNet`, `Nearest` and no fill, which leaves black.
    pub fn auto_augment(self, policy: AutoAugmentPolicy, filter: Filter, fill: Option<[f32; 3]>) -> Self {
        self.then(Operation::AutoAugment { policy, filter, fill })
    }

    /// Blends the image with several chains of operations on it: torchvision's `AugMix`, whose default
    /// filter is `Bilinear`.
    pub fn augmix(self, options: AugMix, filter: Filter) -> Self {
        self.then(Operation::Augmix { options, filter })
    }

    /// What timm's argument `auto_augment` names, with timm's operations, which are Pillow's:
    ///
    /// - RandAugment: `rand`, with any of the settings `m`, `n`, `p`, `mstd`, `mmax`, `inc` and `t`.
    /// - AutoAugment: `original`, `originalr`, `v0` or `v0r`, with the setting `mstd`.
    /// - AugMix: `augmix`, with any of the settings `m`, `w`, `d`, `a`, `b` and `mstd`.
    /// - 3-Augment: `3a`, after which timm also runs a `color_jitter`.
    ///
    /// Each warp draws one of `filters`: timm's `random` is `Bilinear` and `Bicubic`. timm's `fill` is
    /// the data set's mean.
    ///
    /// ```
    /// use feedline::{Augment, Filter};
    ///
    /// Augment::new().timm_auto_augment("rand-m9-mstd0.5-inc1", &[Filter::Bicubic], Augment::IMAGENET_MEAN).check()?;
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn timm_auto_augment(self, config: &str, filters: &[Filter], fill: [f32; 3]) -> Self {
        let config = Policy::from(config.to_owned());
        self.then(Operation::TimmAutoAugment { config, filters: filters.to_vec(), fill })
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
