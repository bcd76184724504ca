//! WebP, of whose animations the first frame is taken.

use image::ImageFormat;

use super::library;
use crate::decode::allocation;
use crate::decode::metadata::orientation::Turned;
use crate::decode::options::Decode;
use crate::decode::raster::Raster;
use crate::error::Result;

const FILE_HEADER_BYTES: usize = 12;
/// A chunk begins with four letters for its kind, and the length of its body.
const CHUNK_HEADER_BYTES: usize = 8;
/// In a frame's chunk, the flags follow its position, size and duration.
const FLAGS_OFFSET: usize = CHUNK_HEADER_BYTES + 15;
const NO_BLENDING: u8 = 2;

pub(super) fn decode(webp: &[u8], options: &Decode) -> Result<(Raster, Turned)> {
    let Some(flags) = flags_of_first_frame(webp) else {
        return library::decode(webp, ImageFormat::WebP, options);
    };
    // libwebp copies an animation's first frame. The `image` crate blends it with the empty canvas,
    // which blackens its transparent pixels, unless the frame's flags say not to.
    let mut unblended = allocation::concat(&[webp])?;
    unblended[flags] |= NO_BLENDING;
    library::decode(&unblended, ImageFormat::WebP, options)
}

/// Where those flags are in the file. Gives `None` for a still image.
fn flags_of_first_frame(webp: &[u8]) -> Option<usize> {
    let mut rest = webp.get(FILE_HEADER_BYTES..)?;
    while !rest.starts_with(b"ANMF") {
        let length = u32::from_le_bytes(*rest.get(4..)?.first_chunk()?) as usize;
        // A body is padded to an even length.
        rest = rest[CHUNK_HEADER_BYTES..].get(length.checked_next_multiple_of(2)?..)?;
    }
    let from_flags = rest.get(FLAGS_OFFSET..)?;
    if from_flags.is_empty() {
        return None;
    }
    Some(webp.len() - from_flags.len())
}
