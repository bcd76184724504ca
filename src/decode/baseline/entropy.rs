//! Walks the scan an MCU at a time.

use std::ops::Range;

use fearless_simd::{Level, dispatch};

use super::Doubtful;
use super::block::{BlockReader, Discard};
use super::coefficients::Coefficients;
use super::index::Entry;
use super::layout::{Layout, Window};
use super::stream::{Bits, Stream};
use super::tables::{AcTable, DcTable};

pub(super) struct Scan<'a> {
    pub level: Level,
    pub layout: Layout,
    pub window: &'a Window,
    pub stream: &'a Stream,
    pub tables: [(&'a DcTable, &'a AcTable); 3],
    /// In MCUs. With no restart markers, the whole scan is one interval.
    pub interval: usize,
}

/// The start of an MCU.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    pub entry: Entry,
    interval: usize,
    left_in_interval: usize,
}

impl Scan<'_> {
    pub fn cursor(&self, entry: Entry, row: usize, column: usize) -> Cursor {
        let mcu = row * self.layout.columns() + column;
        Cursor { entry, interval: mcu / self.interval, left_in_interval: self.interval - mcu % self.interval }
    }

    /// Reads some MCUs of a row, and keeps those that are in the window.
    pub fn read(
        &self,
        cursor: &mut Cursor,
        row: usize,
        columns: Range<usize>,
        kept: &mut Coefficients,
    ) -> Result<(), Doubtful> {
        dispatch!(self.level, _ => self.read_inline(cursor, row, columns, kept))
    }

    #[inline(always)]
    fn read_inline(
        &self,
        cursor: &mut Cursor,
        row: usize,
        columns: Range<usize>,
        kept: &mut Coefficients,
    ) -> Result<(), Doubtful> {
        let (layout, bytes) = (self.layout, self.stream.bytes());
        let mut bits = Bits::at(bytes, cursor.entry.position as usize);
        let mut predictors = cursor.entry.predictors;
        let luma = layout.across * layout.down;
        for column in columns {
            let is_kept = self.window.rows.contains(&row) && self.window.columns.contains(&column);
            for block in 0..luma + layout.components - 1 {
                let component = (block + 1).saturating_sub(luma);
                let (dc, ac) = self.tables[component];
                let reader = BlockReader { bytes, dc, ac };
                if is_kept && component < self.window.components {
                    let x = column - self.window.columns.start;
                    let (strip, x) = if component == 0 {
                        (block >> (layout.across - 1), x * layout.across + (block & (layout.across - 1)))
                    } else {
                        (layout.down + component - 1, x)
                    };
                    reader.read(&mut bits, &mut predictors[component], kept.block(strip, x))?;
                } else {
                    reader.read(&mut bits, &mut predictors[component], Discard)?;
                }
            }
            cursor.left_in_interval -= 1;
            if cursor.left_in_interval == 0 {
                let end = bits.position.div_ceil(8);
                if self.stream.end_of(cursor.interval) != Some(end) {
                    return Err(Doubtful);
                }
                bits = Bits::at(bytes, 8 * end);
                predictors = [0; 3];
                cursor.interval += 1;
                cursor.left_in_interval = self.interval;
            }
        }
        if bits.position / 8 >= bytes.len() {
            return Err(Doubtful);
        }
        cursor.entry = Entry { position: bits.position as u32, predictors };
        Ok(())
    }

    pub fn finish(&self, cursor: &Cursor) -> Result<(), Doubtful> {
        let last = self.stream.intervals() - 1;
        let seen = cursor.interval - usize::from(cursor.left_in_interval == self.interval);
        let ok =
            seen == last && self.stream.end_of(last) == Some((cursor.entry.position as usize).div_ceil(8));
        if ok { Ok(()) } else { Err(Doubtful) }
    }
}
