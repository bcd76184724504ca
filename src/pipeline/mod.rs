//! The engine: datasets of any element, and the threads that run them. It knows nothing of images.
//!
//! The folders import one way only, in this order: `random`, `profile`, `runtime`, `dataset`.

pub(crate) mod dataset;
pub(crate) mod profile;
pub(crate) mod random;
pub(crate) mod runtime;
