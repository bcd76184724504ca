//! The operations that pick their own steps from a list of transforms.
//!
//! `timm` has timm's versions of them, and the other files have torchvision's.

mod augmix;
mod auto_augment;
mod rand_augment;
mod timm;
mod transform;

pub use augmix::AugMix;
pub(crate) use augmix::TorchvisionAugMix;
pub(crate) use auto_augment::AutoAugment;
pub(crate) use rand_augment::{RandAugment, TrivialAugmentWide};
pub(crate) use timm::{TimmAutoAugment, TimmPolicy};
