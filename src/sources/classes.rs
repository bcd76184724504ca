//! Classes' names and numbers, as folders and label lists share them.

use std::borrow::Cow;
use std::collections::HashMap;

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::listing::numbered;
use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::runtime::Warning;

/// A larger number is an identifier, and would make millions of classes that have no sample.
pub(super) const MOST_CLASS_INDEX: usize = 1_000_000;

/// One spelling for "é", which macOS writes as two characters and other systems as one.
pub(super) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { Cow::Borrowed(text) } else { Cow::Owned(text.nfc().collect()) }
}

pub(super) struct Classes {
    pub names: Vec<String>,
    indices: HashMap<String, usize>,
}

impl Classes {
    pub fn named(names: Vec<String>) -> Result<Self> {
        let mut indices = numbered(&names)?;
        // Places365 lists its nested classes as "/a/airfield".
        for (index, name) in names.iter().enumerate() {
            indices.entry(composed(name.trim_matches('/')).into_owned()).or_insert(index);
        }
        Ok(Self { names, indices })
    }

    /// Each spelling has the index that it spells. The numbers that none spells are classes too.
    pub fn of_numbers(indices: HashMap<String, usize>) -> Self {
        let count = indices.values().max().map_or(0, |last| last + 1);
        Self { names: (0..count).map(|index| index.to_string()).collect(), indices }
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.indices.get(name).or_else(|| self.indices.get(&*composed(name))).copied()
    }

    /// Says which two classes a person would take for one.
    pub fn doubt_of_twins(&self, give_the_classes: &str) -> Option<String> {
        let mut seen = HashMap::new();
        for name in &self.names {
            let look: String = name.trim_end_matches('.').nfkc().filter(|sign| !sign.is_control()).collect();
            let Some(twin) = seen.insert(look, name) else { continue };
            return Some(if composed(twin) == composed(name) {
                format!("two classes are spelled {name:?}, in different Unicode forms: {give_the_classes}")
            } else {
                format!("the classes {twin:?} and {name:?} look alike: correct one, or {give_the_classes}")
            });
        }
        None
    }
}

/// A regular expression that finds a class in a name.
pub(super) struct LabelPattern(Regex);

impl LabelPattern {
    pub fn new(pattern: &str) -> Result<Self> {
        let wrong = |cause| Error::invalid(format!("label_pattern is no regular expression: {cause}"));
        Regex::new(pattern).map(Self).map_err(wrong)
    }

    /// The first group that takes part in the first match or, if there are no groups, all of it.
    pub fn label_in<'a>(&self, text: &'a str) -> Result<&'a str, String> {
        let first_group = usize::from(self.0.captures_len() > 1);
        let found = self.0.captures(text).and_then(|groups| groups.iter().skip(first_group).flatten().next());
        match found {
            Some(label) if !label.is_empty() => Ok(label.as_str()),
            _ => Err(format!("the label_pattern {} finds no class in \"{text}\"", self.0)),
        }
    }
}

/// Gives a source what was noticed on opening it.
pub(super) fn warning_of<T>(warnings: &[Warning], source: Dataset<T>) -> Dataset<T> {
    for warning in warnings {
        source.outline.warnings.adopt(source.outline.stage(), warning);
    }
    source
}
