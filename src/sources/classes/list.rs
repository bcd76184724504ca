//! A list of classes, in which a name's label is looked up.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use crate::error::{Error, Result};
use crate::sources::names::{appearance, composed};

/// A larger number is an identifier, and would make millions of classes that have no sample.
pub const MOST_CLASS_INDEX: usize = 1_000_000;

pub struct ClassList {
    /// A label is an index into these.
    pub names: Vec<String>,
    /// The label for each way in which the data may spell a class.
    labels: HashMap<String, usize>,
}

impl ClassList {
    /// Numbers the names in the order in which they are given.
    pub fn new(names: Vec<String>) -> Result<Self> {
        let mut labels = HashMap::new();
        for (label, name) in names.iter().enumerate() {
            let earlier = labels.insert(name.clone(), label);
            if earlier.is_some() {
                return Err(Error::invalid(format!(
                    "the list of classes has \"{name}\" twice"
                )));
            }
        }
        // Looser spellings come second, so that they never take the place of an exact one.
        // Places365 lists its nested classes as "/a/airfield".
        for (label, name) in names.iter().enumerate() {
            let spelling = composed(name.trim_matches('/'));
            labels.entry(spelling.into_owned()).or_insert(label);
        }
        Ok(Self { names, labels })
    }

    /// Sorts and numbers the names. They are put in one Unicode form first, so that every system
    /// gives the same labels.
    pub fn sorted<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let names: BTreeSet<_> = names.into_iter().map(composed).collect();
        Self::new(names.into_iter().map(Cow::into_owned).collect())
    }

    /// Takes the number that each spelling stands for as its label. The numbers in between are
    /// classes too, though no sample has them.
    pub fn of_numbers(labels: HashMap<String, usize>) -> Self {
        let count = labels.values().max().map_or(0, |last| last + 1);
        let names = (0..count).map(|label| label.to_string()).collect();
        Self { names, labels }
    }

    pub fn label_of(&self, name: &str) -> Option<usize> {
        let label = self
            .labels
            .get(name)
            .or_else(|| self.labels.get(&*composed(name)));
        label.copied()
    }

    /// Finds the first two classes that a person would take for one.
    pub fn look_alikes(&self) -> Option<[&str; 2]> {
        let mut seen = HashMap::new();
        for name in &self.names {
            if let Some(earlier) = seen.insert(appearance(name), name) {
                return Some([earlier, name]);
            }
        }
        None
    }
}
