//! Where samples come from.

mod array;
mod classes;
pub(crate) mod files;
mod folder;
mod listing;
mod manifest;
mod shards;
mod side_by_side;
mod tree;

pub use array::ImageArray;
pub use folder::{FolderOptions, ImageFolder};
pub use manifest::Manifest;
#[cfg(feature = "remote")]
pub use shards::Remote;
pub use shards::{Fields, Location, Shard, Shards, TfRecordWriter};
