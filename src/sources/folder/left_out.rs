//! Refuses a folder that has images which its listing would leave out without a word.

use std::collections::HashSet;
use std::path::Path;

use crate::error::{Error, Result};
use crate::sources::file_kinds::{has_archive_extension, has_data_extension};
use crate::sources::tree::{FileEntry, FileListing, Litter, NameEncoding, Root};

/// Looks for `unsupported` images, inner archives and broken links. The listing must be sorted.
pub(super) fn check(listing: &FileListing, unsupported: &[FileEntry]) -> Result<()> {
    if let Some(image) = first_unconverted(listing, unsupported) {
        return Err(refusal(
            image,
            "a file or a kind of image that cannot be read: convert it",
        ));
    }
    for file in &listing.other_files {
        if has_archive_extension(file) && may_hold_more_images(listing, file) {
            return Err(refusal(
                file,
                "an archive, whose images would be left out: unpack it",
            ));
        }
        if listing.tree.is_broken_link(file) && !has_data_extension(file) {
            return Err(refusal(
                file,
                "a link to no file in the archive: pack with tar --dereference",
            ));
        }
    }
    Ok(())
}

fn refusal(file: &FileEntry, what: &str) -> Error {
    Error::invalid(format!(
        "{} is {what} or, to leave such files out, turn on the skip_unsupported option",
        file.name
    ))
}

/// Finds an unsupported image that has no readable one of the same stem. A camera writes a JPEG
/// beside each raw file, and converting leaves the original.
fn first_unconverted<'a>(
    listing: &FileListing,
    unsupported: &'a [FileEntry],
) -> Option<&'a FileEntry> {
    if unsupported.is_empty() {
        return None;
    }
    let readable: HashSet<_> = listing
        .images
        .iter()
        .map(|image| without_extension(&image.name))
        .collect();
    unsupported
        .iter()
        .find(|image| !readable.contains(without_extension(&image.name)))
}

fn without_extension(name: &str) -> &str {
    match Path::new(name).extension() {
        Some(extension) => &name[..name.len() - extension.len() - 1],
        None => name,
    }
}

/// Whether an archive may hold images that the listing lacks. A download often still lies beside
/// what was unpacked from it, and then does no harm.
fn may_hold_more_images(listing: &FileListing, archive: &FileEntry) -> bool {
    let tree = &listing.tree;
    let stem = without_extension(&archive.name).trim_end_matches(".tar");
    // `labels.csv.gz` and `model.pth.tar` say what they hold.
    if has_data_extension(stem) {
        return false;
    }
    // Only a zip on disk is quick to look into.
    if tree.is_on_disk()
        && tree
            .read_start(archive, 2)
            .is_ok_and(|start| start == b"PK")
    {
        return zip_holds_more_images(listing, archive, stem);
    }
    // `n01.tar` counts as unpacked if it lies in a folder `n01` that has images, or beside one.
    let (folder, own_name) = stem.rsplit_once('/').unwrap_or(("", stem));
    let folder_has_its_name = tree.root.join(folder).ends_with(own_name);
    let folder_has_images = folder.is_empty() || listing.has_images_in(folder);
    let is_unpacked = (folder_has_its_name && folder_has_images) || listing.has_images_in(stem);
    !is_unpacked
}

fn zip_holds_more_images(listing: &FileListing, zip: &FileEntry, stem: &str) -> bool {
    let Ok(root) = Root::open(&listing.tree.path(zip), NameEncoding::Unknown) else {
        return true;
    };
    let Ok(inner) = root.list(Litter::Skip) else {
        return true;
    };
    if inner.other_files.iter().any(has_archive_extension) {
        return true;
    }
    let is_unpacked = |image: &FileEntry| {
        let beside_zip = zip.as_path().with_file_name(&*image.name);
        if listing.has_image(&beside_zip.to_string_lossy()) {
            return true;
        }
        // It may be in a folder of the zip's name, and its first folders may have been dropped.
        let path = format!("/{stem}/{}", image.name);
        path.match_indices('/')
            .any(|(slash, _)| listing.has_image(&path[slash + 1..]))
    };
    !inner.images.iter().all(is_unpacked)
}
