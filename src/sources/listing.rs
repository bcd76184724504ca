//! Which files in a folder count as images, and what they are called.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use walkdir::WalkDir;

use crate::error::{Error, Result};

/// Kinds that cannot be decoded are listed too, so that they are reported and not silently missed.
const IMAGE_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "png", "apng", "webp", "gif", "bmp", "dib", "ppm", "pgm", "pbm", "pnm",
    "pam", "tif", "tiff", "heic", "heif", "avif", "psd", "jxl", "jp2", "j2k",
];

/// Whether a file or folder is one that an operating system or a tool leaves behind.
pub(super) fn is_litter(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

pub(super) fn has_image_extension(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| IMAGE_EXTENSIONS.iter().any(|known| extension.eq_ignore_ascii_case(known)))
}

/// The image files under `root` at any depth, relative to it, in no particular order.
pub(super) fn image_files(root: &Path) -> Result<Vec<PathBuf>> {
    std::fs::read_dir(root).map_err(|cause| Error::io(root, format!("cannot open the folder: {cause}")))?;
    let mut files = Vec::new();
    for found in WalkDir::new(root)
        .min_depth(1)
        .follow_links(true)
        .into_iter()
        .filter_entry(|entry| !is_litter(entry.file_name()))
    {
        let path = match found {
            Ok(entry) if entry.file_type().is_file() => entry.into_path(),
            Ok(_) => continue,
            // A link back to a parent adds no file that is not listed already.
            Err(cause) if cause.loop_ancestor().is_some() => continue,
            Err(cause) => match cause.path() {
                Some(path) if path.file_name().is_some_and(is_litter) => continue,
                // A broken link to an image is one bad sample. One to a folder could hide many.
                Some(path) if has_image_extension(path) => path.to_owned(),
                path => {
                    let reason = cause.io_error().map_or_else(|| cause.to_string(), ToString::to_string);
                    return Err(Error::io(path.unwrap_or(root), format!("cannot be listed: {reason}")));
                }
            },
        };
        files.extend(
            path.strip_prefix(root).ok().filter(|path| has_image_extension(path)).map(Path::to_owned),
        );
    }
    Ok(files)
}

/// A relative path as text: parts joined by `/` on every system, and bytes that are not UTF-8
/// written as `\xNN`, so that different files keep different names.
pub(super) fn name_of(relative: &Path) -> String {
    let text = |part: &OsStr| {
        part.as_encoded_bytes()
            .utf8_chunks()
            .map(|chunk| format!("{}{}", chunk.valid(), chunk.invalid().escape_ascii()))
            .collect()
    };
    relative.iter().map(text).collect::<Vec<String>>().join("/")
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
