//! Tells each file's class from its name.

use std::collections::{BTreeSet, HashMap};

use super::{FolderOptions, layout};
use crate::error::{Error, Result};
use crate::sources::classes::{Classes, LabelPattern, MOST_CLASS_INDEX};
use crate::sources::listing::has_image_extension;
use crate::sources::splits::is_no_class;
use crate::sources::tree::{Entry, Inventory, Tree};

pub(super) const LAYOUT: &str =
    "it must have one subfolder of images for each class, such as Cat/1.jpg and Dog/1.jpg";
/// Windows leaves these in a folder that once had images.
const EXPLORER_FILES: [&str; 2] = ["Thumbs.db", "desktop.ini"];

/// For images whose folders do not tell their classes.
pub(super) fn other_ways_to_label() -> String {
    "for labels in a list, use Manifest; for labels in the files' names, the label_pattern option; and for none, ImageFolder's unlabelled".to_owned()
}

pub(super) fn give_the_classes() -> &'static str {
    "list the classes in the classes option"
}

/// Whether the options say that the folder on disk that every image is in is no wrapper.
pub(super) fn need_the_wrapper(inventory: &Inventory, options: &FolderOptions) -> Result<bool> {
    let first = &inventory.images[0].name;
    if options.label_pattern.is_some() {
        return Ok(true);
    }
    Ok(match options.given_classes()? {
        Some(classes) => innermost(first, &classes).is_some(),
        None => options.is_numeric == Some(true) && top_folder_of(first).ok().and_then(value_of).is_some(),
    })
}

/// Each file's class by name, or why it has none.
pub(super) fn each_found_in<'a>(
    files: &'a [Entry],
    options: &FolderOptions,
) -> Result<impl Iterator<Item = Result<&'a str>> + use<'a>> {
    let pattern = options.label_pattern.as_deref().map(LabelPattern::new).transpose()?;
    Ok(files.iter().map(move |file| match &pattern {
        Some(pattern) => pattern.label_in(&file.name).map_err(Error::invalid),
        None => top_folder_of(&file.name),
    }))
}

pub(super) fn found_in<'a>(files: &'a [Entry], options: &FolderOptions) -> Result<Vec<&'a str>> {
    each_found_in(files, options)?.collect()
}

/// The classes that were found, and those that have no images.
pub(super) fn class_names<'a>(
    tree: &Tree,
    inventory: &'a Inventory,
    found: &[&'a str],
    options: &FolderOptions,
) -> Result<BTreeSet<&'a str>> {
    let mut names: BTreeSet<_> = found.chunk_by(|a, b| a == b).map(|run| run[0]).collect();
    if options.label_pattern.is_none() {
        layout::check_are_no_parts_of_a_download(tree, &Vec::from_iter(names.iter().copied()))?;
        names.extend(empty_classes(inventory, &names, options.is_numeric == Some(true))?);
    }
    Ok(names)
}

fn empty_classes<'a>(
    inventory: &'a Inventory,
    used: &BTreeSet<&str>,
    is_numeric: bool,
) -> Result<Vec<&'a str>> {
    let top_folders = inventory.folders.iter().filter_map(|folder| folder.split('/').next());
    let mut empty: BTreeSet<_> =
        top_folders.filter(|name| !used.contains(name) && !is_no_class(name)).collect();
    if is_numeric {
        return Ok(empty.into_iter().filter(|name| value_of(name).is_some()).collect());
    }
    if empty.is_empty() {
        return Ok(Vec::new());
    }
    // One with other files may be a class whose images are gone, or a folder of results.
    for file in &inventory.other_files {
        let Some((folder, rest)) = file.name.split_once('/') else { continue };
        if EXPLORER_FILES.contains(&rest) || !empty.remove(folder) {
            continue;
        }
        if used.last().is_some_and(|&last| folder < last) {
            return Err(Error::invalid(format!(
                "{folder:?} has files but no images, so it may or may not be a class, which decides the labels \
                 after it: {}",
                give_the_classes()
            )));
        }
    }
    Ok(empty.into_iter().collect())
}

/// Numbers classes that no list has given.
pub(super) fn numbered(names: BTreeSet<&str>, options: &FolderOptions) -> Result<Classes> {
    if options.is_numeric == Some(true) {
        return by_value(names);
    }
    let classes = Classes::sorted(names)?;
    layout::check_are_distinct(&classes)?;
    if options.is_numeric.is_none() {
        layout::check_numbers_rise(&classes.names)?;
    }
    Ok(classes)
}

/// Each file's label.
pub(super) fn of(
    files: &[Entry],
    found: &[&str],
    classes: &Classes,
    options: &FolderOptions,
) -> Result<Vec<usize>> {
    let may_be_nested =
        options.label_pattern.is_none() && classes.names.iter().any(|class| class.contains('/'));
    let mut labels = Vec::with_capacity(files.len());
    for (file, &class) in files.iter().zip(found) {
        let label = if may_be_nested { innermost(&file.name, classes) } else { classes.index_of(class) };
        labels.push(label.ok_or_else(|| {
            let folder = file.name.rsplit_once('/').filter(|_| may_be_nested);
            let class = folder.map_or(class, |(folder, _)| folder);
            Error::invalid(format!("\"{class}\" is not in the list of classes, and has {}", file.name))
        })?);
    }
    Ok(labels)
}

fn top_folder_of(name: &str) -> Result<&str> {
    if let Some((folder, _)) = name.split_once('/') {
        return Ok(folder);
    }
    let mut reason = format!("{name} is in no class's subfolder: {LAYOUT}; {}", other_ways_to_label());
    if !has_image_extension(name.as_ref()) {
        reason += "; to leave out images with such extensions, ";
        reason += "turn off the any_extension option (in Rust, image_extensions_only)";
    }
    Err(Error::invalid(reason))
}

fn innermost(name: &str, classes: &Classes) -> Option<usize> {
    name.rmatch_indices('/').find_map(|(end, _)| classes.index_of(&name[..end]))
}

pub(super) fn value_of(class: &str) -> Option<usize> {
    class.parse().ok().filter(|&value| value <= MOST_CLASS_INDEX && !class.starts_with('+'))
}

fn by_value(names: BTreeSet<&str>) -> Result<Classes> {
    let mut indices = HashMap::new();
    for name in names {
        let reason =
            || format!("\"{name}\" is no class index, which numeric needs: give the list of classes");
        indices.insert(name.to_owned(), value_of(name).ok_or_else(|| Error::invalid(reason()))?);
    }
    Ok(Classes::of_numbers(indices))
}
