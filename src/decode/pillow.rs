//! Tells the files of which Pillow's `convert("RGB")` may give other pixels than `decode` does.

use super::metadata::png_chunks;
use crate::error::{Error, Result};

/// How the files begin that the two read alike: JPEG, GIF, BMP and WebP.
const READ_ALIKE: [&[u8]; 4] = [b"\xff\xd8", b"GIF8", b"BM", b"RIFF"];
const PNG: &[u8] = b"\x89PNG";

/// Fails unless Pillow gives the pixels that a strict `decode` does which ignores orientation.
///
/// Pillow clips deep values that `decode` scales, always turns a TIFF upright, and never uses a
/// PNG's own background.
pub(crate) fn check_agrees_with_pillow(file: &[u8]) -> Result<()> {
    if READ_ALIKE.iter().any(|start| file.starts_with(start)) {
        return Ok(());
    }
    if file.starts_with(PNG) && png_chunks::is_plain(file) {
        return Ok(());
    }
    Err(Error::data(
        "it is no JPEG, WebP, GIF, BMP or plain PNG of up to 8 bits",
    ))
}
