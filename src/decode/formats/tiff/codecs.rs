//! Decompresses one strip or tile.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use flate2::bufread::ZlibDecoder;
use image::codecs::webp::WebPDecoder;
use image::{DynamicImage, ImageDecoder};
use lzma_rust2::XzReader;
use ruzstd::decoding::StreamingDecoder;
use weezl::decode::Configuration;
use weezl::{BitOrder, LzwStatus};

use super::compression::{TiffCompression, corrupt};
use super::fax;
use super::layout::TiffLayout;
use crate::decode::metadata::tiff_tags::{TiffDirectory, TiffTag};
use crate::decode::refusals::{truncated, unreadable};
use crate::decode::{allocation, jpeg};
use crate::error::Result;
use crate::image::Size;

/// Twice the dictionary of xz's highest preset.
const MOST_LZMA_KIB: u32 = 128 << 10;
/// The `FillOrder` of a file whose bytes begin with their lowest bit.
const LOW_BIT_FIRST: usize = 2;
/// The most bytes that one run of PackBits stands for.
const LONGEST_PACKED_RUN: usize = 128;

/// Gives exactly `length` bytes, which hold the chunk's first `rows`.
pub(super) fn decompress(
    tags: &TiffDirectory,
    layout: &TiffLayout,
    stored: &[u8],
    rows: usize,
    length: usize,
) -> Result<Vec<u8>> {
    let mut data = Cow::Borrowed(stored);
    if layout.compression == TiffCompression::None {
        // Plain data has no length of its own, and is stored up to the end of the file.
        data = Cow::Borrowed(&stored[..length.min(stored.len())]);
    }
    if tags.number(TiffTag::FillOrder)? == Some(LOW_BIT_FIRST) && !layout.compression.is_jpeg() {
        let mut reversed = allocation::with_capacity(data.len())?;
        reversed.extend(data.iter().map(|byte| byte.reverse_bits()));
        data = Cow::Owned(reversed);
    }
    let data: &[u8] = &data;
    let mut bytes = match layout.compression {
        TiffCompression::None => allocation::concat(&[data])?,
        TiffCompression::Fax(scheme) => fax::decode(scheme, data, layout, rows)?,
        TiffCompression::Lzw => lzw(data, length)?,
        TiffCompression::OldJpeg => old_jpeg(data, layout)?,
        TiffCompression::Jpeg => embedded_jpeg(tags, data, layout)?,
        TiffCompression::Deflate => read_up_to(ZlibDecoder::new(data), length)?,
        TiffCompression::PackBits => unpack_bits(data, length)?,
        TiffCompression::Lzma => {
            read_up_to(XzReader::new_mem_limit(data, false, MOST_LZMA_KIB), length)?
        }
        TiffCompression::Zstd => {
            read_up_to(StreamingDecoder::new(data).map_err(|_| corrupt())?, length)?
        }
        TiffCompression::WebP => embedded_webp(data, layout)?,
    };
    if bytes.len() < length {
        return Err(truncated("TIFF"));
    }
    bytes.truncate(length);
    Ok(bytes)
}

/// Gives fewer bytes if the stream ends early.
fn read_up_to(stream: impl Read, length: usize) -> Result<Vec<u8>> {
    let mut bytes = allocation::with_capacity(length)?;
    match stream.take(length as u64).read_to_end(&mut bytes) {
        Err(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => Err(corrupt()),
        _ => Ok(bytes),
    }
}

fn lzw(mut data: &[u8], length: usize) -> Result<Vec<u8>> {
    // Early writers packed codes from the low bit up, which shows in the first code, a clear code.
    let configuration = match data {
        [0, second, ..] if second & 1 == 1 => Configuration::new(BitOrder::Lsb, 8),
        _ => Configuration::with_tiff_size_switch(BitOrder::Msb, 8),
    };
    let mut decoder = configuration.with_yield_on_full_buffer(true).build();
    let mut bytes = allocation::zeros(length)?;
    let mut filled = 0;
    loop {
        let step = decoder.decode_bytes(data, &mut bytes[filled..]);
        data = &data[step.consumed_in..];
        filled += step.consumed_out;
        // Whatever follows the last pixel does not matter, even if it is invalid.
        if filled == length {
            break;
        }
        match step.status {
            Ok(LzwStatus::Ok) => {}
            Ok(LzwStatus::Done | LzwStatus::NoProgress) => break,
            Err(_) => return Err(corrupt()),
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}

/// Each run begins with a byte that says whether bytes are copied, or one is repeated.
fn unpack_bits(mut data: &[u8], length: usize) -> Result<Vec<u8>> {
    let mut bytes = allocation::with_capacity(length + LONGEST_PACKED_RUN)?;
    while bytes.len() < length {
        let Some(&header) = data.split_off_first() else {
            break;
        };
        match usize::from(header) {
            count @ ..128 => {
                let (copied, rest) = data.split_at(data.len().min(count + 1));
                bytes.extend_from_slice(copied);
                data = rest;
            }
            128 => {}
            negative_count => {
                if let Some(&repeated) = data.split_off_first() {
                    bytes.extend(std::iter::repeat_n(repeated, 257 - negative_count));
                }
            }
        }
    }
    Ok(bytes)
}

/// Whether an embedded image can stand for a chunk. The last strip's may be cut short or not.
fn fits(layout: &TiffLayout, size: Size) -> bool {
    const MOST_PADDING_ROWS: usize = 4096;
    let most_rows = layout
        .chunk
        .height
        .min(layout.size.height + MOST_PADDING_ROWS);
    layout.bits == 8 && size.width == layout.chunk.width && size.height <= most_rows
}

/// Gives `None` if the JPEG is damaged, or does not fit the chunk.
fn jpeg_samples(file: &[u8], layout: &TiffLayout) -> Result<Option<Vec<u8>>> {
    jpeg::decode_unconverted(file, |size, components| {
        fits(layout, size) && components == layout.chunk_bands
    })
}

fn old_jpeg(data: &[u8], layout: &TiffLayout) -> Result<Vec<u8>> {
    let samples = jpeg_samples(data, layout)?;
    samples.ok_or_else(|| {
        unreadable("a TIFF with old-style JPEG compression that holds no whole JPEG")
    })
}

fn embedded_jpeg(tags: &TiffDirectory, data: &[u8], layout: &TiffLayout) -> Result<Vec<u8>> {
    let shared_tables = tags.bytes(TiffTag::JpegTables)?;
    if layout.bits != 8 {
        return Err(unreadable(format_args!(
            "a TIFF with {}-bit JPEG compression",
            layout.bits
        )));
    }
    // The tables are a JPEG of their own. Their end marker and the chunk's start marker must go.
    let file = match (shared_tables, data) {
        ([tables @ .., _, _], [_, _, rest @ ..]) => {
            Cow::Owned(allocation::concat(&[tables, rest])?)
        }
        _ => Cow::Borrowed(data),
    };
    jpeg_samples(&file, layout)?.ok_or_else(corrupt)
}

fn embedded_webp(file: &[u8], layout: &TiffLayout) -> Result<Vec<u8>> {
    let decoder = WebPDecoder::new(Cursor::new(file)).map_err(|_| corrupt())?;
    let (width, height) = decoder.dimensions();
    let size = Size {
        height: height as usize,
        width: width as usize,
    };
    if !fits(layout, size) {
        return Err(corrupt());
    }
    // The decoder has a frame of its own beside the image, each of up to four bytes a pixel.
    allocation::check_room(8 * size.area())?;
    let image = DynamicImage::from_decoder(decoder).map_err(|_| corrupt())?;
    // The encoder leaves out an alpha that is opaque.
    match layout.chunk_bands {
        3 => Ok(image.into_rgb8().into_raw()),
        4 => Ok(image.into_rgba8().into_raw()),
        _ => Err(corrupt()),
    }
}
