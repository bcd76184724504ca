//! The list of all operations.

use serde::{Deserialize, Serialize};

use super::bounds::ArgumentCheck;
use super::definition::{Definition, OperationKind};
use super::{
    affine, blur, channels, choices, colour, crop, degrade, distortion, dropout, erasing,
    histogram, mixing, padding, policies, resize, tone, warp,
};
use crate::augment::steps::StepList;
use crate::pipeline::random::Rng;

/// Declares `Operation`, with a variant and a conversion for each struct.
macro_rules! operations {
    ($($variant:ident($arguments:ty),)*) => {
        /// One entry of a recipe. It is stored under its variant's name, in snake case.
        #[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
        #[serde(tag = "op", rename_all = "snake_case")]
        pub(crate) enum Operation {
            $($variant($arguments),)*
        }

        impl Operation {
            fn definition(&self) -> &dyn Definition {
                match self {
                    $(Self::$variant(arguments) => arguments,)*
                }
            }
        }

        $(impl From<$arguments> for Operation {
            fn from(arguments: $arguments) -> Self {
                Self::$variant(arguments)
            }
        })*
    };
}

operations! {
    Resize(resize::Resize),
    ResizeShorterSide(resize::ResizeShorterSide),
    ResizeToFit(resize::ResizeToFit),
    ResizeToCover(resize::ResizeToCover),
    Letterbox(resize::Letterbox),
    RandomScale(resize::RandomScale),

    CenterCrop(crop::CenterCrop),
    CenterCropWith(crop::CenterCropWith),
    CornerCrop(crop::CornerCrop),
    Crop(crop::FixedCrop),
    RandomSizedCrop(crop::RandomSizedCrop),
    Pad(padding::Pad),
    PadTo(padding::PadTo),
    RandomCrop(crop::RandomCrop),
    RandomResizedCrop(crop::RandomResizedCrop),

    FlipHorizontal(warp::FlipHorizontal),
    FlipVertical(warp::FlipVertical),
    QuarterTurns(warp::QuarterTurns),
    RandomRotation(warp::RandomRotation),
    Transpose(warp::Transpose),
    RandomAffine(affine::RandomAffine),
    RandomPerspective(warp::RandomPerspective),
    PerspectiveCrop(warp::PerspectiveCrop),

    Elastic(distortion::ElasticDistortion),
    GridDistortion(distortion::GridDistortion),
    OpticalDistortion(distortion::OpticalDistortion),
    GridShuffle(distortion::GridShuffle),

    Brightness(colour::Brightness),
    Saturation(colour::Saturation),
    Hue(colour::Hue),
    Contrast(colour::Contrast),
    ColorJitter(colour::ColorJitter),
    ShiftHsv(colour::ShiftHsv),
    Wgsl(colour::Wgsl),
    Normalize(colour::Normalize),

    BrightnessContrast(tone::BrightnessContrast),
    Gamma(tone::Gamma),
    Solarize(tone::Solarize),
    Posterize(tone::Posterize),
    Invert(tone::Invert),

    Grayscale(channels::Grayscale),
    ToRgb(channels::ToRgb),
    PermuteChannels(channels::PermuteChannels),
    ShiftRgb(channels::ShiftRgb),

    Equalize(histogram::Equalize),
    Autocontrast(histogram::Autocontrast),
    Clahe(histogram::Clahe),

    GaussianBlur(blur::GaussianBlur),
    BoxBlur(blur::BoxBlur),
    MedianBlur(blur::MedianBlur),
    MotionBlur(blur::MotionBlur),
    AdjustSharpness(blur::AdjustSharpness),
    Sharpen(blur::Sharpen),
    UnsharpMask(blur::UnsharpMask),

    GaussianNoise(degrade::GaussianNoise),
    Downscale(degrade::Downscale),
    Jpeg(degrade::JpegCompression),

    CoarseDropout(dropout::CoarseDropout),
    GridDropout(dropout::GridDropout),
    RandomErasing(erasing::RandomErasing),

    Mixup(mixing::Mixup),
    Cutmix(mixing::Cutmix),

    TrivialAugmentWide(policies::TrivialAugmentWide),
    RandAugment(policies::RandAugment),
    AutoAugment(policies::AutoAugment),
    Augmix(policies::TorchvisionAugMix),
    TimmAutoAugment(policies::TimmAutoAugment),

    RandomApply(choices::RandomApply),
    RandomChoice(choices::RandomChoice),
}

impl Operation {
    /// Checks its own arguments, but not those of the operations in its branches.
    pub fn check(&self) -> ArgumentCheck {
        self.definition().check()
    }

    pub fn is_random(&self) -> bool {
        self.definition().is_random()
    }

    pub fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        self.definition().draw(steps, rng);
    }

    pub fn kind(&self) -> OperationKind {
        self.definition().kind()
    }

    /// Returns the lists of operations that are nested in this one.
    pub fn branches(&self) -> &[Vec<Self>] {
        match self {
            Self::RandomApply(apply) => std::slice::from_ref(&apply.operations),
            Self::RandomChoice(choice) => &choice.choices,
            _ => &[],
        }
    }

    /// Whether this operation, or one nested in it, is of this kind.
    pub fn has(&self, kind: OperationKind) -> bool {
        self.kind() == kind
            || self
                .branches()
                .iter()
                .flatten()
                .any(|nested| nested.has(kind))
    }
}
