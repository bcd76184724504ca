//! Paths as users write them.

use std::path::{Path, PathBuf};

use crate::error::secrets::is_url;
use crate::error::{Error, Result};

/// Replaces a leading `~` with the home folder, as a shell would have.
pub(crate) fn expand_home(path: &Path) -> PathBuf {
    match (path.strip_prefix("~"), std::env::home_dir()) {
        (Ok(rest), Some(home)) => home.components().chain(rest.components()).collect(),
        _ => path.to_owned(),
    }
}

/// Turns a user's path into one to write to. A URL is refused, since it would make a local folder
/// named `s3:`.
pub(crate) fn output_path(path: &Path) -> Result<PathBuf> {
    if is_url(&path.to_string_lossy()) {
        let reason = "it is a URL, and feedline writes only local files: \
                      give a local path, or mount the bucket";
        return Err(Error::invalid(reason).with_file(path));
    }
    Ok(expand_home(path))
}
