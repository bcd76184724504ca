//! Refuses a source whose labels would mean other classes than those of the data that it goes with.
//!
//! Classes are numbered in the order of their names, so a validation set that lacks one would shift the rest.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use super::classes::{Classes, appearance, some_of};
use super::splits::unwrapped;
use super::tree::Root;
use crate::error::{Error, Result};
use crate::pipeline::runtime::lock;

/// A new source is compared with the latest so many, so that opening thousands takes linear time.
const MOST_COMPARED: usize = 64;

static OPEN: Mutex<Vec<Weak<Numbering>>> = Mutex::new(Vec::new());

/// How a source numbers its classes. The source counts as open while this lives.
pub(super) struct Numbering {
    /// The folder or the list. `None` for a table in memory.
    origin: Option<PathBuf>,
    /// A list's column, if it has a name.
    column: Option<String>,
    /// Whether the user has listed the classes.
    is_given: bool,
    names: Vec<String>,
    /// By each name's [`appearance`].
    labels: HashMap<String, usize>,
}

impl Numbering {
    pub fn new(origin: Option<PathBuf>, column: Option<&str>, names: &[String], is_given: bool) -> Self {
        let labels = names.iter().map(|name| appearance(name)).zip(0..).collect();
        Self { origin, column: column.map(appearance), is_given, names: names.to_vec(), labels }
    }

    /// Compares it with the subfolders of its training split. If they share no class, it is a task of its own.
    pub fn check_against_folder(&self, train: Root, cure: &str) -> Result<()> {
        let (train, classes) = unwrapped(train, |only| !self.labels.contains_key(&appearance(only)));
        let classes = Classes::sorted(classes.iter().map(String::as_str))?;
        let train = Self::new(Some(train.path), None, &classes.names, false);
        let lacking = train.not_in(self);
        if lacking.len() == train.names.len() || lacking.is_empty() && self.first_shifted(&train).is_none() {
            return Ok(());
        }
        Err(self.mismatch(&train, "", cure))
    }

    /// Compares it with the sources that are open, and adds it to them.
    pub fn open(self, cure: &str) -> Result<Arc<Self>> {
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

    /// Sources that each have a class of their own are taken for different tasks, and so are different columns.
    fn conflicts_with(&self, other: &Self) -> bool {
        let is_reopened = self.origin.is_some() && self.origin == other.origin;
        let is_other_column = self.column.is_some() && other.column.is_some() && self.column != other.column;
        if is_reopened || is_other_column || self.names == other.names {
            return false;
        }
        let is_one_task = self.is_within(other) || !other.is_given && other.is_within(self);
        is_one_task && self.first_shifted(other).is_some()
    }

    fn is_within(&self, other: &Self) -> bool {
        self.labels.keys().all(|class| other.labels.contains_key(class))
    }

    fn not_in(&self, other: &Self) -> Vec<&String> {
        self.names.iter().filter(|name| !other.labels.contains_key(&appearance(name))).collect()
    }

    /// The first class that the other has under another label.
    fn first_shifted(&self, other: &Self) -> Option<&str> {
        let is_shifted =
            |&(class, label): &(&String, &usize)| other.labels.get(class).is_some_and(|own| own != label);
        let first = self.labels.iter().filter(is_shifted).map(|(_, &label)| label).min()?;
        Some(&self.names[first])
    }

    fn mismatch(&self, other: &Self, remark: &str, cure: &str) -> Error {
        let place =
            other.origin.as_ref().map_or("a table in memory".into(), |path| path.display().to_string());
        let lacking = other.not_in(self);
        let extra = self.not_in(other);
        let difference = if !lacking.is_empty() {
            format!("it lacks {}, among the classes of {place}{remark}", some_of(&lacking))
        } else if !extra.is_empty() {
            format!("it has {} besides the classes of {place}{remark}", some_of(&extra))
        } else {
            format!("its classes are in another order than those of {place}{remark}")
        };
        Error::invalid(format!("{difference}, so the two would number their classes differently: {cure}"))
    }
}
