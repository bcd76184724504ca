//! The starts of pipelines.

pub mod array;
mod buffer;
pub mod folder;
mod location;
pub mod manifest;
pub mod rows;
pub mod sequence;
pub mod shards;
