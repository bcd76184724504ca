//! The elements' classes: what they are called, and whether they still are the labels.

use std::collections::HashSet;
use std::sync::Arc;

use super::shuffle::sorted_by_class;
use super::{Dataset, Lookup, Outline, Tag};
use crate::error::Error;
use crate::language::spelled;

/// A message lists no more names than this.
const MOST_NAMES_SHOWN: usize = 12;

#[derive(Clone, Default)]
pub(crate) struct Classes {
    /// What the labels stand for, if a source said so.
    names: Option<Arc<[String]>>,
    /// Whether `assign_classes` gave them, so that they never were the labels.
    are_assigned: bool,
    /// Whether they are the labels as those were before a `map_label`.
    pub(super) are_outdated: bool,
}

impl Classes {
    pub fn named(&self, names: &[impl AsRef<str>]) -> Self {
        // A list of 0, 1, 2 says nothing of what they stand for.
        let are_numbers = names.iter().enumerate().all(|(label, name)| name.as_ref().parse() == Ok(label));
        let names = (!are_numbers).then(|| names.iter().map(|name| name.as_ref().to_owned()).collect());
        Self { names, ..self.clone() }
    }

    pub fn relabelled(&self) -> Self {
        Self { names: None, are_outdated: !self.are_assigned, ..*self }
    }

    pub(super) fn and(&self, other: &Self) -> Self {
        let longer = [&self.names, &other.names].into_iter().flatten().max_by_key(|names| names.len());
        Self {
            names: longer.cloned(),
            are_assigned: self.are_assigned && other.are_assigned,
            are_outdated: self.are_outdated || other.are_outdated,
        }
    }

    /// Says how a label would stand for one class here and for another there.
    fn conflict_with(&self, other: &Self) -> Option<String> {
        let ours = self.names.as_deref()?;
        let theirs = other.names.as_deref()?;
        let label = ours.iter().zip(theirs).position(|(ours, theirs)| ours != theirs)?;
        let mut seen = HashSet::new();
        let all: Vec<_> = ours.iter().chain(theirs).filter(|name| seen.insert(*name)).collect();
        let list = match all.len() {
            ..=MOST_NAMES_SHOWN => format!("{all:?}"),
            count => format!("a list of all {count}"),
        };
        Some(format!(
            "label {label} is the class {:?} in the first dataset, and {:?} in the second: open both with {list} \
             as their classes, or renumber one with map_label",
            ours[label], theirs[label]
        ))
    }
}

impl Outline {
    /// For a last stage that gives the elements of both inputs as those of one dataset.
    pub(super) fn matching_classes(self, first: &Self, second: &Self) -> Self {
        match first.classes.conflict_with(&second.classes) {
            Some(conflict) => self.doubt(&conflict),
            None => self,
        }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Gives each element a class, for stratified splits and balanced sampling. An
    /// [`ImageFolder`](crate::ImageFolder) and a [`Source`](crate::Source) supply their own, which
    /// `map_label` drops. It keeps those given here.
    pub fn assign_classes(&self, classes: Vec<usize>) -> Self {
        let outline =
            self.outline.with_arrangement("assign_classes", classes.iter().map(|&class| class as u64));
        let Some(whole) = self.lookup.clone() else {
            let on_a_stream = "leave it out, since a stream has no use for classes";
            return Self::refused(outline, self.outline.needs_random_access(on_a_stream));
        };
        let mut outline =
            outline.tied_to_world().require(!self.outline.reorders, "call it before the shuffle or sampling");
        outline.listed.labels = false;
        outline.classes.are_assigned = true;
        outline.classes.are_outdated = false;
        outline.sorted_by_class = sorted_by_class(classes.len(), |index| Some(classes[index]));
        if classes.len() != whole.len {
            let reason = format!("there are {} classes for {} elements", classes.len(), whole.len);
            return Self::refused(outline, Error::invalid(reason));
        }
        let classified = move |request, index| {
            whole.get(request, index).retagged(|tag| Tag { class: Some(classes[index]), ..tag })
        };
        Self::indexed(outline, Lookup::new(self.len().unwrap_or(0), classified))
    }

    /// Says what the labels stand for, so that `concat` can compare them.
    pub(crate) fn with_class_names(&self, names: &[impl AsRef<str>]) -> Self {
        self.configured(|outline| outline.classes = outline.classes.named(names))
    }
}

pub(super) fn needs_classes() -> Error {
    Error::invalid("not every element has a class: call assign_classes")
}

pub(super) fn outdated_classes() -> String {
    format!(
        "map_label has changed the labels, so their classes are unknown: call {} after it, or move this before it",
        spelled("assign_classes(dataset.labels()?)", "assign_classes(dataset.labels)")
    )
}
