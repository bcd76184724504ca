//! Tells what kind of file some bytes are.

use image::ImageFormat;

use crate::decode::refusals::unreadable;
use crate::error::{Error, Result};

/// How many bytes of an unknown file its error quotes.
const QUOTED_BYTES: usize = 16;

pub(in crate::decode) enum FileKind {
    Jpeg,
    Other(OtherFormat),
}

pub(in crate::decode) enum OtherFormat {
    Tiff,
    /// A format that the `image` crate decodes for us.
    Library(ImageFormat),
}

/// Recognizes a file by its first bytes. If no decoder reads it, the error says what it is.
pub(in crate::decode) fn kind_of(file: &[u8]) -> Result<FileKind> {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, WebP};

    let format = match image::guess_format(file) {
        Ok(Jpeg) => return Ok(FileKind::Jpeg),
        Ok(format @ (Png | WebP | Gif | Bmp | Pnm)) => OtherFormat::Library(format),
        _ if is_tiff(file) => OtherFormat::Tiff,
        _ if is_dib(file) => OtherFormat::Library(Bmp),
        _ => return Err(refusal_of(file)),
    };
    Ok(FileKind::Other(format))
}

/// A TIFF begins with its byte order and its version: 42, or 43 for BigTIFF.
fn is_tiff(file: &[u8]) -> bool {
    match file {
        [b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..] => true,
        // Some writers get the order of the version's two bytes wrong.
        [b'I', b'I', 0, 42, ..] | [b'M', b'M', 42, 0, ..] => true,
        _ => false,
    }
}

/// Whether the file is a BMP without its file header. Such a file begins with the length of a
/// known kind of header, and after the image's size says that it has one plane.
pub(in crate::decode) fn is_dib(file: &[u8]) -> bool {
    match file {
        [12, 0, 0, 0, _, _, _, _, 1, 0, ..] => true,
        [40 | 52 | 56 | 108 | 124, 0, 0, 0, rest @ ..] => rest.get(8..10) == Some(&[1, 0]),
        _ => false,
    }
}

fn refusal_of(file: &[u8]) -> Error {
    if file.is_empty() {
        return Error::data("the file is empty");
    }
    if file.starts_with(b"version https://git-lfs") {
        return Error::data(
            "it is a Git LFS pointer, and not the image: fetch that with `git lfs pull`",
        );
    }
    if let Some(name) = name_of_unreadable(file) {
        return unreadable(name);
    }
    let start = file[..file.len().min(QUOTED_BYTES)].escape_ascii();
    Error::data(format!(
        "it is no kind of image that feedline knows: it begins \"{start}\""
    ))
}

fn name_of_unreadable(file: &[u8]) -> Option<&'static str> {
    /// Each has its offset in the file, its bytes, and the name of its format.
    const SIGNATURES: &[(usize, &[u8], &str)] = &[
        (0, b"8BPS", "a Photoshop (PSD) file"),
        (4, b"ftypavi", "an AVIF image"),
        (4, b"ftyphe", "a HEIC image"),
        (4, b"ftypmi", "a HEIC or AVIF image"),
        (0, b"\xff\x0a", "a JPEG XL image"),
        (0, b"\0\0\0\x0cJXL", "a JPEG XL image"),
        (0, b"\0\0\0\x0cjP", "a JPEG 2000 image"),
        (0, b"\xff\x4f\xff\x51", "a JPEG 2000 image"),
        (128, b"DICM", "a DICOM file"),
        (0, b"v/1\x01", "an OpenEXR image"),
        (0, b"#?RADIANCE", "a Radiance HDR image"),
        (0, b"DDS ", "a DDS texture"),
        (0, b"\0\0\x01\0", "a Windows icon"),
        (0, b"qoif", "a QOI image"),
        (0, b"farbfeld", "a farbfeld image"),
        (0, b"%PDF", "a PDF document"),
        (0, b"<svg", "an SVG drawing"),
    ];
    for &(offset, signature, name) in SIGNATURES {
        if file.get(offset..offset + signature.len()) == Some(signature) {
            return Some(name);
        }
    }
    None
}
