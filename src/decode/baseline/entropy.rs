//! Reads the scan in sequence, an MCU at a time, and checks it on the way.

use fearless_simd::{Level, dispatch};

use super::block::{BlockReader, Discard};
use super::coefficients::Block;
use super::index::Entry;
use super::layout::Layout;
use super::stream::{Bits, Stream};
use super::tables::{AcTable, DcTable, Tables};
use super::{Doubtful, Jpeg};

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
    pub fn new(level: Level, jpeg: &Jpeg, stream: &'a Stream, tables: &'a mut Tables) -> Self {
        let (layout, tables) = (jpeg.layout, tables.build(&jpeg.components));
        let mcu = layout
            .components_of_blocks()
            .map(|component| (component, tables[component].0, tables[component].1));
        Self { level, layout, stream, mcu: mcu.collect(), interval: jpeg.restart_interval }
    }

    pub fn cursor(&self, entry: Entry, row: usize, column: usize) -> Cursor {
        let mcu = row * self.layout.columns() + column;
        Cursor { entry, interval: mcu / self.interval, left_in_interval: self.interval - mcu % self.interval }
    }

    pub fn skip(&self, cursor: &mut Cursor, mcus: usize) -> Result<(), Doubtful> {
        dispatch!(self.level, _ => self.advance(cursor, mcus, None))
    }

    /// Fills `blocks`, which must be zeroed and be a whole number of MCUs.
    pub fn read(&self, cursor: &mut Cursor, blocks: &mut [Block]) -> Result<(), Doubtful> {
        dispatch!(self.level, _ => self.advance(cursor, blocks.len() / self.mcu.len(), Some(blocks)))
    }

    /// Checks that the scan ends at the cursor.
    pub fn finish(&self, cursor: &Cursor) -> Result<(), Doubtful> {
        let intervals = self.layout.mcus().div_ceil(self.interval);
        let end = (cursor.entry.position as usize).div_ceil(8);
        let is_exact = self.stream.intervals() == intervals && self.stream.end_of(intervals - 1) == Some(end);
        if is_exact { Ok(()) } else { Err(Doubtful) }
    }

    #[inline(always)]
    fn advance(
        &self,
        cursor: &mut Cursor,
        mcus: usize,
        blocks: Option<&mut [Block]>,
    ) -> Result<(), Doubtful> {
        let bytes = self.stream.bytes();
        let mut bits = Bits::at(bytes, cursor.entry.position as usize);
        let mut predictors = cursor.entry.predictors;
        let mut blocks = blocks.map(|blocks| blocks.iter_mut());
        for _ in 0..mcus {
            for &(component, dc, ac) in &self.mcu {
                let (reader, predictor) = (BlockReader { bytes, dc, ac }, &mut predictors[component]);
                match &mut blocks {
                    Some(blocks) => reader.read(&mut bits, predictor, blocks.next().ok_or(Doubtful)?)?,
                    None => reader.read(&mut bits, predictor, Discard)?,
                }
            }
            cursor.left_in_interval -= 1;
            if cursor.left_in_interval == 0 {
                let end = bits.position.div_ceil(8);
                if self.stream.end_of(cursor.interval) != Some(end) {
                    return Err(Doubtful);
                }
                (bits, predictors) = (Bits::at(bytes, 8 * end), [0; 3]);
                (cursor.interval, cursor.left_in_interval) = (cursor.interval + 1, self.interval);
            }
        }
        if bits.position / 8 >= bytes.len() {
            return Err(Doubtful);
        }
        cursor.entry = Entry { position: bits.position as u32, predictors };
        Ok(())
    }
}
