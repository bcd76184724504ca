//! Tells what kind of file something is, by its name or by its first bytes.

use std::ffi::OsStr;
use std::path::Path;

use image::ImageFormat;

/// How many bytes [`signature_of`] looks at. DICOM's signature is the last to end.
pub(super) const SIGNATURE_BYTES: u64 = 132;

/// Some of these cannot be decoded. They are listed so that each is reported as a bad sample.
const IMAGE_EXTENSIONS: &[&str] = &[
    "jpg", "jpeg", "jpe", "jfif", "png", "apng", "webp", "gif", "bmp", "dib", "ppm", "pgm", "pbm",
    "pnm", "pam", "tif", "tiff", "heic", "heif", "avif", "psd", "jxl", "jp2", "j2k",
];
/// Images that no decoder here reads. A camera's raw file begins as a TIFF does, and would decode
/// as its thumbnail.
const UNSUPPORTED_EXTENSIONS: &[&str] = &[
    "arw", "cr2", "cr3", "dng", "nef", "orf", "pef", "raf", "rw2", "dcm", "dicom", "exr", "hdr",
    "pcx", "qoi", "svg", "tga",
];
const ARCHIVE_EXTENSIONS: &[&str] = &["zip", "tar", "tgz", "gz", "bz2", "xz", "zst", "7z", "rar"];
/// Files that data sets keep beside their images, often one for each image.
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
/// Folders that NAS boxes, Windows, macOS, Linux, Python and Jupyter leave among a user's files.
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
/// How the names of Synology's thumbnails begin, and those of a badly unpacked tar's attributes.
const LITTER_STARTS: &[&str] = &["SYNOPHOTO_", "SYNOFILE_", "PaxHeader"];

/// What a file's first bytes say that it is.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum FileSignature {
    Image,
    /// An image of a kind that cannot be decoded.
    UnsupportedImage,
    Other,
}

/// Tells an image from other files by its first [`SIGNATURE_BYTES`] bytes.
pub(super) fn signature_of(start: &[u8]) -> FileSignature {
    const HEIF_BRANDS: [&[u8]; 4] = [b"ftypheic", b"ftypheix", b"ftypmif1", b"ftypavif"];
    let has = |at: usize, bytes: &[u8]| start.get(at..).is_some_and(|rest| rest.starts_with(bytes));

    // This comes first, since a DICOM file may begin as a TIFF does.
    if has(128, b"DICM") || HEIF_BRANDS.iter().any(|brand| has(4, brand)) {
        return FileSignature::UnsupportedImage;
    }
    let is_image = match image::guess_format(start) {
        Ok(ImageFormat::Jpeg | ImageFormat::Png | ImageFormat::Gif) => true,
        Ok(ImageFormat::WebP | ImageFormat::Tiff) => true,
        // A note may well begin with "BM" or "P1", so the bytes after those must fit too.
        Ok(ImageFormat::Bmp) => has(6, &[0; 4]),
        Ok(ImageFormat::Pnm) => {
            matches!(
                start,
                [b'P', b'5' | b'6', b'\n' | b' ', b'#' | b'1'..=b'9', ..]
            )
        }
        _ => false,
    };
    if is_image {
        FileSignature::Image
    } else {
        FileSignature::Other
    }
}

/// Whether a file or folder is hidden. No option lists these.
pub(super) fn is_hidden(name: &OsStr) -> bool {
    name.as_encoded_bytes().starts_with(b".") || name == "__MACOSX"
}

/// Whether any part of a path in an archive is hidden.
pub(super) fn has_hidden_part(path: &str) -> bool {
    path.split('/')
        .any(|part| part != ".." && is_hidden(part.as_ref()))
}

/// Whether only a tool would give a file or folder this name.
pub(super) fn is_litter(name: &str) -> bool {
    LITTER_NAMES.contains(&name) || LITTER_STARTS.iter().any(|start| name.starts_with(start))
}

/// Whether this is one of the files that Windows leaves in a folder whose images are gone.
pub(super) fn is_explorer_file(name: &str) -> bool {
    matches!(name, "Thumbs.db" | "desktop.ini")
}

pub(super) fn has_image_extension(path: impl AsRef<Path>) -> bool {
    has_extension_among(path.as_ref(), IMAGE_EXTENSIONS)
}

pub(super) fn has_unsupported_extension(path: impl AsRef<Path>) -> bool {
    has_extension_among(path.as_ref(), UNSUPPORTED_EXTENSIONS)
}

pub(super) fn has_archive_extension(path: impl AsRef<Path>) -> bool {
    has_extension_among(path.as_ref(), ARCHIVE_EXTENSIONS)
}

pub(super) fn has_data_extension(path: impl AsRef<Path>) -> bool {
    has_extension_among(path.as_ref(), DATA_EXTENSIONS)
}

fn has_extension_among(path: &Path, extensions: &[&str]) -> bool {
    let Some(extension) = path.extension() else {
        return false;
    };
    extensions
        .iter()
        .any(|known| extension.eq_ignore_ascii_case(known))
}
