//! Opens a label list, with the usual columns unless others are named.

use feedline::{Error, Manifest, Result};

use super::Options;
use super::open::{LABELS, Samples};

/// "id" is late, since it is often a row's number, which may well be an image's name too.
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

pub fn samples(options: &Options) -> Result<Samples> {
    let (id, mut manifest) = open(options)?;
    if let Some(classes) = &options.classes {
        manifest = manifest.with_classes(classes);
    }
    if let Some(pattern) = &options.label_pattern {
        manifest = manifest.label_pattern(pattern);
    }
    if let Some(separator) = options.label_separator {
        manifest = manifest.label_separator(separator);
    }
    println!("ids in the column \"{id}\"");
    let Some(column) = options.label.clone().or_else(|| usual_label(options, id, &manifest)) else {
        return Ok(manifest.unlabelled().map_label(|()| Vec::new()));
    };
    println!("labels in the column \"{column}\"");
    let classes = manifest.classes(&column)?;
    let named = move |labels: Vec<usize>| labels.iter().map(|&label| classes[label].clone()).collect();
    // Names such as "Cessna 172" and "Cessna 208" are in no doubt as single labels.
    let single = manifest.labelled(&column).map(|samples| samples.map_label(|label| vec![label]));
    Ok(single.or_else(|_| manifest.multi_labelled(&column))?.map_label(named))
}

/// The column of ids, and the list.
fn open(options: &Options) -> Result<(&str, Manifest)> {
    let beside = std::path::absolute(&options.path)?.with_file_name("");
    let (list, folder) = (&options.path, options.folder.as_ref().unwrap_or(&beside));
    let open = |id: &str| match id.parse::<usize>() {
        Ok(position) => Manifest::open(list, folder, position).or_else(|reason| {
            // A header may name its columns with numbers.
            Manifest::open(list, folder, id).map_err(|_| reason)
        }),
        Err(_) => Manifest::open(list, folder, id),
    };
    if let Some(id) = &options.image {
        return Ok((id, open(id)?));
    }
    let mut reasons = Vec::new();
    for id in ID_COLUMNS {
        match open(id) {
            // Under a header, the first column is as likely to be the rows' numbers.
            Ok(manifest) if id == "0" && manifest.columns().next().is_some() => {}
            Ok(manifest) => return Ok((id, manifest)),
            Err(reason) => reasons.push(reason),
        }
    }
    // That a guessed column is not there says the least.
    let is_telling = |reason: &&Error| !reason.to_string().contains("column \"");
    let reason = reasons.iter().find(is_telling).unwrap_or(&reasons[0]);
    Err(Error::other(format!("{reason} (--image names the column of ids, and --folder their folder)")))
}

fn usual_label(options: &Options, id: &str, manifest: &Manifest) -> Option<String> {
    let is_id = |position: usize, name: &str| name.eq_ignore_ascii_case(id) || id.parse() == Ok(position);
    let columns = manifest.columns().enumerate();
    let others: Vec<_> =
        columns.filter(|&(position, name)| !is_id(position, name)).map(|(_, name)| name).collect();
    let usual = others.iter().find(|column| LABELS.contains(&&*column.to_lowercase()));
    if let Some(column) = usual.or(others.first().filter(|_| others.len() == 1)) {
        return Some((*column).to_owned());
    }
    let is_id_and_label = id == "0" && others.is_empty() && manifest.classes("1").is_ok();
    if is_id_and_label { Some("1".to_owned()) } else { options.label_pattern.as_ref().map(|_| id.to_owned()) }
}
