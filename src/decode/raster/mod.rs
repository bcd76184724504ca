//! Turns the values that a file stores into the grey or RGB image that the options ask for.
//!
//! An image that the plain reading would leave blank or dark is shown as its file says, or else
//! refused with the option that cures it. `range.rs` and `alpha.rs` decide that.

mod alpha;
mod finish;
mod range;
mod render;
mod stored;

pub(crate) use self::finish::conform;
pub(super) use self::finish::{finish, upright};
pub(super) use self::render::chosen_bands;
pub(super) use self::stored::{Alpha, Raster, RasterValues, StatedDepth};
