//! Tells a download's folders by their names: its splits, and those that are no class.

use std::collections::BTreeSet;

use super::tree::Root;
use crate::error::Result;

const METADATA_FOLDERS: [&str; 9] = [
    "annotation",
    "annotations",
    "label",
    "labels",
    "meta",
    "metadata",
    "docs",
    "logs",
    "checkpoints",
];
/// Links may make a loop of folders that each have one subfolder.
const MOST_WRAPPERS: usize = 8;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SplitKind {
    Train,
    Val,
    Test,
    /// Images to predict, which have no labels.
    Pred,
}

impl SplitKind {
    fn of_word(word: &str) -> Option<Self> {
        match word {
            "train" | "training" => Some(Self::Train),
            "val" | "valid" | "validation" | "dev" | "eval" | "evaluation" => Some(Self::Val),
            "test" | "testing" => Some(Self::Test),
            "pred" => Some(Self::Pred),
            _ => None,
        }
    }

    /// Returns the split that a folder's or a list's name stands for.
    pub fn of(name: &str) -> Option<Self> {
        SplitName::of(name).map(|name| name.kind)
    }
}

/// A name such as `seg_train` or `val2017`, taken apart.
pub(super) struct SplitName {
    pub kind: SplitKind,
    /// The other letters and digits, which the splits of one data set have in common.
    pub rest: String,
}

impl SplitName {
    /// Returns `None` for a name that has no split's word. Of two, as in `train_val`, the first
    /// counts.
    pub fn of(name: &str) -> Option<Self> {
        let name = name.to_lowercase();
        let mut kind = None;
        let mut rest = String::new();
        for word in name.split(|sign: char| !sign.is_alphabetic()) {
            match SplitKind::of_word(word) {
                Some(found) if kind.is_none() => kind = Some(found),
                _ => rest.push_str(word),
            }
        }
        rest.extend(name.chars().filter(char::is_ascii_digit));
        Some(Self { kind: kind?, rest })
    }
}

/// Whether a folder of this name is plainly no class, provided that it has no images.
pub(super) fn is_metadata_folder(name: &str) -> bool {
    METADATA_FOLDERS
        .iter()
        .any(|known| name.eq_ignore_ascii_case(known))
}

/// Descends from `root` for as long as it has one subfolder, metadata aside, that `is_wrapper`
/// accepts. Returns the folder where that ends, and the names of its subfolders.
pub(super) fn below_wrappers(
    mut root: Root,
    is_wrapper: impl Fn(&str) -> bool,
) -> Result<(Root, BTreeSet<String>)> {
    let mut subfolders = root.subfolders()?;
    for _ in 0..MOST_WRAPPERS {
        let candidates: Vec<_> = subfolders
            .iter()
            .filter(|name| !is_metadata_folder(name))
            .collect();
        let [only] = candidates[..] else { break };
        if !is_wrapper(only) {
            break;
        }
        root = root.join(only);
        subfolders = root.subfolders()?;
    }
    Ok((root, subfolders))
}

/// Finds the training split that lies beside a folder or a list, unless that is one itself.
/// `val2017` goes with `train2017` or, failing that, with `train`.
pub(super) fn training_folder_beside(held_out: &Root) -> Result<Option<Root>> {
    let (Some(name), Some(parent)) = (held_out.name(), held_out.parent()) else {
        return Ok(None);
    };
    let rest = match SplitName::of(&name) {
        Some(own) if own.kind == SplitKind::Train => return Ok(None),
        Some(own) => own.rest,
        None => String::new(),
    };
    // A program may open each of 10,000 neighbours. Listing them all each time would be quadratic.
    if parent.is_crowded()? {
        let train = parent.join("train");
        if train.subfolders()?.is_empty() {
            return Ok(None);
        }
        return Ok(Some(train));
    }
    let neighbours = parent.subfolders()?;
    for wanted in [rest.as_str(), ""] {
        let fits = |name: SplitName| name.kind == SplitKind::Train && name.rest == wanted;
        if let Some(train) = neighbours
            .iter()
            .find(|name| SplitName::of(name).is_some_and(fits))
        {
            return Ok(Some(parent.join(train)));
        }
    }
    Ok(None)
}
