//! Tells a dataset's kind from its path, and opens it with its classes' names as labels.

use std::path::Path;

use feedline::{Dataset, Error, Fields, ImageFolder, Manifest, Result, Sample, Shards};

use super::Options;

const ID_COLUMNS: [&str; 8] =
    ["id", "filename", "file_name", "file", "path", "image", "image_id", "image_name"];
const LABELS: [&str; 8] = [
    "label",
    "labels",
    "class",
    "cls",
    "target",
    "image/class/text",
    "image/class/label",
    "image/object/class/text",
];

type Samples = Dataset<Sample<Vec<String>>>;

pub fn samples(options: &Options) -> Result<Samples> {
    let path = &options.path;
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_in_zip =
        path.ancestors().any(|path| path.extension().is_some_and(|it| it.eq_ignore_ascii_case("zip")));
    let shards = if path.join("dataset_info.json").exists() {
        Shards::tfds(path, &options.split)?
    } else if path.is_dir() || is_in_zip {
        return classes_in_folders(path);
    } else if [".csv", ".tsv", ".txt"].iter().any(|extension| name.ends_with(extension)) {
        return listed_in_csv(options);
    } else if name.contains(".tar") || name.ends_with(".tgz") {
        Shards::webdataset(path)?
    } else if name.contains(".parquet") {
        parquet(path)?
    } else {
        Shards::tfrecord(path)?
    };
    let label = options.label.clone();
    let shards = options.image.iter().fold(shards, |shards, field| shards.image_field(field));
    Ok(shards.stream().try_map_label(move |fields| classes_in_fields(&fields, label.as_deref())))
}

#[cfg(feature = "parquet")]
fn parquet(path: &Path) -> Result<Shards> {
    Shards::parquet(path)
}

#[cfg(not(feature = "parquet"))]
fn parquet(path: &Path) -> Result<Shards> {
    Err(Error::other("to read Parquet, run cargo with --features parquet").with_file(path))
}

fn classes_in_folders(path: &Path) -> Result<Samples> {
    match ImageFolder::open(path) {
        Ok(folder) => Ok(folder.dataset().map_label(move |class| vec![folder.classes()[class].clone()])),
        Err(reason) => {
            let samples = ImageFolder::unlabelled(path)?;
            println!("read without labels: {reason}");
            Ok(samples.map_label(|()| Vec::new()))
        }
    }
}

fn listed_in_csv(options: &Options) -> Result<Samples> {
    let beside = std::path::absolute(&options.path)?.with_file_name("");
    let open = |id: &str| Manifest::open(&options.path, options.folder.as_ref().unwrap_or(&beside), id);
    let (id, manifest) = match &options.image {
        Some(id) => (id.as_str(), open(id)?),
        None => ID_COLUMNS.into_iter().find_map(|id| Some((id, open(id).ok()?))).map_or_else(
            || {
                open(ID_COLUMNS[0]).map(|manifest| (ID_COLUMNS[0], manifest)).map_err(|reason| {
                    Error::other(format!(
                        "{reason} (--image names the column of ids, and --folder their folder)"
                    ))
                })
            },
            Ok,
        )?,
    };
    let others: Vec<_> = manifest.columns().filter(|column| !column.eq_ignore_ascii_case(id)).collect();
    let usual = others.iter().find(|column| LABELS.contains(&&*column.to_lowercase()));
    let only = others.first().filter(|_| others.len() == 1);
    let Some(column) = options.label.as_deref().or(usual.or(only).copied()) else {
        return Ok(manifest.unlabelled().map_label(|()| Vec::new()));
    };
    let classes = manifest.classes(column)?;
    Ok(manifest
        .multi_labelled(column)?
        .map_label(move |labels| labels.iter().map(|&label| classes[label].clone()).collect()))
}

fn classes_in_fields(fields: &Fields, label: Option<&str>) -> Result<Vec<String>> {
    let usual = || LABELS.into_iter().find(|usual| fields.names().any(|name| name == *usual));
    let Some(field) = label.or_else(usual) else { return Ok(Vec::new()) };
    match fields.texts(field) {
        Ok(texts) => Ok(texts.into_iter().map(|text| text.trim().to_owned()).collect()),
        Err(_) => Ok(fields.integers(field)?.iter().map(i64::to_string).collect()),
    }
}
