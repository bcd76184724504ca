//! Any JPEG, with zune-jpeg itself: it decodes into our buffer, and can tell that a file is truncated.

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::scan_ends::ScanEnds;
use crate::decode::refusals::{truncated, unreadable};
use crate::decode::{Decode, Turned, allocation, raster};
use crate::error::{Error, Result};
use crate::image::{Depth, Image, Size};
use crate::pipeline::runtime::Pool;

pub(in crate::decode) fn decode(bytes: &[u8], options: &Decode, pool: &Pool) -> Result<Image> {
    let scans = ScanEnds::of(bytes);
    let guarded = scans.as_ref().map(|scans| scans.guarded(bytes));
    let bytes = guarded.as_deref().unwrap_or(bytes);
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), for_headers());
    decoder.decode_headers().map_err(refusal_of)?;
    // zune-jpeg keeps the sample precision under this name.
    if let Some(bits) = decoder.info().map(|info| info.pixel_density).filter(|&bits| bits != 8) {
        return Err(unreadable(format_args!("a {bits}-bit JPEG")));
    }

    let orientation = Turned::by(decoder.exif().map(Vec::as_slice)).under(options);
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let size = Size { height, width };
    options.format_for(orientation.upright(size))?;
    let has_luma = matches!(decoder.input_colorspace(), Some(ColorSpace::Luma | ColorSpace::YCbCr));
    let (colours, channels) =
        if options.takes_luma() && has_luma { (ColorSpace::Luma, 1) } else { (ColorSpace::RGB, 3) };
    decoder.set_options(for_scans(colours));

    let format = Image::checked_format(size, channels, Depth::U8)?;
    if scans.as_ref().is_some_and(|scans| scans.is_short) {
        return Err(truncated("JPEG"));
    }
    let mut pixels = allocation::image_buffer(pool, format)?;
    decoder.decode_into(pixels.values_mut()).map_err(refusal_of)?;
    raster::upright(Image::new(format, pixels), orientation, options)
}

/// The components as they are stored, interleaved, if `fits` takes the size and their count.
pub(in crate::decode) fn decode_unconverted(
    bytes: &[u8],
    fits: impl FnOnce(Size, usize) -> bool,
) -> Option<Vec<u8>> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(bytes), for_headers());
    decoder.decode_headers().ok()?;
    let ((width, height), colours) = (decoder.dimensions()?, decoder.input_colorspace()?);
    decoder.set_options(for_scans(colours));
    fits(Size { height, width }, colours.num_components()).then(|| decoder.decode().ok())?
}

/// Strict mode would reject harmless stray bytes between the headers.
fn for_headers() -> DecoderOptions {
    DecoderOptions::default().set_strict_mode(false).set_max_width(usize::MAX).set_max_height(usize::MAX)
}

/// Strict, or it would fill in what is missing or corrupt with grey.
fn for_scans(colours: ColorSpace) -> DecoderOptions {
    for_headers().set_strict_mode(true).jpeg_set_out_colorspace(colours)
}

/// It is seen only for a sound file, since `salvage` says what is wrong with the others.
fn refusal_of(cause: DecodeErrors) -> Error {
    unreadable(format_args!("a rare kind of JPEG ({})", cause.to_string().trim().trim_matches('"')))
}
