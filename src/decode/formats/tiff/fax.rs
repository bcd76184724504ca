//! The fax codes, for images of one bit.

use hayro_ccitt::{DecodeError, DecodeSettings, EncodingMode};

use super::compression::{Fax, corrupt};
use super::layout::TiffLayout;
use crate::decode::allocation::with_capacity;
use crate::decode::metadata::tiff_tags::TiffTag;
use crate::error::Result;

/// Gives up to `rows` of packed bits, with a one for the code's black.
pub(super) fn decode(
    scheme: Fax,
    data: &[u8],
    layout: &TiffLayout,
    rows: usize,
) -> Result<Vec<u8>> {
    if layout.bits != 1 || layout.chunk_bands != 1 {
        return Err(TiffTag::BitsPerSample.invalid());
    }
    let bytes = with_capacity(rows * layout.row_bytes())?;
    let mut packed = PackedRows {
        width: layout.chunk.width,
        bytes,
    };
    let mut outcome = packed.decode(scheme, data, rows, true);
    // Some scanners' runs overshoot the row. In group 4, that is the only invalid code that the
    // decoder lets pass when it is not strict.
    if scheme == Fax::Group4 && matches!(outcome, Err(DecodeError::InvalidCode)) {
        packed.bytes.clear();
        outcome = packed.decode(scheme, data, rows, false);
    }
    outcome.map_err(|_| corrupt())?;
    Ok(packed.bytes)
}

struct PackedRows {
    width: usize,
    bytes: Vec<u8>,
}

impl PackedRows {
    fn decode(
        &mut self,
        scheme: Fax,
        mut data: &[u8],
        rows: usize,
        strict: bool,
    ) -> Result<(), DecodeError> {
        let encoding = match scheme {
            Fax::Runs { .. } | Fax::Group3 { is_2d: false } => EncodingMode::Group3_1D,
            Fax::Group3 { is_2d: true } => EncodingMode::Group3_2D,
            Fax::Group4 => EncodingMode::Group4,
        };
        let mut settings = DecodeSettings {
            columns: self.width as u32,
            rows: rows as u32,
            end_of_block: true,
            end_of_line: false,
            rows_are_byte_aligned: false,
            encoding,
            strict,
            cancel: None,
        };
        let Fax::Runs { alignment } = scheme else {
            hayro_ccitt::decode(data, self, &settings)?;
            return Ok(());
        };
        // The decoder aligns rows only to bytes, so it gets one row at a time.
        settings.rows = 1;
        settings.rows_are_byte_aligned = true;
        for _ in 0..rows {
            let taken = hayro_ccitt::decode(data, self, &settings)?;
            data = data
                .get(taken.next_multiple_of(alignment)..)
                .unwrap_or_default();
        }
        Ok(())
    }
}

impl hayro_ccitt::Decoder for PackedRows {
    /// A row begins white, and `changes` are the places where its colour changes.
    fn push_row(&mut self, changes: &[u32]) {
        let start = self.bytes.len();
        self.bytes.resize(start + self.width.div_ceil(8), 0);
        for black in changes.chunks(2) {
            let end = black
                .get(1)
                .map_or(self.width, |&end| self.width.min(end as usize));
            for x in black[0] as usize..end {
                self.bytes[start + x / 8] |= 0x80 >> (x % 8);
            }
        }
    }
}
