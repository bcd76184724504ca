//! The description of its columns that Hugging Face's `datasets` leaves in a file's metadata.

use parquet::file::metadata::FileMetaData;
use serde_json::Value;

use crate::sources::shards::fields::FieldClasses;

/// Finds the names of each `ClassLabel`. The rows can be read without them, so metadata of another
/// shape is no error.
pub fn classes_in(file: &FileMetaData) -> FieldClasses {
    let mut classes = FieldClasses::default();
    let Some(description) = description_of(file) else {
        return classes;
    };
    if let Some(columns) = description["info"]["features"].as_object() {
        for (column, feature) in columns {
            add_class_labels(column, feature, &mut classes);
        }
    }
    classes
}

fn description_of(file: &FileMetaData) -> Option<Value> {
    let entry = file
        .key_value_metadata()?
        .iter()
        .find(|entry| entry.key == "huggingface")?;
    serde_json::from_str(entry.value.as_deref()?).ok()
}

/// Adds the feature if it is a `ClassLabel`, and any that are nested in it.
fn add_class_labels(field: &str, feature: &Value, classes: &mut FieldClasses) {
    match (feature["_type"].as_str(), feature) {
        (Some("ClassLabel"), _) => {
            if let Ok(names) = serde_json::from_value(feature["names"].clone()) {
                classes
                    .by_field
                    .entry(field.to_owned())
                    .or_insert(Ok(names));
            }
        }
        (Some("List" | "LargeList" | "Sequence"), _) => {
            add_class_labels(field, &feature["feature"], classes)
        }
        // Older versions of `datasets` write a list as an array of its item's type.
        (None, Value::Array(item)) if item.len() == 1 => add_class_labels(field, &item[0], classes),
        (None, Value::Object(members)) => {
            for (member, feature) in members {
                add_class_labels(&format!("{field}.{member}"), feature, classes);
            }
        }
        _ => {}
    }
}
