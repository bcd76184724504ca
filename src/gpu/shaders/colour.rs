//! Turns a plan's colour instructions into calls of the functions in `shaders/colour.wgsl`.

use super::job::{self, Instruction, edges};
use crate::augment::{Colour, Erasure, Statistic};

/// Declares the functions, so that each one's number and name cannot get out of step.
macro_rules! functions {
    ($($name:ident),*) => {
        #[expect(non_camel_case_types, reason = "they are the names in WGSL")]
        enum ColourFunction {
            $($name),*
        }

        /// The name of the function for each `Instruction::kind`.
        pub(super) const FUNCTIONS: &[&str] = &[$(stringify!($name)),*];
    };
}

functions!(
    linear,
    linear_unclamped,
    saturation,
    hue,
    blend_with_grey,
    solarize,
    posterize,
    look_up,
    erase,
    erase_with_noise,
    solarize_add,
    keep_bits,
    add_noise,
    users_colour
);

impl From<&Colour> for Instruction {
    fn from(colour: &Colour) -> Self {
        use ColourFunction::*;
        // Most functions have one argument, which goes in `scale`.
        let call = |function: ColourFunction, amount| Self {
            kind: function as u32,
            scale: [amount; 3],
            ..Self::default()
        };
        match *colour {
            Colour::Linear {
                scale,
                bias,
                clamp: true,
            } => Self {
                scale,
                bias,
                ..call(linear, 0.0)
            },
            Colour::Linear {
                scale,
                bias,
                clamp: false,
            } => Self {
                scale,
                bias,
                ..call(linear_unclamped, 0.0)
            },
            Colour::Saturation(factor) => call(saturation, factor),
            Colour::Hue(turns) => call(hue, turns),
            Colour::BlendWithGrey(factor) => call(blend_with_grey, factor),
            Colour::Solarize(threshold) => call(solarize, threshold),
            Colour::Posterize(levels) => call(posterize, levels),
            Colour::SolarizeAdd(amount) => call(solarize_add, amount),
            Colour::KeepBits(spacing) => call(keep_bits, spacing),
            Colour::Noise {
                mean,
                sigma,
                seed,
                width,
            } => Self {
                bias: [mean; 3],
                word: seed,
                rect: [0, 0, width, 0],
                ..call(add_noise, sigma)
            },
            Colour::Erase(rect, Erasure::Value(bias)) => Self {
                bias,
                rect: edges(rect),
                ..call(erase, 0.0)
            },
            Colour::Erase(rect, Erasure::Noise(word)) => Self {
                word,
                rect: edges(rect),
                ..call(erase_with_noise, 0.0)
            },
            // No field holds four floats, so the numbers run on into `bias`.
            Colour::Wgsl {
                id,
                numbers: [x, y, z, w],
                size,
                is_grey,
            } => Self {
                scale: [x, y, z],
                bias: [w, f32::from(is_grey), 0.0],
                word: id,
                rect: edges(size.as_rect()),
                ..call(users_colour, 0.0)
            },
            // `shaders/resolve.wgsl` fills in the other arguments, once the statistic is known.
            Colour::Measured(
                Statistic::ChannelContrast(factor) | Statistic::GreyContrast(factor),
            ) => call(linear, factor),
            Colour::Measured(Statistic::Autocontrast) => call(linear, 0.0),
            Colour::Measured(Statistic::Equalize) => call(look_up, 0.0),
        }
    }
}

/// Returns the `kind` of the job that takes the instruction's statistic, if it needs one.
pub(crate) fn statistic_kind(colour: &Colour) -> Option<u32> {
    let Colour::Measured(statistic) = colour else {
        return None;
    };
    let kind = match statistic {
        Statistic::ChannelContrast(_) => job::MEASURE_CHANNEL_CONTRAST,
        Statistic::GreyContrast(_) => job::MEASURE_GREY_CONTRAST,
        Statistic::Autocontrast => job::MEASURE_AUTOCONTRAST,
        Statistic::Equalize => job::MEASURE_EQUALIZE,
    };
    Some(kind)
}
