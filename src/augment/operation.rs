use std::ops::RangeInclusive;

use serde::{Deserialize, Serialize};

use super::{Affine, Erasing, Filter, Padding};

pub(super) type Range = RangeInclusive<f64>;

/// One entry of a recipe. The names here are the stored format's.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "op", rename_all = "snake_case", deny_unknown_fields)]
pub(super) enum Operation {
    FlipHorizontal { probability: f64 },
    FlipVertical { probability: f64 },
    Resize { size: [usize; 2], filter: Filter },
    ResizeShorterSide { length: usize, filter: Filter },
    Letterbox { size: [usize; 2], filter: Filter, fill: [f32; 3] },
    CenterCrop { size: [usize; 2] },
    RandomCrop { size: [usize; 2], margin: usize, padding: Padding },
    RandomResizedCrop { size: [usize; 2], scale: Range, ratio: Range, filter: Filter },
    QuarterTurns { turns: RangeInclusive<usize> },
    RandomRotation { degrees: Range, filter: Filter, fill: [f32; 3] },
    RandomAffine { ranges: Affine, filter: Filter },
    Brightness { delta: Range },
    Saturation { factor: Range },
    Hue { turns: Range },
    Contrast { factor: Range },
    ColorJitter { brightness: Range, contrast: Range, saturation: Range, hue: Range },
    Grayscale { channels: usize },
    GaussianBlur { kernel_size: usize, sigma: Range },
    AdjustSharpness { factor: Range },
    Solarize { threshold: Range },
    Posterize { bits: RangeInclusive<usize> },
    Equalize,
    Autocontrast,
    Invert,
    RandomErasing { probability: f64, options: Erasing },
    Normalize { mean: Vec<f32>, std: Vec<f32> },
    RandomApply { probability: f64, operations: Vec<Operation> },
    RandomChoice { choices: Vec<Vec<Operation>> },
    TrivialAugmentWide { filter: Filter },
    RandAugment { count: usize, magnitude: usize, filter: Filter },
    Mixup { alpha: f64 },
    Cutmix { alpha: f64 },
}

impl Operation {
    /// Whether two draws can differ. One that cannot takes no place among the random operations,
    /// and may be cached.
    pub fn is_random(&self) -> bool {
        let varies = |range: &Range| range.start() != range.end();
        let is_uncertain = |probability: &f64| *probability > 0.0 && *probability < 1.0;
        match self {
            Self::FlipHorizontal { probability } | Self::FlipVertical { probability } => {
                is_uncertain(probability)
            }
            Self::RandomRotation { degrees: range, .. }
            | Self::Brightness { delta: range }
            | Self::Saturation { factor: range }
            | Self::Hue { turns: range }
            | Self::Contrast { factor: range }
            | Self::GaussianBlur { sigma: range, .. }
            | Self::AdjustSharpness { factor: range }
            | Self::Solarize { threshold: range } => varies(range),
            Self::QuarterTurns { turns: range } | Self::Posterize { bits: range } => {
                range.start() != range.end()
            }
            Self::RandomAffine {
                ranges: Affine { degrees, translate, scale, shear_x, shear_y, .. }, ..
            } => *translate != [0.0; 2] || [degrees, scale, shear_x, shear_y].into_iter().any(varies),
            Self::RandomApply { probability, operations } => {
                is_uncertain(probability) || operations.iter().any(Self::is_random)
            }
            Self::Resize { .. }
            | Self::ResizeShorterSide { .. }
            | Self::Letterbox { .. }
            | Self::CenterCrop { .. }
            | Self::Grayscale { .. }
            | Self::Equalize
            | Self::Autocontrast
            | Self::Invert
            | Self::Normalize { .. } => false,
            Self::RandomCrop { .. }
            | Self::RandomResizedCrop { .. }
            | Self::ColorJitter { .. }
            | Self::RandomErasing { .. }
            | Self::RandomChoice { .. }
            | Self::TrivialAugmentWide { .. }
            | Self::RandAugment { .. }
            | Self::Mixup { .. }
            | Self::Cutmix { .. } => true,
        }
    }

    /// The lists of operations nested in this one.
    pub fn branches(&self) -> &[Vec<Self>] {
        match self {
            Self::RandomApply { operations, .. } => std::slice::from_ref(operations),
            Self::RandomChoice { choices } => choices,
            _ => &[],
        }
    }

    /// Whether this operation, or one nested in it, passes the test.
    pub fn has(&self, test: fn(&Self) -> bool) -> bool {
        test(self) || self.branches().iter().flatten().any(|nested| nested.has(test))
    }

    pub fn mixes(&self) -> bool {
        self.has(|operation| matches!(operation, Self::Mixup { .. } | Self::Cutmix { .. }))
    }

    pub fn erases(&self) -> bool {
        self.has(|operation| matches!(operation, Self::RandomErasing { .. }))
    }

    pub fn normalizes(&self) -> bool {
        self.has(|operation| matches!(operation, Self::Normalize { .. }))
    }
}
