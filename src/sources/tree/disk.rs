//! Lists a folder on disk.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use super::files::{FileAddress, FileEntry, Tree};
use super::listing::{FileListing, Litter};
use crate::error::{Error, Result};
use crate::sources::file_kinds::{has_data_extension, has_image_extension};
use crate::sources::names::name_of;

/// Returns the names of the folders right under `folder`, or none if it cannot be read.
pub(super) fn subfolders(folder: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let Ok(entries) = fs::read_dir(folder) else {
        return names;
    };
    for entry in entries.flatten() {
        // The type comes with the listing. Only a link costs a call to the file system.
        let Ok(kind) = entry.file_type() else {
            continue;
        };
        if kind.is_dir() || (kind.is_symlink() && entry.path().is_dir()) {
            names.insert(name_of(entry.file_name().as_ref()));
        }
    }
    names
}

/// Lists the files at any depth under `root`, and follows links.
pub(super) fn list(root: &Path, litter: Litter) -> Result<FileListing> {
    let mut listing = FileListing::empty(Tree::on_disk(root)?);
    fs::read_dir(root)
        .map_err(|cause| Error::io(root, format!("cannot open the folder: {cause}")))?;

    let walk = WalkDir::new(root)
        .min_depth(1)
        .follow_links(true)
        .into_iter();
    for found in walk.filter_entry(|entry| !litter.leaves_out(entry.file_name())) {
        let path = match found {
            Ok(entry) if entry.file_type().is_dir() => {
                listing
                    .folders
                    .insert(name_of(relative_to(root, entry.path())));
                continue;
            }
            Ok(entry) if entry.file_type().is_file() => Some(entry.into_path()),
            // Reading a pipe or a device could hang.
            Ok(_) => None,
            Err(cause) => unreadable_image(&cause, root, litter)?,
        };
        if let Some(path) = path {
            listing.add_file(entry_at(relative_to(root, &path)));
        }
    }
    Ok(listing)
}

/// Decides about an entry that the walk could not look at, such as a broken link. Returns its path
/// if it is to be listed as an image, which will be a bad sample.
fn unreadable_image(
    cause: &walkdir::Error,
    root: &Path,
    litter: Litter,
) -> Result<Option<PathBuf>> {
    // A link back to a parent adds no file that is not listed already.
    if cause.loop_ancestor().is_some() {
        return Ok(None);
    }
    if let Some(path) = cause.path() {
        let is_left_out = path.file_name().is_some_and(|name| litter.leaves_out(name));
        let is_link_to_data = has_data_extension(path) && !path.exists();
        if is_left_out || is_link_to_data {
            return Ok(None);
        }
        if has_image_extension(path) {
            return Ok(Some(path.to_owned()));
        }
    }
    // It may be a folder, which could hide any number of images.
    let reason = match cause.io_error() {
        Some(cause) => cause.to_string(),
        None => cause.to_string(),
    };
    Err(Error::io(
        cause.path().unwrap_or(root),
        format!("cannot be listed: {reason}"),
    ))
}

fn relative_to<'a>(root: &Path, path: &'a Path) -> &'a Path {
    path.strip_prefix(root).unwrap_or(path)
}

fn entry_at(relative: &Path) -> FileEntry {
    match relative.to_str() {
        // On Unix the path is the name already, which saves work on each of millions of files.
        Some(name) if cfg!(unix) => FileEntry {
            name: name.into(),
            address: FileAddress::Name,
        },
        Some(_) => FileEntry {
            name: name_of(relative).into(),
            address: FileAddress::Name,
        },
        None => {
            let address = FileAddress::Path(Box::new(relative.into()));
            FileEntry {
                name: name_of(relative).into(),
                address,
            }
        }
    }
}
