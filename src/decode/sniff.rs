//! Tells what kind of file some bytes are.

use image::ImageFormat;

use super::refusals::unreadable;
use crate::error::{Error, Result};

pub(super) enum Kind {
    Jpeg,
    Tiff,
    /// One that the `image` crate decodes for us.
    Other(ImageFormat),
}

pub(super) fn kind_of(bytes: &[u8]) -> Result<Kind> {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, WebP};
    match (bytes, image::guess_format(bytes).ok()) {
        ([], _) => Err(Error::data("the file is empty")),
        (_, Some(Jpeg)) => Ok(Kind::Jpeg),
        // Some writers get the order of the version's two bytes wrong.
        ([b'I', b'I', 42 | 43, 0, ..] | [b'M', b'M', 0, 42 | 43, ..], _) => Ok(Kind::Tiff),
        ([b'I', b'I', 0, 42, ..] | [b'M', b'M', 42, 0, ..], _) => Ok(Kind::Tiff),
        (_, Some(format @ (Png | WebP | Gif | Bmp | Pnm))) => Ok(Kind::Other(format)),
        _ if is_dib(bytes) => Ok(Kind::Other(Bmp)),
        _ => Err(refusal_of(bytes)),
    }
}

/// Whether it is a BMP without the file header: the length of a known header, and after the size, one plane.
pub(super) fn is_dib(bytes: &[u8]) -> bool {
    match bytes {
        [12, 0, 0, 0, _, _, _, _, 1, 0, ..] => true,
        [40 | 52 | 56 | 108 | 124, 0, 0, 0, rest @ ..] => rest.get(8..10) == Some(&[1, 0]),
        _ => false,
    }
}

fn refusal_of(bytes: &[u8]) -> Error {
    if bytes.starts_with(b"version https://git-lfs") {
        return Error::data("it is a Git LFS pointer, and not the image: fetch that with `git lfs pull`");
    }
    match name_of(bytes) {
        Some(name) => unreadable(name),
        None => {
            let start = bytes[..bytes.len().min(16)].escape_ascii();
            Error::data(format!("it is no kind of image that feedline knows: it begins \"{start}\""))
        }
    }
}

fn name_of(bytes: &[u8]) -> Option<&'static str> {
    const SIGNATURES: [(usize, &[u8], &str); 17] = [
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
    let is_there = |at: usize, signature| bytes.get(at..).is_some_and(|rest| rest.starts_with(signature));
    SIGNATURES.iter().find(|&&(at, signature, _)| is_there(at, signature)).map(|&(.., name)| name)
}
