//! Decodes regions of indexed JPEGs with the shaders in `shaders/jpeg`, to the CPU decoder's bytes.

mod crop;
mod dispatch;
mod job;
mod kernels;
mod record;
#[cfg(test)]
mod tests;

pub(super) use crop::Crop;
pub(super) use dispatch::{Buffers, Dispatches};
pub(super) use job::{Gather, Job, Places};
pub(super) use kernels::{Kernels, Tuning};
#[cfg(test)]
pub(super) use kernels::{decoding_source, gathering_source};
pub(super) use record::{Contents, QUAD, Record, Shape};
