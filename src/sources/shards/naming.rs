//! Which of a record's fields are its image and its name.

use super::Fields;
use super::webdataset::{KEY_FIELD, NOT_FOR_LOOSE_IMAGES};
use crate::error::{Error, Result};
use crate::sources::listing::has_image_extension;

const USUAL_IMAGE_FIELDS: [&str; 3] = ["image/encoded", "image", "img"];
const USUAL_NAME_FIELDS: [&str; 4] = [KEY_FIELD, "image/filename", "file_name", "image.path"];

/// The fields that were named in place of the usual ones.
#[derive(Clone, Debug, Default)]
pub(super) struct Naming {
    pub image: Option<String>,
    pub name: Option<String>,
}

impl Naming {
    /// `None` if the record has none.
    pub fn name(&self, fields: &Fields) -> Result<Option<String>> {
        let name = match &self.name {
            Some(field) => fields.bytes(field)?,
            None => USUAL_NAME_FIELDS.iter().find_map(|field| fields.bytes(field).ok()).unwrap_or_default(),
        };
        Ok((!name.is_empty()).then(|| String::from_utf8_lossy(name).into_owned()))
    }

    /// `nulls` are the columns in which the record has no value, and for which no other may stand in.
    pub fn image_field(&self, fields: &Fields, nulls: &[String]) -> Result<String> {
        let is_null = |field: &str| nulls.iter().any(|null| null == field);
        let usual = || USUAL_IMAGE_FIELDS.into_iter().find(|field| fields.has(field) || is_null(field));
        match self.image.as_deref().or_else(usual) {
            Some(field) if is_null(field) => Err(null_image(fields, field)),
            Some(field) => Ok(field.to_owned()),
            None => only_picture(fields),
        }
    }

    /// A warning, if the `rest` of a tar's record has images, and nobody chose the one that was taken.
    pub fn doubt_about(&self, rest: &Fields, taken: &str) -> Option<String> {
        if self.image.is_some() {
            return None;
        }
        let (key, other) = (rest.text(KEY_FIELD).ok()?, pictures(rest).next()?);
        Some(format!(
            "{key}.{other} is no sample, but a field of {key}.{taken}, since a record is the files whose names \
             agree up to the first dot. If that is meant, say image_field(\"{taken}\"). If not, \
             {NOT_FOR_LOOSE_IMAGES}"
        ))
    }
}

fn pictures(fields: &Fields) -> impl Iterator<Item = &str> {
    fields.names().filter(|name| has_image_extension(format!("stem.{name}").as_ref()))
}

fn only_picture(fields: &Fields) -> Result<String> {
    let pictures: Vec<_> = pictures(fields).collect();
    // `jpg` beside `mask.png` is the image; `left.jpg` beside `right.jpg` is a choice to be made.
    let plain: Vec<_> = pictures.iter().filter(|name| !name.contains('.')).collect();
    match (&pictures[..], &plain[..]) {
        ([only], _) | (_, &[only]) => Ok((*only).to_owned()),
        _ => Err(Error::data(no_clear_image(fields, &pictures))),
    }
}

fn no_clear_image(fields: &Fields, pictures: &[&str]) -> String {
    let unclear = format!("none of its fields, {}, is clearly the image", fields.listed());
    let Ok(key) = fields.text(KEY_FIELD) else { return format!("{unclear}: name it with image_field") };
    if let [first, second, ..] = pictures {
        return format!(
            "{} images, such as {key}.{first} and {key}.{second}, are one record, since their names agree up to \
             the first dot. If that is meant, choose one with image_field. If not, {NOT_FOR_LOOSE_IMAGES}",
            pictures.len()
        );
    }
    let is_archive = |name: &&str| name.split('.').any(|part| matches!(part, "tar" | "tgz" | "zip"));
    match fields.names().find(is_archive) {
        Some(archive) => format!(
            "{key}.{archive} is an archive within the archive: open a tar of a tar for each class with \
             ImageFolder, or else unpack the outer one"
        ),
        None => format!(
            "{unclear}: name it with image_field or, if the files of {key} lie apart, pack with tar --sort=name"
        ),
    }
}

fn null_image(fields: &Fields, field: &str) -> Error {
    Error::data(match fields.has(&format!("{field}.path")) {
        true => format!(
            "its field \"{field}\" has a file's path, and not its bytes: write the shard with the images embedded"
        ),
        false => format!("it has no image: its field \"{field}\" is null"),
    })
}
