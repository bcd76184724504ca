//! The names that Hugging Face's Parquet files and TFDS's folders give to class indices.

use std::collections::BTreeMap;

use super::record_fields::Fields;
use super::values::FieldValues;
use crate::error::{Error, Result};

/// The classes of each field that has them.
#[derive(Clone, Debug, Default)]
pub struct FieldClasses {
    /// A list that could not be read is an error only for those who ask for it.
    pub by_field: BTreeMap<String, Result<Vec<String>>>,
}

impl FieldClasses {
    pub fn of(&self, field: &str) -> Result<Vec<String>> {
        if let Some(classes) = self.find(field) {
            return classes.clone();
        }
        let others: Vec<_> = self.by_field.keys().collect();
        if others.is_empty() {
            return Err(Error::data(format!(
                "it names no classes, for \"{field}\" or any other field"
            )));
        }
        Err(Error::data(format!(
            "it names no classes for \"{field}\", only for {others:?}"
        )))
    }

    /// Gives a record's class indices their names. A field stays as it is if one of its indices has
    /// no name, as -1 has not.
    pub fn add_names_to(&self, fields: &mut Fields) {
        for (field, values) in fields.iter_mut() {
            let FieldValues::Integers(indices) = values else {
                continue;
            };
            let Some(Ok(classes)) = self.find(field) else {
                continue;
            };
            let name_of = |&index: &i64| classes.get(usize::try_from(index).ok()?).cloned();
            if let Some(names) = indices.iter().map(name_of).collect() {
                *values = FieldValues::Classes {
                    indices: std::mem::take(indices),
                    names,
                };
            }
        }
    }

    fn find(&self, field: &str) -> Option<&Result<Vec<String>>> {
        if let Some(classes) = self.by_field.get(field) {
            return Some(classes);
        }
        if !field.contains('/') {
            return None;
        }
        // TFDS names a file after its field, with a dot or a dash for each slash.
        const SEPARATORS: [char; 3] = ['/', '.', '-'];
        let is_alike = |other: &str| other.split(SEPARATORS).eq(field.split(SEPARATORS));
        let (_, classes) = self.by_field.iter().find(|(other, _)| is_alike(other))?;
        Some(classes)
    }
}
