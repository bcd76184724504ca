//! timm's transforms, and the step that each makes of a magnitude.

use crate::augment::steps::{Adjustment, AffineStep, Step};
use crate::image::Size;
use crate::pipeline::random::Rng;

/// The names are timm's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum TimmTransform {
    AutoContrast,
    Equalize,
    Invert,
    Rotate,
    ShearX,
    ShearY,
    TranslateXRel,
    TranslateYRel,
    Posterize,
    PosterizeIncreasing,
    PosterizeOriginal,
    Solarize,
    SolarizeIncreasing,
    SolarizeAdd,
    Color,
    ColorIncreasing,
    Contrast,
    ContrastIncreasing,
    Brightness,
    BrightnessIncreasing,
    Sharpness,
    SharpnessIncreasing,
    Desaturate,
    GaussianBlur,
    GaussianBlurRand,
}

impl TimmTransform {
    /// Returns the version of this transform that gets stronger as the magnitude grows.
    pub fn increasing(self) -> Self {
        match self {
            Self::Posterize | Self::PosterizeOriginal => Self::PosterizeIncreasing,
            Self::Solarize => Self::SolarizeIncreasing,
            Self::Color => Self::ColorIncreasing,
            Self::Contrast => Self::ContrastIncreasing,
            Self::Brightness => Self::BrightnessIncreasing,
            Self::Sharpness => Self::SharpnessIncreasing,
            other => other,
        }
    }

    /// Draws a sign, and returns the transform's step.
    ///
    /// `level` is a tenth of the magnitude. `shift` is the shift at level 1, as a share of the
    /// side. A warp takes its filter and fill from `identity`.
    pub fn draw(
        self,
        level: f64,
        shift: f64,
        image: Size,
        identity: AffineStep,
        rng: &mut Rng,
    ) -> Step {
        use TimmTransform::*;
        let signed = if rng.chance(0.5) { -level } else { level };
        let factor = match self {
            Color | Contrast | Brightness | Sharpness => 0.1 + 1.8 * level,
            Desaturate => (0.5 - 0.5 * level).max(0.0),
            _ => (1.0 + 0.9 * signed).max(0.1),
        } as f32;
        let shear = (0.3 * signed).atan().to_degrees();
        let shifted = |side: usize| shift * signed * side as f64;
        let bits = (4.0 * level) as usize;
        let levels = (256.0 * level).floor().min(256.0);
        match self {
            AutoContrast => Adjustment::Autocontrast.into(),
            Equalize => Step::EQUALIZE,
            Invert => Adjustment::Invert.into(),
            Rotate => Step::PillowAffine(AffineStep {
                degrees: 30.0 * signed,
                ..identity
            }),
            ShearX => Step::PillowAffine(AffineStep {
                shear_x: shear,
                about_corner: true,
                ..identity
            }),
            ShearY => Step::PillowAffine(AffineStep {
                shear_y: shear,
                about_corner: true,
                ..identity
            }),
            TranslateXRel => Step::PillowAffine(AffineStep {
                translate_x: shifted(image.width),
                ..identity
            }),
            TranslateYRel => Step::PillowAffine(AffineStep {
                translate_y: shifted(image.height),
                ..identity
            }),
            Posterize => keep_bits(bits),
            PosterizeIncreasing => keep_bits(4usize.saturating_sub(bits)),
            PosterizeOriginal => keep_bits(4 + bits),
            Solarize => solarize_from(levels),
            SolarizeIncreasing => solarize_from(256.0 - levels),
            SolarizeAdd => {
                let added_levels = (110.0 * level).floor().min(128.0);
                Adjustment::SolarizeAdd {
                    amount: (added_levels / 255.0) as f32,
                }
                .into()
            }
            Color | ColorIncreasing | Desaturate => Adjustment::AdjustSaturation { factor }.into(),
            Contrast | ContrastIncreasing => Adjustment::AdjustContrast { factor }.into(),
            Brightness | BrightnessIncreasing => Adjustment::AdjustBrightness { factor }.into(),
            Sharpness | SharpnessIncreasing => Step::AdjustSharpness { factor },
            GaussianBlur => Step::PillowBlur {
                sigma: 0.1 + 1.9 * level.min(1.0),
            },
            GaussianBlurRand => Step::PillowBlur {
                sigma: 0.1 + (2.0 * level.min(1.0) - 0.1) * rng.unit(),
            },
        }
    }
}

fn keep_bits(bits: usize) -> Step {
    Adjustment::KeepBits { bits: bits.min(8) }.into()
}

/// Returns the step that inverts this 8-bit level and all above it.
fn solarize_from(first_level: f64) -> Step {
    // Half a level lower, to take in the values that would round up to it.
    Adjustment::Solarize {
        threshold: ((first_level - 0.5) / 255.0) as f32,
    }
    .into()
}
