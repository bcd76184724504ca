//! Tells a download's folders by their names: its splits, and those that are no class.

use std::collections::BTreeSet;

use super::tree::Root;

const NO_CLASSES: [&str; 9] =
    ["annotation", "annotations", "label", "labels", "meta", "metadata", "docs", "logs", "checkpoints"];
/// Links may make a loop of folders that each have one subfolder.
const MOST_WRAPPERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Split {
    Train,
    Val,
    Test,
    /// Images to predict, which have no labels.
    Pred,
}

/// A name such as `seg_train` or `val2017`.
pub(super) struct SplitName {
    pub split: Split,
    /// The other words, which the splits of one data set have in common.
    pub rest: String,
}

impl SplitName {
    /// If it has the words of two splits, as `train_val` has, the first counts.
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let mut words: Vec<_> = name.split(|sign: char| !sign.is_alphabetic()).collect();
        let (place, split) =
            words.iter().enumerate().find_map(|(place, word)| Some((place, split_of(word)?)))?;
        words.remove(place);
        let digits = name.chars().filter(char::is_ascii_digit);
        Some(Self { split, rest: words.concat().chars().chain(digits).collect() })
    }
}

fn split_of(word: &str) -> Option<Split> {
    match word {
        "train" | "training" => Some(Split::Train),
        "val" | "valid" | "validation" | "dev" | "eval" | "evaluation" => Some(Split::Val),
        "test" | "testing" => Some(Split::Test),
        "pred" => Some(Split::Pred),
        _ => None,
    }
}

/// Whether a folder that has no images is plainly no empty class.
pub(super) fn is_no_class(folder: &str) -> bool {
    NO_CLASSES.iter().any(|name| folder.eq_ignore_ascii_case(name))
}

/// The folder below any wrappers, and those of its subfolders that may be classes or splits.
pub(super) fn unwrapped(mut root: Root, is_wrapper: impl Fn(&str) -> bool) -> (Root, BTreeSet<String>) {
    let subfolders_of = |root: &Root| {
        let mut names = root.subfolders();
        names.retain(|name| !is_no_class(name));
        names
    };
    let mut subfolders = subfolders_of(&root);
    for _ in 0..MOST_WRAPPERS {
        match subfolders.first() {
            Some(only) if subfolders.len() == 1 && is_wrapper(only) => root = root.join(only),
            _ => break,
        }
        subfolders = subfolders_of(&root);
    }
    (root, subfolders)
}

/// The training split in `parent` that goes with the folder or list called `name`.
pub(super) fn training_folder(parent: &Root, name: &str) -> Option<Root> {
    let rest = match SplitName::of(name) {
        Some(own) if own.split == Split::Train => return None,
        Some(own) => own.rest,
        None => String::new(),
    };
    let subfolders = parent.subfolders();
    let with_rest = |rest: &str| {
        let fits = |other: SplitName| other.split == Split::Train && other.rest == rest;
        subfolders.iter().find(|folder| SplitName::of(folder).is_some_and(fits))
    };
    with_rest(&rest).or_else(|| with_rest("")).map(|folder| parent.join(folder))
}
