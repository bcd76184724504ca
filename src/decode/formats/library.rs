//! Every format but JPEG and TIFF, through the `image` crate.

use std::io::{self, Cursor, ErrorKind, Read};

use flate2::bufread::ZlibDecoder;
use image::codecs::bmp::BmpDecoder;
use image::codecs::pnm::{PnmDecoder, SampleEncoding};
use image::metadata::Orientation;
use image::{ImageDecoder, ImageError, ImageFormat, ImageReader, Limits};

use crate::decode::metadata::png_chunks;
use crate::decode::metadata::sniff::is_dib;
use crate::decode::raster::{Raster, Values};
use crate::decode::refusals::{damaged, too_large, truncated, unreadable};
use crate::decode::{Decode, Turned};
use crate::error::{Error, Result};
use crate::image::Size;

pub(super) fn decode(bytes: &[u8], format: ImageFormat, options: &Decode) -> Result<(Raster, Turned)> {
    match format {
        ImageFormat::WebP => {
            read(with_first_frame_unblended(bytes).as_deref().unwrap_or(bytes), format, options)
        }
        ImageFormat::Png => {
            let (mut raster, turned) =
                read(bytes, format, options).or_else(|refusal| match closed_png(bytes, options) {
                    Some(closed) => read(&closed, format, options).map_err(|_| refusal),
                    None => Err(refusal),
                })?;
            raster.stated_bits = png_chunks::significant_bits(bytes);
            raster.stated_background = png_chunks::background(bytes);
            Ok((raster, turned))
        }
        ImageFormat::Pnm => {
            let (raster, turned) = read(bytes, format, options)?;
            Ok((Raster { gain: raster.white / checked_maxval(bytes)? as f32, ..raster }, turned))
        }
        _ => read(bytes, format, options),
    }
}

fn read(bytes: &[u8], format: ImageFormat, options: &Decode) -> Result<(Raster, Turned)> {
    let refusal = |cause| refusal_of(format, cause);
    let mut decoder = open(bytes, format, options).map_err(refusal)?;
    let (width, height) = decoder.dimensions();
    let size = Size { height: height as usize, width: width as usize };
    options.format_for(size)?;
    let mut turned = Turned(Orientation::NoTransforms);
    if options.upright {
        // Some writers copy JPEG's "Exif" prefix into other containers.
        let exif = decoder.exif_metadata().map_err(refusal)?.unwrap_or_default();
        turned = Turned::by(Some(exif.strip_prefix(b"Exif\0\0").unwrap_or(&exif)));
    }
    let colour = decoder.color_type();
    let bands = usize::from(colour.channel_count());
    let mut values = Values::zeros(size.area() * bands, usize::from(colour.bytes_per_pixel()) / bands)?;
    decoder.read_image(values.bytes_mut()).map_err(refusal)?;
    Ok((Raster::new(size, colour, values), turned))
}

fn open<'a>(
    bytes: &'a [u8],
    format: ImageFormat,
    options: &Decode,
) -> Result<Box<dyn ImageDecoder + 'a>, ImageError> {
    if is_dib(bytes) {
        return Ok(Box::new(BmpDecoder::new_without_file_header(Cursor::new(bytes))?));
    }
    let mut reader = ImageReader::with_format(Cursor::new(bytes), format);
    let mut limits = Limits::default();
    limits.max_alloc = Some(options.byte_allowance() as u64);
    reader.limits(limits);
    Ok(Box::new(reader.into_decoder()?))
}

fn refusal_of(format: ImageFormat, cause: ImageError) -> Error {
    let name = match format {
        ImageFormat::WebP => "WebP".to_owned(),
        _ => format!("{format:?}").to_uppercase(),
    };
    match cause {
        ImageError::IoError(cause) if cause.kind() == ErrorKind::UnexpectedEof => truncated(&name),
        ImageError::Limits(_) => {
            too_large(format_args!("the {name} needs more memory than its limit allows"))
        }
        ImageError::Unsupported(cause) => unreadable(format_args!("a rare kind of {name} ({cause})")),
        ImageError::Decoding(cause) => match std::error::Error::source(&cause) {
            Some(detail) => damaged(&name, detail.to_string().trim_end_matches('.')),
            None => damaged(&name, cause),
        },
        _ => damaged(&name, cause),
    }
}

/// A PNG that stops before its end chunk, as if it had been finished there. If pixels are missing, it stays bad.
fn closed_png(png: &[u8], options: &Decode) -> Option<Vec<u8>> {
    let (mut rest, mut pixel_data, mut compressed) = (png.get(8..)?, None, Vec::new());
    while let Some((&[a, b, c, d, ref kind @ ..], body)) = rest.split_first_chunk::<8>() {
        let length = u32::from_be_bytes([a, b, c, d]) as usize;
        if kind == b"IDAT" {
            compressed.extend_from_slice(&body[..length.min(body.len())]);
        }
        match body.get(length..).and_then(|after| after.get(4..)) {
            Some(_) if kind == b"IEND" => return None,
            Some(after) => rest = after,
            None => {
                pixel_data = (kind == b"IDAT").then(|| &body[..length.min(body.len())]);
                break;
            }
        }
    }
    // The chunk's own checksum is lost, so zlib's has to do, if it is there.
    let mut pixels = ZlibDecoder::new(&compressed[..]).take(options.byte_allowance() as u64);
    if io::copy(&mut pixels, &mut io::sink()).is_err_and(|cause| cause.kind() != ErrorKind::UnexpectedEof) {
        return None;
    }
    let mut closed = png[..png.len() - rest.len()].to_vec();
    for (kind, body) in pixel_data.map(|body| (b"IDAT", body)).into_iter().chain([(b"IEND", &[][..])]) {
        let mut checksum = flate2::Crc::new();
        checksum.update(kind);
        checksum.update(body);
        closed
            .extend([&(body.len() as u32).to_be_bytes(), kind, body, &checksum.sum().to_be_bytes()].concat());
    }
    Some(closed)
}

/// The value that a PNM's header gives for white. The `image` crate would clip any above it.
fn checked_maxval(pnm: &[u8]) -> Result<u32> {
    let decoder = PnmDecoder::new(pnm).map_err(|cause| refusal_of(ImageFormat::Pnm, cause))?;
    let channels = usize::from(decoder.color_type().channel_count());
    let (body, header) = decoder.into_inner();
    let (maxval, count) =
        (header.maximal_sample(), header.width() as usize * header.height() as usize * channels);
    if matches!(maxval, 255 | 65535) || header.as_bitmap().is_some() {
        return Ok(maxval);
    }
    let most = match header.subtype().sample_encoding() {
        SampleEncoding::Ascii => {
            let text = String::from_utf8_lossy(body);
            text.split_ascii_whitespace().filter_map(|word| word.parse().ok()).take(count).max()
        }
        SampleEncoding::Binary if maxval < 256 => {
            body.iter().take(count).map(|&value| u32::from(value)).max()
        }
        SampleEncoding::Binary => {
            body.as_chunks().0.iter().take(count).map(|&pair| u32::from(u16::from_be_bytes(pair))).max()
        }
    };
    match most {
        Some(most) if most > maxval => {
            Err(damaged("PNM", format_args!("it has a value of {most}, and its header allows {maxval}")))
        }
        _ => Ok(maxval),
    }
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
