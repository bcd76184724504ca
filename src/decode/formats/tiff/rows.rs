//! Turns the bytes of a chunk's rows into values, and puts those in their places in the image.

use half::f16;

use super::layout::{Predictor, SampleFormat, TiffLayout};
use crate::decode::allocation::reserve;
use crate::decode::metadata::tiff_tags::TiffDirectory;
use crate::decode::raster::RasterValues;
use crate::error::Result;

pub(super) struct RowUnpacker<'a> {
    tags: &'a TiffDirectory<'a>,
    layout: &'a TiffLayout,
    /// The whole image.
    values: RasterValues,
    /// The bits of each value in the present row.
    words: Vec<u64>,
}

impl<'a> RowUnpacker<'a> {
    pub fn new(tags: &'a TiffDirectory, layout: &'a TiffLayout) -> Result<Self> {
        let count = layout.size.area() * layout.bands;
        let values = RasterValues::zeros(count, layout.raster_value_bytes())?;
        Ok(Self {
            tags,
            layout,
            values,
            words: Vec::new(),
        })
    }

    pub fn into_values(self) -> RasterValues {
        self.values
    }

    /// Takes the first `pixels` of a row, whose first value is the image's at `start`.
    pub fn put(&mut self, row: &mut [u8], start: usize, pixels: usize) -> Result<()> {
        let TiffLayout {
            bands,
            chunk_bands,
            bits,
            sample_format,
            predictor,
            ..
        } = *self.layout;
        let count = pixels * chunk_bands;
        // The values of one plane lie a pixel apart in the image.
        let step = bands / chunk_bands;

        // Differences of bytes are added up before unpacking, and those of wider values after it.
        let has_value_differences = predictor == Predictor::Values && bits != 8;
        if predictor != Predictor::None && !has_value_differences {
            for at in chunk_bands..row.len() {
                row[at] = row[at].wrapping_add(row[at - chunk_bands]);
            }
        }
        // The commonest files need no unpacking.
        if bits == 8
            && step == 1
            && let RasterValues::U8(values) = &mut self.values
        {
            values[start..][..count].copy_from_slice(&row[..count]);
            return Ok(());
        }

        self.unpack(row, count)?;
        let words = &mut self.words;
        if has_value_differences {
            let mask = u64::MAX >> (64 - bits);
            for at in chunk_bands..count {
                words[at] = words[at].wrapping_add(words[at - chunk_bands]) & mask;
            }
        }
        match &mut self.values {
            RasterValues::U8(values) => {
                scatter(words, &mut values[start..], step, |word| word as u8)
            }
            RasterValues::U16(values) => {
                scatter(words, &mut values[start..], step, |word| word as u16)
            }
            RasterValues::F32(values) => {
                scatter(words, &mut values[start..], step, |word| {
                    float_of(word, sample_format, bits)
                });
            }
        }
        Ok(())
    }

    /// Fills `words` with a row's first `count` values.
    fn unpack(&mut self, row: &[u8], count: usize) -> Result<()> {
        let bits = self.layout.bits;
        let append = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        self.words.clear();
        reserve(&mut self.words, count)?;
        if self.layout.predictor == Predictor::Bytes {
            // The row has the highest byte of every value, then the next highest, and so on.
            let stride = row.len() / (bits / 8);
            let word_at = |at: usize| row[at..].iter().step_by(stride).fold(0, append);
            self.words.extend((0..count).map(word_at));
        } else if bits.is_multiple_of(8) {
            let values = row.chunks_exact(bits / 8).take(count);
            self.words
                .extend(values.map(|bytes| self.tags.unsigned(bytes)));
        } else {
            // Such values are packed from the top bit down, in either byte order.
            let mask = (1 << bits) - 1;
            for first_bit in (0..count * bits).step_by(bits) {
                let end_bit = first_bit + bits;
                let covering = row[first_bit / 8..end_bit.div_ceil(8)]
                    .iter()
                    .fold(0, append);
                let bits_after = end_bit.next_multiple_of(8) - end_bit;
                self.words.push((covering >> bits_after) & mask);
            }
        }
        Ok(())
    }
}

fn scatter<T>(words: &[u64], values: &mut [T], step: usize, convert: impl Fn(u64) -> T) {
    for (at, &word) in words.iter().enumerate() {
        values[at * step] = convert(word);
    }
}

fn float_of(word: u64, sample_format: SampleFormat, bits: usize) -> f32 {
    match (sample_format, bits) {
        (SampleFormat::Unsigned, _) => word as f32,
        // Shifting up and back copies the sign into the unused bits.
        (SampleFormat::Signed, _) => ((word << (64 - bits)) as i64 >> (64 - bits)) as f32,
        (SampleFormat::Float, 16) => f16::from_bits(word as u16).to_f32(),
        (SampleFormat::Float, 32) => f32::from_bits(word as u32),
        (SampleFormat::Float, _) => f64::from_bits(word) as f32,
    }
}
