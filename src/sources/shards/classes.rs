//! The names that Hugging Face's Parquet files and TFDS's folders give to class indices.

use super::Fields;
use super::values::Values;
use crate::error::{Error, Result};

/// For each field that has them. A list that cannot be read is an error only for those who ask for it.
#[derive(Clone, Debug, Default)]
pub(super) struct ClassNames(pub Vec<(String, Result<Vec<String>>)>);

impl ClassNames {
    pub fn of(&self, field: &str) -> Result<Vec<String>> {
        self.find(field).cloned().unwrap_or_else(|| {
            let named: Vec<_> = self.0.iter().map(|(field, _)| field).collect();
            Err(Error::data(match named[..] {
                [] => format!("it names no classes, for \"{field}\" or any other field"),
                _ => format!("it names no classes for \"{field}\", only for {named:?}"),
            }))
        })
    }

    /// Gives a record's indices their names. A field with one that has no name, such as -1, stays as it is.
    pub fn add_to(&self, fields: &mut Fields) {
        for (field, values) in fields.iter_mut() {
            let (Values::Integers(indices), Some(Ok(classes))) = (&mut *values, self.find(field)) else {
                continue;
            };
            let name_of = |&index: &i64| classes.get(usize::try_from(index).ok()?).cloned();
            if let Some(names) = indices.iter().map(name_of).collect() {
                *values = Values::Classes(std::mem::take(indices), names);
            }
        }
    }

    fn find(&self, field: &str) -> Option<&Result<Vec<String>>> {
        // TFDS names a file after its field, with a dot or a dash for each slash.
        let is_alike = |named: &str| named.split(['/', '.', '-']).eq(field.split(['/', '.', '-']));
        let exact = self.0.iter().find(|(named, _)| named == field);
        let nested = || self.0.iter().find(|(named, _)| field.contains('/') && is_alike(named));
        exact.or_else(nested).map(|(_, classes)| classes)
    }
}
