//! Removes thumbnails and copies whose names a person might choose too, so that only what lies
//! beside them tells. Names that only a tool gives never get into a listing.

use std::collections::{BTreeSet, HashSet};
use std::path::Path;

use super::options::LitterRule;
use crate::error::{Error, Result};
use crate::sources::tree::{FileEntry, FileListing};

const THUMBNAIL_FOLDERS: [&str; 3] = ["thumbnails", "Thumbnails", "_thumbs"];
/// What editors, ExifTool and browsers add to a file's name.
const BACKUP_ENDINGS: [&str; 7] = [
    "~",
    ".bak",
    ".orig",
    "_original",
    ".tmp",
    ".part",
    ".crdownload",
];
const KEEP_LITTER: &str = "turn off the skip_litter option (in Rust, keep_litter)";

/// Whether a file is a backup beside its original, as `1.jpg.bak` is beside `1.jpg`.
pub(super) fn is_backup(name: &str, listing: &FileListing) -> bool {
    let mut originals = BACKUP_ENDINGS
        .iter()
        .filter_map(|ending| name.strip_suffix(ending));
    originals.any(|original| listing.has_image(original))
}

/// Removes thumbnails and copies from a sorted listing.
pub(super) fn remove(listing: &mut FileListing, rule: LitterRule) -> Result<()> {
    let thumbnail_folders: BTreeSet<_> = listing
        .folders
        .iter()
        .filter_map(|folder| thumbnail_folder_in(folder))
        .collect();
    let has_thumbnails = !thumbnail_folders.is_empty();
    if has_thumbnails && rule != LitterRule::SkipByName {
        check_beside_originals(&thumbnail_folders, listing)?;
    }
    // The first test spares most folders a search of every name.
    let is_thumbnail = |name: &str| has_thumbnails && thumbnail_folder_in(name).is_some();
    let is_litter =
        |image: &&FileEntry| is_thumbnail(&image.name) || is_copy(&image.name, listing, rule);
    let litter: HashSet<_> = listing
        .images
        .iter()
        .filter(is_litter)
        .map(|image| image.name.clone())
        .collect();

    listing.images.retain(|image| !litter.contains(&image.name));
    listing.folders.retain(|folder| !is_thumbnail(folder));
    if listing.images.is_empty() {
        let reason = format!("all its images look like thumbnails: to list them, {KEEP_LITTER}");
        return Err(Error::invalid(reason));
    }
    Ok(())
}

/// Cuts a path after its first folder of thumbnails, if it has one.
fn thumbnail_folder_in(path: &str) -> Option<&str> {
    let mut start = 0;
    for part in path.split('/') {
        if THUMBNAIL_FOLDERS.contains(&part) {
            return Some(&path[..start + part.len()]);
        }
        start += part.len() + 1;
    }
    None
}

/// Refuses a folder of thumbnails that has only other folders beside it, since it may be a class.
fn check_beside_originals(thumbnail_folders: &BTreeSet<&str>, listing: &FileListing) -> Result<()> {
    let with_images: HashSet<_> = listing
        .images
        .iter()
        .map(|image| image.as_path().parent())
        .collect();
    for folder in thumbnail_folders {
        let is_beside_images = with_images.contains(&Path::new(folder).parent());
        if !is_beside_images && listing.has_images_in(folder) {
            return Err(Error::invalid(format!(
                "{folder} may hold copies of other images, or samples of its own: \
                 to leave it out, turn on the skip_litter option; to list it, {KEEP_LITTER}"
            )));
        }
    }
    Ok(())
}

/// Whether an image is one of Windows Media Player's covers, or one of Jupyter's copies.
fn is_copy(name: &str, listing: &FileListing, rule: LitterRule) -> bool {
    let goes_by_name = rule == LitterRule::SkipByName;
    let file_name = name
        .rsplit_once('/')
        .map_or(name, |(_, file_name)| file_name);
    if file_name == "Folder.jpg" {
        return true;
    }
    if let Some(rest) = file_name.strip_prefix("AlbumArt") {
        return goes_by_name || rest == "Small.jpg" || rest.starts_with("_{");
    }
    let Some((stem, extension)) = name.rsplit_once('.') else {
        return false;
    };
    let Some(original) = stem.strip_suffix("-checkpoint") else {
        return false;
    };
    // Without `border.jpg` beside it, `border-checkpoint.jpg` is a photo.
    goes_by_name || listing.has_image(&format!("{original}.{extension}"))
}
