//! The fax codes, for images of one bit.

use hayro_ccitt::{DecodeError, DecodeSettings, EncodingMode};

use super::codecs::corrupt;
use super::layout::Layout;
use crate::decode::metadata::tiff_tags::Tag;
use crate::error::Result;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Fax {
    /// Group 3's runs, with no code for the end of a row. Each row takes a multiple of `alignment` bytes.
    Runs {
        alignment: usize,
    },
    Group3 {
        is_2d: bool,
    },
    Group4,
}

impl Fax {
    /// Up to `rows`, packed, with a one for the code's black.
    pub fn decode(self, data: &[u8], layout: &Layout, rows: usize) -> Result<Vec<u8>> {
        if (layout.bits, layout.chunk_bands) != (1, 1) {
            return Err(Tag::BitsPerSample.invalid());
        }
        let width = layout.chunk.width;
        match self.rows_of(data, width, rows, true) {
            // Some scanners' runs overshoot the row. In group 4, that is the only invalid code that is then let pass.
            Err(DecodeError::InvalidCode) if self == Self::Group4 => self.rows_of(data, width, rows, false),
            outcome => outcome,
        }
        .map_err(|_| corrupt())
    }

    fn rows_of(
        self,
        mut data: &[u8],
        width: usize,
        rows: usize,
        strict: bool,
    ) -> Result<Vec<u8>, DecodeError> {
        let (encoding, rows_at_once, alignment) = match self {
            Self::Runs { alignment } => (EncodingMode::Group3_1D, 1, alignment),
            Self::Group3 { is_2d: false } => (EncodingMode::Group3_1D, rows, 1),
            Self::Group3 { is_2d: true } => (EncodingMode::Group3_2D, rows, 1),
            Self::Group4 => (EncodingMode::Group4, rows, 1),
        };
        let settings = DecodeSettings {
            columns: width as u32,
            rows: rows_at_once as u32,
            end_of_block: true,
            end_of_line: false,
            rows_are_byte_aligned: matches!(self, Self::Runs { .. }),
            encoding,
            strict,
            cancel: None,
        };
        let mut packed = Packed { width, bytes: Vec::new() };
        for _ in 0..rows / rows_at_once {
            let taken = hayro_ccitt::decode(data, &mut packed, &settings)?;
            data = data.get(taken.next_multiple_of(alignment)..).unwrap_or_default();
        }
        Ok(packed.bytes)
    }
}

struct Packed {
    width: usize,
    bytes: Vec<u8>,
}

impl hayro_ccitt::Decoder for Packed {
    fn push_row(&mut self, changes: &[u32]) {
        let start = self.bytes.len();
        self.bytes.resize(start + self.width.div_ceil(8), 0);
        for black in changes.chunks(2) {
            let end = black.get(1).map_or(self.width, |&end| self.width.min(end as usize));
            for x in black[0] as usize..end {
                self.bytes[start + x / 8] |= 0x80 >> (x % 8);
            }
        }
    }
}
