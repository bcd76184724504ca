//! From the bytes of a chunk's rows to values in their places.

use half::f16;

use super::layout::{Layout, Number, Predictor};
use crate::decode::metadata::tiff_tags::Tags;
use crate::decode::raster::Values;
use crate::error::Result;

pub(super) struct Rows<'a> {
    tags: &'a Tags<'a>,
    layout: &'a Layout,
    values: Values,
    /// The bits of each value in the present row.
    words: Vec<u64>,
}

impl<'a> Rows<'a> {
    pub fn new(tags: &'a Tags, layout: &'a Layout) -> Result<Self> {
        let count = layout.size.area() * layout.bands;
        let value_bytes = match (layout.number, layout.bits) {
            (Number::Unsigned, ..=8) => 1,
            (Number::Unsigned, ..=16) => 2,
            _ => 4,
        };
        Ok(Self { tags, layout, values: Values::zeros(count, value_bytes)?, words: Vec::new() })
    }

    pub fn into_values(self) -> Values {
        self.values
    }

    /// Takes the first `pixels` of a row, whose first value is the image's at `start`.
    pub fn put(&mut self, row: &mut [u8], start: usize, pixels: usize) {
        let Layout { bands, chunk_bands, bits, number, predictor, .. } = *self.layout;
        let (count, step) = (pixels * chunk_bands, bands / chunk_bands);
        if predictor == Predictor::Bytes || (predictor == Predictor::Values && bits == 8) {
            for at in chunk_bands..row.len() {
                row[at] = row[at].wrapping_add(row[at - chunk_bands]);
            }
        }
        if let (Values::U8(values), 8, 1) = (&mut self.values, bits, step) {
            return values[start..][..count].copy_from_slice(&row[..count]);
        }
        self.unpack(row, count);
        if predictor == Predictor::Values && bits != 8 {
            for at in chunk_bands..count {
                self.words[at] =
                    self.words[at].wrapping_add(self.words[at - chunk_bands]) & u64::MAX >> (64 - bits);
            }
        }
        match &mut self.values {
            Values::U8(values) => scatter(&self.words, &mut values[start..], step, |word| word as u8),
            Values::U16(values) => scatter(&self.words, &mut values[start..], step, |word| word as u16),
            Values::F32(values) => {
                scatter(&self.words, &mut values[start..], step, |word| float_of(word, number, bits))
            }
        }
    }

    fn unpack(&mut self, row: &[u8], count: usize) {
        let (bits, words) = (self.layout.bits, &mut self.words);
        let append = |word: u64, &byte: &u8| word << 8 | u64::from(byte);
        words.clear();
        if self.layout.predictor == Predictor::Bytes {
            let stride = row.len() / (bits / 8);
            words.extend((0..count).map(|at| row[at..].iter().step_by(stride).fold(0, append)));
        } else if bits.is_multiple_of(8) {
            words.extend(row.chunks_exact(bits / 8).take(count).map(|bytes| self.tags.unsigned(bytes)));
        } else {
            // Packed from the top bit down, in either byte order.
            for end in (1..=count).map(|place| place * bits) {
                let word = row[(end - bits) / 8..end.div_ceil(8)].iter().fold(0, append);
                words.push(word >> (end.next_multiple_of(8) - end) & ((1 << bits) - 1));
            }
        }
    }
}

fn scatter<T>(words: &[u64], values: &mut [T], step: usize, convert: impl Fn(u64) -> T) {
    for (at, &word) in words.iter().enumerate() {
        values[at * step] = convert(word);
    }
}

fn float_of(word: u64, number: Number, bits: usize) -> f32 {
    match (number, bits) {
        (Number::Unsigned, _) => word as f32,
        (Number::Signed, _) => ((word << (64 - bits)) as i64 >> (64 - bits)) as f32,
        (Number::Float, 16) => f16::from_bits(word as u16).to_f32(),
        (Number::Float, 32) => f32::from_bits(word as u32),
        (Number::Float, _) => f64::from_bits(word) as f32,
    }
}
