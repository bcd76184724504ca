//! Stages that read more than one dataset.

mod concat;
mod flat_map;
mod interleave;
mod mix;
mod switch;
mod zip;

pub(super) use self::concat::Concatenation;
pub(crate) use self::interleave::RecordFile;
