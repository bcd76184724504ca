//! How a TIFF's values are stored.

use super::compression::TiffCompression;
use crate::decode::metadata::tiff_tags::{TiffDirectory, TiffTag};
use crate::decode::options::Decode;
use crate::decode::refusals::{too_large, unreadable};
use crate::error::Result;
use crate::image::Size;

/// The `PlanarConfiguration` of a file whose chunks have one band each.
const SEPARATE_PLANES: usize = 2;

/// What the first bands stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum ColourModel {
    WhiteIsZero,
    Grey,
    Rgb,
    Palette,
    Cmyk,
    YCbCr,
    Lab {
        /// Whether a and b are signed, and not centred on half their range.
        is_signed: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum SampleFormat {
    Unsigned,
    Signed,
    Float,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Predictor {
    None,
    /// Each value is the difference from the pixel before.
    Values,
    /// A row's bytes are sorted by significance, and each is a difference.
    Bytes,
}

pub(super) struct TiffLayout {
    pub size: Size,
    pub bands: usize,
    /// How many bits a value has.
    pub bits: usize,
    pub sample_format: SampleFormat,
    pub model: ColourModel,
    pub compression: TiffCompression,
    pub predictor: Predictor,
    /// The size of a tile or a strip. A strip may reach any way past the image.
    pub chunk: Size,
    /// How many bands a chunk has: all, or one.
    pub chunk_bands: usize,
    /// The pixels that share their chroma, where the codec leaves that to us.
    pub subsampling: Option<Size>,
}

impl TiffLayout {
    pub fn of(tags: &TiffDirectory, options: &Decode) -> Result<Self> {
        let size = Size {
            height: positive(tags, TiffTag::ImageLength, None)?,
            width: positive(tags, TiffTag::ImageWidth, None)?,
        };
        options.format_for(size)?;

        let compression = TiffCompression::of(tags)?;
        // Such a file is one whole JPEG, and its tags are often missing or untrue.
        let is_old_jpeg = compression == TiffCompression::OldJpeg;
        let default_bands = if is_old_jpeg { 3 } else { 1 };
        let bands = positive(tags, TiffTag::SamplesPerPixel, Some(default_bands))?;
        let bits = of_every_band(tags, TiffTag::BitsPerSample, bands)?;
        let sample_format = sample_format_of(tags, bands, bits)?;
        let chunk = if is_old_jpeg {
            size
        } else {
            chunk_size(tags, size)?
        };
        let is_planar =
            tags.number(TiffTag::PlanarConfiguration)? == Some(SEPARATE_PLANES) && !is_old_jpeg;
        let predictor = predictor_of(tags, compression, sample_format)?;
        let model = if is_old_jpeg && bands == 3 {
            ColourModel::YCbCr
        } else {
            model_of(tags, bands)?
        };

        let mut layout = Self {
            size,
            bands,
            bits,
            sample_format,
            model,
            compression,
            predictor,
            chunk,
            chunk_bands: if is_planar { 1 } else { bands },
            subsampling: None,
        };
        layout.check_bytes(options)?;
        layout.subsampling = layout.subsampling_in(tags)?;
        Ok(layout)
    }

    /// How many bytes a row of a chunk has, once it is decompressed.
    pub fn row_bytes(&self) -> usize {
        (self.chunk.width * self.chunk_bands * self.bits).div_ceil(8)
    }

    /// How many bytes a value takes in a raster. All but small unsigned integers become floats.
    pub fn raster_value_bytes(&self) -> usize {
        match (self.sample_format, self.bits) {
            (SampleFormat::Unsigned, ..=8) => 1,
            (SampleFormat::Unsigned, ..=16) => 2,
            _ => 4,
        }
    }

    /// A small file can claim any number of bands, or tiles far wider than the image.
    fn check_bytes(&self, options: &Decode) -> Result<()> {
        let value_bytes = self.raster_value_bytes().max(self.bits.div_ceil(8));
        let padded = Size {
            width: self.size.width.next_multiple_of(self.chunk.width),
            ..self.size
        };
        let bytes = padded
            .area()
            .saturating_mul(self.bands)
            .saturating_mul(value_bytes);
        // The padding of tiles may take as much again as the image.
        let most = options.byte_allowance().saturating_mul(2);
        // Whatever the limit is, the count of bits must not overflow.
        if bytes >= most.min(usize::MAX / 8) {
            let bands = self.bands;
            return Err(too_large(format_args!(
                "its {bands} bands take {bytes} bytes, and the limit is {most}"
            )));
        }
        Ok(())
    }

    fn subsampling_in(&self, tags: &TiffDirectory) -> Result<Option<Size>> {
        let is_planar = self.chunk_bands < self.bands;
        let is_upsampled_by_codec = self.compression.is_jpeg() && !is_planar;
        if self.model != ColourModel::YCbCr || is_upsampled_by_codec {
            return Ok(None);
        }
        let shared = match *tags.numbers(TiffTag::YCbCrSubSampling)? {
            [1, 1] => return Ok(None),
            [] => Size {
                height: 2,
                width: 2,
            },
            [width @ (1 | 2 | 4), height @ (1 | 2 | 4)] => Size { height, width },
            _ => return Err(TiffTag::YCbCrSubSampling.invalid()),
        };
        if self.chunk_bands != 3 || self.bits != 8 || self.predictor != Predictor::None {
            return Err(unreadable(
                "a TIFF of subsampled YCbCr with planes, a predictor or more than 8 bits",
            ));
        }
        Ok(Some(shared))
    }
}

/// Reads a tag that must be a positive number of 32 bits. Without a default, it must be there.
fn positive(tags: &TiffDirectory, tag: TiffTag, default: Option<usize>) -> Result<usize> {
    match tags.number(tag)?.or(default) {
        Some(number @ 1..=0xffff_ffff) => Ok(number),
        _ => Err(tag.invalid()),
    }
}

/// Reads a tag that has a value for each band, which is 1 by default. They must all be equal.
fn of_every_band(tags: &TiffDirectory, tag: TiffTag, bands: usize) -> Result<usize> {
    let values = tags.numbers(tag)?;
    let first = values.first().copied().unwrap_or(1);
    if values.iter().take(bands).any(|&value| value != first) {
        return Err(unreadable("a TIFF whose bands have different types"));
    }
    Ok(first)
}

fn sample_format_of(tags: &TiffDirectory, bands: usize, bits: usize) -> Result<SampleFormat> {
    let code = of_every_band(tags, TiffTag::SampleFormat, bands)?;
    match (code, bits) {
        // The code 4 leaves the format undefined.
        (1 | 4, 1..=16 | 32 | 64) => Ok(SampleFormat::Unsigned),
        (2, 8 | 16 | 32 | 64) => Ok(SampleFormat::Signed),
        (3, 16 | 32 | 64) => Ok(SampleFormat::Float),
        (1..=4, _) => Err(unreadable(format_args!("a TIFF of {bits}-bit values"))),
        (5 | 6, _) => Err(unreadable("a TIFF of complex numbers")),
        _ => Err(TiffTag::SampleFormat.invalid()),
    }
}

fn chunk_size(tags: &TiffDirectory, image: Size) -> Result<Size> {
    if tags.has(TiffTag::TileWidth) {
        let height = positive(tags, TiffTag::TileLength, None)?;
        let width = positive(tags, TiffTag::TileWidth, None)?;
        return Ok(Size { height, width });
    }
    let height = positive(tags, TiffTag::RowsPerStrip, Some(image.height))?;
    Ok(Size {
        height,
        width: image.width,
    })
}

fn predictor_of(
    tags: &TiffDirectory,
    compression: TiffCompression,
    sample_format: SampleFormat,
) -> Result<Predictor> {
    let code = tags.number(TiffTag::Predictor)?;
    if !compression.has_predictor(tags) {
        return Ok(Predictor::None);
    }
    match code {
        None | Some(1) => Ok(Predictor::None),
        Some(2) => Ok(Predictor::Values),
        Some(3) if sample_format == SampleFormat::Float => Ok(Predictor::Bytes),
        Some(code) => Err(unreadable(format_args!("a TIFF with predictor {code}"))),
    }
}

fn model_of(tags: &TiffDirectory, bands: usize) -> Result<ColourModel> {
    match (tags.number(TiffTag::PhotometricInterpretation)?, bands) {
        (Some(0), _) | (None, 1) => Ok(ColourModel::WhiteIsZero),
        // YCbCr of one band is only its luma.
        (Some(1) | None, _) | (Some(6), 1) => Ok(ColourModel::Grey),
        (Some(2), 3..) => Ok(ColourModel::Rgb),
        (Some(3), _) => Ok(ColourModel::Palette),
        (Some(5), 4..) => Ok(ColourModel::Cmyk),
        (Some(6), 3..) => Ok(ColourModel::YCbCr),
        (Some(code @ (8 | 9)), 3..) => Ok(ColourModel::Lab {
            is_signed: code == 8,
        }),
        (Some(32803 | 34892), _) => Err(unreadable("a camera's raw file")),
        (Some(code), _) => Err(unreadable(format_args!(
            "a TIFF of colour model {code} with {bands} bands"
        ))),
    }
}
