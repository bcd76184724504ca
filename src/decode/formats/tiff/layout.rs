//! How a TIFF's values are stored.

use super::codecs::Codec;
use crate::decode::Decode;
use crate::decode::metadata::tiff_tags::{Tag, Tags};
use crate::decode::refusals::{too_large, unreadable};
use crate::error::Result;
use crate::image::Size;

/// What the first bands stand for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Model {
    WhiteIsZero,
    Grey,
    Rgb,
    Palette,
    Cmyk,
    YCbCr,
    /// Whether a and b are signed, and not centred on half their range.
    Lab {
        is_signed: bool,
    },
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Number {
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

pub(super) struct Layout {
    pub size: Size,
    pub bands: usize,
    pub bits: usize,
    pub number: Number,
    pub model: Model,
    pub codec: Codec,
    pub predictor: Predictor,
    /// Of a tile or a strip. A strip may reach any way past the image.
    pub chunk: Size,
    /// How many bands a chunk has: all, or one.
    pub chunk_bands: usize,
    /// The pixels that share their chroma, where the codec leaves that to us.
    pub subsampling: Option<Size>,
}

impl Layout {
    pub fn of(tags: &Tags, options: &Decode) -> Result<Self> {
        let positive = |tag: Tag, default| {
            let number = tags.number(tag)?.or(default);
            number.filter(|number| (1..=u32::MAX as usize).contains(number)).ok_or_else(|| tag.invalid())
        };
        let size =
            Size { height: positive(Tag::ImageLength, None)?, width: positive(Tag::ImageWidth, None)? };
        options.format_for(size)?;
        let codec = Codec::of(tags)?;
        let bands = positive(Tag::SamplesPerPixel, Some(if codec == Codec::OldJpeg { 3 } else { 1 }))?;
        let (bits, number) = number_of(tags, bands)?;
        let chunk = match codec {
            Codec::OldJpeg => size,
            _ if tags.has(Tag::TileWidth) => {
                Size { height: positive(Tag::TileLength, None)?, width: positive(Tag::TileWidth, None)? }
            }
            _ => Size { height: positive(Tag::RowsPerStrip, Some(size.height))?, width: size.width },
        };
        let is_planar = tags.number(Tag::PlanarConfiguration)? == Some(2) && codec != Codec::OldJpeg;
        let predictor = match tags.number(Tag::Predictor)? {
            _ if !codec.has_predictor(tags) => Predictor::None,
            None | Some(1) => Predictor::None,
            Some(2) => Predictor::Values,
            Some(3) if number == Number::Float => Predictor::Bytes,
            Some(code) => return Err(unreadable(format_args!("a TIFF with predictor {code}"))),
        };
        let model = if codec == Codec::OldJpeg && bands == 3 { Model::YCbCr } else { model_of(tags, bands)? };
        let chunk_bands = if is_planar { 1 } else { bands };
        let mut layout = Self {
            size,
            bands,
            bits,
            number,
            model,
            codec,
            predictor,
            chunk,
            chunk_bands,
            subsampling: None,
        };
        layout.check_bytes(options)?;
        layout.subsampling = layout.subsampling_in(tags)?;
        Ok(layout)
    }

    pub fn row_bytes(&self) -> usize {
        (self.chunk.width * self.chunk_bands * self.bits).div_ceil(8)
    }

    /// A small file can claim any number of bands, or tiles far wider than the image.
    fn check_bytes(&self, options: &Decode) -> Result<()> {
        let value_bytes = if self.number == Number::Unsigned && self.bits <= 16 { 1 } else { 4 };
        let padded = Size { width: self.size.width.next_multiple_of(self.chunk.width), ..self.size };
        let bytes =
            padded.area().saturating_mul(self.bands).saturating_mul(self.bits.div_ceil(8).max(value_bytes));
        // Twice, for the padding of tiles.
        let most = options.byte_allowance().saturating_mul(2);
        if bytes >= most.min(usize::MAX / 8) {
            let bands = self.bands;
            return Err(too_large(format_args!(
                "its {bands} bands take {bytes} bytes, and the limit is {most}"
            )));
        }
        Ok(())
    }

    fn subsampling_in(&self, tags: &Tags) -> Result<Option<Size>> {
        let is_planar = self.chunk_bands < self.bands;
        if self.model != Model::YCbCr || (matches!(self.codec, Codec::Jpeg | Codec::OldJpeg) && !is_planar) {
            return Ok(None);
        }
        let shared = match *tags.numbers(Tag::YCbCrSubSampling)? {
            [1, 1] => return Ok(None),
            [] => Size::from([2, 2]),
            [width @ (1 | 2 | 4), height @ (1 | 2 | 4)] => Size { height, width },
            _ => return Err(Tag::YCbCrSubSampling.invalid()),
        };
        if (self.chunk_bands, self.bits) != (3, 8) || self.predictor != Predictor::None {
            return Err(unreadable(
                "a TIFF of subsampled YCbCr with planes, a predictor or more than 8 bits",
            ));
        }
        Ok(Some(shared))
    }
}

fn number_of(tags: &Tags, bands: usize) -> Result<(usize, Number)> {
    let of_every_band = |tag| {
        let values = tags.numbers(tag)?;
        let first = values.first().copied().unwrap_or(1);
        let are_equal = values.iter().take(bands).all(|&value| value == first);
        are_equal.then_some(first).ok_or_else(|| unreadable("a TIFF whose bands have different types"))
    };
    match (of_every_band(Tag::BitsPerSample)?, of_every_band(Tag::SampleFormat)?) {
        (bits @ (1..=16 | 32 | 64), 1 | 4) => Ok((bits, Number::Unsigned)),
        (bits @ (8 | 16 | 32 | 64), 2) => Ok((bits, Number::Signed)),
        (bits @ (16 | 32 | 64), 3) => Ok((bits, Number::Float)),
        (_, 5 | 6) => Err(unreadable("a TIFF of complex numbers")),
        (bits, 1..=4) => Err(unreadable(format_args!("a TIFF of {bits}-bit values"))),
        _ => Err(Tag::SampleFormat.invalid()),
    }
}

fn model_of(tags: &Tags, bands: usize) -> Result<Model> {
    match (tags.number(Tag::PhotometricInterpretation)?, bands) {
        (Some(0), _) | (None, 1) => Ok(Model::WhiteIsZero),
        (Some(1) | None, _) | (Some(6), 1) => Ok(Model::Grey),
        (Some(2), 3..) => Ok(Model::Rgb),
        (Some(3), _) => Ok(Model::Palette),
        (Some(5), 4..) => Ok(Model::Cmyk),
        (Some(6), 3..) => Ok(Model::YCbCr),
        (Some(code @ (8 | 9)), 3..) => Ok(Model::Lab { is_signed: code == 8 }),
        (Some(32803 | 34892), _) => Err(unreadable("a camera's raw file")),
        (Some(code), _) => Err(unreadable(format_args!("a TIFF of colour model {code} with {bands} bands"))),
    }
}
