//! Refuses subfolders that do not look like classes, unless the user has listed them.

use super::FolderOptions;
use super::labels::{give_the_classes, other_ways_to_label, value_of};
use crate::error::{Error, Result};
use crate::sources::classes::{Classes, some_of};
use crate::sources::splits::{Split, SplitName};
use crate::sources::tree::Tree;

const IMAGES_FOLDERS: [&str; 4] = ["images", "imgs", "img", "jpegimages"];

/// For the folders that have images.
pub(super) fn check_are_no_parts_of_a_download(tree: &Tree, folders: &[&str]) -> Result<()> {
    if folders.len() < 2 {
        return Ok(());
    }
    let splits: Vec<_> =
        folders.iter().filter_map(|&name| Some((name, SplitName::of(name)?.split))).collect();
    let train = splits.iter().find(|(_, split)| *split == Split::Train);
    let has_held_out = splits.iter().any(|(_, split)| *split != Split::Train);
    let is_of_images = |name: &&&str| IMAGES_FOLDERS.contains(&&*name.to_lowercase());
    // "train" and "test tube" are classes too, among many others.
    let (what, inner) = if has_held_out && splits.len() >= 2 && 2 * splits.len() >= folders.len() {
        let cure = "splits: use ImageFolder's splits, or";
        (cure, train.unwrap_or(&splits[0]).0)
    } else if let Some(images) = folders.iter().find(is_of_images) {
        ("a download's parts:", *images)
    } else {
        return Ok(());
    };
    Err(Error::invalid(format!(
        "the folders {} look like {what} open one of them, such as {}; if they are the classes, {}",
        some_of(folders),
        tree.root.join(inner).display(),
        give_the_classes()
    )))
}

/// For each image's class. A number that is its own label may be the only one.
pub(super) fn check_are_several(found: &[&str], options: &FolderOptions) -> Result<()> {
    let only = found[0];
    if options.is_numeric == Some(true) || found.iter().any(|&class| class != only) {
        return Ok(());
    }
    let mistake = match options.label_pattern {
        Some(_) => format!("label_pattern finds only one class, {only:?}: correct it"),
        None => format!("every image is in {only:?}, so there is only one class: {}", other_ways_to_label()),
    };
    Err(Error::invalid(format!("{mistake}; if that is meant, {}", give_the_classes())))
}

pub(super) fn check_are_distinct(classes: &Classes) -> Result<()> {
    let Some([one, other]) = classes.look_alikes() else { return Ok(()) };
    Err(Error::invalid(format!(
        "the classes {one:?} and {other:?} look alike, or differ only in letter case: merge them or, if that is \
         meant, {}",
        give_the_classes()
    )))
}

pub(super) fn check_numbers_rise(classes: &[String]) -> Result<()> {
    let values: Option<Vec<_>> = classes.iter().map(|class| value_of(class)).collect();
    let Some(before) = values.unwrap_or_default().array_windows().position(|[a, b]| a > b) else {
        return Ok(());
    };
    Err(Error::invalid(format!(
        "the classes are numbers, and as text {} is before {}: to take each number as the label, {}; to number \
         them in the order of text, as torchvision does, {}",
        classes[before],
        classes[before + 1],
        "turn on the numeric option",
        "turn it off (in Rust, text_order)",
    )))
}
