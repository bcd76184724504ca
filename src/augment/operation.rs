//! Every operation: how it is stored, what kind it is, and what it draws.
//!
//! No match here has a catch-all arm.

use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::colour::Adjustment;
use super::draw::{Drawing, integer, number};
use super::step::{AffineStep, PerChannel};
use super::timm::Policy;
use super::{Affine, AugMix, AutoAugmentPolicy, Erasing, Filter, Padding, Rounding, Step, wgsl_id};
use crate::pipeline::random::Rng;

pub(super) type Range = RangeInclusive<f64>;

/// One entry of a recipe. The names here are the stored format's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Operation {
    FlipHorizontal { probability: f64 },
    FlipVertical { probability: f64 },
    Resize { size: [usize; 2], filter: Filter },
    ResizeShorterSide { length: usize, filter: Filter },
    ResizeToFit { size: [usize; 2], filter: Filter },
    ResizeToCover { size: [usize; 2], filter: Filter },
    Letterbox { size: [usize; 2], filter: Filter, fill: [f32; 3] },
    CenterCrop { size: [usize; 2] },
    CenterCropWith { size: [usize; 2], rounding: Rounding, padding: Padding },
    Pad { margins: [usize; 4], padding: Padding },
    RandomCrop { size: [usize; 2], margin: usize, padding: Padding },
    RandomResizedCrop { size: [usize; 2], scale: Range, ratio: Range, filter: Filter },
    QuarterTurns { turns: RangeInclusive<usize> },
    CornerCrop { size: [usize; 2], bottom: bool, right: bool },
    RandomRotation { degrees: Range, filter: Filter, fill: [f32; 3] },
    RandomAffine { ranges: Affine, filter: Filter },
    RandomPerspective { distortion: f64, filter: Filter, fill: [f32; 3] },
    Brightness { delta: Range },
    Saturation { factor: Range },
    Hue { turns: Range },
    Contrast { factor: Range },
    ColorJitter { brightness: Range, contrast: Range, saturation: Range, hue: Range },
    Grayscale { channels: usize },
    GaussianBlur { kernel_size: usize, sigma: Range },
    GaussianNoise { mean: f64, sigma: Range },
    AdjustSharpness { factor: Range },
    Solarize { threshold: Range },
    Posterize { bits: RangeInclusive<usize> },
    Equalize,
    Autocontrast,
    Invert,
    Wgsl { code: String, ranges: Vec<Range> },
    RandomErasing { probability: f64, options: Erasing },
    Normalize { mean: Vec<f32>, std: Vec<f32> },
    RandomApply { probability: f64, operations: Vec<Operation> },
    RandomChoice { choices: Vec<Vec<Operation>> },
    TrivialAugmentWide { filter: Filter },
    RandAugment { count: usize, magnitude: usize, filter: Filter },
    AutoAugment { policy: AutoAugmentPolicy, filter: Filter, fill: Option<[f32; 3]> },
    Augmix { options: AugMix, filter: Filter },
    TimmAutoAugment { config: Policy, filters: Vec<Filter>, fill: [f32; 3] },
    Mixup { alpha: f64 },
    Cutmix { alpha: f64 },
}

/// What decides where in a recipe an operation may stand.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind<'a> {
    /// Takes one image with values from 0 to 1, and gives another.
    Plain,
    Erasing,
    Normalizing,
    Mixing,
    /// Runs one of these lists of operations, or none.
    Choice(&'a [Vec<Operation>]),
}

impl Operation {
    pub fn kind(&self) -> Kind<'_> {
        self.classify().0
    }

    /// Whether two draws can differ. One that cannot takes no place among the random operations,
    /// and may be cached.
    pub fn is_random(&self) -> bool {
        self.classify().1
    }

    /// The lists of operations nested in this one.
    pub fn branches(&self) -> &[Vec<Self>] {
        if let Kind::Choice(branches) = self.kind() { branches } else { &[] }
    }

    /// Whether this operation, or one nested in it, is of this kind.
    pub fn has(&self, kind: Kind) -> bool {
        self.kind() == kind || self.branches().iter().flatten().any(|nested| nested.has(kind))
    }

    /// Its kind, and whether it is random.
    fn classify(&self) -> (Kind<'_>, bool) {
        use Operation::*;
        let varies = |range: &Range| range.start() != range.end();
        let is_uncertain = |probability: &f64| *probability > 0.0 && *probability < 1.0;
        match self {
            FlipHorizontal { probability } | FlipVertical { probability } => {
                (Kind::Plain, is_uncertain(probability))
            }
            RandomRotation { degrees: range, .. }
            | Brightness { delta: range }
            | Saturation { factor: range }
            | Hue { turns: range }
            | Contrast { factor: range }
            | GaussianBlur { sigma: range, .. }
            | AdjustSharpness { factor: range }
            | Solarize { threshold: range } => (Kind::Plain, varies(range)),
            QuarterTurns { turns: range } | Posterize { bits: range } => {
                (Kind::Plain, range.start() != range.end())
            }
            RandomAffine { ranges: Affine { degrees, translate, scale, shear_x, shear_y, .. }, .. } => {
                let shifts = *translate != [0.0; 2];
                (Kind::Plain, shifts || [degrees, scale, shear_x, shear_y].into_iter().any(varies))
            }
            Resize { .. }
            | ResizeShorterSide { .. }
            | ResizeToFit { .. }
            | ResizeToCover { .. }
            | CenterCropWith { .. }
            | Pad { .. }
            | Letterbox { .. }
            | CenterCrop { .. }
            | Grayscale { .. }
            | CornerCrop { .. }
            | Equalize
            | Autocontrast
            | Invert => (Kind::Plain, false),
            RandomCrop { .. }
            | RandomResizedCrop { .. }
            | RandomPerspective { .. }
            | GaussianNoise { .. }
            | AutoAugment { .. }
            | Augmix { .. }
            | TimmAutoAugment { .. }
            | ColorJitter { .. }
            | TrivialAugmentWide { .. }
            | RandAugment { .. } => (Kind::Plain, true),
            Wgsl { ranges, .. } => (Kind::Plain, ranges.iter().any(varies)),
            RandomErasing { .. } => (Kind::Erasing, true),
            Normalize { .. } => (Kind::Normalizing, false),
            Mixup { .. } | Cutmix { .. } => (Kind::Mixing, true),
            RandomChoice { choices } => (Kind::Choice(choices), true),
            RandomApply { probability, operations } => {
                let is_random = is_uncertain(probability) || operations.iter().any(Self::is_random);
                (Kind::Choice(std::slice::from_ref(operations)), is_random)
            }
        }
    }

    /// Draws its numbers, and adds the steps that they make to `image`.
    pub fn draw(&self, image: &mut Drawing, rng: &mut Rng) {
        use Operation::*;
        match self {
            FlipHorizontal { probability } => image.perhaps(*probability, Step::FlipHorizontal, rng),
            FlipVertical { probability } => image.perhaps(*probability, Step::FlipVertical, rng),
            Resize { size, filter } => image.resize(*size, *filter),
            ResizeShorterSide { length, filter } => image.resize_shorter_side(*length, *filter),
            Letterbox { size, filter, fill } => image.letterbox(*size, *filter, *fill),
            ResizeToFit { size, filter } => image.resize_keeping_shape(*size, f64::max, *filter),
            ResizeToCover { size, filter } => image.resize_keeping_shape(*size, f64::min, *filter),
            CenterCrop { size } => image.center_crop(*size, Rounding::Even, Padding::ZERO),
            CenterCropWith { size, rounding, padding } => image.center_crop(*size, *rounding, *padding),
            Pad { margins, padding } => image.pad(*margins, *padding),
            RandomCrop { size, margin, padding } => image.random_crop(*size, *margin, *padding, rng),
            RandomResizedCrop { size, scale, ratio, filter } => {
                image.crop_random_region(scale, ratio, rng);
                image.resize(*size, *filter);
            }
            QuarterTurns { turns } => image.push(Step::QuarterTurns { turns: integer(turns, rng) }),
            RandomRotation { degrees, filter, fill } => image.push(Step::Affine(AffineStep {
                degrees: -rng.uniform(degrees.clone()),
                ..AffineStep::identity(*filter, Some(*fill))
            })),
            RandomAffine { ranges, filter } => image.random_affine(ranges, *filter, rng),
            RandomPerspective { distortion, filter, fill } => {
                image.random_perspective(*distortion, *filter, *fill, rng)
            }
            GaussianNoise { mean, sigma } => image.push(Step::GaussianNoise {
                mean: *mean as f32,
                sigma: number(sigma, rng),
                seed: rng.next_u64() as u32,
            }),
            Brightness { delta } => image.adjust(Adjustment::Brightness { delta: number(delta, rng) }),
            Saturation { factor } => image.adjust(Adjustment::Saturation { factor: number(factor, rng) }),
            Hue { turns } => image.adjust(Adjustment::Hue { turns: number(turns, rng) }),
            Contrast { factor } => image.adjust(Adjustment::Contrast { factor: number(factor, rng) }),
            ColorJitter { brightness, contrast, saturation, hue } => {
                image.color_jitter(brightness, contrast, saturation, hue, rng);
            }
            CornerCrop { size, bottom, right } => image.corner_crop(*size, *bottom, *right),
            Grayscale { channels } => image.push(Step::Grayscale { channels: *channels }),
            GaussianBlur { kernel_size, sigma } => {
                image.push(Step::GaussianBlur {
                    kernel_size: *kernel_size,
                    sigma: rng.uniform(sigma.clone()),
                });
            }
            AdjustSharpness { factor } => image.push(Step::AdjustSharpness { factor: number(factor, rng) }),
            Solarize { threshold } => {
                image.adjust(Adjustment::Solarize { threshold: number(threshold, rng) })
            }
            Posterize { bits } => image.adjust(Adjustment::Posterize { bits: integer(bits, rng) }),
            Equalize => image.adjust(Adjustment::Equalize),
            Autocontrast => image.adjust(Adjustment::Autocontrast),
            Invert => image.adjust(Adjustment::Invert),
            Wgsl { code, ranges } => image.push(Step::Wgsl {
                id: wgsl_id(code),
                numbers: std::array::from_fn(|nth| ranges.get(nth).map_or(0.0, |range| number(range, rng))),
            }),
            RandomErasing { probability, options } => image.random_erasing(*probability, options, rng),
            Normalize { mean, std } => {
                image.push(Step::Normalize { mean: PerChannel::new(mean), std: PerChannel::new(std) });
            }
            RandomApply { probability, operations } => {
                if rng.chance(*probability) {
                    Self::draw_all(operations, image, rng);
                }
            }
            RandomChoice { choices } => Self::draw_all(&choices[rng.below(choices.len())], image, rng),
            TrivialAugmentWide { filter } => image.trivial_augment_wide(*filter, rng),
            RandAugment { count, magnitude, filter } => image.rand_augment(*count, *magnitude, *filter, rng),
            AutoAugment { policy, filter, fill } => image.auto_augment(*policy, *filter, *fill, rng),
            Augmix { options, filter } => options.draw(image, *filter, rng),
            TimmAutoAugment { config, filters, fill } => config.draw(image, filters, *fill, rng),
            Mixup { alpha } => image.push(Step::Mixup { weight: rng.symmetric_beta(*alpha) as f32 }),
            Cutmix { alpha } => image.cutmix(*alpha, rng),
        }
    }

    fn draw_all(operations: &[Self], image: &mut Drawing, rng: &mut Rng) {
        for operation in operations {
            operation.draw(image, rng);
        }
    }
}
