//! Where samples come from.
//!
//! There are four kinds of source: `folder`, `manifest` (a label list), `shards` and `array`. The
//! first two read their files through `tree`, which makes a folder, a zip and a tar look alike,
//! and number their classes with `classes`.

mod array;
mod classes;
mod file_kinds;
pub(crate) mod files;
mod folder;
mod manifest;
mod names;
mod shards;
mod split_names;
mod tar_format;
mod threads;
mod tree;

pub use array::ImageArray;
pub use folder::{FolderOptions, ImageFolder, Splits};
pub use manifest::{BoxFormat, Column, FieldType, Manifest, ManifestWithFields};
#[cfg(feature = "remote")]
pub use shards::Remote;
pub use shards::{Fields, Location, Shard, Shards, TfRecordWriter};
