//! AutoAugment, with Cubuk and others' three policies at torchvision's ten magnitudes.

use self::Change::*;
use super::colour::Adjustment;
use super::draw::Drawing;
use super::step::AffineStep;
use super::{AutoAugmentPolicy, Filter, Step};
use crate::image::Size;
use crate::pipeline::random::Rng;

#[derive(Clone, Copy)]
pub(super) enum Change {
    ShearX,
    ShearY,
    TranslateX,
    TranslateY,
    Rotate,
    Brightness,
    Color,
    Contrast,
    Sharpness,
    Posterize,
    Solarize,
    AutoContrast,
    Equalize,
    Invert,
}

/// What AutoAugment and AugMix set differently.
#[derive(Clone, Copy)]
pub(super) struct Reach {
    /// The greatest, as a share of the side.
    pub shift: f64,
    /// How many the weakest posterizing keeps.
    pub bits: f64,
}

/// Two changes, each with its probability and its magnitude from 0 to 9.
type Pair = [(Change, f64, u8); 2];

impl Drawing {
    pub fn auto_augment(
        &mut self,
        policy: AutoAugmentPolicy,
        filter: Filter,
        fill: Option<[f32; 3]>,
        rng: &mut Rng,
    ) {
        let pairs = match policy {
            AutoAugmentPolicy::ImageNet => &IMAGENET,
            AutoAugmentPolicy::Cifar10 => &CIFAR10,
            AutoAugmentPolicy::Svhn => &SVHN,
        };
        let reach = Reach { shift: 150.0 / 331.0, bits: 8.0 };
        for (change, probability, magnitude) in pairs[rng.below(pairs.len())] {
            if !rng.chance(probability) {
                continue;
            }
            self.push(change.step(magnitude, reach, self.size, AffineStep::identity(filter, fill), rng));
        }
    }
}

impl Change {
    /// `still` has a warp's filter and fill.
    pub fn step(self, magnitude: u8, reach: Reach, image: Size, still: AffineStep, rng: &mut Rng) -> Step {
        let share = f64::from(magnitude) / 9.0;
        let signed = if rng.chance(0.5) { -share } else { share };
        let shear = (0.3 * signed).atan().to_degrees();
        let shift = |side: usize| (reach.shift * side as f64 * signed).trunc();
        let factor = (1.0 + 0.9 * signed) as f32;
        match self {
            ShearX => Step::Affine(AffineStep { shear_x: shear, about_corner: true, ..still }),
            ShearY => Step::Affine(AffineStep { shear_y: shear, about_corner: true, ..still }),
            TranslateX => Step::Affine(AffineStep { translate_x: shift(image.width), ..still }),
            TranslateY => Step::Affine(AffineStep { translate_y: shift(image.height), ..still }),
            Rotate => Step::Affine(AffineStep { degrees: 30.0 * signed, ..still }),
            Brightness => Step::Adjust(Adjustment::AdjustBrightness { factor }),
            Color => Step::Adjust(Adjustment::AdjustSaturation { factor }),
            Contrast => Step::Adjust(Adjustment::AdjustContrast { factor }),
            Sharpness => Step::AdjustSharpness { factor },
            Posterize => {
                Step::Adjust(Adjustment::Posterize { bits: (reach.bits - 4.0 * share).round() as usize })
            }
            Solarize => Step::Adjust(Adjustment::Solarize { threshold: (1.0 - share) as f32 }),
            AutoContrast => Step::Adjust(Adjustment::Autocontrast),
            Equalize => Step::Adjust(Adjustment::Equalize),
            Invert => Step::Adjust(Adjustment::Invert),
        }
    }
}

const IMAGENET: [Pair; 25] = [
    [(Posterize, 0.4, 8), (Rotate, 0.6, 9)],
    [(Solarize, 0.6, 5), (AutoContrast, 0.6, 0)],
    [(Equalize, 0.8, 0), (Equalize, 0.6, 0)],
    [(Posterize, 0.6, 7), (Posterize, 0.6, 6)],
    [(Equalize, 0.4, 0), (Solarize, 0.2, 4)],
    [(Equalize, 0.4, 0), (Rotate, 0.8, 8)],
    [(Solarize, 0.6, 3), (Equalize, 0.6, 0)],
    [(Posterize, 0.8, 5), (Equalize, 1.0, 0)],
    [(Rotate, 0.2, 3), (Solarize, 0.6, 8)],
    [(Equalize, 0.6, 0), (Posterize, 0.4, 6)],
    [(Rotate, 0.8, 8), (Color, 0.4, 0)],
    [(Rotate, 0.4, 9), (Equalize, 0.6, 0)],
    [(Equalize, 0.0, 0), (Equalize, 0.8, 0)],
    [(Invert, 0.6, 0), (Equalize, 1.0, 0)],
    [(Color, 0.6, 4), (Contrast, 1.0, 8)],
    [(Rotate, 0.8, 8), (Color, 1.0, 2)],
    [(Color, 0.8, 8), (Solarize, 0.8, 7)],
    [(Sharpness, 0.4, 7), (Invert, 0.6, 0)],
    [(ShearX, 0.6, 5), (Equalize, 1.0, 0)],
    [(Color, 0.4, 0), (Equalize, 0.6, 0)],
    [(Equalize, 0.4, 0), (Solarize, 0.2, 4)],
    [(Solarize, 0.6, 5), (AutoContrast, 0.6, 0)],
    [(Invert, 0.6, 0), (Equalize, 1.0, 0)],
    [(Color, 0.6, 4), (Contrast, 1.0, 8)],
    [(Equalize, 0.8, 0), (Equalize, 0.6, 0)],
];

const CIFAR10: [Pair; 25] = [
    [(Invert, 0.1, 0), (Contrast, 0.2, 6)],
    [(Rotate, 0.7, 2), (TranslateX, 0.3, 9)],
    [(Sharpness, 0.8, 1), (Sharpness, 0.9, 3)],
    [(ShearY, 0.5, 8), (TranslateY, 0.7, 9)],
    [(AutoContrast, 0.5, 0), (Equalize, 0.9, 0)],
    [(ShearY, 0.2, 7), (Posterize, 0.3, 7)],
    [(Color, 0.4, 3), (Brightness, 0.6, 7)],
    [(Sharpness, 0.3, 9), (Brightness, 0.7, 9)],
    [(Equalize, 0.6, 0), (Equalize, 0.5, 0)],
    [(Contrast, 0.6, 7), (Sharpness, 0.6, 5)],
    [(Color, 0.7, 7), (TranslateX, 0.5, 8)],
    [(Equalize, 0.3, 0), (AutoContrast, 0.4, 0)],
    [(TranslateY, 0.4, 3), (Sharpness, 0.2, 6)],
    [(Brightness, 0.9, 6), (Color, 0.2, 8)],
    [(Solarize, 0.5, 2), (Invert, 0.0, 0)],
    [(Equalize, 0.2, 0), (AutoContrast, 0.6, 0)],
    [(Equalize, 0.2, 0), (Equalize, 0.6, 0)],
    [(Color, 0.9, 9), (Equalize, 0.6, 0)],
    [(AutoContrast, 0.8, 0), (Solarize, 0.2, 8)],
    [(Brightness, 0.1, 3), (Color, 0.7, 0)],
    [(Solarize, 0.4, 5), (AutoContrast, 0.9, 0)],
    [(TranslateY, 0.9, 9), (TranslateY, 0.7, 9)],
    [(AutoContrast, 0.9, 0), (Solarize, 0.8, 3)],
    [(Equalize, 0.8, 0), (Invert, 0.1, 0)],
    [(TranslateY, 0.7, 9), (AutoContrast, 0.9, 0)],
];

const SVHN: [Pair; 25] = [
    [(ShearX, 0.9, 4), (Invert, 0.2, 0)],
    [(ShearY, 0.9, 8), (Invert, 0.7, 0)],
    [(Equalize, 0.6, 0), (Solarize, 0.6, 6)],
    [(Invert, 0.9, 0), (Equalize, 0.6, 0)],
    [(Equalize, 0.6, 0), (Rotate, 0.9, 3)],
    [(ShearX, 0.9, 4), (AutoContrast, 0.8, 0)],
    [(ShearY, 0.9, 8), (Invert, 0.4, 0)],
    [(ShearY, 0.9, 5), (Solarize, 0.2, 6)],
    [(Invert, 0.9, 0), (AutoContrast, 0.8, 0)],
    [(Equalize, 0.6, 0), (Rotate, 0.9, 3)],
    [(ShearX, 0.9, 4), (Solarize, 0.3, 3)],
    [(ShearY, 0.8, 8), (Invert, 0.7, 0)],
    [(Equalize, 0.9, 0), (TranslateY, 0.6, 6)],
    [(Invert, 0.9, 0), (Equalize, 0.6, 0)],
    [(Contrast, 0.3, 3), (Rotate, 0.8, 4)],
    [(Invert, 0.8, 0), (TranslateY, 0.0, 2)],
    [(ShearY, 0.7, 6), (Solarize, 0.4, 8)],
    [(Invert, 0.6, 0), (Rotate, 0.8, 4)],
    [(ShearY, 0.3, 7), (TranslateX, 0.9, 3)],
    [(ShearX, 0.1, 6), (Invert, 0.6, 0)],
    [(Solarize, 0.7, 2), (TranslateY, 0.6, 7)],
    [(ShearY, 0.8, 4), (Invert, 0.8, 0)],
    [(ShearX, 0.7, 9), (TranslateY, 0.8, 3)],
    [(ShearY, 0.8, 5), (AutoContrast, 0.7, 0)],
    [(ShearX, 0.7, 2), (Invert, 0.1, 0)],
];
