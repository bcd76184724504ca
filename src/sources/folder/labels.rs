//! Tells each image's class from its name, and numbers the classes.

use std::collections::{BTreeSet, HashMap};

use super::layout::{self, GIVE_THE_CLASSES, OTHER_WAYS_TO_LABEL, USUAL_LAYOUT, class_number};
use super::options::{FolderOptions, NumberOrder};
use crate::error::{Error, Result};
use crate::sources::classes::{ClassList, LabelPattern};
use crate::sources::file_kinds::{has_image_extension, is_explorer_file};
use crate::sources::split_names::is_metadata_folder;
use crate::sources::tree::{FileEntry, FileListing};

/// Whether the options say that the folder which every image is in tells its class, and so is no
/// mere wrapper.
pub(super) fn need_the_wrapper(listing: &FileListing, options: &FolderOptions) -> Result<bool> {
    if options.label_pattern.is_some() {
        return Ok(true);
    }
    let first = &listing.images[0].name;
    if let Some(classes) = options.given_classes()? {
        return Ok(innermost_class(first, &classes).is_some());
    }
    let is_in_a_number = top_folder_of(first).is_ok_and(|folder| class_number(folder).is_some());
    Ok(options.is_numeric() && is_in_a_number)
}

/// Returns the name of an image's class: what the pattern finds, or else its top folder.
pub(super) fn class_of<'a>(
    image: &'a FileEntry,
    pattern: Option<&LabelPattern>,
) -> Result<&'a str> {
    match pattern {
        Some(pattern) => pattern.class_in(&image.name).map_err(Error::invalid),
        None => top_folder_of(&image.name),
    }
}

pub(super) fn class_of_each<'a>(
    images: &'a [FileEntry],
    options: &FolderOptions,
) -> Result<Vec<&'a str>> {
    let pattern = LabelPattern::of(options.label_pattern.as_deref())?;
    images
        .iter()
        .map(|image| class_of(image, pattern.as_ref()))
        .collect()
}

fn top_folder_of(name: &str) -> Result<&str> {
    if let Some((folder, _)) = name.split_once('/') {
        return Ok(folder);
    }
    let mut reason =
        format!("{name} is in no class's subfolder: {USUAL_LAYOUT}; {OTHER_WAYS_TO_LABEL}");
    if !has_image_extension(name) {
        reason += "; to leave out images with such extensions, \
                   turn off the any_extension option (in Rust, image_extensions_only)";
    }
    Err(Error::invalid(reason))
}

/// Returns the names of a folder's classes: those of its images, and those that are empty.
pub(super) fn class_names<'a>(
    listing: &'a FileListing,
    image_classes: &[&'a str],
    options: &FolderOptions,
) -> Result<BTreeSet<&'a str>> {
    // The images are sorted, so a class comes in a long run, of which one name is enough.
    let mut names: BTreeSet<_> = image_classes
        .chunk_by(|a, b| a == b)
        .map(|run| run[0])
        .collect();
    if options.label_pattern.is_none() {
        layout::check_not_parts_of_a_download(&listing.tree.root, &names)?;
        names.extend(empty_classes(listing, &names, options)?);
    }
    Ok(names)
}

/// Finds the subfolders that are classes though they have no images. `filled` are the others.
fn empty_classes<'a>(
    listing: &'a FileListing,
    filled: &BTreeSet<&str>,
    options: &FolderOptions,
) -> Result<BTreeSet<&'a str>> {
    let top_folders = listing
        .folders
        .iter()
        .filter_map(|folder| folder.split('/').next());
    let mut empty: BTreeSet<_> = top_folders
        .filter(|name| !filled.contains(name) && !is_metadata_folder(name))
        .collect();
    if options.is_numeric() {
        empty.retain(|name| class_number(name).is_some());
        return Ok(empty);
    }
    // A folder with other files may be a class whose images are gone, or a folder of results.
    for file in &listing.other_files {
        let Some((folder, rest)) = file.name.split_once('/') else {
            continue;
        };
        if !empty.contains(folder) || is_explorer_file(rest) {
            continue;
        }
        // After the last class it moves no label, so it can simply be left out.
        if filled.last().is_some_and(|&last| folder < last) {
            return Err(Error::invalid(format!(
                "{folder:?} has files but no images, so it may or may not be a class, \
                 which decides the labels after it: {GIVE_THE_CLASSES}"
            )));
        }
        empty.remove(folder);
    }
    Ok(empty)
}

/// Numbers classes that the user has not listed.
pub(super) fn numbered(names: BTreeSet<&str>, options: &FolderOptions) -> Result<ClassList> {
    if options.is_numeric() {
        return numbered_by_value(names);
    }
    let classes = ClassList::sorted(names)?;
    layout::check_no_look_alikes(&classes)?;
    if options.number_order == NumberOrder::Unchosen {
        layout::check_numbers_rise(&classes.names)?;
    }
    Ok(classes)
}

fn numbered_by_value(names: BTreeSet<&str>) -> Result<ClassList> {
    let mut labels = HashMap::new();
    for name in names {
        let Some(label) = class_number(name) else {
            return Err(Error::invalid(format!(
                "\"{name}\" is no class index, which numeric needs: give the list of classes"
            )));
        };
        labels.insert(name.to_owned(), label);
    }
    Ok(ClassList::of_numbers(labels))
}

/// Returns each image's label. `image_classes` is from [`class_of_each`].
pub(super) fn label_of_each(
    images: &[FileEntry],
    image_classes: &[&str],
    classes: &ClassList,
    options: &FolderOptions,
) -> Result<Vec<usize>> {
    let has_nested_classes =
        options.label_pattern.is_none() && classes.names.iter().any(|class| class.contains('/'));
    let mut labels = Vec::with_capacity(images.len());
    for (FileEntry { name, .. }, &class) in images.iter().zip(image_classes) {
        let label = if has_nested_classes {
            innermost_class(name, classes)
        } else {
            classes.label_of(class)
        };
        let Some(label) = label else {
            let unlisted = match name.rsplit_once('/') {
                Some((folder, _)) if has_nested_classes => folder,
                _ => class,
            };
            let reason = format!("\"{unlisted}\" is not in the list of classes, and has {name}");
            return Err(Error::invalid(reason));
        };
        labels.push(label);
    }
    Ok(labels)
}

/// Returns the label of the deepest folder above an image that is a class.
fn innermost_class(name: &str, classes: &ClassList) -> Option<usize> {
    name.rmatch_indices('/')
        .find_map(|(end, _)| classes.label_of(&name[..end]))
}
