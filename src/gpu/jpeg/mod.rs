//! Decodes regions of indexed JPEGs with the shaders in `shaders/jpeg`, to the CPU decoder's bytes.
//!
//! The host sends a *record*, with the tables and the compressed segments that a region needs.
//! Three kernels then run. `gather` copies the records of resident files to where uploaded ones
//! are, `decode` turns a record into planes of samples, and `paint` turns those into upright
//! pixels.

mod crop;
mod dispatch;
mod job;
mod kernels;
mod record;
#[cfg(test)]
mod tests;

pub(super) use crop::JpegCrop;
pub(super) use dispatch::{JpegBuffers, JpegDispatches, SlabGather};
pub(super) use job::{DecodeJob, DecodeOffsets, GatherJob, QUAD};
pub(super) use kernels::{DecoderTuning, JpegKernels};
#[cfg(test)]
pub(super) use kernels::{decoding_source, gathering_source};
pub(super) use record::{JpegRecord, JpegShape, RecordLayout};
