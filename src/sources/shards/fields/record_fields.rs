//! A record's fields, by name.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};

use super::values::FieldValues;
use crate::error::{Error, Result};

/// The field in which a WebDataset's record has the stem of its files.
pub const KEY_FIELD: &str = "__key__";
/// The cure for a tar that is no WebDataset.
pub const NOT_FOR_LOOSE_IMAGES: &str =
    "open the tar with ImageFolder if its folders are the classes, or as the folder of a Manifest";
/// The most names that a message lists. A tar's record can have thousands.
const MOST_LISTED: usize = 64;

/// What a record holds besides its image: a TFRecord's features, a WebDataset's other files, or a
/// Parquet row's other columns. Nested columns are named `outer.inner`. A label list
/// [gives them too](crate::Manifest::with_fields).
///
/// Each field is a list. Asking for one that is missing, or null, is an error that lists those
/// there are. A null within a list keeps its place: it is NaN to [`floats`](Self::floats), empty to
/// [`texts`](Self::texts), and an error to [`integers`](Self::integers).
///
/// ```no_run
/// let captions = feedline::Shards::webdataset("cc12m-{0000..0009}.tar")?
///     .stream()
///     .try_map_label(|fields| fields.text("txt").map(str::to_owned));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fields(Vec<(String, FieldValues)>);

impl Fields {
    /// Returns the fields' names.
    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.0.iter().map(|(name, _)| name.as_str())
    }

    /// Reads a field that holds one string of bytes.
    pub fn bytes(&self, name: &str) -> Result<&[u8]> {
        match self.get(name)? {
            FieldValues::Bytes(strings) if strings.len() == 1 => Ok(&strings[0]),
            other => Err(mismatch(name, other, "one string")),
        }
    }

    /// Reads a field that holds one string of UTF-8.
    pub fn text(&self, name: &str) -> Result<&str> {
        as_utf8(name, self.bytes(name)?)
    }

    /// Reads a field that holds any number of strings of UTF-8.
    pub fn texts(&self, name: &str) -> Result<Vec<&str>> {
        match self.get(name)? {
            FieldValues::Bytes(strings) => {
                strings.iter().map(|string| as_utf8(name, string)).collect()
            }
            // A list of nothing but nulls shows no type.
            FieldValues::WithGaps(gaps) if gaps.iter().all(Option::is_none) => {
                Ok(vec![""; gaps.len()])
            }
            other => Err(mismatch(name, other, "text")),
        }
    }

    /// Reads a field of integers, or of text that spells them, as a WebDataset's `cls` does.
    pub fn integers(&self, name: &str) -> Result<Vec<i64>> {
        let with_gaps = match self.get(name)? {
            FieldValues::Integers(integers)
            | FieldValues::Classes {
                indices: integers, ..
            } => {
                return Ok(integers.clone());
            }
            FieldValues::WithGaps(integers) => integers.clone(),
            FieldValues::Bytes(_) => self.parse_numbers(name, "an integer")?,
            other @ FieldValues::Floats(_) => return Err(mismatch(name, other, "integers")),
        };
        if let Some(index) = with_gaps.iter().position(Option::is_none) {
            return Err(Error::data(format!(
                "the field \"{name}\" has no value at index {index}: \
                 read it with floats(), which gives NaN there"
            )));
        }
        Ok(with_gaps.into_iter().flatten().collect())
    }

    /// Reads a field of numbers, or of text that spells them.
    pub fn floats(&self, name: &str) -> Result<Vec<f64>> {
        let floats = match self.get(name)? {
            FieldValues::Floats(floats) => floats.clone(),
            FieldValues::Integers(integers)
            | FieldValues::Classes {
                indices: integers, ..
            } => integers.iter().map(|&integer| integer as f64).collect(),
            FieldValues::WithGaps(integers) => integers
                .iter()
                .map(|integer| integer.map_or(f64::NAN, |integer| integer as f64))
                .collect(),
            FieldValues::Bytes(_) => {
                let with_gaps = self.parse_numbers(name, "a number")?;
                with_gaps
                    .into_iter()
                    .map(|float| float.unwrap_or(f64::NAN))
                    .collect()
            }
        };
        Ok(floats)
    }

    /// Parses each word of a field's strings. `what` names the type for a message.
    fn parse_numbers<T: FromStr>(&self, name: &str, what: &str) -> Result<Vec<Option<T>>> {
        let texts = self.texts(name)?;
        let mut numbers = Vec::new();
        for text in &texts {
            // A blank string among others is a missing number. Alone, it is an empty list.
            if texts.len() > 1 && text.trim().is_empty() {
                numbers.push(None);
            }
            for word in text.split_whitespace() {
                let Ok(number) = word.parse() else {
                    let reason =
                        format!("the field \"{name}\" has \"{word:.40}\", which is not {what}");
                    return Err(Error::data(reason));
                };
                numbers.push(Some(number));
            }
        }
        Ok(numbers)
    }

    /// Finds a field, or makes an error that lists those there are.
    pub(super) fn get(&self, name: &str) -> Result<&FieldValues> {
        self.find(name).ok_or_else(|| {
            let names = self.describe_names();
            let advice = self
                .advice_on_grouping(name)
                .map(|advice| format!(". {advice}"))
                .unwrap_or_default();
            Error::data(format!("it has no field \"{name}\", only {names}{advice}"))
        })
    }

    /// Says how a tar's way of grouping files may explain a missing field.
    fn advice_on_grouping(&self, missing: &str) -> Option<String> {
        if !self.has(KEY_FIELD) {
            return None;
        }
        if self.0.len() == 1 {
            return Some(format!(
                "If its files lie apart, pack with tar --sort=name. \
                 If it has no others, {NOT_FOR_LOOSE_IMAGES}"
            ));
        }
        if self
            .names()
            .any(|field| field.ends_with(&format!(".{missing}")))
        {
            let advice =
                "A field is all that follows the first dot of a file's name: rename the files";
            return Some(advice.to_owned());
        }
        None
    }

    /// Lists the names for a message.
    pub(super) fn describe_names(&self) -> String {
        let first: Vec<_> = self.names().take(MOST_LISTED).collect();
        match self.0.len() - first.len() {
            0 => format!("{first:?}"),
            more => format!("{first:?} and {more} more"),
        }
    }

    pub(super) fn iter_mut(&mut self) -> impl Iterator<Item = (&str, &mut FieldValues)> {
        self.0
            .iter_mut()
            .map(|(name, values)| (name.as_str(), values))
    }

    pub(in crate::sources) fn find(&self, name: &str) -> Option<&FieldValues> {
        Some(&self.0[self.position(name)?].1)
    }

    pub(in crate::sources) fn has(&self, name: &str) -> bool {
        self.position(name).is_some()
    }

    fn position(&self, name: &str) -> Option<usize> {
        self.names().position(|field| field == name)
    }

    /// Adds a field. There must be none of that name yet.
    pub(in crate::sources) fn insert(&mut self, name: String, values: FieldValues) {
        self.0.push((name, values));
    }

    /// Adds values to the end of a field, which is made if it is not there.
    #[cfg(feature = "parquet")]
    pub(in crate::sources) fn append(&mut self, name: &str, more: FieldValues) {
        match self.0.iter_mut().find(|(field, _)| field == name) {
            Some((_, values)) => values.append(more),
            None => self.insert(name.to_owned(), more),
        }
    }

    /// Removes a field that holds one string of bytes, and returns that without copying it.
    pub(in crate::sources) fn take_bytes(&mut self, name: &str) -> Result<Vec<u8>> {
        self.bytes(name)?;
        let removed = self.position(name).map(|index| self.0.remove(index));
        let Some((_, FieldValues::Bytes(mut strings))) = removed else {
            unreachable!("it was just found to hold one string");
        };
        Ok(strings.swap_remove(0).into_vec())
    }

    pub(crate) fn heap_bytes(&self) -> usize {
        self.0
            .iter()
            .map(|(name, values)| name.len() + values.heap_bytes())
            .sum()
    }
}

fn as_utf8<'a>(name: &str, bytes: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(bytes)
        .map_err(|_| Error::data(format!("the field \"{name}\" is not UTF-8 text")))
}

fn mismatch(name: &str, found: &FieldValues, wanted: &str) -> Error {
    Error::data(format!("the field \"{name}\" holds {found}, not {wanted}"))
}

/// Shows only the fields' names, since a value may be a whole file.
impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}
