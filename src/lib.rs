//! An input pipeline for image-classification trainers.

mod dataset;
mod error;
mod profile;
mod random;
mod runtime;

pub use crate::dataset::{Checkpoint, Dataset, DiskCache, Iter, Mark, ShardPolicy, Source};
pub use crate::error::{Error, ErrorKind, Result};
pub use crate::profile::{Profiler, Report, Span, StageReport};
pub use crate::random::Rng;
pub use crate::runtime::{Amount, Auto};
