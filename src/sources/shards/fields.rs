use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::values::Values;
use super::webdataset::{KEY_FIELD, NOT_FOR_LOOSE_IMAGES};
use crate::error::{Error, Result};

/// A tar's record can have thousands.
const MOST_LISTED: usize = 64;

/// What a record holds besides its image: a TFRecord's features, a WebDataset's other files, a
/// Parquet row's other columns. Nested columns are named `outer.inner`.
///
/// Each field is a list. Asking for one that is missing, or null, is an error that lists those there are. A null
/// within a list keeps its place: it is NaN to [`floats`](Self::floats), empty to [`texts`](Self::texts), and an
/// error to [`integers`](Self::integers).
///
/// ```no_run
/// let captions = feedline::Shards::webdataset("cc12m-{0000..0009}.tar")?
///     .stream()
///     .try_map_label(|fields| fields.text("txt").map(str::to_owned));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fields(Vec<(String, Values)>);

impl Fields {
    /// The fields' names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// A field that holds one string of bytes.
    pub fn bytes(&self, name: &str) -> Result<&[u8]> {
        match self.get(name)? {
            Values::Bytes(strings) if strings.len() == 1 => Ok(&strings[0]),
            other => Err(mismatch(name, other, "one string")),
        }
    }

    /// A field that holds one string of UTF-8.
    pub fn text(&self, name: &str) -> Result<&str> {
        utf8(name, self.bytes(name)?)
    }

    /// A field that holds any number of strings of UTF-8.
    pub fn texts(&self, name: &str) -> Result<Vec<&str>> {
        match self.get(name)? {
            Values::Bytes(strings) => strings.iter().map(|string| utf8(name, string)).collect(),
            Values::WithGaps(gaps) if gaps.iter().all(Option::is_none) => Ok(vec![""; gaps.len()]),
            other => Err(mismatch(name, other, "text")),
        }
    }

    /// A field of integers, or of text that spells them, as a WebDataset's `cls` does.
    pub fn integers(&self, name: &str) -> Result<Vec<i64>> {
        let integers = match self.get(name)? {
            Values::Integers(integers) | Values::Classes(integers, _) => return Ok(integers.clone()),
            Values::WithGaps(integers) => integers.clone(),
            Values::Bytes(_) => self.parsed(name, "an integer")?,
            other @ Values::Floats(_) => return Err(mismatch(name, other, "integers")),
        };
        let missing = |place| {
            Error::data(format!(
                "the field \"{name}\" has no value at index {place}: read it with floats(), which gives NaN there"
            ))
        };
        integers.into_iter().enumerate().map(|(place, value)| value.ok_or_else(|| missing(place))).collect()
    }

    /// A field of numbers, or of text that spells them.
    pub fn floats(&self, name: &str) -> Result<Vec<f64>> {
        Ok(match self.get(name)? {
            Values::Floats(floats) => floats.clone(),
            Values::Integers(integers) | Values::Classes(integers, _) => {
                integers.iter().map(|&integer| integer as f64).collect()
            }
            Values::WithGaps(integers) => {
                integers.iter().map(|integer| integer.map_or(f64::NAN, |integer| integer as f64)).collect()
            }
            Values::Bytes(_) => {
                self.parsed(name, "a number")?.into_iter().map(|float| float.unwrap_or(f64::NAN)).collect()
            }
        })
    }

    /// A blank string among others is a missing number. Alone, it is an empty list.
    fn parsed<T: FromStr>(&self, name: &str, what: &str) -> Result<Vec<Option<T>>> {
        let (texts, mut numbers) = (self.texts(name)?, Vec::new());
        for text in &texts {
            if texts.len() > 1 && text.trim().is_empty() {
                numbers.push(None);
            }
            for word in text.split_whitespace() {
                let unfit =
                    |_| Error::data(format!("the field \"{name}\" has \"{word:.40}\", which is not {what}"));
                numbers.push(Some(word.parse().map_err(unfit)?));
            }
        }
        Ok(numbers)
    }

    pub(super) fn get(&self, name: &str) -> Result<&Values> {
        self.find(name).ok_or_else(|| {
            Error::data(format!(
                "it has no field \"{name}\", only {}{}",
                self.listed(),
                self.why_without(name)
            ))
        })
    }

    /// What a tar's way of grouping files may have to do with it.
    fn why_without(&self, name: &str) -> String {
        if !self.has(KEY_FIELD) {
            return String::new();
        }
        if self.0.len() == 1 {
            return format!(
                ". If its files lie apart, pack with tar --sort=name. If it has no others, {NOT_FOR_LOOSE_IMAGES}"
            );
        }
        if self.names().any(|field| field.ends_with(&format!(".{name}"))) {
            return ". A field is all that follows the first dot of a file's name: rename the files"
                .to_owned();
        }
        String::new()
    }

    pub(super) fn find(&self, name: &str) -> Option<&Values> {
        self.0.iter().find(|(field, _)| field == name).map(|(_, values)| values)
    }

    /// The names, for a message.
    pub(super) fn listed(&self) -> String {
        let first: Vec<_> = self.names().take(MOST_LISTED).collect();
        match self.0.len() - first.len() {
            0 => format!("{first:?}"),
            more => format!("{first:?} and {more} more"),
        }
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut Values)> {
        self.0.iter_mut().map(|(name, values)| (name.as_str(), values))
    }

    /// The names must differ.
    pub(super) fn of(fields: impl Iterator<Item = (String, Values)>) -> Self {
        Self(fields.collect())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names().any(|field| field == name)
    }

    /// It must not have the field yet.
    pub(super) fn insert(&mut self, name: &str, values: Values) {
        self.0.push((name.to_owned(), values));
    }

    #[cfg(feature = "parquet")]
    pub(super) fn append(&mut self, name: &str, more: Values) {
        match self.0.iter_mut().find(|(field, _)| field == name) {
            Some((_, values)) => values.append(more),
            None => self.insert(name, more),
        }
    }

    pub(super) fn take_bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        self.bytes(name)?;
        match self.0.extract_if(.., |(field, _)| field == name).next() {
            Some((_, Values::Bytes(mut strings))) => Ok(strings.swap_remove(0).into_vec()),
            _ => unreachable!("it was just found to hold one string"),
        }
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.0.iter().map(|(name, values)| name.len() + values.heap_bytes()).sum()
    }
}

fn utf8<'a>(name: &str, bytes: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|_| Error::data(format!("the field \"{name}\" is not UTF-8 text")))
}

fn mismatch(name: &str, found: &Values, wanted: &str) -> Error {
    Error::data(format!("the field \"{name}\" holds {found}, not {wanted}"))
}

/// The fields' names.
impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
