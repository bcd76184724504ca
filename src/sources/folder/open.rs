//! The steps by which one folder becomes a source.

use std::path::Path;
use std::sync::Arc;

use super::options::FolderOptions;
use super::source::{FolderContents, FolderSource};
use super::{images, labels, layout};
use crate::error::{Error, Result};
use crate::sources::classes::{ClassList, Numbering};
use crate::sources::split_names::training_folder_beside;
use crate::sources::tree::{FileListing, Root};

const SHARE_THE_CLASSES: &str =
    "list the classes that are meant in the classes option, or use ImageFolder's splits";

pub(super) fn labelled(root: Root, options: &FolderOptions) -> Result<FolderSource> {
    let listing = list_below_wrapper(&root, options)?;
    let image_classes = labels::class_of_each(&listing.images, options)?;
    let classes = match options.given_classes()? {
        Some(classes) => classes,
        None => {
            layout::check_several_classes(&image_classes, options)?;
            let names = labels::class_names(&listing, &image_classes, options)?;
            labels::numbered(names, options)?
        }
    };
    let is_given = options.classes.is_some();
    let numbering = numbering_of(&listing, &classes, is_given, options);
    if !is_given
        && let Some(numbering) = &numbering
        && let Some(train) = training_folder_beside(&root)?
    {
        numbering.check_against_folder(train, SHARE_THE_CLASSES)?;
    }
    let labels = labels::label_of_each(&listing.images, &image_classes, &classes, options)?;
    source_of(listing, labels, classes.names, numbering, options)
}

pub(super) fn unlabelled(root: Root, options: &FolderOptions) -> Result<FolderSource> {
    let mut listing = images::list(&root, options)?;
    // On disk the user can name the inner folder, so the wrapper stays in the samples' names.
    if root.is_whole_archive() {
        listing.enter_wrapper();
    }
    let labels = vec![0; listing.images.len()];
    source_of(listing, labels, Vec::new(), None, options)
}

/// Lists the images, and looks into a folder that they are all in, unless that is a class.
pub(super) fn list_below_wrapper(root: &Root, options: &FolderOptions) -> Result<FileListing> {
    let mut listing = images::list(root, options)?;
    if root.is_whole_archive() || !labels::need_the_wrapper(&listing, options)? {
        listing.enter_wrapper();
    }
    Ok(listing)
}

/// Returns `None` for numbers that are their own labels, which no missing class can shift.
pub(super) fn numbering_of(
    listing: &FileListing,
    classes: &ClassList,
    is_given: bool,
    options: &FolderOptions,
) -> Option<Numbering> {
    if options.is_numeric() {
        return None;
    }
    Some(Numbering::new(
        Some(listing.tree.root.clone()),
        None,
        classes,
        is_given,
    ))
}

/// Makes the source, unless its numbering conflicts with that of one that is open.
pub(super) fn source_of(
    listing: FileListing,
    labels: Vec<usize>,
    classes: Vec<String>,
    numbering: Option<Numbering>,
    options: &FolderOptions,
) -> Result<FolderSource> {
    let registered = match numbering {
        Some(numbering) => Some(numbering.register(SHARE_THE_CLASSES)?),
        None => None,
    };
    let contents = FolderContents {
        tree: listing.tree,
        files: listing.images,
        labels,
        classes,
        _numbering: registered,
    };
    Ok(FolderSource {
        contents: Arc::new(contents),
        limit: options.limit,
    })
}

/// Names the folder in an error, unless that names a file already.
pub(super) fn in_folder(error: Error, folder: &Path) -> Error {
    if error.file().is_some() {
        error
    } else {
        error.with_file(folder)
    }
}
