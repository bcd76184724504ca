//! Stages that take a record's label from one of its fields.

use super::Fields;
use super::values::Values;
use crate::error::{Error, Result};
use crate::pipeline::dataset::Dataset;
use crate::pipeline::profile::Role;
use crate::pipeline::random::hash_bytes;
use crate::sample::Sample;
use crate::sources::listing::numbered;

impl Dataset<Sample<Fields>> {
    /// Takes the label from a field that holds one class index.
    pub fn label(&self, field: &str) -> Dataset<Sample> {
        let field = field.to_owned();
        self.relabelled("label", [hash_bytes(&field)], move |fields| class_index(&fields, &field))
    }

    /// Takes the label from a field that holds one class, as its place in `classes`. The field holds the
    /// class's name, or an index that its shard [has a name for](crate::Shards::classes).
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
            let class = class_name(&fields, &field)?;
            numbers.get(class).copied().ok_or_else(|| not_listed(class, &field))
        })
        .with_class_names(classes)
    }
}

fn class_index(fields: &Fields, field: &str) -> Result<usize> {
    fields.get(field)?;
    match fields.integers(field).as_deref() {
        Ok(&[index]) if index >= 0 => Ok(index as usize),
        Ok(&[index]) => Err(no_class(field, index)),
        Ok(several) => Err(not_one_class(field, &format!("{} integers", several.len()))),
        Err(reason) if fields.floats(field).is_err() && fields.text(field).is_ok() => {
            let cure = "give label the classes (in Rust, label_with_classes)";
            Err(Error::data(format!("{reason}: for a class's name, {cure}")))
        }
        Err(reason) => Err(Error::data(format!("{reason}: {}", taking_other_labels()))),
    }
}

fn class_name<'a>(fields: &'a Fields, field: &str) -> Result<&'a str> {
    match fields.get(field)? {
        Values::Bytes(strings) if strings.len() == 1 => Ok(fields.text(field)?.trim()),
        Values::Classes(_, names) if names.len() == 1 => Ok(&names[0]),
        Values::Integers(indices) if indices.len() == 1 => Err(match indices[0] {
            index @ ..0 => no_class(field, index),
            index => Error::data(format!(
                "the field \"{field}\" is {index}, and its shard has no name for that class: {} (or, \
                 if a disk cache has kept the record without its names, change the tag)",
                taking_the_index(field)
            )),
        }),
        other => Err(not_one_class(field, &other.to_string())),
    }
}

fn not_listed(class: &str, field: &str) -> Error {
    let cure = match class.parse::<usize>() {
        Ok(_) => taking_the_index(field),
        Err(_) => "add it to the classes".to_owned(),
    };
    Error::data(format!("its class, \"{class}\", is not in the list: {cure}"))
}

fn taking_the_index(field: &str) -> String {
    format!("to take the number as it is, use label(\"{field}\"), with no classes")
}

fn no_class(field: &str, index: i64) -> Error {
    let unlabelled = "drop the fields with map_label";
    Error::data(format!(
        "the field \"{field}\" is {index}, which is no class, as in a test split whose labels are withheld: \
         use a split that has labels, or {unlabelled} in place of label"
    ))
}

fn not_one_class(field: &str, found: &str) -> Error {
    Error::data(format!("the field \"{field}\" holds {found}, not one class: {}", taking_other_labels()))
}

fn taking_other_labels() -> String {
    "for other labels, use map_label (in Rust, try_map_label) in place of label".to_owned()
}
