//! Refuses subfolders that do not look like classes. None of this applies once the user has listed
//! the classes.

use std::collections::BTreeSet;
use std::path::Path;

use super::options::FolderOptions;
use crate::error::{Error, Result};
use crate::sources::classes::{ClassList, MOST_CLASS_INDEX};
use crate::sources::names::{composed, some_of};
use crate::sources::split_names::{SplitKind, SplitName};

pub(super) const USUAL_LAYOUT: &str =
    "it must have one subfolder of images for each class, such as Cat/1.jpg and Dog/1.jpg";
/// The cure for images whose folders do not tell their classes.
pub(super) const OTHER_WAYS_TO_LABEL: &str = "for labels in a list, use Manifest; \
    for labels in the files' names, the label_pattern option; \
    and for none, ImageFolder's unlabelled";
pub(super) const GIVE_THE_CLASSES: &str = "list the classes in the classes option";

/// Where a download keeps its images, beside folders such as `masks`.
const IMAGES_FOLDERS: [&str; 4] = ["images", "imgs", "img", "jpegimages"];

/// Refuses the top of a download. `folders` are the subfolders of `root` that have images.
pub(super) fn check_not_parts_of_a_download(root: &Path, folders: &BTreeSet<&str>) -> Result<()> {
    if folders.len() < 2 {
        return Ok(());
    }
    let folders: Vec<_> = folders.iter().copied().collect();
    let refusal = |what: &str, example: &str| {
        Error::invalid(format!(
            "the folders {} look like {what} open one of them, such as {}; \
             if they are the classes, {GIVE_THE_CLASSES}",
            some_of(&folders),
            root.join(example).display(),
        ))
    };
    if let Some(split) = first_split_among(&folders) {
        return Err(refusal("splits: use ImageFolder's splits, or", split));
    }
    if let Some(images) = folders
        .iter()
        .find(|name| IMAGES_FOLDERS.contains(&&*name.to_lowercase()))
    {
        return Err(refusal("a download's parts:", images));
    }
    Ok(())
}

/// If the folders look like splits, returns one of them: the training split, if there is one.
fn first_split_among<'a>(folders: &[&'a str]) -> Option<&'a str> {
    let mut training = Vec::new();
    let mut held_out = Vec::new();
    // What each training split's name has besides its word for training.
    let mut training_rests = BTreeSet::new();
    let mut held_out_rests = BTreeSet::new();
    for &folder in folders {
        let Some(name) = SplitName::of(folder) else {
            continue;
        };
        if name.kind == SplitKind::Train {
            training.push(folder);
            training_rests.insert(name.rest);
        } else {
            held_out.push(folder);
            held_out_rests.insert(name.rest);
        }
    }
    // "train" and "test tube" can be classes. So it takes a pair such as `seg_train` and
    // `seg_test`, or so many of such names that they are half of the folders.
    let has_pair = !training_rests.is_disjoint(&held_out_rests);
    let count = training.len() + held_out.len();
    let are_half = !held_out.is_empty() && count >= 2 && 2 * count >= folders.len();
    if !has_pair && !are_half {
        return None;
    }
    training.first().or(held_out.first()).copied()
}

/// Refuses images that are all of one class, unless that is a number which is its own label.
pub(super) fn check_several_classes(image_classes: &[&str], options: &FolderOptions) -> Result<()> {
    let only = composed(image_classes[0]);
    if options.is_numeric() || image_classes.iter().any(|class| composed(class) != only) {
        return Ok(());
    }
    let mistake = if options.label_pattern.is_some() {
        format!("label_pattern finds only one class, {only:?}: correct it")
    } else {
        format!("every image is in {only:?}, so there is only one class: {OTHER_WAYS_TO_LABEL}")
    };
    Err(Error::invalid(format!(
        "{mistake}; if that is meant, {GIVE_THE_CLASSES}"
    )))
}

pub(super) fn check_no_look_alikes(classes: &ClassList) -> Result<()> {
    let Some([one, other]) = classes.look_alikes() else {
        return Ok(());
    };
    Err(Error::invalid(format!(
        "the classes {one:?} and {other:?} look alike, or differ only in letter case: \
         merge them or, if that is meant, {GIVE_THE_CLASSES}"
    )))
}

/// Refuses classes that are all numbers, and that have another order as text than as numbers.
pub(super) fn check_numbers_rise(classes: &[String]) -> Result<()> {
    let numbers: Option<Vec<_>> = classes.iter().map(|class| class_number(class)).collect();
    let Some(numbers) = numbers else {
        return Ok(());
    };
    let Some(index) = numbers.array_windows().position(|[a, b]| a > b) else {
        return Ok(());
    };
    Err(Error::invalid(format!(
        "the classes are numbers, and as text {} is before {}: to take each number as the label, \
         turn on the numeric option; to number them in the order of text, as torchvision does, \
         turn it off (in Rust, text_order)",
        classes[index],
        classes[index + 1],
    )))
}

/// Reads a class's name as a label, if it is only digits and is not too large for one.
pub(super) fn class_number(class: &str) -> Option<usize> {
    if class.starts_with('+') {
        return None;
    }
    class
        .parse()
        .ok()
        .filter(|&number| number <= MOST_CLASS_INDEX)
}
