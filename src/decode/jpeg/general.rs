//! The general decoder, for any JPEG.
//!
//! It calls zune-jpeg itself, and not through the `image` crate. That way it decodes into our
//! buffer, and can tell that a file is truncated. It allocates its own buffers fallibly.

use zune_jpeg::JpegDecoder;
use zune_jpeg::errors::DecodeErrors;
use zune_jpeg::zune_core::bytestream::ZCursor;
use zune_jpeg::zune_core::colorspace::ColorSpace;
use zune_jpeg::zune_core::options::DecoderOptions;

use super::scan_ends::ScanEnds;
use crate::decode::metadata::orientation::Turned;
use crate::decode::options::Decode;
use crate::decode::refusals::{truncated, unreadable};
use crate::decode::{allocation, raster};
use crate::error::{Error, Result};
use crate::image::{Depth, Image, Size};
use crate::pipeline::runtime::Pool;

/// Decodes a whole JPEG to the image that the options ask for.
pub(in crate::decode) fn decode(file: &[u8], options: &Decode, pool: &Pool) -> Result<Image> {
    let Some(scans) = ScanEnds::of(file) else {
        return decode_unguarded(file, options, pool);
    };
    if scans.is_short {
        return Err(truncated("JPEG"));
    }
    decode_unguarded(&scans.with_guards(file)?, options, pool)
}

/// Decodes the bytes as they are, and leaves it to zune-jpeg to find their faults.
fn decode_unguarded(file: &[u8], options: &Decode, pool: &Pool) -> Result<Image> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options_for_headers());
    decoder.decode_headers().map_err(refusal_of)?;
    // zune-jpeg keeps the sample precision under this name.
    let precision = decoder.info().map_or(8, |info| info.pixel_density);
    if precision != 8 {
        return Err(unreadable(format_args!("a {precision}-bit JPEG")));
    }

    let turned = Turned::by(decoder.exif().map(Vec::as_slice)).under(options);
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let size = Size { height, width };
    options.format_for(turned.upright(size))?;

    let has_luma = matches!(
        decoder.input_colorspace(),
        Some(ColorSpace::Luma | ColorSpace::YCbCr)
    );
    let colours = if options.takes_luma() && has_luma {
        ColorSpace::Luma
    } else {
        ColorSpace::RGB
    };
    decoder.set_options(options_for_scans(colours));

    let format = Image::checked_format(size, colours.num_components(), Depth::U8)?;
    let mut pixels = allocation::image_buffer(pool, format)?;
    decoder
        .decode_into(pixels.values_mut())
        .map_err(refusal_of)?;
    raster::upright(Image::new(format, pixels), turned, options)
}

/// Decodes a JPEG's components as they are stored, interleaved. Gives `Ok(None)` if the file is
/// damaged, or if `fits` refuses its size and its count of components.
pub(in crate::decode) fn decode_unconverted(
    file: &[u8],
    fits: impl FnOnce(Size, usize) -> bool,
) -> Result<Option<Vec<u8>>> {
    let mut decoder = JpegDecoder::new_with_options(ZCursor::new(file), options_for_headers());
    if decoder.decode_headers().is_err() {
        return Ok(None);
    }
    let (width, height) = decoder.dimensions().unwrap_or_default();
    let size = Size { height, width };
    let Some(colours) = decoder.input_colorspace() else {
        return Ok(None);
    };
    let components = colours.num_components();
    if !fits(size, components) {
        return Ok(None);
    }
    decoder.set_options(options_for_scans(colours));
    let mut samples = allocation::zeros(size.area() * components)?;
    if decoder.decode_into(&mut samples).is_err() {
        return Ok(None);
    }
    Ok(Some(samples))
}

/// Strict mode would reject harmless stray bytes between the headers. The size is checked here.
fn options_for_headers() -> DecoderOptions {
    DecoderOptions::default()
        .set_strict_mode(false)
        .set_max_width(usize::MAX)
        .set_max_height(usize::MAX)
}

/// Without strict mode, zune-jpeg would fill in what is missing or corrupt with grey.
fn options_for_scans(colours: ColorSpace) -> DecoderOptions {
    options_for_headers()
        .set_strict_mode(true)
        .jpeg_set_out_colorspace(colours)
}

/// The user sees this only for a sound file, since `salvage` says what is wrong with the others.
fn refusal_of(cause: DecodeErrors) -> Error {
    let cause = cause.to_string();
    let cause = cause.trim().trim_matches('"');
    unreadable(format_args!("a rare kind of JPEG ({cause})"))
}
