//! Where each segment of the scan begins.

use std::sync::Arc;

use super::headers::layout::McuLayout;
use crate::pipeline::runtime::swept;

pub(super) const ENTRY_BYTES: usize = 10;

/// All that is needed to start decoding at an MCU.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct IndexEntry {
    /// How many bits of the unstuffed stream come before the MCU.
    pub position: u32,
    /// Each component's last DC coefficient.
    pub predictors: [i16; 3],
}

impl IndexEntry {
    /// The entry of a restart interval that begins at this byte.
    pub(super) fn restart(byte: usize) -> Self {
        Self {
            position: 8 * byte as u32,
            predictors: [0; 3],
        }
    }

    fn to_bytes(self) -> [u8; ENTRY_BYTES] {
        let mut bytes = [0; ENTRY_BYTES];
        let (position, predictors) = bytes.split_at_mut(4);
        position.copy_from_slice(&self.position.to_le_bytes());
        predictors.copy_from_slice(self.predictors.map(i16::to_le_bytes).as_flattened());
        bytes
    }

    fn from_bytes(bytes: [u8; ENTRY_BYTES]) -> Self {
        let position = [bytes[0], bytes[1], bytes[2], bytes[3]];
        let predictor_at = |at: usize| i16::from_le_bytes([bytes[at], bytes[at + 1]]);
        Self {
            position: u32::from_le_bytes(position),
            predictors: [4, 6, 8].map(predictor_at),
        }
    }
}

/// Lets a later decode of the same file skip to the region that it needs. Clones share their
/// memory.
#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Index(Arc<[[u8; ENTRY_BYTES]]>);

impl Index {
    pub(super) fn new(entries: &[IndexEntry]) -> Self {
        Self(entries.iter().map(|entry| entry.to_bytes()).collect())
    }

    /// The stored form: for each segment, row by row, its position and its three predictors,
    /// little-endian.
    pub fn as_bytes(&self) -> &[u8] {
        self.0.as_flattened()
    }

    /// Reads the stored form. Gives `None` unless the bytes are one or more whole entries.
    pub fn from_bytes(bytes: &[u8]) -> Option<Self> {
        let (entries, rest) = bytes.as_chunks();
        if entries.is_empty() || !rest.is_empty() {
            return None;
        }
        Some(Self(entries.into()))
    }

    pub fn heap_bytes(&self) -> usize {
        self.as_bytes().len()
    }

    /// The entry of each segment, row by row.
    pub fn entries(&self) -> impl ExactSizeIterator<Item = IndexEntry> {
        self.0.iter().map(|&bytes| IndexEntry::from_bytes(bytes))
    }

    /// The entry of a segment, by its number.
    pub fn get(&self, segment: usize) -> Option<IndexEntry> {
        self.0
            .get(segment)
            .map(|&bytes| IndexEntry::from_bytes(bytes))
    }

    /// The entry of the segment that holds an MCU.
    pub fn entry(&self, layout: McuLayout, row: usize, column: usize) -> IndexEntry {
        IndexEntry::from_bytes(self.0[layout.segment(row, column)])
    }
}

impl McuLayout {
    /// How many MCUs a segment has. It is 64 pixels wide, and a crop decodes half of one in vain in
    /// each row, on average.
    pub fn segment_length(self) -> usize {
        swept!("FEEDLINE_SEGMENT_WIDTH", 64) / 8 / self.across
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

    pub fn segments_in_a_row(self) -> usize {
        self.columns().div_ceil(self.segment_length())
    }
}
