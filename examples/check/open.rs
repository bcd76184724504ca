//! Tells a dataset's kind from its path, and opens it with its classes' names as labels.

use std::path::Path;

use feedline::{Dataset, Fields, FolderOptions, ImageFolder, Result, Sample, Shards};

use super::{Options, lists};

pub const LABELS: [&str; 8] = [
    "label",
    "labels",
    "class",
    "cls",
    "target",
    "image/class/text",
    "image/class/label",
    "image/object/class/text",
];

pub type Samples = Dataset<Sample<Vec<String>>>;

pub fn samples(options: &Options) -> Result<Samples> {
    let path = &options.path;
    let name = path.file_name().unwrap_or_default().to_string_lossy().to_lowercase();
    let is_in_archive = path.ancestors().skip(1).any(Path::is_file);
    let shards = if path.join("dataset_info.json").exists() {
        Shards::tfds(path, &options.split)?
    } else if !path.is_dir()
        && [".csv", ".tsv", ".txt", ".jsonl", ".lst"].iter().any(|end| name.ends_with(end))
    {
        return lists::samples(options);
    } else if path.is_dir() || is_in_archive || name.ends_with(".zip") || is_tar_of_files(options, &name) {
        return classes_in_folders(options);
    } else if name.contains(".tar") || name.ends_with(".tgz") {
        Shards::webdataset(path)?
    } else if name.contains(".parquet") {
        parquet(path)?
    } else {
        Shards::tfrecord(path)?
    };
    let label = options.label.clone();
    let shards = options.image.iter().fold(shards, |shards, field| shards.image_field(field));
    // Few formats name their classes.
    let names = shards.classes(label.as_deref().unwrap_or("label")).unwrap_or_default();
    Ok(shards.stream().try_map_label(move |fields| classes_in_fields(&fields, label.as_deref(), &names)))
}

#[cfg(feature = "parquet")]
fn parquet(path: &Path) -> Result<Shards> {
    Shards::parquet(path)
}

#[cfg(not(feature = "parquet"))]
fn parquet(path: &Path) -> Result<Shards> {
    Err(feedline::Error::other("to read Parquet, run cargo with --features parquet").with_file(path))
}

/// Every record of a shard has more than an image.
fn is_tar_of_files(options: &Options, name: &str) -> bool {
    if !name.ends_with(".tar")
        || !options.path.is_file()
        || options.label.is_some()
        || options.image.is_some()
    {
        return false;
    }
    if asks_for_classes(options)
        || options.any_extension
        || options.skip_litter
        || options.keep_litter
        || options.skip_unsupported
        || options.unlabelled
    {
        return true;
    }
    let Ok(shards) = Shards::webdataset(&options.path) else { return true };
    let records: Vec<_> = shards.stream().take(16).epoch(0).flatten().collect();
    let has_fields = |sample: &Sample<Fields>| sample.label().names().any(|field| !field.starts_with("__"));
    records.is_empty() || !records.iter().all(has_fields)
}

fn asks_for_classes(options: &Options) -> bool {
    options.classes.is_some() || options.label_pattern.is_some() || options.numeric || options.text_order
}

fn folder_options(options: &Options) -> FolderOptions {
    let mut listing = ImageFolder::options();
    if let Some(classes) = &options.classes {
        listing = listing.classes(classes);
    }
    if let Some(pattern) = &options.label_pattern {
        listing = listing.label_pattern(pattern);
    }
    if let Some(encoding) = &options.name_encoding {
        listing = listing.name_encoding(encoding);
    }
    let flags: [(bool, fn(_) -> _); _] = [
        (options.numeric, FolderOptions::numeric),
        (options.text_order, FolderOptions::text_order),
        (options.any_extension, FolderOptions::any_extension),
        (options.image_extensions_only, FolderOptions::image_extensions_only),
        (options.skip_litter, FolderOptions::skip_litter),
        (options.keep_litter, FolderOptions::keep_litter),
        (options.skip_unsupported, FolderOptions::skip_unsupported),
    ];
    for (is_set, set) in flags {
        if is_set {
            listing = set(listing);
        }
    }
    listing
}

fn classes_in_folders(options: &Options) -> Result<Samples> {
    let listing = folder_options(options);
    let unlabelled = || Ok(listing.unlabelled(&options.path)?.map_label(|()| Vec::new()));
    if options.unlabelled {
        return unlabelled();
    }
    match listing.open(&options.path) {
        Ok(folder) => Ok(folder.dataset().map_label(move |class| vec![folder.classes()[class].clone()])),
        Err(reason)
            if !asks_for_classes(options) && reason.to_string().contains("in no class's subfolder") =>
        {
            println!("read without labels: {reason}");
            unlabelled()
        }
        Err(reason) => Err(reason),
    }
}

fn classes_in_fields(fields: &Fields, label: Option<&str>, names: &[String]) -> Result<Vec<String>> {
    let usual = || LABELS.into_iter().find(|usual| fields.names().any(|name| name == *usual));
    let Some(field) = label.or_else(usual) else { return Ok(Vec::new()) };
    let name_of = |&index: &i64| {
        let name = usize::try_from(index).ok().and_then(|index| names.get(index));
        name.cloned().unwrap_or_else(|| index.to_string())
    };
    match fields.texts(field) {
        Ok(texts) => Ok(texts.into_iter().map(|text| text.trim().to_owned()).collect()),
        Err(_) => Ok(fields.integers(field)?.iter().map(name_of).collect()),
    }
}
