//! Stages that take a record's label from one of its fields.

use super::record_fields::Fields;
use super::values::FieldValues;
use crate::error::{Error, Result};
use crate::pipeline::dataset::Dataset;
use crate::pipeline::profile::Role;
use crate::pipeline::random::hash_bytes;
use crate::sample::Sample;
use crate::sources::classes::ClassList;

const FOR_OTHER_LABELS: &str =
    "for other labels, use map_label (in Rust, try_map_label) in place of label";

impl Dataset<Sample<Fields>> {
    /// Takes the label from a field that holds one class index.
    pub fn label(&self, field: &str) -> Dataset<Sample> {
        let field = field.to_owned();
        self.relabelled("label", [hash_bytes(&field)], move |fields| {
            class_index(&fields, &field)
        })
    }

    /// Takes the label from a field that holds one class, as its place in `classes`. The field
    /// holds the class's name, or an index that its shard [has a name for](crate::Shards::classes).
    pub fn label_with_classes(&self, field: &str, classes: &[impl AsRef<str>]) -> Dataset<Sample> {
        let names = classes.iter().map(AsRef::as_ref);
        let list = match ClassList::new(names.clone().map(str::to_owned).collect()) {
            Ok(list) => list,
            Err(reason) => {
                let outline = self.outline.with_neutral_stage("label", Role::SerialMap);
                return Dataset::refused(outline, reason);
            }
        };
        let arguments = std::iter::once(field).chain(names).map(hash_bytes);
        let field = field.to_owned();
        let labelled = self.relabelled("label", arguments, move |fields| {
            let class = class_name(&fields, &field)?;
            list.label_of(class)
                .ok_or_else(|| not_listed(class, &field))
        });
        labelled.with_class_names(classes)
    }
}

fn class_index(fields: &Fields, field: &str) -> Result<usize> {
    // A missing field has an error of its own, which needs none of the cures below.
    fields.get(field)?;
    let integers = fields.integers(field).map_err(|reason| {
        let is_a_name = fields.text(field).is_ok() && fields.floats(field).is_err();
        let cure = if is_a_name {
            "for a class's name, give label the classes (in Rust, label_with_classes)"
        } else {
            FOR_OTHER_LABELS
        };
        Error::data(format!("{reason}: {cure}"))
    })?;
    let [index] = integers[..] else {
        return Err(not_one_class(
            field,
            &format!("{} integers", integers.len()),
        ));
    };
    usize::try_from(index).map_err(|_| withheld(field, index))
}

fn class_name<'a>(fields: &'a Fields, field: &str) -> Result<&'a str> {
    match fields.get(field)? {
        FieldValues::Bytes(strings) if strings.len() == 1 => Ok(fields.text(field)?.trim()),
        FieldValues::Classes { names, .. } if names.len() == 1 => Ok(&names[0]),
        FieldValues::Integers(indices) if indices.len() == 1 => {
            Err(unnamed_index(field, indices[0]))
        }
        other => Err(not_one_class(field, &other.to_string())),
    }
}

fn unnamed_index(field: &str, index: i64) -> Error {
    if index < 0 {
        return withheld(field, index);
    }
    Error::data(format!(
        "the field \"{field}\" is {index}, and its shard has no name for that class: {} \
         (or, if a disk cache has kept the record without its names, change the tag)",
        taking_the_index(field)
    ))
}

fn not_listed(class: &str, field: &str) -> Error {
    let is_index = class.parse::<usize>().is_ok();
    let cure = if is_index {
        taking_the_index(field)
    } else {
        "add it to the classes".to_owned()
    };
    Error::data(format!(
        "its class, \"{class}\", is not in the list: {cure}"
    ))
}

fn taking_the_index(field: &str) -> String {
    format!("to take the number as it is, use label(\"{field}\"), with no classes")
}

fn withheld(field: &str, index: i64) -> Error {
    Error::data(format!(
        "the field \"{field}\" is {index}, which is no class, as in a test split whose labels are \
         withheld: use a split that has labels, or drop the fields with map_label in place of label"
    ))
}

fn not_one_class(field: &str, found: &str) -> Error {
    Error::data(format!(
        "the field \"{field}\" holds {found}, not one class: {FOR_OTHER_LABELS}"
    ))
}
