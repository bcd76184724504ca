//! Decodes a file with the `image` crate. The files beside this one mend what it gets wrong.

use std::io::{Cursor, ErrorKind};

use image::codecs::bmp::BmpDecoder;
use image::{ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use crate::decode::allocation::check_room;
use crate::decode::metadata::orientation::Turned;
use crate::decode::metadata::sniff::is_dib;
use crate::decode::options::Decode;
use crate::decode::raster::{Raster, RasterValues};
use crate::decode::refusals::{damaged, too_large, truncated, unreadable};
use crate::error::{Error, Result};
use crate::image::Size;

pub(super) fn decode(
    file: &[u8],
    format: ImageFormat,
    options: &Decode,
) -> Result<(Raster, Turned)> {
    let refusal = |cause| refusal_of(format, cause);
    let mut decoder = open(file, format, options).map_err(refusal)?;
    let (width, height) = decoder.dimensions();
    let size = Size {
        height: height as usize,
        width: width as usize,
    };
    options.format_for(size)?;

    let mut turned = Turned::UPRIGHT;
    if options.upright
        && let Some(exif) = decoder.exif_metadata().map_err(refusal)?
    {
        // Some writers copy JPEG's "Exif" prefix into other containers.
        turned = Turned::by(Some(exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif)));
    }

    let colour = decoder.color_type();
    let bands = usize::from(colour.channel_count());
    let value_bytes = usize::from(colour.bytes_per_pixel()) / bands;
    let mut values = RasterValues::zeros(size.area() * bands, value_bytes)?;
    // Some of the decoders have a whole frame of their own.
    check_room(values.bytes_mut().len())?;
    decoder.read_image(values.bytes_mut()).map_err(refusal)?;
    Ok((Raster::new(size, colour, values), turned))
}

fn open<'a>(
    file: &'a [u8],
    format: ImageFormat,
    options: &Decode,
) -> Result<Box<dyn ImageDecoder + 'a>, ImageError> {
    if is_dib(file) {
        return Ok(Box::new(BmpDecoder::new_without_file_header(Cursor::new(
            file,
        ))?));
    }
    let mut limits = Limits::default();
    limits.max_alloc = Some(options.byte_allowance() as u64);
    let mut reader = ImageReader::with_format(Cursor::new(file), format);
    reader.limits(limits);
    Ok(Box::new(reader.into_decoder()?))
}

/// Puts one of the crate's errors in our words.
pub(super) fn refusal_of(format: ImageFormat, cause: ImageError) -> Error {
    let name = match format {
        ImageFormat::WebP => "WebP".to_owned(),
        _ => format!("{format:?}").to_uppercase(),
    };
    match cause {
        ImageError::IoError(cause) if cause.kind() == ErrorKind::UnexpectedEof => truncated(&name),
        ImageError::Limits(_) => too_large(format_args!(
            "the {name} needs more memory than its limit allows"
        )),
        ImageError::Unsupported(cause) => {
            unreadable(format_args!("a rare kind of {name} ({cause})"))
        }
        // The outer error only repeats the format's name.
        ImageError::Decoding(cause) => match std::error::Error::source(&cause) {
            Some(detail) => damaged(&name, detail.to_string().trim_end_matches('.')),
            None => damaged(&name, cause),
        },
        _ => damaged(&name, cause),
    }
}
