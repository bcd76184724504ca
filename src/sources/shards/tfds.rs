//! The metadata that TensorFlow Datasets writes beside its shards.

use std::collections::{BTreeMap, HashMap};
use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::counts::ExpectedCounts;
use super::fields::FieldClasses;
use super::formats::refusal_of_array_record;
use super::location::{Shard, check_distinct};
use crate::error::{Error, Result};
use crate::sources::files::{self, ByteLimit};

const USUAL_TEMPLATE: &str = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}";
/// TFDS pads a shard's number to at least this many digits.
const LEAST_DIGITS: usize = 5;

/// What is read of `dataset_info.json`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TfdsInfo {
    name: String,
    file_format: Option<String>,
    #[serde(default)]
    splits: Vec<TfdsSplit>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct TfdsSplit {
    name: String,
    filepath_template: Option<String>,
    #[serde(default)]
    shard_lengths: Vec<Value>,
}

struct TfdsShard {
    name: String,
    records: Option<usize>,
}

/// Returns the shards of a split, and how many records each should have.
pub fn shards_of_split(folder: &Path, split: &str) -> Result<(Vec<Shard>, ExpectedCounts)> {
    let path = folder.join("dataset_info.json");
    if !path.exists() {
        let reason =
            "it has no dataset_info.json: name a version's folder, such as cats_vs_dogs/4.0.1";
        return Err(Error::io(folder, reason));
    }
    let json = files::read(&path, ByteLimit::default())?;
    let listed = listed_shards(&json, split).map_err(|error| error.with_file(&path))?;

    let mut shards = Vec::new();
    let mut stated = HashMap::new();
    for TfdsShard { name, records } in listed {
        let path = folder.join(&name);
        if !path.is_file() {
            return Err(Error::io(
                path,
                "dataset_info.json lists this shard, and it is missing",
            ));
        }
        let shard = Shard::local(folder, name.as_ref())?;
        if let Some(records) = records {
            stated.insert(shard.name().to_owned(), records);
        }
        shards.push(shard);
    }
    check_distinct(&shards)?;
    Ok((
        shards,
        ExpectedCounts {
            stated: Arc::new(stated),
            allows_missing: false,
        },
    ))
}

fn listed_shards(json: &[u8], wanted: &str) -> Result<Vec<TfdsShard>> {
    let info: TfdsInfo = serde_json::from_slice(json)
        .map_err(|cause| Error::data(format!("cannot read it: {cause}")))?;
    check_file_format(&info)?;
    let Some(split) = info.splits.iter().find(|split| split.name == wanted) else {
        let names: Vec<_> = info.splits.iter().map(|split| &split.name).collect();
        return Err(Error::invalid(format!(
            "there is no split \"{wanted}\", only {names:?}"
        )));
    };
    let count = split.shard_lengths.len();
    if count == 0 {
        return Err(Error::data(format!(
            "the split \"{wanted}\" lists no shards"
        )));
    }
    let digits = count.to_string().len().max(LEAST_DIGITS);
    let template = split.filepath_template.as_deref().unwrap_or(USUAL_TEMPLATE);
    let template = template
        .replace("{SHARD_X_OF_Y}", "{SHARD_INDEX}-of-{NUM_SHARDS}")
        .replace("{NUM_SHARDS}", &format!("{count:0digits$}"))
        .replace("{DATASET}", &info.name)
        .replace("{SPLIT}", wanted)
        .replace("{FILEFORMAT}", "tfrecord");

    let mut shards = Vec::with_capacity(count);
    for (index, length) in split.shard_lengths.iter().enumerate() {
        let name = template.replace("{SHARD_INDEX}", &format!("{index:0digits$}"));
        // Protobuf's JSON writes 64-bit numbers as strings, and reads them either way.
        let records = length.to_string().trim_matches('"').parse().ok();
        shards.push(TfdsShard { name, records });
    }
    Ok(shards)
}

fn check_file_format(info: &TfdsInfo) -> Result<()> {
    match info.file_format.as_deref() {
        None | Some("tfrecord") => Ok(()),
        Some("array_record") => Err(refusal_of_array_record()),
        Some("parquet") => Err(Error::data(
            "its shards are parquet, not tfrecord: \
             give their pattern to the parquet reader of Shards",
        )),
        Some(other) => Err(Error::data(format!("its shards are {other}, not tfrecord"))),
    }
}

/// Reads the folder's `FIELD.labels.txt` files.
pub fn classes_in(folder: &Path) -> FieldClasses {
    let mut by_field = BTreeMap::new();
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        if let Some(field) = name.strip_suffix(".labels.txt")
            && !field.starts_with('.')
        {
            by_field.insert(field.to_owned(), read_names(&file.path()));
        }
    }
    FieldClasses { by_field }
}

/// Reads a file that has a class's name on each line.
fn read_names(path: &Path) -> Result<Vec<String>> {
    let Ok(text) = String::from_utf8(files::read(path, ByteLimit::default())?) else {
        return Err(Error::data("it is not UTF-8 text").with_file(path));
    };
    let names = text.lines().map(str::trim).filter(|name| !name.is_empty());
    Ok(names.map(str::to_owned).collect())
}
