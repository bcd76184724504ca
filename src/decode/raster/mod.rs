//! Turns the values that a file stores into the grey or RGB image that the options ask for.

mod finish;
mod range;
mod stored;

pub(crate) use self::finish::conform;
pub(super) use self::finish::{finish, upright};
pub(super) use self::stored::{Alpha, Raster, Values, chosen_bands};
