//! Turns a plan's colour instructions into calls of the functions in `shaders/colour`.

use super::job::{self, Instruction, edges};
use crate::augment::{
    ClaheTiles, Colour, ColourSpace, EqualizeTable, Erasure, HoleFill, Statistic,
};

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
    solarize_add,
    keep_bits,
    gamma,
    shift_hsv,
    pick,
    grey_by_rank,
    enter_lab,
    leave_lab,
    enter_luma,
    leave_luma,
    look_up_tiles,
    erase,
    erase_with_noise,
    add_noise,
    cut_holes,
    users_colour
);

/// The functions from this one on depend on the place in the output, so they never run before a
/// sampler.
pub(super) const FIRST_PLACED: usize = ColourFunction::erase as usize;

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
            Colour::Gamma(exponent) => call(gamma, exponent),
            Colour::ShiftHsv {
                hue: turns,
                saturation: more,
                value,
            } => Self {
                scale: [turns, more, value],
                ..call(shift_hsv, 0.0)
            },
            Colour::Pick([red, green, blue]) => Self {
                rect: [red, green, blue, 0].map(|channel| channel as u32),
                ..call(pick, 0.0)
            },
            Colour::GreyByRank(scale) => Self {
                scale,
                ..call(grey_by_rank, 0.0)
            },
            Colour::Enter(ColourSpace::Lab) => call(enter_lab, 0.0),
            Colour::Leave(ColourSpace::Lab) => call(leave_lab, 0.0),
            Colour::Enter(ColourSpace::Luma) => call(enter_luma, 0.0),
            Colour::Leave(ColourSpace::Luma) => call(leave_luma, 0.0),
            Colour::Noise {
                mean,
                sigma,
                seed,
                width,
                is_shared,
            } => Self {
                bias: [mean; 3],
                word: seed,
                rect: [0, 0, width, is_shared.into()],
                ..call(add_noise, sigma)
            },
            // Lowering puts the place of the holes' constants in the first word of `rect`.
            Colour::Holes(ref holes) => {
                let (fill, bias) = match holes.fill {
                    HoleFill::Constant(colour) => (job::HOLE_CONSTANT, colour),
                    HoleFill::Noise => (job::HOLE_NOISE, [0.0; 3]),
                    HoleFill::RandomColor => (job::HOLE_RANDOM_COLOUR, [0.0; 3]),
                };
                Self {
                    bias,
                    word: holes.seed,
                    rect: [0, fill, holes.size.width as u32, holes.size.height as u32],
                    ..call(cut_holes, 0.0)
                }
            }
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
            Colour::Measured(Statistic::MeanBrightness {
                contrast,
                brightness,
            }) => Self {
                bias: [brightness; 3],
                ..call(linear, contrast)
            },
            Colour::Measured(Statistic::Equalize { table, first_only }) => Self {
                rect: [table_kind(table), first_only.into(), 0, 0],
                ..call(look_up, 0.0)
            },
            Colour::Measured(Statistic::Clahe(ClaheTiles {
                grid,
                tile,
                most_count,
            })) => Self {
                rect: [tile.width, tile.height, grid.width, grid.height].map(|side| side as u32),
                ..call(look_up_tiles, most_count as f32)
            },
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
        Statistic::MeanBrightness { .. } => job::MEASURE_MEAN_BRIGHTNESS,
        Statistic::Equalize { .. } => job::MEASURE_EQUALIZE,
        Statistic::Clahe(_) => job::MEASURE_CLAHE,
    };
    Some(kind)
}

fn table_kind(table: EqualizeTable) -> u32 {
    match table {
        EqualizeTable::Pillow => job::TABLE_PILLOW,
        EqualizeTable::Inclusive => job::TABLE_INCLUSIVE,
        EqualizeTable::OpenCv => job::TABLE_OPENCV,
    }
}
