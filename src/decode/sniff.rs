//! Tells what kind of file some bytes are.

use image::ImageFormat;

use crate::error::{Error, Result};

pub(super) enum Kind {
    Jpeg,
    /// One that the `image` crate decodes for us.
    Other(ImageFormat),
}

pub(super) fn kind_of(bytes: &[u8]) -> Result<Kind> {
    use ImageFormat::{Bmp, Gif, Jpeg, Png, Pnm, Tiff, WebP};
    let unread = match (bytes, image::guess_format(bytes)) {
        ([], _) => return Err(Error::data("the file is empty")),
        (_, Ok(Jpeg)) => return Ok(Kind::Jpeg),
        (_, Ok(format @ (Png | WebP | Gif | Bmp | Pnm | Tiff))) => return Ok(Kind::Other(format)),
        ([b'8', b'B', b'P', b'S', ..], _) => "a Photoshop (PSD) file".to_owned(),
        ([_, _, _, _, b'f', b't', b'y', b'p', b'a', b'v', b'i', ..], _) => "an AVIF image".to_owned(),
        ([_, _, _, _, b'f', b't', b'y', b'p', b'h' | b'm', b'e' | b'i', ..], _) => "a HEIC image".to_owned(),
        ([0xff, 0x0a, ..] | [0, 0, 0, 12, b'J', b'X', b'L', ..], _) => "a JPEG XL image".to_owned(),
        ([0, 0, 0, 12, b'j', b'P', ..] | [0xff, 0x4f, 0xff, 0x51, ..], _) => "a JPEG 2000 image".to_owned(),
        (_, Ok(format)) => format!("an image of the kind {format:?}"),
        (_, Err(_)) => {
            let start = bytes[..bytes.len().min(16)].escape_ascii();
            return Err(Error::data(format!(
                "it is no kind of image that feedline knows: it begins \"{start}\""
            )));
        }
    };
    Err(unreadable(&unread))
}

pub(super) fn unreadable(kind: &str) -> Error {
    Error::data(format!("it is {kind}, which feedline cannot read: convert it to PNG or an ordinary JPEG"))
}
