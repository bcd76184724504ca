//! Decompresses one strip or tile.

use std::borrow::Cow;
use std::io::{self, Cursor, Read};

use image::ImageDecoder;
use image::codecs::webp::WebPDecoder;
use weezl::decode::Configuration;
use weezl::{BitOrder, LzwStatus};

use super::fax::Fax;
use super::layout::Layout;
use crate::decode::allocation::zeros;
use crate::decode::jpeg;
use crate::decode::metadata::tiff_tags::{Tag, Tags};
use crate::decode::refusals::{damaged, truncated, unreadable};
use crate::error::{Error, Result};
use crate::image::Size;

/// Twice the dictionary of xz's highest preset.
const MOST_LZMA_KIB: u32 = 128 << 10;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Codec {
    None,
    Fax(Fax),
    Lzw,
    /// TIFF 6.0's scheme, which was withdrawn. Most such files hold one whole JPEG.
    OldJpeg,
    Jpeg,
    Deflate,
    PackBits,
    Lzma,
    Zstd,
    WebP,
}

impl Codec {
    pub fn of(tags: &Tags) -> Result<Self> {
        let name = match tags.number(Tag::Compression)?.unwrap_or(1) {
            1 => return Ok(Self::None),
            2 => return Ok(Self::Fax(Fax::Runs { alignment: 1 })),
            3 => {
                return Ok(Self::Fax(Fax::Group3 {
                    is_2d: tags.number(Tag::T4Options)?.unwrap_or(0) & 1 == 1,
                }));
            }
            4 => return Ok(Self::Fax(Fax::Group4)),
            5 => return Ok(Self::Lzw),
            6 => return Ok(Self::OldJpeg),
            7 => return Ok(Self::Jpeg),
            8 | 32946 => return Ok(Self::Deflate),
            32771 => return Ok(Self::Fax(Fax::Runs { alignment: 2 })),
            32773 => return Ok(Self::PackBits),
            34925 => return Ok(Self::Lzma),
            50000 => return Ok(Self::Zstd),
            50001 => return Ok(Self::WebP),
            32809 => "ThunderScan".to_owned(),
            33003 | 33005 | 34712 => "JPEG 2000".to_owned(),
            34676 | 34677 => "SGI LogLuv".to_owned(),
            34887 => "LERC".to_owned(),
            50002 | 52546 => "JPEG XL".to_owned(),
            code => format!("scheme {code}"),
        };
        Err(unreadable(format_args!("a TIFF compressed with {name}")))
    }

    /// libtiff ignores the tag with other codecs, and Pillow leaves it in files that it saves with them.
    pub fn has_predictor(self, tags: &Tags) -> bool {
        let is_tifffiles = || tags.bytes(Tag::Software).is_ok_and(|(name, _)| name.starts_with(b"tifffile"));
        matches!(self, Self::Lzw | Self::Deflate | Self::Lzma | Self::Zstd)
            || (self == Self::PackBits && is_tifffiles())
    }

    /// Exactly `length` bytes, which hold the chunk's first `rows`.
    pub fn decompress(
        self,
        tags: &Tags,
        layout: &Layout,
        data: &[u8],
        rows: usize,
        length: usize,
    ) -> Result<Vec<u8>> {
        let mut data = Cow::Borrowed(if self == Self::None { &data[..length.min(data.len())] } else { data });
        if tags.number(Tag::FillOrder)? == Some(2) && !matches!(self, Self::Jpeg | Self::OldJpeg) {
            data = data.iter().map(|byte| byte.reverse_bits()).collect();
        }
        let mut bytes = match self {
            Self::None => data.into_owned(),
            Self::Fax(fax) => fax.decode(&data, layout, rows)?,
            Self::Lzw => lzw(&data, length)?,
            Self::OldJpeg => embedded_jpeg(&data, layout)
                .map_err(|_| unreadable("a TIFF with old-style JPEG compression that holds no whole JPEG"))?,
            Self::Jpeg => embedded_jpeg(&with_tables(tags, &data)?, layout)?,
            Self::Deflate => read(flate2::bufread::ZlibDecoder::new(&*data), length)?,
            Self::PackBits => unpack_bits(&data, length),
            Self::Lzma => read(lzma_rust2::XzReader::new_mem_limit(&*data, false, MOST_LZMA_KIB), length)?,
            Self::Zstd => {
                read(ruzstd::decoding::StreamingDecoder::new(&*data).map_err(|_| corrupt())?, length)?
            }
            Self::WebP => embedded_webp(&data, layout)?,
        };
        if bytes.len() < length {
            return Err(truncated("TIFF"));
        }
        bytes.truncate(length);
        Ok(bytes)
    }
}

pub(super) fn corrupt() -> Error {
    damaged("TIFF", "its compressed data is corrupt or cut short")
}

fn read(stream: impl Read, length: usize) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    match stream.take(length as u64).read_to_end(&mut bytes) {
        Err(cause) if cause.kind() != io::ErrorKind::UnexpectedEof => Err(corrupt()),
        _ => Ok(bytes),
    }
}

fn lzw(mut data: &[u8], length: usize) -> Result<Vec<u8>> {
    // Early writers packed codes from the low bit up, which shows in the clear code that comes first.
    let configuration = match data {
        [0, second, ..] if second & 1 == 1 => Configuration::new(BitOrder::Lsb, 8),
        _ => Configuration::with_tiff_size_switch(BitOrder::Msb, 8),
    };
    let mut decoder = configuration.with_yield_on_full_buffer(true).build();
    let mut bytes = zeros(length)?;
    let mut filled = 0;
    while filled < length {
        let step = decoder.decode_bytes(data, &mut bytes[filled..]);
        (data, filled) = (&data[step.consumed_in..], filled + step.consumed_out);
        if filled < length && !matches!(step.status.map_err(|_| corrupt())?, LzwStatus::Ok) {
            break;
        }
    }
    bytes.truncate(filled);
    Ok(bytes)
}

fn unpack_bits(mut data: &[u8], length: usize) -> Vec<u8> {
    let mut bytes = Vec::new();
    while bytes.len() < length
        && let [header, ref rest @ ..] = *data
    {
        let header = usize::from(header);
        let (taken, repeats) = match header {
            ..128 => (header + 1, 1),
            128 => (0, 0),
            _ => (1, 257 - header),
        };
        let (literal, after) = rest.split_at(taken.min(rest.len()));
        for _ in 0..repeats {
            bytes.extend_from_slice(literal);
        }
        data = after;
    }
    bytes
}

/// The tables that chunks share are a JPEG of their own, with a start and an end marker.
fn with_tables(tags: &Tags, data: &[u8]) -> Result<Vec<u8>> {
    match (tags.bytes(Tag::JpegTables)?.0, data) {
        ([tables @ .., _, _], [_, _, rest @ ..]) => Ok([tables, rest].concat()),
        _ => Ok(data.to_vec()),
    }
}

/// Whether an image can stand for a chunk. The last strip's may be cut short or not.
fn fits(layout: &Layout, size: Size) -> bool {
    const MOST_PADDING: usize = 4096;
    let most_rows = layout.chunk.height.min(layout.size.height + MOST_PADDING);
    layout.bits == 8 && size.width == layout.chunk.width && size.height <= most_rows
}

fn embedded_jpeg(file: &[u8], layout: &Layout) -> Result<Vec<u8>> {
    if layout.bits != 8 {
        return Err(unreadable(format_args!("a TIFF with {}-bit JPEG compression", layout.bits)));
    }
    jpeg::decode_unconverted(file, |size, components| fits(layout, size) && components == layout.chunk_bands)
        .ok_or_else(corrupt)
}

fn embedded_webp(file: &[u8], layout: &Layout) -> Result<Vec<u8>> {
    let decoder = WebPDecoder::new(Cursor::new(file)).map_err(|_| corrupt())?;
    let (width, height) = decoder.dimensions();
    if !fits(layout, Size::from([height as usize, width as usize])) {
        return Err(corrupt());
    }
    let image = image::DynamicImage::from_decoder(decoder).map_err(|_| corrupt())?;
    // The encoder leaves out an alpha that is opaque.
    match layout.chunk_bands {
        3 => Ok(image.into_rgb8().into_raw()),
        4 => Ok(image.into_rgba8().into_raw()),
        _ => Err(corrupt()),
    }
}
