//! Huffman-decodes the segments of a region into blocks of coefficients, several at once.

pub(super) mod bands;
pub(super) mod jobs;
#[cfg(target_arch = "x86_64")]
pub(super) mod lanes;
mod step;
pub(super) mod tables;
