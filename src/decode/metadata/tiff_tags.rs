//! The first directory of a TIFF or a BigTIFF. An EXIF chunk is such a directory too.

use std::collections::HashMap;

use crate::decode::allocation::with_capacity;
use crate::decode::refusals::{damaged, truncated};
use crate::error::{Error, Result};

/// The tags that are read here, by the standard's names.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(in crate::decode) enum TiffTag {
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

impl TiffTag {
    pub fn invalid(self) -> Error {
        damaged(
            "TIFF",
            format_args!("its tag {self:?} is missing or invalid"),
        )
    }
}

const BIG_TIFF_VERSION: u8 = 43;

// These are the types of value that are not integers.
const RATIONAL: u64 = 5;
const FLOAT: u64 = 11;
const DOUBLE: u64 = 12;

pub(in crate::decode) struct TiffDirectory<'a> {
    pub file: &'a [u8],
    is_big_endian: bool,
    /// The entries, by their tags' numbers.
    entries: HashMap<u64, TagEntry<'a>>,
}

struct TagEntry<'a> {
    value_type: u64,
    count: u64,
    /// The values if they fit, and otherwise their offset in the file.
    field: &'a [u8],
}

/// The values of one tag, as they are stored.
struct TagValues<'a> {
    value_type: u64,
    value_bytes: usize,
    bytes: &'a [u8],
}

impl<'a> TagValues<'a> {
    /// The bytes of each value.
    fn each(&self) -> impl ExactSizeIterator<Item = &'a [u8]> + use<'a> {
        self.bytes.chunks_exact(self.value_bytes)
    }
}

impl<'a> TiffDirectory<'a> {
    pub fn read(file: &'a [u8]) -> Result<Self> {
        let mut directory = Self {
            file,
            is_big_endian: file.starts_with(b"MM"),
            entries: HashMap::new(),
        };
        // A BigTIFF has wider offsets and counts.
        let is_big_tiff = directory.bytes_at(2, 2)?.contains(&BIG_TIFF_VERSION);
        let word_bytes = if is_big_tiff { 8 } else { 4 };
        let count_bytes = if is_big_tiff { 8 } else { 2 };
        let entry_bytes = 4 + 2 * word_bytes;

        // The file's second word says where the directory is.
        let start = directory.unsigned(directory.bytes_at(word_bytes, word_bytes)?);
        let count = directory.unsigned(directory.bytes_at(start, count_bytes)?);
        let entries = directory.bytes_at(start + count_bytes, count.saturating_mul(entry_bytes))?;
        for entry in entries.chunks(entry_bytes as usize) {
            let tag = directory.unsigned(&entry[..2]);
            let value_type = directory.unsigned(&entry[2..4]);
            let (count, field) = entry[4..].split_at(word_bytes as usize);
            let count = directory.unsigned(count);
            directory.entries.insert(
                tag,
                TagEntry {
                    value_type,
                    count,
                    field,
                },
            );
        }
        Ok(directory)
    }

    /// Reads up to eight bytes as a number, in the file's byte order.
    pub fn unsigned(&self, bytes: &[u8]) -> u64 {
        let append = |number: u64, &byte: &u8| number << 8 | u64::from(byte);
        if self.is_big_endian {
            bytes.iter().fold(0, append)
        } else {
            bytes.iter().rfold(0, append)
        }
    }

    pub fn has(&self, tag: TiffTag) -> bool {
        self.entries.contains_key(&(tag as u64))
    }

    /// The bytes of a tag's values. A tag that is not there has none.
    pub fn bytes(&self, tag: TiffTag) -> Result<&'a [u8]> {
        Ok(self.values(tag)?.bytes)
    }

    /// All of a tag's values, as integers.
    pub fn numbers(&self, tag: TiffTag) -> Result<Vec<usize>> {
        let values = self.values(tag)?.each();
        let mut numbers = with_capacity(values.len())?;
        numbers.extend(values.map(|value| self.unsigned(value) as usize));
        Ok(numbers)
    }

    /// A tag's first value, as an integer.
    pub fn number(&self, tag: TiffTag) -> Result<Option<usize>> {
        let first = self.values(tag)?.each().next();
        Ok(first.map(|value| self.unsigned(value) as usize))
    }

    /// The first value of a tag that may be an integer or a float.
    pub fn real(&self, tag: TiffTag) -> Option<f64> {
        let values = self.values(tag).ok()?;
        let bits = self.unsigned(values.each().next()?);
        Some(match values.value_type {
            FLOAT => f32::from_bits(bits as u32).into(),
            DOUBLE => f64::from_bits(bits),
            _ => bits as f64,
        })
    }

    /// A tag's fractions or integers. Gives `None` unless it has exactly `N`.
    pub fn fractions<const N: usize>(&self, tag: TiffTag) -> Option<[f32; N]> {
        let values = self.values(tag).ok()?;
        if values.each().len() != N {
            return None;
        }
        let mut fractions = [0.0; N];
        for (fraction, value) in fractions.iter_mut().zip(values.each()) {
            *fraction = if values.value_type == RATIONAL {
                let (numerator, denominator) = value.split_at(4);
                self.unsigned(numerator) as f32 / self.unsigned(denominator).max(1) as f32
            } else {
                self.unsigned(value) as f32
            };
        }
        Some(fractions)
    }

    fn values(&self, tag: TiffTag) -> Result<TagValues<'a>> {
        let Some(&TagEntry {
            value_type,
            count,
            field,
        }) = self.entries.get(&(tag as u64))
        else {
            return Ok(TagValues {
                value_type: 1,
                value_bytes: 1,
                bytes: &[],
            });
        };
        // Any other tag would be read as an integer, whose bits a float's are not.
        if matches!(value_type, FLOAT | DOUBLE) && tag != TiffTag::SMaxSampleValue {
            return Err(tag.invalid());
        }
        let value_bytes = match value_type {
            // Unsigned bytes, text, signed bytes, and bytes of any meaning.
            1 | 2 | 6 | 7 => 1,
            // The others are unsigned integers, signed ones, and offsets of directories.
            3 | 8 => 2,
            4 | 9 | 13 | FLOAT => 4,
            16..=18 | RATIONAL | DOUBLE => 8,
            _ => return Err(tag.invalid()),
        };
        let length = count.saturating_mul(value_bytes as u64);
        let bytes = match field.get(..length as usize) {
            Some(bytes) => bytes,
            None => self.bytes_at(self.unsigned(field), length)?,
        };
        Ok(TagValues {
            value_type,
            value_bytes,
            bytes,
        })
    }

    fn bytes_at(&self, start: u64, length: u64) -> Result<&'a [u8]> {
        let end = start.saturating_add(length);
        self.file
            .get(start as usize..end as usize)
            .ok_or_else(|| truncated("TIFF"))
    }
}
