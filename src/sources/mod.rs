//! Where samples come from.

mod array;
mod files;
mod folder;
mod listing;
mod manifest;
mod shards;
mod zipped;

pub use array::ImageArray;
pub use folder::ImageFolder;
pub use manifest::Manifest;
#[cfg(feature = "remote")]
pub use shards::Remote;
pub use shards::{Fields, Location, Shard, Shards, TfRecordWriter};
