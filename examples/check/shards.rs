//! Reads shards, with the usual field of labels unless another is named.

use feedline::{Dataset, Fields, Result, Sample, Shards};

use super::options::{Options, USUAL_LABELS};

pub fn samples(mut shards: Shards, options: &Options) -> Dataset<Sample<Vec<String>>> {
    if let Some(field) = &options.image {
        shards = shards.image_field(field);
    }
    if options.allow_missing {
        shards = shards.allow_missing();
    }
    let label = options.label.clone();
    // Few formats name their classes. The others' are shown as numbers.
    let names = shards
        .classes(label.as_deref().unwrap_or("label"))
        .unwrap_or_default();
    shards
        .stream()
        .try_map_label(move |fields| classes_in(&fields, label.as_deref(), &names))
}

/// Returns the names of a record's classes. It has none if there is no field of labels.
fn classes_in(fields: &Fields, label: Option<&str>, names: &[String]) -> Result<Vec<String>> {
    let usual = || {
        USUAL_LABELS
            .into_iter()
            .find(|usual| fields.names().any(|name| name == *usual))
    };
    let Some(field) = label.or_else(usual) else {
        return Ok(Vec::new());
    };
    if let Ok(texts) = fields.texts(field) {
        return Ok(texts
            .into_iter()
            .map(|text| text.trim().to_owned())
            .collect());
    }
    let name_of = |index: i64| match usize::try_from(index) {
        Ok(index) if index < names.len() => names[index].clone(),
        _ => index.to_string(),
    };
    Ok(fields.integers(field)?.into_iter().map(name_of).collect())
}
