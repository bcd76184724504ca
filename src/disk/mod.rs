//! Where feedline writes, and how much it may write unasked.

mod cache_folder;
mod file_system;
mod paths;

pub(crate) use self::cache_folder::{CacheFolder, private_file, private_folder};
pub(crate) use self::file_system::{largest_file, name_of_writers, spare_bytes};
pub(crate) use self::paths::{expand_home, output_path};
