//! Turns the bytes of an image file into pixels, at once or on demand. The format is taken from the
//! content.

mod allocation;
pub(crate) mod baseline;
mod decoded;
mod decoder;
mod demands;
mod formats;
mod indexes;
mod jpeg;
mod lazy;
mod metadata;
mod options;
mod pillow;
mod raster;
mod refusals;
#[cfg(test)]
mod tests;

pub(crate) use self::baseline::IndexedJpeg;
#[cfg(fuzzing)]
pub use self::baseline::exercise_jpeg;
pub(crate) use self::decoded::{Decoded, FileBytes};
pub(crate) use self::decoder::{Decoder, Indexed, index_baseline};
pub(crate) use self::lazy::{Checked, LazyImage};
pub(crate) use self::metadata::orientation::Turned;
pub use self::options::{Decode, Placement};
pub(crate) use self::pillow::check_agrees_with_pillow;
pub(crate) use self::raster::conform;
#[cfg(feature = "parquet")]
pub(crate) use self::refusals::guarded;
