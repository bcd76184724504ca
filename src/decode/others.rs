//! Every format but JPEG, through the `image` crate.

use std::io::Cursor;

use image::metadata::Orientation;
use image::{DynamicImage, ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use super::{Decode, finish};
use crate::error::{Error, Result};
use crate::image::{Image, Size};

/// Four channels of 16 bits.
const MOST_PIXEL_BYTES: u64 = 8;
/// For a decoder's own tables and a file's metadata, however low the limit on pixels.
const LEAST_ALLOWANCE: u64 = 64 << 20;

pub(super) fn decode(bytes: &[u8], format: ImageFormat, options: &Decode) -> Result<Image> {
    let damaged = |cause: ImageError| {
        Error::data(format!("cannot decode this {}: {cause}", format.extensions_str()[0].to_uppercase()))
    };
    let unblended = (format == ImageFormat::WebP).then(|| with_first_frame_unblended(bytes)).flatten();
    let mut reader = ImageReader::with_format(Cursor::new(unblended.as_deref().unwrap_or(bytes)), format);
    let mut limits = Limits::default();
    limits.max_alloc =
        Some((options.pixel_limit as u64).saturating_mul(MOST_PIXEL_BYTES).max(LEAST_ALLOWANCE));
    reader.limits(limits);
    let mut decoder = reader.into_decoder().map_err(damaged)?;
    let (width, height) = decoder.dimensions();
    options.format_for(Size { height: height as usize, width: width as usize })?;
    let orientation = if options.upright {
        orientation(&mut decoder, format).map_err(damaged)?
    } else {
        Orientation::NoTransforms
    };
    finish(DynamicImage::from_decoder(decoder).map_err(damaged)?, orientation, options)
}

fn orientation(decoder: &mut impl ImageDecoder, format: ImageFormat) -> Result<Orientation, ImageError> {
    if format == ImageFormat::Tiff {
        return decoder.orientation();
    }
    // Some writers copy JPEG's "Exif" prefix into other containers.
    let exif = decoder.exif_metadata()?.unwrap_or_default();
    Ok(Orientation::from_exif_chunk(exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif))
        .unwrap_or(Orientation::NoTransforms))
}

/// libwebp copies an animation's first frame. The `image` crate blends it with the empty canvas,
/// which blackens its transparent pixels, unless the frame's flags say not to.
fn with_first_frame_unblended(webp: &[u8]) -> Option<Vec<u8>> {
    const FLAGS_AT: usize = 23;
    const NO_BLENDING: u8 = 2;
    let mut chunks = webp.get(12..)?;
    while !chunks.starts_with(b"ANMF") {
        let length = u32::from_le_bytes(*chunks.get(4..)?.first_chunk()?) as usize;
        chunks = chunks[8..].get(length.checked_next_multiple_of(2)?..)?;
    }
    let mut copy = webp.to_vec();
    *copy.get_mut(webp.len() - chunks.len() + FLAGS_AT)? |= NO_BLENDING;
    Some(copy)
}
