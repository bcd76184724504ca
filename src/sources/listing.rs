//! Which files in a folder count as images, and what they are called.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use image::ImageFormat;

use crate::error::{Error, Result};

/// Kinds that cannot be decoded are listed too, so that they are reported and not silently missed.
const IMAGE_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "png", "apng", "webp", "gif", "bmp", "dib", "ppm", "pgm", "pbm", "pnm",
    "pam", "tif", "tiff", "heic", "heif", "avif", "psd", "jxl", "jp2", "j2k",
];
const ARCHIVE_EXTENSIONS: &[&str] = &["zip", "tar", "tgz", "gz", "bz2", "xz", "zst", "7z", "rar"];
/// Cameras' raw files begin as a TIFF does, and would decode as their thumbnails.
const RAW_EXTENSIONS: &[&str] = &["arw", "cr2", "dng", "nef", "pef"];
/// Synology's and QNAP's, Windows', macOS's, and what Linux, Python, Jupyter and photo viewers leave.
const LITTER_NAMES: &[&str] = &[
    "@eaDir",
    "#recycle",
    "#snapshot",
    "@Recycle",
    "@Recently-Snapshot",
    "@__thumb",
    "$RECYCLE.BIN",
    "$Recycle.Bin",
    "RECYCLER",
    "System Volume Information",
    "Folder.jpg",
    "Network Trash Folder",
    "Temporary Items",
    "lost+found",
    "__pycache__",
    "ipynb_checkpoints",
    "_ipynb_checkpoints",
    "thumbnails",
    "Thumbnails",
    "_thumbs",
];
const LITTER_STARTS: &[&str] = &["SYNOPHOTO_", "SYNOFILE_", "AlbumArt", "PaxHeader"];
/// How much of a file [`begins_as_an_image`] needs.
pub(super) const SIGNATURE_BYTES: u64 = 16;

/// Whether a file or folder is one that an operating system or a tool leaves behind, and that is never listed.
pub(super) fn is_litter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

/// Litter that is listed by default, since the listing is part of users' checkpoints.
pub(super) fn is_visible_litter(name: &str) -> bool {
    LITTER_NAMES.contains(&name)
        || LITTER_STARTS.iter().any(|start| name.starts_with(start))
        || name.rsplit_once('.').is_some_and(|(stem, _)| stem.ends_with("-checkpoint"))
}

fn has_extension_among(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

pub(super) fn has_image_extension(path: &Path) -> bool {
    has_extension_among(path, IMAGE_EXTENSIONS)
}

pub(super) fn has_archive_extension(path: &Path) -> bool {
    has_extension_among(path, ARCHIVE_EXTENSIONS)
}

/// Only signatures that no text has count: a note may well begin with "P1" or "BM".
pub(super) fn begins_as_an_image(path: &Path, start: &[u8]) -> bool {
    match image::guess_format(start) {
        Ok(ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::Gif | ImageFormat::WebP) => true,
        Ok(ImageFormat::Tiff) => !has_extension_among(path, RAW_EXTENSIONS),
        Ok(ImageFormat::Bmp) => start.get(6..10) == Some(&[0; 4]),
        _ => false,
    }
}

/// A relative path as text, with its parts joined by `/` on every system.
pub(super) fn name_of(relative: &Path) -> String {
    relative.iter().map(|part| text_of(part.as_encoded_bytes())).collect::<Vec<_>>().join("/")
}

/// Bytes that are not UTF-8 are written as `\xNN`, so that different files keep different names.
pub(super) fn text_of(name: &[u8]) -> String {
    let mut text = String::with_capacity(name.len());
    for chunk in name.utf8_chunks() {
        text.push_str(chunk.valid());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text
}

/// Each class's place in a list.
pub(super) fn numbered(classes: &[impl AsRef<str>]) -> Result<HashMap<String, usize>> {
    let mut numbers = HashMap::new();
    for (number, class) in classes.iter().map(AsRef::as_ref).enumerate() {
        if numbers.insert(class.to_owned(), number).is_some() {
            return Err(Error::invalid(format!("the list of classes has \"{class}\" twice")));
        }
    }
    Ok(numbers)
}
