//! Opens the photos: a folder, a zip, or TFRecord shards.

use std::path::Path;

use feedline::{Dataset, Error, ImageFolder, Result, Sample, Shards};

/// A larger label is no class index.
const MOST_CLASSES: usize = 100_000;

pub struct Photos {
    pub samples: Dataset<Sample>,
    pub classes: Vec<String>,
}

pub fn open(path: &Path) -> Result<Photos> {
    if path.join("dataset_info.json").exists() {
        return records(&Shards::tfds(path, "train")?);
    }
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    if !path.is_dir() && (name.contains("record") || name.contains(['*', '{'])) {
        return records(&Shards::tfrecord(path)?);
    }
    let folder = ImageFolder::open(path)?;
    Ok(Photos {
        samples: folder.dataset(),
        classes: folder.classes().to_vec(),
    })
}

fn records(shards: &Shards) -> Result<Photos> {
    let records = shards.indexed()?;
    let first = records
        .epoch(0)
        .next()
        .ok_or_else(|| Error::other("the shards hold no records"))??;
    let is_from_tfds = first.label().names().any(|field| field == "label");
    let samples = records.label(if is_from_tfds {
        "label"
    } else {
        "image/class/label"
    });
    // Records do not say how many classes there are.
    let last = samples
        .skip_errors(crate::MOST_BAD_FILES)
        .epoch(0)
        .try_fold(0, |last, sample| {
            sample.map(|sample| last.max(*sample.label()))
        })?;
    if last >= MOST_CLASSES {
        return Err(Error::other(format!(
            "a record has the label {last}, which is no class index"
        )));
    }
    Ok(Photos {
        samples,
        classes: (0..=last).map(|class| format!("class {class}")).collect(),
    })
}
