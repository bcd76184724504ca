//! Reads the scan from one place or two, an MCU at a time, and checks it on the way.

use std::array::from_fn;

use fearless_simd::{Level, dispatch};

use super::block::{BlockReader, Discard};
use super::coefficients::Block;
use super::index::Entry;
use super::layout::Layout;
use super::stream::{Bits, Stream};
use super::tables::{AcTable, DcTable, Tables};
use super::{Coding, Doubtful};

pub(super) struct Scan<'a> {
    level: Level,
    layout: Layout,
    stream: &'a Stream,
    /// The component and tables of each block in an MCU.
    mcu: Vec<(usize, &'a DcTable, &'a AcTable)>,
    /// In MCUs. With no restart markers, the whole scan is one interval.
    interval: usize,
}

/// The start of an MCU.
pub(super) struct Cursor {
    pub entry: Entry,
    interval: usize,
    left_in_interval: usize,
}

impl<'a> Scan<'a> {
    pub fn new(level: Level, coding: &Coding, stream: &'a Stream, tables: &'a mut Tables) -> Self {
        let (layout, tables) = (coding.layout, tables.build(&coding.components));
        let mcu = layout
            .components_of_blocks()
            .map(|component| (component, tables[component].0, tables[component].1));
        Self { level, layout, stream, mcu: mcu.collect(), interval: coding.restart_interval }
    }

    pub fn cursor(&self, entry: Entry, row: usize, column: usize) -> Cursor {
        let mcu = row * self.layout.columns() + column;
        Cursor { entry, interval: mcu / self.interval, left_in_interval: self.interval - mcu % self.interval }
    }

    pub fn skip<const N: usize>(&self, cursors: &mut [Cursor; N], mcus: usize) -> Result<(), Doubtful> {
        dispatch!(self.level, _ => self.advance(cursors, mcus, None))
    }

    /// Fills a row from each cursor. The rows must be zeroed, and be equal numbers of whole MCUs.
    pub fn read<const N: usize>(
        &self,
        cursors: &mut [Cursor; N],
        rows: [&mut [Block]; N],
    ) -> Result<(), Doubtful> {
        dispatch!(self.level, _ => self.advance(cursors, rows[0].len() / self.mcu.len(), Some(rows)))
    }

    /// Checks that the scan ends at the cursor.
    pub fn finish(&self, cursor: &Cursor) -> Result<(), Doubtful> {
        let intervals = self.layout.mcus().div_ceil(self.interval);
        let end = (cursor.entry.position as usize).div_ceil(8);
        let is_exact = self.stream.intervals() == intervals && self.stream.end_of(intervals - 1) == Some(end);
        if is_exact { Ok(()) } else { Err(Doubtful) }
    }

    #[inline(always)]
    fn advance<const N: usize>(
        &self,
        cursors: &mut [Cursor; N],
        mcus: usize,
        mut rows: Option<[&mut [Block]; N]>,
    ) -> Result<(), Doubtful> {
        let bytes = self.stream.bytes();
        let mut bits: [_; N] = from_fn(|n| Bits::at(bytes, cursors[n].entry.position as usize));
        let mut predictors: [[_; N]; 3] =
            from_fn(|component| from_fn(|n| cursors[n].entry.predictors[component]));
        let mut block = 0;
        for _ in 0..mcus {
            for &(component, dc, ac) in &self.mcu {
                let (reader, predictors) = (BlockReader { bytes, dc, ac }, &mut predictors[component]);
                match &mut rows {
                    Some(rows) => {
                        reader.read(&mut bits, predictors, rows.each_mut().map(|row| &mut row[block]))?
                    }
                    None => reader.read(&mut bits, predictors, [Discard; N])?,
                }
                block += 1;
            }
            for (n, cursor) in cursors.iter_mut().enumerate() {
                cursor.left_in_interval -= 1;
                if cursor.left_in_interval == 0 {
                    let end = bits[n].position.div_ceil(8);
                    if self.stream.end_of(cursor.interval) != Some(end) {
                        return Err(Doubtful);
                    }
                    bits[n] = Bits::at(bytes, 8 * end);
                    predictors.iter_mut().for_each(|predictors| predictors[n] = 0);
                    (cursor.interval, cursor.left_in_interval) = (cursor.interval + 1, self.interval);
                }
            }
        }
        for (n, cursor) in cursors.iter_mut().enumerate() {
            if bits[n].position / 8 >= bytes.len() {
                return Err(Doubtful);
            }
            cursor.entry = Entry {
                position: bits[n].position as u32,
                predictors: predictors.map(|predictors| predictors[n]),
            };
        }
        Ok(())
    }
}
