//! The transforms that torchvision's policies choose among.

use crate::augment::steps::{Adjustment, AffineStep, Step};
use crate::image::Size;
use crate::pipeline::random::Rng;

/// The names are torchvision's.
#[derive(Clone, Copy)]
pub(super) enum PolicyTransform {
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

/// What one magnitude, with its sign drawn, means for each transform.
pub(super) struct Strengths {
    /// The slope of a shear.
    pub shear: f64,
    /// The shifts, in pixels.
    pub translate_x: f64,
    pub translate_y: f64,
    pub degrees: f64,
    /// The factor for brightness, colour, contrast and sharpness.
    pub factor: f64,
    /// How many bits posterizing keeps.
    pub bits: usize,
    /// Where solarizing begins.
    pub threshold: f64,
}

/// The scale of ten magnitudes that AutoAugment and AugMix use. They differ only in these two.
pub(super) struct TenMagnitudes {
    /// The greatest shift, as a share of the side.
    pub most_shift: f64,
    /// How many bits the weakest posterizing keeps.
    pub most_bits: f64,
}

impl TenMagnitudes {
    /// Draws a sign for a magnitude from 0 to 9.
    pub fn draw(&self, magnitude: u8, image: Size, rng: &mut Rng) -> Strengths {
        let share = f64::from(magnitude) / 9.0;
        let signed = if rng.chance(0.5) { -share } else { share };
        let shift = |side: usize| (self.most_shift * side as f64 * signed).trunc();
        Strengths {
            shear: 0.3 * signed,
            translate_x: shift(image.width),
            translate_y: shift(image.height),
            degrees: 30.0 * signed,
            factor: 1.0 + 0.9 * signed,
            bits: (self.most_bits - 4.0 * share).round() as usize,
            threshold: 1.0 - share,
        }
    }
}

impl PolicyTransform {
    /// Returns the transform's step. A warp takes its filter and fill from `identity`.
    pub fn step(self, strengths: &Strengths, identity: AffineStep) -> Step {
        let Strengths {
            translate_x,
            translate_y,
            degrees,
            bits,
            ..
        } = *strengths;
        let shear = strengths.shear.atan().to_degrees();
        let factor = strengths.factor as f32;
        match self {
            Self::ShearX => Step::Affine(AffineStep {
                shear_x: shear,
                about_corner: true,
                ..identity
            }),
            Self::ShearY => Step::Affine(AffineStep {
                shear_y: shear,
                about_corner: true,
                ..identity
            }),
            Self::TranslateX => Step::Affine(AffineStep {
                translate_x,
                ..identity
            }),
            Self::TranslateY => Step::Affine(AffineStep {
                translate_y,
                ..identity
            }),
            Self::Rotate => Step::Affine(AffineStep {
                degrees,
                ..identity
            }),
            Self::Brightness => Adjustment::AdjustBrightness { factor }.into(),
            Self::Color => Adjustment::AdjustSaturation { factor }.into(),
            Self::Contrast => Adjustment::AdjustContrast { factor }.into(),
            Self::Sharpness => Step::AdjustSharpness { factor },
            Self::Posterize => Adjustment::Posterize { bits }.into(),
            Self::Solarize => Adjustment::Solarize {
                threshold: strengths.threshold as f32,
            }
            .into(),
            Self::AutoContrast => Adjustment::Autocontrast.into(),
            Self::Equalize => Step::EQUALIZE,
            Self::Invert => Adjustment::Invert.into(),
        }
    }
}
