//! Opens a label list, with the usual columns unless others are named.

use feedline::{Dataset, Error, Manifest, Result, Sample};

use super::open::is_url;
use super::options::{Options, USUAL_LABELS};

/// The usual names of the column of ids, and last the first column. "id" is late, since it is often
/// a row's number, which may well be an image's name too.
const ID_COLUMNS: [&str; 11] = [
    "filename",
    "file_name",
    "file",
    "path",
    "image_path",
    "image",
    "img",
    "image_name",
    "image_id",
    "id",
    "0",
];

pub fn samples(options: &Options) -> Result<Dataset<Sample<Vec<String>>>> {
    let (id, mut manifest) = match &options.image {
        Some(id) => (id.as_str(), open(options, id)?),
        None => open_by_usual_column(options)?,
    };
    if let Some(classes) = &options.classes {
        manifest = manifest.with_classes(classes);
    }
    if let Some(pattern) = &options.label_pattern {
        manifest = manifest.label_pattern(pattern);
    }
    if let Some(separator) = options.label_separator {
        manifest = manifest.label_separator(separator);
    }
    if options.exact_ids {
        manifest = manifest.exact_ids();
    }
    println!("ids in the column \"{id}\"");
    let Some(column) = label_column(options, id, &manifest) else {
        return Ok(manifest.unlabelled().map_label(|()| Vec::new()));
    };
    println!("labels in the column \"{column}\"");

    let classes = manifest.classes(column)?;
    // Single labels are tried first. As such, "Cessna 172" and "Cessna 208" are in no doubt.
    let samples = match manifest.labelled(column) {
        Ok(samples) => samples.map_label(|label| vec![label]),
        Err(_) => manifest.multi_labelled(column)?,
    };
    Ok(samples
        .map_label(move |labels| labels.iter().map(|&label| classes[label].clone()).collect()))
}

/// Opens the list with its ids in a column that is given by name, or by position.
fn open(options: &Options, id: &str) -> Result<Manifest> {
    let list = &options.path;
    let folder = match &options.folder {
        Some(folder) => folder.clone(),
        None if is_url(list) => list.with_file_name(""),
        None => std::path::absolute(list)?.with_file_name(""),
    };
    let Ok(position) = id.parse::<usize>() else {
        return Manifest::open(list, &folder, id);
    };
    match Manifest::open(list, &folder, position) {
        Ok(manifest) => Ok(manifest),
        // A header may name its columns with numbers.
        Err(reason) => Manifest::open(list, &folder, id).map_err(|_| reason),
    }
}

/// Returns the first of the usual columns of ids that works, and the list.
fn open_by_usual_column(options: &Options) -> Result<(&'static str, Manifest)> {
    let mut reasons = Vec::new();
    for id in ID_COLUMNS {
        match open(options, id) {
            // Under a header, the first column is as likely to be the rows' numbers.
            Ok(manifest) if id == "0" && manifest.columns().next().is_some() => {}
            Ok(manifest) => return Ok((id, manifest)),
            Err(reason) => reasons.push(reason),
        }
    }
    // That a guessed column is not there says the least.
    let is_telling = |reason: &&Error| !reason.to_string().contains("column \"");
    let reason = reasons.iter().find(is_telling).unwrap_or(&reasons[0]);
    Err(Error::other(format!(
        "{reason} (--image names the column of ids, and --folder their folder)"
    )))
}

/// Picks the column of labels, if there seems to be one.
fn label_column<'a>(options: &'a Options, id: &'a str, manifest: &'a Manifest) -> Option<&'a str> {
    if let Some(column) = &options.label {
        return Some(column);
    }
    let mut others = Vec::new();
    for (position, name) in manifest.columns().enumerate() {
        let is_id = name.eq_ignore_ascii_case(id) || id.parse() == Ok(position);
        if !is_id {
            others.push(name);
        }
    }
    if let Some(usual) = others
        .iter()
        .find(|column| USUAL_LABELS.contains(&&*column.to_lowercase()))
    {
        return Some(usual);
    }
    match others[..] {
        [only] => Some(only),
        // A list without a header usually has an id and then a label.
        [] if id == "0" && manifest.classes(1).is_ok() => Some("1"),
        // A pattern can find the class in the id itself.
        _ if options.label_pattern.is_some() => Some(id),
        _ => None,
    }
}
