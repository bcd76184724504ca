//! The user's cache folder.

use std::fs::{DirBuilder, OpenOptions};
use std::io;
#[cfg(unix)]
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use etcetera::BaseStrategy;

use super::expand_home;
use super::file_system::is_in_memory;

/// A folder for what is safe to lose. Each use has a subfolder of its own.
#[derive(Clone, Debug)]
pub(crate) struct CacheFolder {
    path: PathBuf,
    /// Whether the user named it, and so would want to hear that it cannot be used.
    pub is_chosen: bool,
}

impl CacheFolder {
    /// Finds the folder without touching any file. There is none if `FEEDLINE_CACHE_DIR` is `off`,
    /// or the user has no home.
    pub fn find() -> Option<Self> {
        let chosen = std::env::var_os("FEEDLINE_CACHE_DIR").filter(|value| !value.is_empty());
        let path = match &chosen {
            Some(value) if value == "off" => return None,
            Some(value) => expand_home(value.as_ref()),
            None => etcetera::choose_base_strategy()
                .ok()?
                .cache_dir()
                .join("feedline"),
        };
        // The program may change its working folder later.
        let path = std::path::absolute(path).ok()?;
        Some(Self {
            path,
            is_chosen: chosen.is_some(),
        })
    }

    #[cfg(test)]
    pub fn at(path: &Path) -> Self {
        Self {
            path: path.to_owned(),
            is_chosen: true,
        }
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Makes a subfolder that only this user can enter. The cache folder itself may be one that
    /// others use too, such as `/scratch`, so its permissions are left alone.
    pub fn private_subfolder(&self, name: &str) -> io::Result<PathBuf> {
        let path = self.path.join(name_for_this_user(name));
        private_folder(&path)?;
        if !self.is_chosen && is_in_memory(&path) {
            return Err(io::Error::other(
                "its files would take memory, since it is on no disk",
            ));
        }
        #[cfg(unix)]
        keep_others_out(&path)?;
        Ok(path)
    }
}

fn name_for_this_user(name: &str) -> String {
    #[cfg(unix)]
    return format!("{name}-{}", rustix::process::geteuid().as_raw());
    #[cfg(not(unix))]
    return name.to_owned();
}

/// Fails if the folder is another user's, and otherwise takes all rights from the others.
#[cfg(unix)]
fn keep_others_out(folder: &Path) -> io::Result<()> {
    // If it is a link, what counts is who made the link.
    let owner = folder.symlink_metadata()?.uid();
    // A file server may know this user by another number, which a new file shows.
    let is_ours = owner == rustix::process::geteuid().as_raw()
        || owner == tempfile::tempfile_in(folder)?.metadata()?.uid();
    if !is_ours {
        return Err(io::Error::other(format!(
            "{} belongs to another user",
            folder.display()
        )));
    }
    if folder.metadata()?.mode() & 0o077 != 0 {
        std::fs::set_permissions(folder, PermissionsExt::from_mode(0o700))?;
    }
    Ok(())
}

/// Makes a folder and its missing parents, for their owner alone.
pub(crate) fn private_folder(path: &Path) -> io::Result<()> {
    let mut builder = DirBuilder::new();
    #[cfg(unix)]
    builder.mode(0o700);
    builder.recursive(true).create(path)
}

/// Options that create a missing file, for its owner alone.
pub(crate) fn private_file() -> OpenOptions {
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    options.mode(0o600);
    options.create(true);
    options
}

/// Notes that a file is in use. If that fails, the file only goes sooner.
pub(crate) fn mark_as_used(path: &Path) {
    if let Ok(file) = OpenOptions::new().append(true).open(path) {
        let _ = file.set_modified(SystemTime::now());
    }
}
