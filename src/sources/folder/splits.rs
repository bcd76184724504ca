//! Opens a data set's `train`, `val` and `test` folders with one list of classes.

use std::collections::BTreeSet;

use super::open::{in_folder, list_below_wrapper, numbering_of, source_of};
use super::options::FolderOptions;
use super::source::FolderSource;
use super::{labels, layout};
use crate::error::{Error, Result};
use crate::sources::classes::{ClassList, LabelPattern};
use crate::sources::names::{composed, some_of};
use crate::sources::split_names::{SplitKind, SplitName, below_wrappers};
use crate::sources::tree::{FileListing, Litter, Root};

pub(super) struct SplitSources {
    pub train: FolderSource,
    pub val: Option<FolderSource>,
    pub test: Option<FolderSource>,
}

pub(super) fn open(root: Root, options: &FolderOptions) -> Result<SplitSources> {
    // A lone `train` is the split itself, but a lone `train_val_data` may well hold the splits.
    let (root, subfolders) = below_wrappers(root, |only| !is_plain_split(only))?;
    let Some(train) = folder_of(SplitKind::Train, &subfolders)? else {
        return Err(Error::invalid(
            "it has no folder called train: open each split by itself",
        ));
    };
    let train = list(&root.join(train), options)?;
    let trained_on = labels::class_of_each(&train.images, options).map_err(in_split(&train))?;
    let held_out = |kind| match folder_of(kind, &subfolders)? {
        Some(name) => list_if_labelled(&root.join(name), &trained_on, options),
        None => Ok(None),
    };
    let val = held_out(SplitKind::Val)?;
    let test = held_out(SplitKind::Test)?;

    let classes = match options.given_classes()? {
        Some(classes) => classes,
        None => {
            layout::check_several_classes(&trained_on, options).map_err(in_split(&train))?;
            let mut names = BTreeSet::new();
            for listing in [&train].into_iter().chain(&val).chain(&test) {
                names.extend(class_names(listing, options).map_err(in_split(listing))?);
            }
            labels::numbered(names, options)?
        }
    };
    let source = |listing| labelled(listing, &classes, options);
    Ok(SplitSources {
        train: source(train)?,
        val: val.map(source).transpose()?,
        test: test.map(source).transpose()?,
    })
}

/// Whether a name is a split's word and nothing else.
fn is_plain_split(name: &str) -> bool {
    SplitName::of(name).is_some_and(|name| name.rest.is_empty())
}

/// Picks the subfolder that is this split. A plain `train` goes before a `train_extra`.
fn folder_of(kind: SplitKind, subfolders: &BTreeSet<String>) -> Result<Option<&str>> {
    let mut folders: Vec<_> = subfolders
        .iter()
        .filter(|name| SplitKind::of(name) == Some(kind))
        .collect();
    if folders.iter().any(|name| is_plain_split(name)) {
        folders.retain(|name| is_plain_split(name));
    }
    match folders[..] {
        [] => Ok(None),
        [folder] => Ok(Some(folder)),
        _ => Err(Error::invalid(format!(
            "{} name the same split: open each by itself",
            some_of(&folders)
        ))),
    }
}

fn list(folder: &Root, options: &FolderOptions) -> Result<FileListing> {
    list_below_wrapper(folder, options).map_err(|error| in_folder(error, &folder.path))
}

/// Lists a held-out split. Returns `None` if it is empty, or its images are in no classes.
fn list_if_labelled(
    folder: &Root,
    trained_on: &[&str],
    options: &FolderOptions,
) -> Result<Option<FileListing>> {
    let listing = match list(folder, options) {
        Ok(listing) => listing,
        Err(_) if is_empty(folder) => return Ok(None),
        Err(reason) => return Err(reason),
    };
    if !has_labels(&listing, trained_on, options)? {
        return Ok(None);
    }
    Ok(Some(listing))
}

fn is_empty(folder: &Root) -> bool {
    let Ok(listing) = folder.list(Litter::Skip) else {
        return false;
    };
    listing.images.is_empty() && listing.other_files.is_empty()
}

/// Whether a held-out split's images are in classes. A competition's test images are in no
/// subfolder, or all in one such as `unknown`.
fn has_labels(listing: &FileListing, trained_on: &[&str], options: &FolderOptions) -> Result<bool> {
    let pattern = LabelPattern::of(options.label_pattern.as_deref())?;
    let mut classes = listing
        .images
        .iter()
        .filter_map(|image| labels::class_of(image, pattern.as_ref()).ok());
    let Some(first) = classes.next() else {
        return Ok(false);
    };
    if classes.any(|class| class != first) {
        return Ok(true);
    }
    // A lone subfolder is a class if it is known as one.
    if let Some(given) = options.given_classes()?
        && given.label_of(first).is_some()
    {
        return Ok(true);
    }
    let only = composed(first);
    Ok(trained_on.iter().any(|class| composed(class) == only))
}

fn class_names<'a>(listing: &'a FileListing, options: &FolderOptions) -> Result<BTreeSet<&'a str>> {
    let image_classes = labels::class_of_each(&listing.images, options)?;
    labels::class_names(listing, &image_classes, options)
}

fn labelled(
    listing: FileListing,
    classes: &ClassList,
    options: &FolderOptions,
) -> Result<FolderSource> {
    let images = &listing.images;
    let image_classes = labels::class_of_each(images, options).map_err(in_split(&listing))?;
    let labels = labels::label_of_each(images, &image_classes, classes, options)
        .map_err(in_split(&listing))?;
    // The splits agree by construction, so their classes count as given.
    let numbering = numbering_of(&listing, classes, true, options);
    source_of(listing, labels, classes.names.clone(), numbering, options)
}

/// Returns a function that names the split's folder in an error.
fn in_split(listing: &FileListing) -> impl Fn(Error) -> Error {
    |error| error.with_file(&listing.tree.root)
}
