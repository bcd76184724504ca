//! The list of all operations, and the two that hold lists of others.

use serde::{Deserialize, Serialize};

use super::bounds::{ArgumentCheck, check_probability, require};
use super::definition::{Definition, OperationKind};
use super::draws::{draw_one, is_uncertain};
use super::{blur, colour, crop, erasing, mixing, policies, resize, warp};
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

    CenterCrop(crop::CenterCrop),
    CenterCropWith(crop::CenterCropWith),
    CornerCrop(crop::CornerCrop),
    Pad(crop::Pad),
    RandomCrop(crop::RandomCrop),
    RandomResizedCrop(crop::RandomResizedCrop),

    FlipHorizontal(warp::FlipHorizontal),
    FlipVertical(warp::FlipVertical),
    QuarterTurns(warp::QuarterTurns),
    RandomRotation(warp::RandomRotation),
    RandomAffine(warp::RandomAffine),
    RandomPerspective(warp::RandomPerspective),

    Brightness(colour::Brightness),
    Saturation(colour::Saturation),
    Hue(colour::Hue),
    Contrast(colour::Contrast),
    ColorJitter(colour::ColorJitter),
    Grayscale(colour::Grayscale),
    Solarize(colour::Solarize),
    Posterize(colour::Posterize),
    Equalize(colour::Equalize),
    Autocontrast(colour::Autocontrast),
    Invert(colour::Invert),
    Wgsl(colour::Wgsl),
    Normalize(colour::Normalize),

    GaussianBlur(blur::GaussianBlur),
    GaussianNoise(blur::GaussianNoise),
    AdjustSharpness(blur::AdjustSharpness),

    RandomErasing(erasing::RandomErasing),

    Mixup(mixing::Mixup),
    Cutmix(mixing::Cutmix),

    TrivialAugmentWide(policies::TrivialAugmentWide),
    RandAugment(policies::RandAugment),
    AutoAugment(policies::AutoAugment),
    Augmix(policies::TorchvisionAugMix),
    TimmAutoAugment(policies::TimmAutoAugment),

    RandomApply(RandomApply),
    RandomChoice(RandomChoice),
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

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomApply {
    pub probability: f64,
    pub operations: Vec<Operation>,
}

impl Definition for RandomApply {
    fn check(&self) -> ArgumentCheck {
        check_probability(self.probability)
    }

    fn is_random(&self) -> bool {
        is_uncertain(self.probability) || self.operations.iter().any(Operation::is_random)
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        if !rng.chance(self.probability) {
            return;
        }
        for operation in &self.operations {
            operation.draw(steps, rng);
        }
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Choice
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct RandomChoice {
    pub choices: Vec<Vec<Operation>>,
}

impl Definition for RandomChoice {
    fn check(&self) -> ArgumentCheck {
        require(
            !self.choices.is_empty(),
            "there must be at least one choice",
        )
    }

    fn is_random(&self) -> bool {
        true
    }

    fn draw(&self, steps: &mut StepList, rng: &mut Rng) {
        for operation in draw_one(&self.choices, rng) {
            operation.draw(steps, rng);
        }
    }

    fn kind(&self) -> OperationKind {
        OperationKind::Choice
    }
}
