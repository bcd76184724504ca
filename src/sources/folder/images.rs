//! Decides which of a tree's files are its images, so that none is left out without a word.

use std::collections::{BTreeMap, HashSet};
use std::ops::Range;
use std::path::Path;

use image::ImageFormat;

use super::labels::LAYOUT;
use super::{FolderOptions, litter};
use crate::error::{Error, Result};
use crate::sources::listing::{has_archive_extension, has_data_extension, has_unsupported_extension};
use crate::sources::side_by_side::side_by_side;
use crate::sources::tree::{Entry, Inventory, NameEncoding, Root, Tree};

/// DICOM's is the last to end.
const SIGNATURE_BYTES: u64 = 132;
/// There may be a million annotations, so of each kind only so many are looked into, unless one is an image.
const ANNOTATIONS_SAMPLED: usize = 64;
const FILES_WORTH_A_THREAD: usize = 256;

#[derive(Clone, Copy, PartialEq)]
enum Content {
    Image,
    /// An image of an unsupported kind, or a file that cannot be opened.
    Unreadable,
    Other,
}

/// With the images in the order of their names.
pub(super) fn list(root: &Root, options: &FolderOptions) -> Result<(Tree, Inventory)> {
    let (tree, mut inventory) = root.list(options.skips_litter != Some(false))?;
    sort(&mut inventory.images);
    sort(&mut inventory.other_files);
    let unsupported = add_images_by_content(&tree, &mut inventory, options.reads_any_extension)?;
    if inventory.images.is_empty() {
        return Err(Error::invalid(why_empty(&tree, &inventory, &unsupported)));
    }
    if let Some([twice, _]) = inventory.images.array_windows().find(|[a, b]| a.name == b.name) {
        let cure = if tree.is_archive() { "unpack the archive" } else { "rename one" };
        return Err(Error::data(format!("two files are named {}: {cure}", twice.name)));
    }
    if !options.skips_unsupported {
        check_none_is_left_out(&tree, &inventory, &unsupported)?;
    }
    if options.skips_litter != Some(false) {
        litter::remove(&mut inventory, options.skips_litter == Some(true))?;
    }
    Ok((tree, inventory))
}

fn sort(files: &mut [Entry]) {
    files.sort_unstable_by(|a, b| a.name.cmp(&b.name));
}

/// Returns the files that may be images, and cannot be read.
fn add_images_by_content(tree: &Tree, inventory: &mut Inventory, any: Option<bool>) -> Result<Vec<Entry>> {
    let is_unsupported = |file: &mut Entry| has_unsupported_extension(file.as_path());
    let mut unsupported: Vec<_> = inventory.other_files.extract_if(.., is_unsupported).collect();
    let candidates = match any {
        Some(true) => inventory.other_files.iter().collect(),
        Some(false) => Vec::new(),
        None => likely_images(tree, inventory),
    };
    let read =
        |share: Range<usize>| Ok(candidates[share].iter().map(|file| content_of(tree, file)).collect());
    let contents = side_by_side(candidates.len(), FILES_WORTH_A_THREAD, read)?;
    let mut images = Vec::new();
    for (&file, content) in candidates.iter().zip(contents) {
        match content {
            Content::Image => images.push(file.clone()),
            Content::Unreadable => unsupported.push(file.clone()),
            Content::Other => {}
        }
    }
    inventory.images.append(&mut images);
    sort(&mut inventory.images);
    Ok(unsupported)
}

/// Those of the other files that are worth a look.
fn likely_images<'a>(tree: &Tree, inventory: &'a Inventory) -> Vec<&'a Entry> {
    let mut by_extension = BTreeMap::<_, Vec<_>>::new();
    for file in &inventory.other_files {
        by_extension.entry(file.as_path().extension()).or_default().push(file);
    }
    let mut likely = Vec::new();
    for files in by_extension.into_values() {
        let mut sample = files.iter().step_by(files.len().div_ceil(ANNOTATIONS_SAMPLED));
        if !has_data_extension(files[0].as_path())
            || sample.any(|file| content_of(tree, file) != Content::Other)
        {
            likely.extend(files);
        }
    }
    likely.retain(|file| !litter::is_backup(&file.name, inventory));
    likely
}

/// Only signatures that no text has count: a note may well begin with "P1" or "BM".
fn content_of(tree: &Tree, file: &Entry) -> Content {
    let Ok(start) = tree.read_start(file, SIGNATURE_BYTES) else {
        let may_be_an_image = !has_data_extension(file.as_path()) && !tree.is_loose_link(file);
        return if may_be_an_image { Content::Unreadable } else { Content::Other };
    };
    let has = |at: usize, signature: &[u8]| start.get(at..).is_some_and(|rest| rest.starts_with(signature));
    match image::guess_format(&start) {
        // A DICOM file may begin as a TIFF does.
        _ if has(128, b"DICM") || has(4, b"ftypheic") || has(4, b"ftypavif") => Content::Unreadable,
        Ok(
            ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::Gif | ImageFormat::WebP | ImageFormat::Tiff,
        ) => Content::Image,
        Ok(ImageFormat::Bmp) if has(6, &[0; 4]) => Content::Image,
        _ => Content::Other,
    }
}

fn why_empty(tree: &Tree, inventory: &Inventory, unsupported: &[Entry]) -> String {
    let archive = inventory.other_files.iter().find(|file| has_archive_extension(file.as_path()));
    let cure = match (archive, unsupported.first()) {
        (Some(archive), _) if tree.is_archive() => format!("it holds {}, so unpack it first", archive.name),
        (Some(archive), _) => format!(
            "it holds {}: open or unpack that or, if it is a shard, read it with Shards as a webdataset",
            archive.name
        ),
        (None, Some(image)) => format!("{} is of a kind that cannot be read, so convert it", image.name),
        (None, None) if tree.is_archive() && inventory.other_files.is_empty() => {
            "the archive has no such folder, or it is empty".to_owned()
        }
        (None, None) => LAYOUT.to_owned(),
    };
    format!("there are no images in the folder: {cure}")
}

fn check_none_is_left_out(tree: &Tree, inventory: &Inventory, unsupported: &[Entry]) -> Result<()> {
    let refuse = |file: &Entry, what: &str| {
        let option = "turn on the skip_unsupported option";
        Err(Error::invalid(format!("{} is {what} or, to leave such files out, {option}", file.name)))
    };
    if !unsupported.is_empty() {
        // A camera writes a JPEG beside each raw file, and converting leaves the original.
        let converted: HashSet<_> = inventory.images.iter().map(|image| stem_of(&image.name)).collect();
        if let Some(image) = unsupported.iter().find(|image| !converted.contains(stem_of(&image.name))) {
            return refuse(image, "a file or a kind of image that cannot be read: convert it");
        }
    }
    for file in &inventory.other_files {
        if has_archive_extension(file.as_path()) && may_hold_more_images(tree, file, inventory) {
            return refuse(file, "an archive, whose images would be left out: unpack it");
        }
        if tree.is_loose_link(file) && !has_data_extension(file.as_path()) {
            return refuse(file, "a link to no file in the archive: pack with tar --dereference");
        }
    }
    Ok(())
}

/// The path without its extension.
fn stem_of(name: &str) -> &str {
    Path::new(name).extension().map_or(name, |extension| &name[..name.len() - extension.len() - 1])
}

/// A download often still lies beside what was unpacked from it.
fn may_hold_more_images(tree: &Tree, archive: &Entry, inventory: &Inventory) -> bool {
    let stem = stem_of(&archive.name).trim_end_matches(".tar");
    if has_data_extension(stem.as_ref()) {
        return false;
    }
    // Only a zip on disk is quick to look into.
    let is_zip = tree.read_start(archive, 2).is_ok_and(|start| start == b"PK");
    if is_zip && !tree.is_archive() {
        let listed = Root::open(&tree.path(archive), NameEncoding::Unknown).and_then(|zip| zip.list(true));
        let Ok((_, inner)) = listed else { return true };
        let is_unpacked = |image: &Entry| {
            let path = format!("/{stem}/{}", image.name);
            let beside = archive.as_path().with_file_name(&*image.name);
            path.match_indices('/').any(|(slash, _)| inventory.has_image(&path[slash + 1..]))
                || inventory.has_image(&beside.to_string_lossy())
        };
        let holds_archives = inner.other_files.iter().any(|file| has_archive_extension(file.as_path()));
        return holds_archives || !inner.images.iter().all(is_unpacked);
    }
    // `n01.tar` is unpacked if it lies in the folder `n01`, or beside it.
    let (folder, own_name) = stem.rsplit_once('/').unwrap_or(("", stem));
    let is_in_its_folder =
        tree.root.join(folder).ends_with(own_name) && (folder.is_empty() || inventory.has_images_in(folder));
    !is_in_its_folder && !inventory.has_images_in(stem)
}
