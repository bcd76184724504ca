//! Turns a row's nested columns into flat fields.

use parquet::record::{Field, Row};

use crate::sources::shards::fields::{FieldValues, Fields};

#[derive(Default)]
pub struct FlatRow {
    pub fields: Fields,
    /// The fields that are left out because they are null.
    pub nulls: Vec<String>,
}

impl FlatRow {
    pub fn of(row: &Row) -> Self {
        let mut flat = Self::default();
        for (name, value) in row.get_column_iter() {
            flat.add(name, value);
        }
        flat
    }

    fn add(&mut self, name: &str, value: &Field) {
        match value {
            Field::Null => self.nulls.push(name.to_owned()),
            Field::Group(members) => {
                for (member, value) in members.get_column_iter() {
                    // Hugging Face's image is a struct of `bytes` and `path`. The bytes take the
                    // column's name.
                    let name = if member == "bytes" {
                        name.to_owned()
                    } else {
                        format!("{name}.{member}")
                    };
                    self.add(&name, value);
                }
            }
            Field::ListInternal(list) => match list.elements() {
                [] => self.fields.append(name, FieldValues::Bytes(Vec::new())),
                items if items.iter().any(has_null) => self.add_keeping_places(name, items),
                items => {
                    for item in items {
                        self.add(name, item);
                    }
                }
            },
            single => self.fields.append(name, values_of(single)),
        }
    }

    /// Adds a list that has nulls. Each item gets its place in every field that any of them has, so
    /// that the third box stays with the third label.
    fn add_keeping_places(&mut self, name: &str, items: &[Field]) {
        let flatten = |item| {
            let mut flat = Self::default();
            flat.add(name, item);
            flat
        };
        let items: Vec<_> = items.iter().map(flatten).collect();
        for field in fields_among(&items) {
            let gap_len = common_len(items.iter().filter_map(|item| item.fields.find(field)));
            for item in &items {
                if let Some(values) = item.fields.find(field) {
                    self.fields.append(field, values.clone());
                } else if item.is_null(field) {
                    self.fields
                        .append(field, FieldValues::WithGaps(vec![None; gap_len]));
                }
                // Otherwise the item has an empty list there, which takes no place.
            }
        }
    }

    /// Whether the field is null, or a struct that holds it is.
    fn is_null(&self, field: &str) -> bool {
        self.nulls.iter().any(|null| is_within(field, null))
    }
}

/// Returns each field that any of a list's items has, or that is null in all of them.
fn fields_among(items: &[FlatRow]) -> Vec<&str> {
    let mut fields = Vec::new();
    for field in items.iter().flat_map(|item| item.fields.names()) {
        if !fields.contains(&field) {
            fields.push(field);
        }
    }
    for null in items.iter().flat_map(|item| &item.nulls) {
        if !fields.iter().any(|field| is_within(field, null)) {
            fields.push(null);
        }
    }
    fields
}

/// Whether a field is `outer` itself, or is nested in it.
fn is_within(field: &str, outer: &str) -> bool {
    field
        .strip_prefix(outer)
        .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// Returns how many values a null stands for. Among lists of one length, such as boxes, it is that
/// length, and otherwise it is 1.
fn common_len<'a>(mut lists: impl Iterator<Item = &'a FieldValues>) -> usize {
    let first = lists.next().map_or(1, FieldValues::len);
    if first > 0 && lists.all(|list| list.len() == first) {
        first
    } else {
        1
    }
}

fn has_null(value: &Field) -> bool {
    match value {
        Field::Null => true,
        Field::Group(members) => members
            .get_column_iter()
            .any(|(_, member)| has_null(member)),
        Field::ListInternal(list) => list.elements().iter().any(has_null),
        _ => false,
    }
}

fn values_of(single: &Field) -> FieldValues {
    let integer = |value: i64| FieldValues::Integers(vec![value]);
    match *single {
        Field::Bytes(ref bytes) => FieldValues::string(bytes.data().to_vec()),
        Field::Str(ref text) => FieldValues::string(text.clone().into()),
        Field::Bool(value) => integer(value.into()),
        Field::Byte(value) => integer(value.into()),
        Field::Short(value) => integer(value.into()),
        Field::Int(value) => integer(value.into()),
        Field::Long(value) => integer(value),
        Field::UByte(value) => integer(value.into()),
        Field::UShort(value) => integer(value.into()),
        Field::UInt(value) => integer(value.into()),
        Field::Float16(value) => FieldValues::Floats(vec![value.into()]),
        Field::Float(value) => FieldValues::Floats(vec![value.into()]),
        Field::Double(value) => FieldValues::Floats(vec![value]),
        // Anything else becomes text, which `integers` and `floats` read if it spells a number.
        ref other => FieldValues::string(other.to_string().into()),
    }
}
