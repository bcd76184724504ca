//! Where feedline may write unasked, and how much.

mod cache_folder;
mod file_system;

use std::path::{Path, PathBuf};

pub(crate) use self::cache_folder::{CacheFolder, private_file, private_folder};
pub(crate) use self::file_system::{largest_file, name_of_writers, spare_bytes};

/// Replaces a leading `~` with the home folder, as a shell would have.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.components().chain(rest.components()).collect(),
        _ => path.to_owned(),
    }
}
