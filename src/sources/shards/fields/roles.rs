//! Which of a record's fields are its image and its name.

use super::record_fields::{Fields, KEY_FIELD, NOT_FOR_LOOSE_IMAGES};
use crate::error::{Error, Result};
use crate::sources::file_kinds::has_image_extension;

const USUAL_IMAGE_FIELDS: [&str; 3] = ["image/encoded", "image", "img"];
const USUAL_NAME_FIELDS: [&str; 4] = [KEY_FIELD, "image/filename", "file_name", "image.path"];

/// The fields that the user has named in place of the usual ones.
#[derive(Clone, Debug, Default)]
pub struct FieldRoles {
    pub image: Option<String>,
    pub name: Option<String>,
}

impl FieldRoles {
    /// Returns the sample's name, or `None` if the record has none.
    pub fn name_in(&self, fields: &Fields) -> Result<Option<String>> {
        let name = match &self.name {
            Some(field) => fields.bytes(field)?,
            None => USUAL_NAME_FIELDS
                .iter()
                .find_map(|field| fields.bytes(field).ok())
                .unwrap_or_default(),
        };
        if name.is_empty() {
            return Ok(None);
        }
        Ok(Some(String::from_utf8_lossy(name).into_owned()))
    }

    /// Returns the name of the field that is the image. `nulls` are the columns in which the record
    /// has no value. If the image's is one, no other may stand in for it.
    pub fn image_field_in(&self, fields: &Fields, nulls: &[String]) -> Result<String> {
        let is_null = |field: &str| nulls.iter().any(|null| null == field);
        let usual = || {
            USUAL_IMAGE_FIELDS
                .into_iter()
                .find(|field| fields.has(field) || is_null(field))
        };
        match self.image.as_deref().or_else(usual) {
            Some(field) if is_null(field) => Err(null_image(fields, field)),
            Some(field) => Ok(field.to_owned()),
            None => image_by_extension(fields),
        }
    }
}

/// Picks among the fields that are named as image files are, such as a tar's `jpg`.
fn image_by_extension(fields: &Fields) -> Result<String> {
    let images: Vec<_> = fields
        .names()
        .filter(|name| has_image_extension(format!("stem.{name}")))
        .collect();
    if let [only] = images[..] {
        return Ok(only.to_owned());
    }
    // WebDataset's way to add a mask to `a.jpg` is `a.mask.png`: a word says what else it is. But
    // `a.1.jpg` may be another photo, and of `a.left.jpg` and `a.right.jpg` neither comes first.
    let is_companion = |name: &str| name.contains('.') && name.starts_with(char::is_alphabetic);
    let main: Vec<_> = images.iter().filter(|name| !is_companion(name)).collect();
    match main[..] {
        [&only] if !only.contains('.') => Ok(only.to_owned()),
        _ => Err(Error::data(why_no_clear_image(fields, &images))),
    }
}

fn why_no_clear_image(fields: &Fields, images: &[&str]) -> String {
    let unclear = format!(
        "none of its fields, {}, is clearly the image",
        fields.describe_names()
    );
    // Only a tar's records have a key, and their cures are about its files.
    let Ok(key) = fields.text(KEY_FIELD) else {
        return format!("{unclear}: name it with image_field");
    };
    if let [first, second, ..] = images {
        return format!(
            "{} images, such as {key}.{first} and {key}.{second}, are one record, \
             since their names agree up to the first dot. \
             If that is meant, choose one with image_field. If not, {NOT_FOR_LOOSE_IMAGES}",
            images.len()
        );
    }
    let is_archive = |name: &&str| {
        name.split('.')
            .any(|part| matches!(part, "tar" | "tgz" | "zip"))
    };
    if let Some(archive) = fields.names().find(is_archive) {
        return format!(
            "{key}.{archive} is an archive within the archive: open a tar of a tar for each class \
             with ImageFolder, or else unpack the outer one"
        );
    }
    format!(
        "{unclear}: name it with image_field or, if the files of {key} lie apart, \
         pack with tar --sort=name"
    )
}

fn null_image(fields: &Fields, field: &str) -> Error {
    if fields.has(&format!("{field}.path")) {
        return Error::data(format!(
            "its field \"{field}\" has a file's path, and not its bytes: \
             write the shard with the images embedded"
        ));
    }
    Error::data(format!("it has no image: its field \"{field}\" is null"))
}
