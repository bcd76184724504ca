use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

use crate::dataset::Dataset;
use crate::error::{Error, Result};
use crate::profile::Role;
use crate::random::hash_bytes;
use crate::sample::Sample;
use crate::sources::listing::numbered;

/// What a record holds besides its image: a TFRecord's features, a WebDataset's other files, a
/// Parquet row's other columns. Nested columns are named `outer.inner`.
///
/// Each field is a list. Asking for one that is missing is an error that lists those there are.
///
/// ```no_run
/// let captions = feedline::Shards::webdataset("cc12m-{0000..0009}.tar")?
///     .stream()
///     .try_map_label(|fields| fields.text("txt").map(str::to_owned));
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Clone, Default, PartialEq, Serialize, Deserialize)]
pub struct Fields(Vec<(String, Values)>);

/// The variants' numbers are stored in disk caches: add new ones last.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Values {
    Bytes(Vec<ByteBuf>),
    Integers(Vec<i64>),
    Floats(Vec<f64>),
}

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
            other => Err(mismatch(name, other, "text")),
        }
    }

    /// A field of integers, or of text that spells them, as a WebDataset's `cls` does.
    pub fn integers(&self, name: &str) -> Result<Vec<i64>> {
        match self.get(name)? {
            Values::Integers(integers) => Ok(integers.clone()),
            Values::Bytes(_) => self.spelled(name, "an integer"),
            other => Err(mismatch(name, other, "integers")),
        }
    }

    /// A field of numbers, or of text that spells them.
    pub fn floats(&self, name: &str) -> Result<Vec<f64>> {
        match self.get(name)? {
            Values::Floats(floats) => Ok(floats.clone()),
            Values::Integers(integers) => Ok(integers.iter().map(|&integer| integer as f64).collect()),
            Values::Bytes(_) => self.spelled(name, "a number"),
        }
    }

    fn spelled<T: FromStr>(&self, name: &str, what: &str) -> Result<Vec<T>> {
        let parse = |word: &str| {
            word.parse().map_err(|_| {
                Error::data(format!("the field \"{name}\" has \"{word:.40}\", which is not {what}"))
            })
        };
        self.texts(name)?.into_iter().flat_map(str::split_whitespace).map(parse).collect()
    }

    fn get(&self, name: &str) -> Result<&Values> {
        let found = self.0.iter().find(|(field, _)| field == name);
        found
            .map(|(_, values)| values)
            .ok_or_else(|| Error::data(format!("it has no field \"{name}\", only {self:?}")))
    }

    /// The names must differ.
    pub(super) fn of(fields: impl Iterator<Item = (String, Values)>) -> Self {
        Self(fields.collect())
    }

    pub(super) fn has(&self, name: &str) -> bool {
        self.names().any(|field| field == name)
    }

    /// Adds values to a field. They replace those of another type, which can only be an empty list.
    pub(super) fn add(&mut self, name: &str, values: Values) {
        match (self.0.iter_mut().find(|(field, _)| field == name).map(|(_, values)| values), values) {
            (Some(Values::Bytes(ours)), Values::Bytes(more)) => ours.extend(more),
            (Some(Values::Integers(ours)), Values::Integers(more)) => ours.extend(more),
            (Some(Values::Floats(ours)), Values::Floats(more)) => ours.extend(more),
            (Some(ours), values) => *ours = values,
            (None, values) => self.0.push((name.to_owned(), values)),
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
        let bytes = |values: &Values| match values {
            Values::Bytes(strings) => strings.iter().map(|string| string.capacity()).sum(),
            Values::Integers(integers) => size_of_val(&integers[..]),
            Values::Floats(floats) => size_of_val(&floats[..]),
        };
        self.0.iter().map(|(name, values)| name.len() + bytes(values)).sum()
    }
}

impl Values {
    pub fn string(bytes: Vec<u8>) -> Self {
        Self::Bytes(vec![bytes.into()])
    }
}

fn utf8<'a>(name: &str, bytes: &'a [u8]) -> Result<&'a str> {
    str::from_utf8(bytes).map_err(|_| Error::data(format!("the field \"{name}\" is not UTF-8 text")))
}

fn mismatch(name: &str, found: &Values, wanted: &str) -> Error {
    let found = match found {
        Values::Bytes(strings) => format!("{} strings", strings.len()),
        Values::Integers(integers) => format!("{} integers", integers.len()),
        Values::Floats(floats) => format!("{} floats", floats.len()),
    };
    Error::data(format!("the field \"{name}\" holds {found}, not {wanted}"))
}

/// The fields' names.
impl fmt::Debug for Fields {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_list().entries(self.names()).finish()
    }
}

impl Dataset<Sample<Fields>> {
    /// Takes the label from a field that holds one class index.
    pub fn label(&self, field: &str) -> Dataset<Sample> {
        let field = field.to_owned();
        self.relabelled("label", [hash_bytes(&field)], move |fields| match fields.integers(&field)?[..] {
            [index] if index >= 0 => Ok(index as usize),
            ref other => Err(Error::data(format!(
                "the field \"{field}\" is {other:?}, not one class index: see try_map_label"
            ))),
        })
    }

    /// Takes the label from a field that holds one class's name, as its place in `classes`.
    pub fn label_with_classes(&self, field: &str, classes: &[impl AsRef<str>]) -> Dataset<Sample> {
        let names = std::iter::once(field).chain(classes.iter().map(AsRef::as_ref)).map(hash_bytes);
        let numbers = match numbered(classes) {
            Ok(numbers) => numbers,
            Err(reason) => {
                return Dataset::refused(self.outline.with_neutral_stage("label", Role::SerialMap), reason);
            }
        };
        let field = field.to_owned();
        self.relabelled("label", names, move |fields| {
            let class = fields.text(&field)?.trim();
            numbers
                .get(class)
                .copied()
                .ok_or_else(|| Error::data(format!("its class, \"{class}\", is not in the list")))
        })
    }
}
