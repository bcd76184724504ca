//! What is done to each pixel by itself.

mod hue;
mod linear;
mod noise;
mod pointwise;
mod program;
mod statistics;

pub(super) use self::linear::Linear;
pub(super) use self::program::{ColourProgram, Instructions};
pub(super) use self::statistics::Totals;
