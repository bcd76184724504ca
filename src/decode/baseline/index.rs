//! Where each segment of the scan begins.

use super::layout::Layout;

/// All that is needed to start decoding at an MCU.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[repr(C, packed(2))]
pub(super) struct Entry {
    /// In bits, from the start of the unstuffed stream.
    pub position: u32,
    /// Each component's last DC coefficient.
    pub predictors: [i16; 3],
}

/// Lets a later decode of the same file skip to the region that it needs.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Index {
    /// Of the whole file.
    pub(super) hash: u64,
    /// One for each segment, row by row.
    pub(super) entries: Box<[Entry]>,
}

impl Index {
    pub fn heap_bytes(&self) -> usize {
        size_of_val(&*self.entries)
    }

    /// The entry of the segment that holds an MCU.
    pub(super) fn entry(&self, layout: Layout, row: usize, column: usize) -> Entry {
        self.entries[layout.segment(row, column)]
    }
}

impl Layout {
    /// In MCUs. A segment is 64 pixels wide, and a crop skips half of one in each row, on average.
    pub fn segment_length(self) -> usize {
        8 / self.across
    }

    /// The first column of the segment that holds `column`.
    pub fn segment_start(self, column: usize) -> usize {
        column - column % self.segment_length()
    }

    /// The number of the segment that holds an MCU.
    pub fn segment(self, row: usize, column: usize) -> usize {
        row * self.segments_in_a_row() + column / self.segment_length()
    }

    pub fn segments(self) -> usize {
        self.rows() * self.segments_in_a_row()
    }

    fn segments_in_a_row(self) -> usize {
        self.columns().div_ceil(self.segment_length())
    }
}
