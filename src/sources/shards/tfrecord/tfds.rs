//! The metadata that TensorFlow Datasets writes beside its shards.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::Value;

use super::array_record;
use crate::error::{Error, Result};
use crate::sources::files::{self, ByteLimit};
use crate::sources::shards::census::Census;
use crate::sources::shards::classes::ClassNames;
use crate::sources::shards::location::{Shard, distinct};

const USUAL_TEMPLATE: &str = "{DATASET}-{SPLIT}.{FILEFORMAT}-{SHARD_X_OF_Y}";

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Info {
    name: String,
    file_format: Option<String>,
    #[serde(default)]
    splits: Vec<Split>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Split {
    name: String,
    filepath_template: Option<String>,
    #[serde(default)]
    shard_lengths: Vec<Value>,
}

pub(in crate::sources::shards) fn tfds_shards(folder: &Path, split: &str) -> Result<(Vec<Shard>, Census)> {
    let path = folder.join("dataset_info.json");
    if !path.exists() {
        return Err(Error::io(
            folder,
            "it has no dataset_info.json: name a version's folder, such as cats_vs_dogs/4.0.1",
        ));
    }
    let listed = listed_shards(&files::read(&path, ByteLimit::default())?, split)
        .map_err(|error| error.with_file(&path))?;
    let shard = |(name, _): &(String, _)| match folder.join(name) {
        shard if shard.is_file() => Shard::local(folder, name.as_ref()),
        missing => Err(Error::io(missing, "dataset_info.json lists this shard, and it is missing")),
    };
    let shards = distinct(listed.iter().map(shard).collect::<Result<_>>()?)?;
    let lengths =
        shards.iter().zip(listed).filter_map(|(shard, (_, len))| Some((shard.name().to_owned(), len?)));
    let census = Census { stated: Arc::new(lengths.collect()), allows_missing: false };
    Ok((shards, census))
}

/// Each `FIELD.labels.txt` has a name on each line.
pub(in crate::sources::shards) fn tfds_classes(folder: &Path) -> ClassNames {
    let read = |path: &Path| {
        let text = String::from_utf8(files::read(path, ByteLimit::default())?)
            .map_err(|_| Error::data("it is not UTF-8 text").with_file(path))?;
        Ok(text.lines().map(str::trim).filter(|name| !name.is_empty()).map(str::to_owned).collect())
    };
    let mut found = Vec::new();
    for file in fs::read_dir(folder).into_iter().flatten().flatten() {
        let name = file.file_name().to_string_lossy().into_owned();
        if let Some(field) = name.strip_suffix(".labels.txt").filter(|field| !field.starts_with('.')) {
            found.push((field.to_owned(), read(&file.path())));
        }
    }
    found.sort_by(|(ours, _), (theirs, _)| ours.cmp(theirs));
    ClassNames(found)
}

/// Each one's name and length.
fn listed_shards(json: &[u8], wanted: &str) -> Result<Vec<(String, Option<usize>)>> {
    let info: Info =
        serde_json::from_slice(json).map_err(|cause| Error::data(format!("cannot read it: {cause}")))?;
    match info.file_format.as_deref() {
        None | Some("tfrecord") => {}
        Some("array_record") => return Err(array_record()),
        Some("parquet") => {
            let cure = "the parquet reader of Shards";
            return Err(Error::data(format!(
                "its shards are parquet, not tfrecord: give their pattern to {cure}"
            )));
        }
        Some(other) => return Err(Error::data(format!("its shards are {other}, not tfrecord"))),
    }
    let names: Vec<_> = info.splits.iter().map(|split| &split.name).collect();
    let split = info.splits.iter().find(|split| split.name == wanted);
    let split =
        split.ok_or_else(|| Error::invalid(format!("there is no split \"{wanted}\", only {names:?}")))?;
    let count = split.shard_lengths.len();
    if count == 0 {
        return Err(Error::data(format!("the split \"{wanted}\" lists no shards")));
    }
    let digits = count.to_string().len().max(5);
    let template = split.filepath_template.as_deref().unwrap_or(USUAL_TEMPLATE);
    let template = template
        .replace("{SHARD_X_OF_Y}", "{SHARD_INDEX}-of-{NUM_SHARDS}")
        .replace("{NUM_SHARDS}", &format!("{count:0digits$}"))
        .replace("{DATASET}", &info.name)
        .replace("{SPLIT}", wanted)
        .replace("{FILEFORMAT}", "tfrecord");
    let names = (0..count).map(|index| template.replace("{SHARD_INDEX}", &format!("{index:0digits$}")));
    // Protobuf's JSON writes 64-bit numbers as strings, and reads both.
    let lengths = split.shard_lengths.iter().map(|len| len.to_string().trim_matches('"').parse().ok());
    Ok(names.zip(lengths).collect())
}
