//! A file, or the segments of it that one region needs, in the form that the shaders read.
//!
//! A record has three parts:
//!
//! 1. The *codings*, which are each component's DC table, AC table and quantization steps. If the
//!    last components have the same coding, it is there once.
//! 2. An entry for each segment, row by row, and one more for the end. An entry is a position in
//!    bits, and then three predictors.
//! 3. The scan, which has the bytes of each row's segments. It starts and ends on a multiple of 16
//!    bytes.

use std::ops::Range;

use wgpu::WriteOnly;

use super::job::{CODING_WORDS, ENTRY_WORDS, HUFFMAN_WORDS, QUAD};
use crate::decode::baseline::{Component, Huffman, IndexEntry, IndexedJpeg, McuLayout};

/// All that the host must know of a file to plan its decoding. It is small, since the host keeps
/// one for each resident file.
#[derive(Clone, Copy)]
pub(crate) struct JpegShape {
    width: u16,
    height: u16,
    components: u8,
    /// The luma blocks of an MCU, each way.
    across: u8,
    down: u8,
    /// How many codings its records have.
    pub(super) codings: u8,
    pub(super) restart_interval: u32,
}

impl JpegShape {
    pub fn of(jpeg: &IndexedJpeg) -> Self {
        let coding = jpeg.coding();
        let is_same = |a: &Component, b: &Component| {
            a.quantization == b.quantization && a.dc == b.dc && a.ac == b.ac
        };
        let mut codings = &coding.components[..];
        while let [.., before, last] = codings
            && is_same(before, last)
        {
            codings = &codings[..codings.len() - 1];
        }
        // A JPEG's headers have no room for larger numbers.
        Self {
            width: coding.layout.width as u16,
            height: coding.layout.height as u16,
            components: coding.layout.components as u8,
            across: coding.layout.across as u8,
            down: coding.layout.down as u8,
            codings: codings.len() as u8,
            restart_interval: coding.restart_interval as u32,
        }
    }

    #[inline]
    pub fn layout(self) -> McuLayout {
        McuLayout {
            width: self.width.into(),
            height: self.height.into(),
            components: self.components.into(),
            across: self.across.into(),
            down: self.down.into(),
        }
    }
}

/// A rectangle of a file's segments.
#[derive(Clone)]
pub(super) struct SegmentRect {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

/// Says what a record holds, and where.
#[derive(Clone)]
pub(crate) struct RecordLayout {
    codings: usize,
    pub(super) segments: SegmentRect,
    /// The length of the whole record.
    pub bytes: usize,
}

impl RecordLayout {
    /// Returns the layout of a record that has a whole file, and is `bytes` long.
    #[inline]
    pub fn whole(shape: JpegShape, bytes: usize) -> Self {
        let layout = shape.layout();
        let segments = SegmentRect {
            rows: 0..layout.rows(),
            columns: 0..layout.segments_in_a_row(),
        };
        Self {
            codings: shape.codings.into(),
            segments,
            bytes,
        }
    }

    /// Returns the word at which a segment's entry starts. A column past the last stands for the
    /// next row's first.
    #[inline]
    pub(super) fn entry(&self, row: usize, column: usize) -> usize {
        let SegmentRect { rows, columns } = &self.segments;
        let index = (row - rows.start) * columns.len() + column - columns.start;
        self.codings * CODING_WORDS + index * ENTRY_WORDS
    }

    /// Returns the byte at which the scan starts.
    #[inline]
    pub(super) fn scan(&self) -> usize {
        let last_entry = self.entry(self.segments.rows.end, self.segments.columns.start);
        (4 * (last_entry + ENTRY_WORDS)).next_multiple_of(QUAD)
    }
}

/// A record that is yet to be written.
pub(crate) struct JpegRecord<'a> {
    jpeg: &'a IndexedJpeg,
    segments_in_a_row: usize,
    pub layout: RecordLayout,
}

impl<'a> JpegRecord<'a> {
    /// Measures a record of the whole file.
    pub fn whole(jpeg: &'a IndexedJpeg, shape: JpegShape) -> Self {
        Self::of(jpeg, shape, RecordLayout::whole(shape, 0).segments)
    }

    /// Takes a layout that was measured for this file.
    pub fn new(jpeg: &'a IndexedJpeg, layout: RecordLayout) -> Self {
        Self {
            jpeg,
            segments_in_a_row: jpeg.coding().layout.segments_in_a_row(),
            layout,
        }
    }

    /// Measures a record of some of the file's segments.
    pub(super) fn of(jpeg: &'a IndexedJpeg, shape: JpegShape, segments: SegmentRect) -> Self {
        let mut record = Self::new(
            jpeg,
            RecordLayout {
                codings: shape.codings.into(),
                segments,
                bytes: 0,
            },
        );
        let scan: usize = record.rows().map(|row| record.bytes_of(row).len()).sum();
        record.layout.bytes = record.layout.scan() + scan.next_multiple_of(QUAD);
        record
    }

    /// Fills `target`, which must be exactly as long as the record, once and in order.
    pub fn write(&self, target: WriteOnly<[u8]>) {
        let mut target = RecordWriter(target);
        for component in &self.jpeg.coding().components[..self.layout.codings] {
            target.put(bytemuck::bytes_of(&huffman_words(&component.dc)));
            target.put(bytemuck::bytes_of(&huffman_words(&component.ac)));
            target.put(bytemuck::bytes_of(&component.quantization));
        }
        self.write_entries(&mut target);
        target.pad();
        for row in self.rows() {
            target.put(&self.jpeg.scan()[self.bytes_of(row)]);
        }
        target.pad();
    }

    /// Writes the index's entries, with their positions moved from the file's scan to the record's.
    fn write_entries(&self, target: &mut RecordWriter) {
        let mut bytes_before = 0;
        for row in self.rows() {
            let bytes = self.bytes_of(row);
            // Only whole bytes are left out, so that restart intervals still start on one.
            let bits_left_out = (8 * bytes.start).wrapping_sub(8 * bytes_before) as u32;
            for entry in self
                .segments_of(row)
                .filter_map(|segment| self.jpeg.index().get(segment))
            {
                // A wrong index may make this wrap, which the shaders survive.
                let position = entry.position.wrapping_sub(bits_left_out);
                target.put_entry(IndexEntry { position, ..entry });
            }
            bytes_before += bytes.len();
        }
        target.put_entry(IndexEntry {
            position: (8 * bytes_before) as u32,
            ..IndexEntry::default()
        });
    }

    fn rows(&self) -> Range<usize> {
        self.layout.segments.rows.clone()
    }

    /// Returns the numbers that the file gives to the record's segments in one row.
    fn segments_of(&self, row: usize) -> Range<usize> {
        let row_start = row * self.segments_in_a_row;
        let columns = &self.layout.segments.columns;
        row_start + columns.start..row_start + columns.end
    }

    /// Returns the bytes of the file's scan that a row's segments lie in. They are within the scan,
    /// whatever the index says.
    fn bytes_of(&self, row: usize) -> Range<usize> {
        let scan_bytes = self.jpeg.scan().len();
        let first_bit_of = |segment| match self.jpeg.index().get(segment) {
            Some(entry) => entry.position as usize,
            None => 8 * scan_bytes,
        };
        let segments = self.segments_of(row);
        let end = first_bit_of(segments.end).div_ceil(8).min(scan_bytes);
        let start = (first_bit_of(segments.start) / 8).min(end);
        start..end
    }
}

/// Holds what is left to fill of a record.
struct RecordWriter<'a>(WriteOnly<'a, [u8]>);

impl RecordWriter<'_> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.0
            .split_off(..bytes.len())
            .expect("the record has been measured")
            .copy_from_slice(bytes);
    }

    #[inline]
    fn put_entry(
        &mut self,
        IndexEntry {
            position,
            predictors,
        }: IndexEntry,
    ) {
        let [y, cb, cr] = predictors.map(|predictor| u32::from(predictor as u16));
        self.put(bytemuck::bytes_of::<[u32; ENTRY_WORDS]>(&[
            position,
            y | cb << 16,
            cr,
        ]));
    }

    /// Moves on to a whole quad. The record ends on one, so what is left says how far that is.
    fn pad(&mut self) {
        self.put(&[0; QUAD][..self.0.len() % QUAD]);
    }
}

/// Returns a table as `search` in `shaders/jpeg/tables.wgsl` reads it.
///
/// There is a word for each length of code. Its high half is the first 16-bit pattern that no code
/// of that length or less begins. Its low byte is what to add to a code of that length, to get its
/// index among the symbols, which follow those words.
fn huffman_words(table: &Huffman) -> [u32; HUFFMAN_WORDS] {
    let mut words = [0; HUFFMAN_WORDS];
    let (lengths, symbols) = words.split_at_mut(16);
    let mut next_code = 0u32;
    let mut next_symbol = 0u32;
    for (index, &count) in table.counts.iter().enumerate() {
        let length = index + 1;
        let offset = next_symbol.wrapping_sub(next_code) & 0xff;
        next_code += u32::from(count);
        next_symbol += u32::from(count);
        lengths[index] = next_code << (32 - length) | offset;
        next_code *= 2;
    }
    bytemuck::cast_slice_mut(symbols)[..next_symbol as usize].copy_from_slice(table.symbols());
    words
}
