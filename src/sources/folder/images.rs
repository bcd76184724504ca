//! Decides which of a folder's files are its images.

use std::collections::BTreeMap;

use super::layout::USUAL_LAYOUT;
use super::options::{FolderOptions, LitterRule, OtherExtensions};
use super::{left_out, litter};
use crate::error::{Error, Result};
use crate::sources::file_kinds::{
    FileSignature, SIGNATURE_BYTES, has_archive_extension, has_data_extension,
    has_unsupported_extension, signature_of,
};
use crate::sources::threads::{map_in_parallel, map_over_the_network};
use crate::sources::tree::{FileEntry, FileListing, Litter, Root, Tree};

/// There may be a million annotations, so only this many of each kind are looked into. If one of
/// them is an image, all are.
const ANNOTATIONS_SAMPLED: usize = 64;
const FILES_WORTH_A_THREAD: usize = 256;

/// Lists the folder. The listing is sorted, and has at least one image.
pub(super) fn list(root: &Root, options: &FolderOptions) -> Result<FileListing> {
    if !root.can_be_listed() {
        return Err(Error::invalid(
            "a web server cannot be listed: name its images in a Manifest",
        ));
    }
    let keeps_litter = options.litter == LitterRule::Keep;
    let mut listing = root.list(if keeps_litter {
        Litter::Keep
    } else {
        Litter::Skip
    })?;
    listing.sort();
    let unsupported = add_images_by_content(&mut listing, options.other_extensions)?;
    if listing.images.is_empty() {
        return Err(no_images(&listing, &unsupported));
    }
    check_names_differ(&listing)?;
    if !options.skips_unsupported {
        left_out::check(&listing, &unsupported)?;
    }
    if !keeps_litter {
        litter::remove(&mut listing, options.litter)?;
    }
    Ok(listing)
}

/// Looks into the files that have no image's extension, and adds those that are images. Returns
/// the files that may be images too, but cannot be read.
fn add_images_by_content(
    listing: &mut FileListing,
    rule: OtherExtensions,
) -> Result<Vec<FileEntry>> {
    let mut unsupported: Vec<_> = listing
        .other_files
        .extract_if(.., |file| has_unsupported_extension(&*file))
        .collect();
    let candidates = match rule {
        OtherExtensions::Likely => likely_images(listing)?,
        OtherExtensions::All => listing.other_files.iter().collect(),
        OtherExtensions::None => Vec::new(),
    };
    let signatures = read_signatures(&listing.tree, &candidates)?;

    let mut images = Vec::new();
    for (file, signature) in candidates.into_iter().zip(signatures) {
        match signature {
            FileSignature::Image => images.push(file.clone()),
            FileSignature::UnsupportedImage => unsupported.push(file.clone()),
            FileSignature::Other => {}
        }
    }
    if !images.is_empty() {
        listing.images.append(&mut images);
        listing.sort();
    }
    Ok(unsupported)
}

/// Returns those of the other files that are worth a look.
fn likely_images(listing: &FileListing) -> Result<Vec<&FileEntry>> {
    let mut by_extension = BTreeMap::<_, Vec<_>>::new();
    for file in &listing.other_files {
        by_extension
            .entry(file.as_path().extension())
            .or_default()
            .push(file);
    }
    let mut likely = Vec::new();
    for files in by_extension.into_values() {
        if !are_annotations(&listing.tree, &files)? {
            likely.extend(files);
        }
    }
    likely.retain(|file| !litter::is_backup(&file.name, listing));
    Ok(likely)
}

/// Whether files of one extension are no images, to judge by that and by an even sample of them.
fn are_annotations(tree: &Tree, files: &[&FileEntry]) -> Result<bool> {
    if !has_data_extension(files[0]) {
        return Ok(false);
    }
    let step = files.len().div_ceil(ANNOTATIONS_SAMPLED);
    let sample: Vec<_> = files.iter().copied().step_by(step).collect();
    let signatures = read_signatures(tree, &sample)?;
    Ok(signatures.iter().all(|&kind| kind == FileSignature::Other))
}

fn read_signatures(tree: &Tree, files: &[&FileEntry]) -> Result<Vec<FileSignature>> {
    let read = |index: usize| read_signature(tree, files[index]);
    if tree.is_served() {
        return map_over_the_network(files.len(), read);
    }
    map_in_parallel(files.len(), FILES_WORTH_A_THREAD, read)
}

fn read_signature(tree: &Tree, file: &FileEntry) -> Result<FileSignature> {
    match tree.read_start(file, SIGNATURE_BYTES) {
        Ok(start) => Ok(signature_of(&start)),
        // A server's outage says nothing of the file.
        Err(error) if error.ends_pass() => Err(error.with_file(tree.path(file))),
        // A broken link has an error of its own, in `left_out`.
        Err(_) if has_data_extension(file) || tree.is_broken_link(file) => Ok(FileSignature::Other),
        // A file that cannot be opened may be an image, so it must not vanish without a word.
        Err(_) => Ok(FileSignature::UnsupportedImage),
    }
}

/// Two files with one name would be one sample to a cache and to a split.
fn check_names_differ(listing: &FileListing) -> Result<()> {
    let Some([twice, _]) = listing
        .images
        .array_windows()
        .find(|[a, b]| a.name == b.name)
    else {
        return Ok(());
    };
    let cure = if listing.tree.is_archive() {
        "unpack the archive"
    } else {
        "rename one"
    };
    Err(Error::data(format!(
        "two files are named {}: {cure}",
        twice.name
    )))
}

/// Makes the error for a folder without images, with a cure that fits what it has.
fn no_images(listing: &FileListing, unsupported: &[FileEntry]) -> Error {
    let is_archive = listing.tree.is_archive();
    let inner_archive = listing
        .other_files
        .iter()
        .find(|file| has_archive_extension(file));
    let cure = if let Some(FileEntry { name, .. }) = inner_archive {
        if is_archive {
            format!("it holds {name}, so unpack it first")
        } else {
            format!(
                "it holds {name}: open or unpack that or, if it is a shard, \
                 read it with Shards as a webdataset"
            )
        }
    } else if let Some(image) = unsupported.first() {
        format!(
            "{} is of a kind that cannot be read, so convert it",
            image.name
        )
    } else if listing.tree.is_served() && listing.other_files.is_empty() {
        "nothing is there, so check the URL".to_owned()
    } else if is_archive && listing.other_files.is_empty() {
        "the archive has no such folder, or it is empty".to_owned()
    } else {
        USUAL_LAYOUT.to_owned()
    };
    Error::invalid(format!("there are no images in the folder: {cure}"))
}
