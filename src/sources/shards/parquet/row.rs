//! A row's nested columns as flat fields.

use parquet::record::{Field, Row};

use crate::sources::shards::Fields;
use crate::sources::shards::values::Values;

#[derive(Default)]
pub(super) struct Flattened {
    pub fields: Fields,
    /// The fields that are left out because they are null.
    pub nulls: Vec<String>,
}

impl Flattened {
    pub fn of(row: &Row) -> Self {
        let mut flattened = Self::default();
        for (name, value) in row.get_column_iter() {
            flattened.add(name, value);
        }
        flattened
    }

    fn add(&mut self, name: &str, value: &Field) {
        match value {
            Field::Null => self.nulls.push(name.to_owned()),
            Field::Group(members) => {
                for (member, value) in members.get_column_iter() {
                    // Hugging Face's image is a struct of `bytes` and `path`; the bytes take the column's name.
                    let name = if member == "bytes" { name.to_owned() } else { format!("{name}.{member}") };
                    self.add(&name, value);
                }
            }
            Field::ListInternal(list) => match list.elements() {
                [] => self.fields.append(name, Values::Bytes(Vec::new())),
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

    /// Gives each item its place in every field that any of them has.
    fn add_keeping_places(&mut self, name: &str, items: &[Field]) {
        let flatten = |item| {
            let mut flattened = Self::default();
            flattened.add(name, item);
            flattened
        };
        let items: Vec<_> = items.iter().map(flatten).collect();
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
        for field in fields {
            let gap = vec![None; common_len(items.iter().filter_map(|item| item.fields.find(field)))];
            for item in &items {
                match item.fields.find(field) {
                    Some(values) => self.fields.append(field, values.clone()),
                    None if item.is_null(field) => self.fields.append(field, Values::WithGaps(gap.clone())),
                    // It has an empty list there.
                    None => {}
                }
            }
        }
    }

    /// Whether the field is null, or a struct that holds it is.
    fn is_null(&self, field: &str) -> bool {
        self.nulls.iter().any(|null| is_within(field, null))
    }
}

fn is_within(field: &str, outer: &str) -> bool {
    field.strip_prefix(outer).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
}

/// A null among lists of one length, such as boxes, stands for that many values.
fn common_len<'a>(mut lists: impl Iterator<Item = &'a Values>) -> usize {
    let first = lists.next().map_or(1, Values::len);
    if first > 0 && lists.all(|list| list.len() == first) { first } else { 1 }
}

fn has_null(value: &Field) -> bool {
    match value {
        Field::Null => true,
        Field::Group(members) => members.get_column_iter().any(|(_, member)| has_null(member)),
        Field::ListInternal(list) => list.elements().iter().any(has_null),
        _ => false,
    }
}

fn values_of(single: &Field) -> Values {
    let integer = |value: i64| Values::Integers(vec![value]);
    match *single {
        Field::Bytes(ref bytes) => Values::string(bytes.data().to_vec()),
        Field::Str(ref text) => Values::string(text.clone().into()),
        Field::Bool(value) => integer(value.into()),
        Field::Byte(value) => integer(value.into()),
        Field::Short(value) => integer(value.into()),
        Field::Int(value) => integer(value.into()),
        Field::Long(value) => integer(value),
        Field::UByte(value) => integer(value.into()),
        Field::UShort(value) => integer(value.into()),
        Field::UInt(value) => integer(value.into()),
        Field::Float16(value) => Values::Floats(vec![value.into()]),
        Field::Float(value) => Values::Floats(vec![value.into()]),
        Field::Double(value) => Values::Floats(vec![value]),
        // As text, which `integers` and `floats` read where it spells a number.
        ref other => Values::string(other.to_string().into()),
    }
}
