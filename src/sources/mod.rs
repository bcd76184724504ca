//! Where samples come from.

mod array;
mod classes;
pub(crate) mod files;
mod folder;
mod listing;
mod manifest;
mod numbering;
mod shards;
mod side_by_side;
mod splits;
mod tar_format;
mod tree;

pub use array::ImageArray;
pub use folder::{FolderOptions, ImageFolder, Splits};
pub use manifest::{Column, Manifest};
#[cfg(feature = "remote")]
pub use shards::Remote;
pub use shards::{Fields, Location, Shard, Shards, TfRecordWriter};
