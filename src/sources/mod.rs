//! Where samples come from.
//!
//! There are four kinds of source: `folder`, `manifest` (a label list), `shards` and `array`. The
//! first two read their files through `tree`, which makes a folder, a zip, a tar and a bucket look
//! alike, and number their classes with `classes`. All that is on a server is read by `remote`.

mod array;
mod classes;
mod file_kinds;
pub(crate) mod files;
mod folder;
mod location;
mod manifest;
mod names;
#[cfg(feature = "remote")]
mod remote;
mod shards;
mod split_names;
mod tar_format;
mod threads;
mod tree;

pub use array::ImageArray;
pub use folder::{FolderOptions, ImageFolder, Splits};
pub use location::Location;
pub use manifest::{BoxFormat, Column, FieldType, Manifest, ManifestWithFields};
#[cfg(feature = "remote")]
pub use remote::Remote;
pub use shards::{Fields, Shard, Shards, TfRecordWriter};
