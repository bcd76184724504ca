//! The elements' classes: what they are called, and whether they still are the labels.

use std::collections::HashSet;
use std::sync::Arc;

use super::{Join, Outline};
use crate::error::Error;

pub(crate) const OUTDATED_CLASSES: &str = "map_label has changed the labels, so their classes \
    are unknown: call assign_classes with the dataset's labels after it, or move this before it";

/// A message lists no more names than this.
const MOST_NAMES_SHOWN: usize = 12;

#[derive(Clone, Default)]
pub(crate) struct ClassFacts {
    /// What the labels stand for, if a source said so.
    names: Option<Arc<[String]>>,
    /// Whether `assign_classes` gave the classes, so that they never were the labels.
    pub are_assigned: bool,
    /// Whether the classes are the labels as those were before a `map_label`.
    pub are_outdated: bool,
}

impl ClassFacts {
    pub fn names(&self) -> Option<Arc<[String]>> {
        self.names.clone()
    }

    pub fn set_names(&mut self, names: &[impl AsRef<str>]) {
        // A list of 0, 1, 2 says nothing of what the labels stand for.
        let are_numbers = names
            .iter()
            .enumerate()
            .all(|(label, name)| name.as_ref().parse() == Ok(label));
        if are_numbers {
            self.names = None;
            return;
        }
        self.names = Some(names.iter().map(|name| name.as_ref().to_owned()).collect());
    }

    /// Notes that the values have other labels, while their tags keep their classes.
    pub fn note_relabelling(&mut self) {
        self.names = None;
        self.are_outdated = !self.are_assigned;
    }

    /// Says how a label would stand for one class here and for another there.
    fn conflict_with(&self, other: &Self) -> Option<String> {
        let ours = self.names.as_deref()?;
        let theirs = other.names.as_deref()?;
        let label = ours
            .iter()
            .zip(theirs)
            .position(|(ours, theirs)| ours != theirs)?;
        let mut seen = HashSet::new();
        let mut all = Vec::new();
        for name in ours.iter().chain(theirs) {
            if seen.insert(name) {
                all.push(name);
            }
        }
        let list = match all.len() {
            ..=MOST_NAMES_SHOWN => format!("{all:?}"),
            count => format!("a list of all {count}"),
        };
        // A list of all the spellings would split such a class in two.
        let spellings: HashSet<_> = all.iter().map(|name| name.to_lowercase()).collect();
        let condition = if spellings.len() < all.len() {
            "if names that differ only in case are one class, spell them alike; otherwise "
        } else {
            ""
        };
        Some(format!(
            "label {label} is the class {:?} in the first dataset, and {:?} in the second: \
             {condition}open both with {list} as their classes, or renumber one with map_label",
            ours[label], theirs[label]
        ))
    }
}

impl Join for ClassFacts {
    fn join(&self, other: &Self) -> Self {
        let longer = [&self.names, &other.names]
            .into_iter()
            .flatten()
            .max_by_key(|names| names.len());
        Self {
            names: longer.cloned(),
            are_assigned: self.are_assigned && other.are_assigned,
            are_outdated: self.are_outdated || other.are_outdated,
        }
    }
}

impl Outline {
    /// Refuses a last stage that gives the elements of both inputs as those of one dataset, if
    /// they number their classes differently.
    pub fn matching_classes(self, first: &Self, second: &Self) -> Self {
        match first.facts.classes.conflict_with(&second.facts.classes) {
            Some(conflict) => self.refuse_unless_intended(&conflict),
            None => self,
        }
    }
}

pub(crate) fn needs_classes() -> Error {
    Error::invalid("not every element has a class: call assign_classes")
}
