//! Tells a dataset's kind from its path.

use std::path::Path;

use feedline::{Fields, Result, Sample, Shards};

use super::options::Options;
use super::split::Split;
use super::{folders, lists, shards};

const LIST_ENDINGS: [&str; 6] = [".csv", ".tsv", ".txt", ".json", ".jsonl", ".lst"];
/// How many of a tar's records are looked at, to tell a shard from an archive of images.
const RECORDS_SAMPLED: usize = 16;

/// Opens all the splits that the command names.
pub fn splits(options: &Options) -> Result<Vec<Split>> {
    let mut splits = splits_at_path(options)?;
    for path in &options.other_splits {
        splits.extend(splits_at_path(&Options {
            path: path.clone(),
            ..options.clone()
        })?);
    }
    Ok(splits)
}

fn splits_at_path(options: &Options) -> Result<Vec<Split>> {
    let path = &options.path;
    let name = path
        .file_name()
        .unwrap_or_default()
        .to_string_lossy()
        .to_lowercase();
    if path.join("dataset_info.json").exists() {
        let open = |split: &String| {
            let samples = shards::samples(Shards::tfds(path, split)?, options);
            Ok(Split {
                name: split.clone(),
                samples,
            })
        };
        return options.split.iter().map(open).collect();
    }
    if !path.is_dir() && LIST_ENDINGS.iter().any(|ending| name.ends_with(ending)) {
        return Ok(vec![Split::at(path, lists::samples(options)?)]);
    }
    let is_in_archive = path.ancestors().skip(1).any(Path::is_file);
    let is_archive =
        name.ends_with(".zip") || (name.ends_with(".tar") && is_tar_of_images(options));
    let may_be_shards = name.contains(['.', '*', '{']) || options.is_for_shards();
    let is_served_folder = is_url(path) && !may_be_shards && !name.contains("-of-");
    if path.is_dir() || is_in_archive || is_archive || is_served_folder {
        return folders::splits(options);
    }
    let opened = if name.contains(".tar") || name.ends_with(".tgz") || name.ends_with(".txz") {
        Shards::webdataset(path)?
    } else if name.contains(".parquet") {
        parquet(path)?
    } else {
        Shards::tfrecord(path)?
    };
    Ok(vec![Split::at(path, shards::samples(opened, options))])
}

pub fn is_url(path: &Path) -> bool {
    path.to_string_lossy().contains("://")
}

#[cfg(feature = "parquet")]
fn parquet(path: &Path) -> Result<Shards> {
    Shards::parquet(path)
}

#[cfg(not(feature = "parquet"))]
fn parquet(path: &Path) -> Result<Shards> {
    Err(
        feedline::Error::other("to read Parquet, run cargo with --features parquet")
            .with_file(path),
    )
}

/// Whether a tar is an archive of images, and no WebDataset shard.
fn is_tar_of_images(options: &Options) -> bool {
    if !options.path.is_file() || options.is_for_shards() {
        return false;
    }
    if options.is_for_folder() {
        return true;
    }
    // Every record of a shard has more than an image and its `__key__`.
    let Ok(shards) = Shards::webdataset(&options.path) else {
        return true;
    };
    let records: Vec<_> = shards
        .stream()
        .take(RECORDS_SAMPLED)
        .epoch(0)
        .flatten()
        .collect();
    let has_fields =
        |sample: &Sample<Fields>| sample.label().names().any(|field| !field.starts_with("__"));
    records.is_empty() || !records.iter().all(has_fields)
}
