//! Where feedline writes, and how much it may write unasked.

mod cache_folder;
mod file_system;
pub(crate) mod mirror;
mod paths;

pub(crate) use self::cache_folder::{CacheFolder, mark_as_used, private_file, private_folder};
pub(crate) use self::file_system::{largest_file, name_of_writers, spare_bytes};
pub(crate) use self::paths::{expand_home, output_path};
