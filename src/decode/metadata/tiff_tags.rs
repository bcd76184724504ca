//! The first directory of a TIFF or a BigTIFF.

use std::collections::HashMap;

use crate::decode::refusals::{damaged, truncated};
use crate::error::{Error, Result};

/// By the standard's names.
#[derive(Clone, Copy, Debug)]
pub(in crate::decode) enum Tag {
    ImageWidth = 256,
    ImageLength = 257,
    BitsPerSample = 258,
    Compression = 259,
    PhotometricInterpretation = 262,
    FillOrder = 266,
    StripOffsets = 273,
    Orientation = 274,
    SamplesPerPixel = 277,
    RowsPerStrip = 278,
    StripByteCounts = 279,
    MaxSampleValue = 281,
    PlanarConfiguration = 284,
    T4Options = 292,
    Software = 305,
    Predictor = 317,
    ColorMap = 320,
    TileWidth = 322,
    TileLength = 323,
    TileOffsets = 324,
    TileByteCounts = 325,
    ExtraSamples = 338,
    SampleFormat = 339,
    SMaxSampleValue = 341,
    JpegTables = 347,
    JpegInterchangeFormat = 513,
    YCbCrCoefficients = 529,
    YCbCrSubSampling = 530,
    ReferenceBlackWhite = 532,
}

impl Tag {
    pub fn invalid(self) -> Error {
        damaged("TIFF", format_args!("its tag {self:?} is missing or invalid"))
    }
}

const RATIONAL: u64 = 5;
const FLOAT: u64 = 11;
const DOUBLE: u64 = 12;

pub(in crate::decode) struct Tags<'a> {
    pub file: &'a [u8],
    pub is_big_endian: bool,
    entries: HashMap<u64, Entry<'a>>,
}

struct Entry<'a> {
    kind: u64,
    count: u64,
    /// The values if they fit, and otherwise where they are.
    field: &'a [u8],
}

impl<'a> Tags<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self> {
        let mut tags = Self { file, is_big_endian: file.starts_with(b"MM"), entries: HashMap::new() };
        let is_big_tiff = tags.at(2, 2)?.contains(&43);
        let (word, count_bytes) = if is_big_tiff { (8, 8) } else { (4, 2) };
        let start = tags.unsigned(tags.at(word, word)?);
        let count = tags.unsigned(tags.at(start, count_bytes)?);
        let entry_bytes = 4 + 2 * word;
        for entry in
            tags.at(start + count_bytes, count.saturating_mul(entry_bytes))?.chunks(entry_bytes as usize)
        {
            let (count, field) = entry[4..].split_at(word as usize);
            let (tag, kind, count) =
                (tags.unsigned(&entry[..2]), tags.unsigned(&entry[2..4]), tags.unsigned(count));
            tags.entries.insert(tag, Entry { kind, count, field });
        }
        Ok(tags)
    }

    /// Of up to eight bytes, in the file's order.
    pub fn unsigned(&self, bytes: &[u8]) -> u64 {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.is_big_endian { bytes.iter().fold(0, append) } else { bytes.iter().rfold(0, append) }
    }

    fn at(&self, start: u64, length: u64) -> Result<&'a [u8]> {
        let rest = self.file.get(start as usize..);
        rest.and_then(|rest| rest.get(..length as usize)).ok_or_else(|| truncated("TIFF"))
    }

    pub fn has(&self, tag: Tag) -> bool {
        self.entries.contains_key(&(tag as u64))
    }

    /// The bytes of its values, and how many each takes. A tag that is not there has none.
    pub fn bytes(&self, tag: Tag) -> Result<(&'a [u8], usize)> {
        let Some(&Entry { kind, count, field }) = self.entries.get(&(tag as u64)) else {
            return Ok((&[], 1));
        };
        let width = match kind {
            FLOAT | DOUBLE if !matches!(tag, Tag::SMaxSampleValue) => return Err(tag.invalid()),
            1 | 2 | 6 | 7 => 1,
            3 | 8 => 2,
            4 | 9 | FLOAT | 13 => 4,
            RATIONAL | DOUBLE | 16..=18 => 8,
            _ => return Err(tag.invalid()),
        };
        let length = count.saturating_mul(width as u64);
        match field.get(..length as usize) {
            Some(bytes) => Ok((bytes, width)),
            None => Ok((self.at(self.unsigned(field), length)?, width)),
        }
    }

    pub fn numbers(&self, tag: Tag) -> Result<Vec<usize>> {
        let (bytes, width) = self.bytes(tag)?;
        Ok(bytes.chunks(width).map(|value| self.unsigned(value) as usize).collect())
    }

    pub fn number(&self, tag: Tag) -> Result<Option<usize>> {
        let (bytes, width) = self.bytes(tag)?;
        Ok(bytes.get(..width).map(|value| self.unsigned(value) as usize))
    }

    /// The first value of a tag that may be an integer or a float.
    pub fn real(&self, tag: Tag) -> Option<f64> {
        let (bytes, width) = self.bytes(tag).ok()?;
        let bits = self.unsigned(bytes.get(..width)?);
        Some(match self.entries.get(&(tag as u64))?.kind {
            FLOAT => f32::from_bits(bits as u32).into(),
            DOUBLE => f64::from_bits(bits),
            _ => bits as f64,
        })
    }

    /// `None` unless it has `N` values.
    pub fn fractions<const N: usize>(&self, tag: Tag) -> Option<[f32; N]> {
        let (bytes, width) = self.bytes(tag).ok()?;
        let is_rational = self.entries.get(&(tag as u64))?.kind == RATIONAL;
        let fraction = |value: &[u8]| match is_rational {
            true => self.unsigned(&value[..4]) as f32 / self.unsigned(&value[4..]).max(1) as f32,
            false => self.unsigned(value) as f32,
        };
        (bytes.len() == N * width).then(|| std::array::from_fn(|at| fraction(&bytes[at * width..][..width])))
    }
}
