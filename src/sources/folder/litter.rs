//! Thumbnails and copies whose names a person might choose too, so that only what lies beside them tells.

use std::collections::HashSet;

use crate::error::{Error, Result};
use crate::sources::tree::{Entry, Inventory};

const THUMBNAIL_FOLDERS: [&str; 3] = ["thumbnails", "Thumbnails", "_thumbs"];
/// What editors, ExifTool and browsers add to a file's name.
const BACKUP_ENDINGS: [&str; 7] = ["~", ".bak", ".orig", "_original", ".tmp", ".part", ".crdownload"];

/// Whether it is `1.jpg.bak` beside `1.jpg`.
pub(super) fn is_backup(name: &str, inventory: &Inventory) -> bool {
    let mut originals = BACKUP_ENDINGS.iter().filter_map(|ending| name.strip_suffix(ending));
    originals.any(|original| inventory.has_image(original))
}

/// With `by_name_alone`, the user has said that whatever has such a name is litter.
pub(super) fn remove(inventory: &mut Inventory, by_name_alone: bool) -> Result<()> {
    let thumbnail_folders: HashSet<_> = inventory
        .folders
        .iter()
        .filter_map(|folder| thumbnail_folder_in(folder))
        .map(str::to_owned)
        .collect();
    if !by_name_alone {
        check_lie_beside_originals(&thumbnail_folders, inventory)?;
    }
    let is_thumbnail = |name: &str| !thumbnail_folders.is_empty() && thumbnail_folder_in(name).is_some();
    let is_litter =
        |image: &Entry| is_thumbnail(&image.name) || is_copy(&image.name, inventory, by_name_alone);
    let mut verdicts = inventory.images.iter().map(is_litter).collect::<Vec<_>>().into_iter();
    inventory.images.retain(|_| verdicts.next() == Some(false));
    inventory.folders.retain(|folder| !is_thumbnail(folder));
    if inventory.images.is_empty() {
        return Err(Error::invalid(format!(
            "all its images look like thumbnails: to list them, {}",
            keep_litter()
        )));
    }
    Ok(())
}

fn keep_litter() -> &'static str {
    "turn off the skip_litter option (in Rust, keep_litter)"
}

/// The start of the path, up to such a folder.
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

/// Beside other folders alone, `thumbnails` may be a class.
fn check_lie_beside_originals(folders: &HashSet<String>, inventory: &Inventory) -> Result<()> {
    if folders.is_empty() {
        return Ok(());
    }
    let with_images: HashSet<_> = inventory.images.iter().map(|image| image.as_path().parent()).collect();
    let is_unclear = |folder: &&String| {
        inventory.has_images_in(folder) && !with_images.contains(&std::path::Path::new(folder).parent())
    };
    let Some(folder) = folders.iter().filter(is_unclear).min() else { return Ok(()) };
    Err(Error::invalid(format!(
        "{folder} may hold copies of other images, or samples of its own: to leave it out, {}; to list it, {}",
        "turn on the skip_litter option",
        keep_litter()
    )))
}

/// Windows Media Player's covers, and Jupyter's copies. `border-checkpoint.jpg` alone is a photo.
fn is_copy(name: &str, inventory: &Inventory, by_name_alone: bool) -> bool {
    let file_name = name.rsplit_once('/').map_or(name, |(_, file_name)| file_name);
    if let Some(rest) = file_name.strip_prefix("AlbumArt") {
        return by_name_alone || rest == "Small.jpg" || rest.starts_with("_{");
    }
    let Some((stem, extension)) = name.rsplit_once('.') else { return false };
    match stem.strip_suffix("-checkpoint") {
        Some(original) => by_name_alone || inventory.has_image(&format!("{original}.{extension}")),
        None => file_name == "Folder.jpg",
    }
}
