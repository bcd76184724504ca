//! The engine: data sets of any element, and the threads that run them.

pub(crate) mod dataset;
pub(crate) mod profile;
pub(crate) mod random;
pub(crate) mod runtime;
