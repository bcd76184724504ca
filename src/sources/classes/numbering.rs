//! Refuses a source whose labels would mean other classes than those of the data it goes with.
//!
//! Classes are numbered in the order of their names, so a validation set that lacks one would
//! shift the rest. A source is compared with the training folder beside it, and with the other
//! sources that the program has open.

use std::collections::{BTreeSet, HashMap};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use super::list::ClassList;
use crate::error::{Error, Result};
use crate::pipeline::runtime::lock;
use crate::sources::file_kinds::{has_data_extension, is_explorer_file};
use crate::sources::names::{appearance, some_of};
use crate::sources::split_names::{below_wrappers, is_metadata_folder};
use crate::sources::tree::{Litter, Root};

/// A new source is compared with only this many, so that opening thousands takes linear time.
const MOST_COMPARED: usize = 64;

/// The numberings of the sources that were opened last, the oldest first.
static OPEN: Mutex<Vec<Weak<Numbering>>> = Mutex::new(Vec::new());

/// How a source numbers its classes. The source counts as open for as long as this lives.
pub struct Numbering {
    /// The folder or the list. A table in memory has none.
    path: Option<PathBuf>,
    /// The [`appearance`] of the name of a list's column, if it has a name.
    column: Option<String>,
    /// Whether the user has listed the classes, which settles their numbers.
    is_given: bool,
    names: Vec<String>,
    /// Each class's label, by the [`appearance`] of its name.
    labels: HashMap<String, usize>,
}

impl Numbering {
    pub fn new(
        path: Option<PathBuf>,
        column: Option<&str>,
        classes: &ClassList,
        is_given: bool,
    ) -> Self {
        let names = classes.names.clone();
        let labels = names.iter().map(|name| appearance(name)).zip(0..).collect();
        Self {
            path,
            column: column.map(appearance),
            is_given,
            names,
            labels,
        }
    }

    /// Compares this with the subfolders of its training split. An error ends with `cure`.
    pub fn check_against_folder(&self, train: Root, cure: &str) -> Result<()> {
        let (train, mut subfolders) = below_wrappers(train, |only| !self.has(only))?;
        // With no class in common, it is a task of its own.
        if !subfolders.iter().any(|name| self.has(name)) {
            return Ok(());
        }
        self.remove_other_folders(&train, &mut subfolders);
        let classes = ClassList::sorted(subfolders.iter().map(String::as_str))?;
        let train = Self::new(Some(train.path), None, &classes, false);
        if train.is_within(self) && !self.shifts_a_label_of(&train) {
            return Ok(());
        }
        Err(self.mismatch(&train, "", cure))
    }

    /// Removes the subfolders of `train` that are no class, such as `logs`.
    fn remove_other_folders(&self, train: &Root, subfolders: &mut BTreeSet<String>) {
        let lacking: Vec<_> = subfolders
            .iter()
            .filter(|name| !self.has(name))
            .cloned()
            .collect();
        for name in lacking {
            // One missing class makes the error, so there is no need to list hundreds more.
            if is_class_folder(train, &name) {
                break;
            }
            subfolders.remove(&name);
        }
    }

    /// Compares this with the sources that are open, and adds it to them. An error ends with
    /// `cure`.
    pub fn register(self, cure: &str) -> Result<Arc<Self>> {
        if !self.is_given {
            let others: Vec<_> = lock(&OPEN).iter().filter_map(Weak::upgrade).collect();
            if let Some(other) = others.iter().find(|other| self.conflicts_with(other)) {
                return Err(self.mismatch(other, ", which the program has open", cure));
            }
        }
        let numbering = Arc::new(self);
        let mut open = lock(&OPEN);
        open.retain(|other| other.strong_count() > 0);
        if open.len() == MOST_COMPARED {
            open.remove(0);
        }
        open.push(Arc::downgrade(&numbering));
        Ok(numbering)
    }

    fn conflicts_with(&self, other: &Self) -> bool {
        // A notebook opens a folder again while a variable still holds its old listing.
        let is_reopened = self.path.is_some() && self.path == other.path;
        let is_other_column =
            self.column.is_some() && other.column.is_some() && self.column != other.column;
        if is_reopened || is_other_column || self.names == other.names {
            return false;
        }
        // Sources that each have a class of their own are different tasks. So is a subset that
        // the user has numbered on purpose.
        let is_one_task = self.is_within(other) || (!other.is_given && other.is_within(self));
        is_one_task && self.shifts_a_label_of(other)
    }

    fn has(&self, name: &str) -> bool {
        self.labels.contains_key(&appearance(name))
    }

    /// Whether the other has all of these classes.
    fn is_within(&self, other: &Self) -> bool {
        self.labels
            .keys()
            .all(|class| other.labels.contains_key(class))
    }

    /// Whether the two give different labels to a class that both have.
    fn shifts_a_label_of(&self, other: &Self) -> bool {
        self.labels
            .iter()
            .any(|(class, ours)| other.labels.get(class).is_some_and(|theirs| theirs != ours))
    }

    fn mismatch(&self, other: &Self, remark: &str, cure: &str) -> Error {
        let place = match &other.path {
            Some(path) => format!("{}{remark}", path.display()),
            None => format!("a table in memory{remark}"),
        };
        let lacking: Vec<_> = other.names.iter().filter(|name| !self.has(name)).collect();
        let extra: Vec<_> = self.names.iter().filter(|name| !other.has(name)).collect();
        let difference = if !lacking.is_empty() {
            format!(
                "it lacks {}, among the classes of {place}",
                some_of(&lacking)
            )
        } else if !extra.is_empty() {
            format!("it has {} besides the classes of {place}", some_of(&extra))
        } else {
            format!("its classes are in another order than those of {place}")
        };
        Error::invalid(format!(
            "{difference}, so the two would number their classes differently: {cure}"
        ))
    }
}

/// Whether a subfolder of the training split may have a label there: it has images, or is empty.
fn is_class_folder(train: &Root, name: &str) -> bool {
    let Ok(listing) = train.join(name).list(Litter::Skip) else {
        return true;
    };
    if !listing.images.is_empty() {
        return true;
    }
    if is_metadata_folder(name) {
        return false;
    }
    let files: Vec<_> = listing
        .other_files
        .iter()
        .filter(|file| !is_explorer_file(&file.name))
        .collect();
    // A file with an unknown extension may be an image.
    files.is_empty() || files.iter().any(|file| !has_data_extension(file))
}
