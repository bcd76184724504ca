//! Lists a folder on disk.

use std::collections::BTreeSet;
use std::ffi::OsStr;
use std::path::Path;

use walkdir::WalkDir;

use super::{Entry, Inventory, Place};
use crate::error::{Error, Result};
use crate::sources::listing::{has_image_extension, is_litter, name_of};

/// A folder with more files than this is no folder of splits or of classes, and may have millions.
const MOST_FILES_BESIDE_SUBFOLDERS: usize = 1000;

/// None, if the folder cannot be read.
pub(super) fn subfolders(folder: &Path) -> BTreeSet<String> {
    let mut names = BTreeSet::new();
    let mut files = 0;
    for entry in std::fs::read_dir(folder).into_iter().flatten().flatten() {
        let Ok(kind) = entry.file_type() else { continue };
        if kind.is_dir() || kind.is_symlink() && entry.path().is_dir() {
            names.insert(name_of(entry.file_name().as_ref()));
            continue;
        }
        files += 1;
        if files > MOST_FILES_BESIDE_SUBFOLDERS {
            break;
        }
    }
    names
}

/// Every file at any depth is given as an image.
pub(super) fn list(root: &Path, is_skipped: impl Fn(&str) -> bool) -> Result<Inventory> {
    std::fs::read_dir(root).map_err(|cause| Error::io(root, format!("cannot open the folder: {cause}")))?;
    let is_left_out = |name: &OsStr| is_litter(name) || name.to_str().is_some_and(&is_skipped);
    let walk = WalkDir::new(root).min_depth(1).follow_links(true).into_iter();
    let mut inventory = Inventory::default();
    for found in walk.filter_entry(|entry| !is_left_out(entry.file_name())) {
        let path = match found {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(entry) => {
                if entry.file_type().is_dir() {
                    inventory.folders.extend(entry.path().strip_prefix(root).ok().map(name_of));
                }
                continue;
            }
            // A link back to a parent adds no file that is not listed already.
            Err(cause) if cause.loop_ancestor().is_some() => continue,
            Err(cause) => match cause.path() {
                Some(path) if path.file_name().is_some_and(is_left_out) => continue,
                // A broken link to an image is one bad sample. One to a folder could hide many.
                Some(path) if has_image_extension(path) => path.to_owned(),
                path => {
                    let reason = cause.io_error().map_or_else(|| cause.to_string(), ToString::to_string);
                    return Err(Error::io(path.unwrap_or(root), format!("cannot be listed: {reason}")));
                }
            },
        };
        inventory.images.extend(path.strip_prefix(root).ok().map(entry_at));
    }
    Ok(inventory)
}

fn entry_at(relative: &Path) -> Entry {
    match relative.to_str() {
        Some(name) if cfg!(unix) => Entry { name: name.into(), place: Place::Named },
        Some(_) => Entry { name: name_of(relative).into(), place: Place::Named },
        None => Entry { name: name_of(relative).into(), place: Place::Path(Box::new(relative.into())) },
    }
}
