//! timm's operations, and the step that each makes of a magnitude.

use crate::augment::Step;
use crate::augment::colour::Adjustment;
use crate::augment::step::AffineStep;
use crate::image::Size;
use crate::pipeline::random::Rng;

/// The names are timm's.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Change {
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

impl Change {
    /// The same change, made stronger by a greater magnitude.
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

    /// `level` is a tenth of the magnitude. `reach` is the shift at level 1, as a share of the side.
    /// `still` has a warp's filter and fill.
    pub fn step(self, level: f64, reach: f64, image: Size, still: AffineStep, rng: &mut Rng) -> Step {
        use Change::*;
        let signed = if rng.chance(0.5) { -level } else { level };
        let factor = match self {
            Color | Contrast | Brightness | Sharpness => 0.1 + 1.8 * level,
            Desaturate => (0.5 - 0.5 * level).max(0.0),
            _ => (1.0 + 0.9 * signed).max(0.1),
        } as f32;
        let shear = (0.3 * signed).atan().to_degrees();
        let shift = |side: usize| reach * signed * side as f64;
        let (bits, levels) = ((4.0 * level) as usize, (256.0 * level).floor().min(256.0));
        let keep_bits = |bits: usize| Step::Adjust(Adjustment::KeepBits { bits: bits.min(8) });
        // Half a level lower, to take in the values that would round up to it.
        let solarize =
            |first: f64| Step::Adjust(Adjustment::Solarize { threshold: ((first - 0.5) / 255.0) as f32 });
        match self {
            AutoContrast => Step::Adjust(Adjustment::Autocontrast),
            Equalize => Step::Adjust(Adjustment::Equalize),
            Invert => Step::Adjust(Adjustment::Invert),
            Rotate => Step::PillowAffine(AffineStep { degrees: 30.0 * signed, ..still }),
            ShearX => Step::PillowAffine(AffineStep { shear_x: shear, about_corner: true, ..still }),
            ShearY => Step::PillowAffine(AffineStep { shear_y: shear, about_corner: true, ..still }),
            TranslateXRel => Step::PillowAffine(AffineStep { translate_x: shift(image.width), ..still }),
            TranslateYRel => Step::PillowAffine(AffineStep { translate_y: shift(image.height), ..still }),
            Posterize => keep_bits(bits),
            PosterizeIncreasing => keep_bits(4usize.saturating_sub(bits)),
            PosterizeOriginal => keep_bits(4 + bits),
            Solarize => solarize(levels),
            SolarizeIncreasing => solarize(256.0 - levels),
            SolarizeAdd => Step::Adjust(Adjustment::SolarizeAdd {
                amount: ((110.0 * level).floor().min(128.0) / 255.0) as f32,
            }),
            Color | ColorIncreasing | Desaturate => Step::Adjust(Adjustment::AdjustSaturation { factor }),
            Contrast | ContrastIncreasing => Step::Adjust(Adjustment::AdjustContrast { factor }),
            Brightness | BrightnessIncreasing => Step::Adjust(Adjustment::AdjustBrightness { factor }),
            Sharpness | SharpnessIncreasing => Step::AdjustSharpness { factor },
            GaussianBlur => Step::PillowBlur { sigma: 0.1 + 1.9 * level.min(1.0) },
            GaussianBlurRand => Step::PillowBlur { sigma: 0.1 + (2.0 * level.min(1.0) - 0.1) * rng.unit() },
        }
    }
}
