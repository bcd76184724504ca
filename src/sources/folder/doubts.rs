//! What looks like a mistake in a folder. It is never more than a warning, since it may be meant.

use std::collections::{BTreeMap, BTreeSet};

use super::FolderOptions;
use super::labels::{LAYOUT, other_ways_to_label, value_of};
use crate::language::spelled;
use crate::runtime::Warning;
use crate::sources::classes::Classes;
use crate::sources::listing::{has_archive_extension, is_visible_litter};
use crate::sources::tree::{Entry, Inventory, Tree, Wanted};

const TRAINING_WORDS: [&str; 2] = ["train", "training"];
const HELD_OUT_WORDS: [&str; 9] =
    ["test", "testing", "val", "valid", "validation", "dev", "eval", "evaluation", "pred"];
const IMAGES_FOLDERS: [&str; 4] = ["images", "imgs", "img", "jpegimages"];
/// There may be a million annotations, so only some of the files that are left out are looked into.
const MOST_FILES_LOOKED_INTO: usize = 512;

fn raise(tree: &Tree, topic: &'static str, doubt: Option<String>) -> Option<Warning> {
    doubt.map(|text| Warning::raise(topic, &format!("{}: {text}", tree.root.display())))
}

fn option(name: &str) -> String {
    spelled(format!("use ImageFolder::options().{name}()"), format!("pass {name}=True"))
}

fn give_the_classes() -> &'static str {
    spelled("give open_with_classes the list of classes", "pass the list of classes as classes=")
}

pub(super) fn why_empty(tree: &Tree, inventory: &Inventory) -> String {
    let archive = inventory.other_files.iter().find(|file| has_archive_extension(file.as_path()));
    let cure = match (image_left_out(tree, inventory), archive) {
        (Some(cure), _) => cure,
        (None, Some(archive)) if tree.is_archive() => {
            format!("it holds {}, so unpack it first", archive.name)
        }
        (None, Some(archive)) => format!(
            "it holds {}: open or unpack that or, if it is a shard, use {}",
            archive.name,
            spelled("Shards::webdataset", "Shards.webdataset")
        ),
        (None, None) if tree.is_archive() && inventory.other_files.is_empty() => {
            "the archive has no such folder, or it is empty".to_owned()
        }
        (None, None) => LAYOUT.to_owned(),
    };
    format!("there are no images in the folder: {cure}")
}

pub(super) fn of_files(tree: &Tree, inventory: &Inventory, wanted: Wanted) -> Vec<Warning> {
    let left_out = if wanted.any_extension { None } else { image_left_out(tree, inventory) };
    let warnings = [
        raise(tree, "extensions", left_out),
        raise(tree, "litter", listed_litter(&inventory.images)),
        tree.warning_of_closed_doors(inventory),
    ];
    warnings.into_iter().flatten().collect()
}

fn image_left_out(tree: &Tree, inventory: &Inventory) -> Option<String> {
    let mut by_extension = BTreeMap::<_, Vec<_>>::new();
    for file in inventory.other_files.iter().filter(|file| !file.name.split('/').any(is_visible_litter)) {
        by_extension.entry(file.as_path().extension()).or_default().push(file);
    }
    let share = (MOST_FILES_LOOKED_INTO / by_extension.len().max(1)).max(1);
    let spread = by_extension.values().flat_map(|files| files.iter().step_by(files.len().div_ceil(share)));
    let image = spread.take(MOST_FILES_LOOKED_INTO).find(|file| tree.holds_an_image(file))?;
    Some(format!(
        "images such as {} are left out for their extension: {}",
        image.name,
        option("any_extension")
    ))
}

fn listed_litter(images: &[Entry]) -> Option<String> {
    let mut litter = images.iter().filter(|file| file.name.split('/').any(is_visible_litter));
    let first = litter.next()?;
    Some(format!(
        "what looks like a thumbnail or a stray copy is listed ({} in all, such as {}): to leave it out, {}",
        1 + litter.count(),
        first.name,
        option("skip_litter")
    ))
}

/// For classes that no list has given.
pub(super) fn of_classes(
    tree: &Tree,
    inventory: &Inventory,
    classes: &Classes,
    options: &FolderOptions,
) -> Vec<Warning> {
    let names: Vec<_> =
        classes.names.iter().map(String::as_str).filter(|name| !is_visible_litter(name)).collect();
    let twins = classes.doubt_of_twins(give_the_classes());
    let mut warnings = vec![raise(tree, "twins", twins), raise(tree, "text order", numbers_as_text(&names))];
    if options.label_pattern.is_some() {
        let doubt = match names[..] {
            [only] => Some(format!("label_pattern finds only the class \"{only}\": correct it")),
            _ => None,
        };
        warnings.push(raise(tree, "one class", doubt));
    } else if !options.is_numeric {
        let doubt = one_class(tree, &names, &inventory.images).or_else(|| parts_of_a_download(tree, &names));
        let empty = if doubt.is_none() { empty_folders(&inventory.folders, classes) } else { None };
        warnings.extend([raise(tree, "layout", doubt), raise(tree, "empty class", empty)]);
    }
    warnings.into_iter().flatten().collect()
}

fn one_class(tree: &Tree, classes: &[&str], images: &[Entry]) -> Option<String> {
    let [only] = classes else { return None };
    let has_subfolders = images.iter().any(|file| file.name.matches('/').count() > 1);
    let cure = if has_subfolders {
        format!("if its subfolders are the classes, open {}", tree.root.join(only).display())
    } else {
        other_ways_to_label()
    };
    Some(format!("every image is in \"{only}\", so there is only one class: {cure}"))
}

fn parts_of_a_download(tree: &Tree, classes: &[&str]) -> Option<String> {
    let has_word = |class: &str, words: &[&str]| {
        class.to_lowercase().split(|sign: char| !sign.is_alphabetic()).any(|word| words.contains(&word))
    };
    let is_split = |class: &&str| has_word(class, &TRAINING_WORDS) || has_word(class, &HELD_OUT_WORDS);
    let splits: Vec<_> = classes.iter().copied().filter(is_split).collect();
    // "train" and "test tube" are classes too, among many others.
    let has_held_out = splits.iter().any(|class| has_word(class, &HELD_OUT_WORDS));
    let (what, inner) = if has_held_out && splits.len() >= 2 && 2 * splits.len() >= classes.len() {
        ("splits", splits.iter().find(|class| has_word(class, &TRAINING_WORDS)).unwrap_or(&splits[0]))
    } else {
        let is_of_images = |class: &&&str| IMAGES_FOLDERS.contains(&&*class.to_lowercase());
        ("a download's parts", classes.iter().find(is_of_images)?)
    };
    Some(format!(
        "the classes {} look like {what}: open one of them, such as {}, or {}",
        some_of(classes),
        tree.root.join(inner).display(),
        give_the_classes()
    ))
}

fn empty_folders(folders: &BTreeSet<String>, classes: &Classes) -> Option<String> {
    let last = classes.names.last()?.as_str();
    let is_empty =
        |folder: &&str| *folder < last && classes.index_of(folder).is_none() && !is_visible_litter(folder);
    let empty: Vec<_> = folders.iter().map(String::as_str).filter(is_empty).collect();
    (!empty.is_empty()).then(|| {
        format!(
            "a folder without images is no class, so the classes after {} have lower labels than where it has \
             some: {}",
            some_of(&empty),
            give_the_classes()
        )
    })
}

fn numbers_as_text(classes: &[&str]) -> Option<String> {
    let values: Vec<_> = classes.iter().map(|class| value_of(class)).collect::<Option<_>>()?;
    let before = values.array_windows().position(|[a, b]| a > b)?;
    Some(format!(
        "the classes are numbered in the order of their names as text, in which {} is before {}: to number \
         them by value, {}",
        classes[before],
        classes[before + 1],
        option("numeric")
    ))
}

fn some_of(names: &[&str]) -> String {
    let shown: Vec<_> = names.iter().take(5).map(|name| format!("\"{name}\"")).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
}
