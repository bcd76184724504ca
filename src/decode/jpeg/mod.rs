//! The JPEGs that the indexed decoder in `baseline` does not take: unusual ones, and damaged ones.

mod general;
mod repair;
mod salvage;
mod scan_ends;

pub(super) use self::general::{decode, decode_unconverted};
pub(super) use self::repair::{JpegReading, read_or_repair};
