//! The description of its columns that Hugging Face's `datasets` leaves in a file's metadata.

use parquet::file::metadata::FileMetaData;
use serde_json::Value;

use crate::sources::shards::classes::ClassNames;

/// The names of each `ClassLabel`. The rows can be read without them, so other metadata is no error.
pub(super) fn class_names(file: &FileMetaData) -> ClassNames {
    let entry = file.key_value_metadata().into_iter().flatten().find(|entry| entry.key == "huggingface");
    let json = entry.and_then(|entry| entry.value.as_deref()).unwrap_or_default();
    let description: Value = serde_json::from_str(json).unwrap_or_default();
    let mut found = ClassNames::default();
    for (column, feature) in description["info"]["features"].as_object().into_iter().flatten() {
        collect(column, feature, &mut found);
    }
    found
}

fn collect(field: &str, feature: &Value, found: &mut ClassNames) {
    match (feature["_type"].as_str(), feature) {
        (Some("ClassLabel"), _) => {
            if let Ok(names) = serde_json::from_value(feature["names"].clone()) {
                found.0.push((field.to_owned(), Ok(names)));
            }
        }
        (Some("List" | "LargeList" | "Sequence"), _) => collect(field, &feature["feature"], found),
        // How a list was written before `List`.
        (None, Value::Array(item)) if item.len() == 1 => collect(field, &item[0], found),
        (None, Value::Object(members)) => {
            for (member, feature) in members {
                collect(&format!("{field}.{member}"), feature, found);
            }
        }
        _ => {}
    }
}
