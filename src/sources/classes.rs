//! Classes' names and numbers, as folders and label lists share them.

use std::borrow::Cow;
use std::collections::{BTreeSet, HashMap};

use regex::Regex;
use unicode_normalization::UnicodeNormalization;

use super::listing::numbered;
use crate::error::{Error, Result};

/// A larger number is an identifier, and would make millions of classes that have no sample.
pub(super) const MOST_CLASS_INDEX: usize = 1_000_000;

/// One spelling for "é", which macOS writes as two characters and other systems as one.
pub(super) fn composed(text: &str) -> Cow<'_, str> {
    if text.is_ascii() { Cow::Borrowed(text) } else { Cow::Owned(text.nfc().collect()) }
}

/// The same for names that a person would take for one.
pub(super) fn appearance(name: &str) -> String {
    let words: Vec<_> = name.split_whitespace().collect();
    let visible: String = words.join(" ").nfkc().filter(|&sign| !is_invisible(sign)).collect();
    visible.trim_end_matches('.').to_lowercase()
}

fn is_invisible(sign: char) -> bool {
    sign.is_control() || matches!(sign, '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{feff}')
}

/// A few names, for a message.
pub(super) fn some_of(names: &[impl AsRef<str>]) -> String {
    let shown: Vec<_> = names.iter().take(5).map(|name| format!("{:?}", name.as_ref())).collect();
    match names.len() - shown.len() {
        0 => shown.join(", "),
        more => format!("{} and {more} more", shown.join(", ")),
    }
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

    /// Numbers the names in their order, in one Unicode form, so that every system gives the same labels.
    pub fn sorted<'a>(names: impl IntoIterator<Item = &'a str>) -> Result<Self> {
        let names: BTreeSet<_> = names.into_iter().map(composed).collect();
        Self::named(names.into_iter().map(Cow::into_owned).collect())
    }

    /// The first two classes that have one [`appearance`].
    pub fn look_alikes(&self) -> Option<[&str; 2]> {
        let mut seen = HashMap::new();
        for name in &self.names {
            if let Some(earlier) = seen.insert(appearance(name), name) {
                return Some([earlier, name]);
            }
        }
        None
    }

    /// Each spelling has the index that it spells. The numbers that none spells are classes too.
    pub fn of_numbers(indices: HashMap<String, usize>) -> Self {
        let count = indices.values().max().map_or(0, |last| last + 1);
        Self { names: (0..count).map(|index| index.to_string()).collect(), indices }
    }

    pub fn index_of(&self, name: &str) -> Option<usize> {
        self.indices.get(name).or_else(|| self.indices.get(&*composed(name))).copied()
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
