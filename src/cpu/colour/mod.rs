//! What is done to each pixel by itself.

mod clahe;
mod holes;
mod hue;
mod linear;
mod noise;
mod pointwise;
mod power;
mod program;
mod spaces;
mod statistics;

pub(super) use self::linear::Linear;
pub(super) use self::program::{ColourProgram, Instructions};
pub(super) use self::statistics::Totals;
