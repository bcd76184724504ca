//! Which files in a folder count as images, and what they are called.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::Path;

use crate::error::{Error, Result};

/// Kinds that cannot be decoded are listed too, so that they are reported and not silently missed.
const IMAGE_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "png", "apng", "webp", "gif", "bmp", "dib", "ppm", "pgm", "pbm", "pnm",
    "pam", "tif", "tiff", "heic", "heif", "avif", "psd", "jxl", "jp2", "j2k",
];
/// Images that no decoder here reads. Cameras' raw files begin as a TIFF does, and would decode as their thumbnails.
const UNSUPPORTED_EXTENSIONS: &[&str] = &[
    "arw", "cr2", "cr3", "dng", "nef", "orf", "pef", "raf", "rw2", "dcm", "dicom", "exr", "hdr", "pcx",
    "qoi", "svg", "tga",
];
const ARCHIVE_EXTENSIONS: &[&str] = &["zip", "tar", "tgz", "gz", "bz2", "xz", "zst", "7z", "rar"];
/// What data sets keep beside their images, often one for each.
const DATA_EXTENSIONS: &[&str] = &[
    "txt",
    "xml",
    "json",
    "jsonl",
    "csv",
    "tsv",
    "yaml",
    "yml",
    "md",
    "html",
    "xmp",
    "cls",
    "caption",
    "pts",
    "mat",
    "npy",
    "npz",
    "pkl",
    "pt",
    "pth",
    "ckpt",
    "h5",
    "db",
    "ini",
    "log",
    "py",
    "identifier",
];
/// Synology's and QNAP's, Windows', macOS's, and what Linux, Python, Jupyter and tar leave.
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
    "Network Trash Folder",
    "Temporary Items",
    "lost+found",
    "__pycache__",
    "ipynb_checkpoints",
    "_ipynb_checkpoints",
];
const LITTER_STARTS: &[&str] = &["SYNOPHOTO_", "SYNOFILE_", "PaxHeader"];

/// Whether a file or folder is hidden, and so is never listed.
pub(super) fn is_litter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

/// Whether only a tool would give a file or folder this name.
pub(super) fn is_visible_litter(name: &str) -> bool {
    LITTER_NAMES.contains(&name) || LITTER_STARTS.iter().any(|start| name.starts_with(start))
}

fn has_extension_among(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|own| extensions.iter().any(|known| own.eq_ignore_ascii_case(known)))
}

pub(super) fn has_image_extension(path: &Path) -> bool {
    has_extension_among(path, IMAGE_EXTENSIONS)
}

pub(super) fn has_unsupported_extension(path: &Path) -> bool {
    has_extension_among(path, UNSUPPORTED_EXTENSIONS)
}

pub(super) fn has_archive_extension(path: &Path) -> bool {
    has_extension_among(path, ARCHIVE_EXTENSIONS)
}

pub(super) fn has_data_extension(path: &Path) -> bool {
    has_extension_among(path, DATA_EXTENSIONS)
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
