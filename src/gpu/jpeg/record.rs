//! A file, or the segments of it that one region needs, in the form that the shaders read.
//!
//! A record has three parts:
//!
//! 1. The *codings*: each component's DC table, AC table and quantization steps, less repeats at the end.
//! 2. An entry for each segment, row by row, and one for the end: a position in bits, then three predictors.
//! 3. The scan, which is the bytes of each row's segments. It starts and ends on a multiple of 16 bytes.

use std::ops::Range;

use wgpu::WriteOnly;

use super::job::{CODING_WORDS, ENTRY_WORDS, HUFFMAN_WORDS};
use crate::decode::baseline::{Component, Entry, Huffman, IndexedJpeg, Layout};

/// Records start on a multiple of this, and so do planes of samples.
pub(in crate::gpu) const QUAD: usize = 16;

/// All that the host must know of a file to plan its decoding.
#[derive(Clone, Copy)]
pub(in crate::gpu) struct Shape {
    width: u16,
    height: u16,
    components: u8,
    across: u8,
    down: u8,
    pub(super) codings: u8,
    pub(super) restart_interval: u32,
}

impl Shape {
    pub fn of(jpeg: &IndexedJpeg) -> Self {
        let coding = jpeg.coding();
        let is_same =
            |a: &Component, b: &Component| a.quantization == b.quantization && a.dc == b.dc && a.ac == b.ac;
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
    pub fn layout(self) -> Layout {
        Layout {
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
pub(super) struct Segments {
    pub rows: Range<usize>,
    pub columns: Range<usize>,
}

/// What a record holds, and where.
#[derive(Clone)]
pub(in crate::gpu) struct Contents {
    codings: usize,
    pub(super) segments: Segments,
    pub bytes: usize,
}

impl Contents {
    /// Of a record of `bytes` that has a whole file.
    #[inline]
    pub fn whole(shape: Shape, bytes: usize) -> Self {
        let layout = shape.layout();
        let segments = Segments { rows: 0..layout.rows(), columns: 0..layout.segments_in_a_row() };
        Self { codings: shape.codings.into(), segments, bytes }
    }

    /// The word at which a segment's entry starts. A column past the last is the next row's first.
    #[inline]
    pub(super) fn entry(&self, row: usize, column: usize) -> usize {
        let Segments { rows, columns } = &self.segments;
        self.codings * CODING_WORDS
            + ((row - rows.start) * columns.len() + column - columns.start) * ENTRY_WORDS
    }

    /// The byte at which the scan starts.
    #[inline]
    pub(super) fn scan(&self) -> usize {
        let last_entry = self.entry(self.segments.rows.end, self.segments.columns.start);
        (4 * (last_entry + ENTRY_WORDS)).next_multiple_of(QUAD)
    }
}

/// A record that is yet to be written.
pub(in crate::gpu) struct Record<'a> {
    jpeg: &'a IndexedJpeg,
    segments_in_a_row: usize,
    pub contents: Contents,
}

impl<'a> Record<'a> {
    pub fn whole(jpeg: &'a IndexedJpeg, shape: Shape) -> Self {
        Self::of(jpeg, shape, Contents::whole(shape, 0).segments)
    }

    /// For contents that were measured of this file.
    pub fn new(jpeg: &'a IndexedJpeg, contents: Contents) -> Self {
        Self { jpeg, segments_in_a_row: jpeg.coding().layout.segments_in_a_row(), contents }
    }

    pub(super) fn of(jpeg: &'a IndexedJpeg, shape: Shape, segments: Segments) -> Self {
        let mut record = Self::new(jpeg, Contents { codings: shape.codings.into(), segments, bytes: 0 });
        let scan: usize = record.rows().map(|row| record.bytes_of(row).len()).sum();
        record.contents.bytes = record.contents.scan() + scan.next_multiple_of(QUAD);
        record
    }

    /// Fills `target`, which must be exactly as long as the record, once and in order.
    pub fn write(&self, target: WriteOnly<[u8]>) {
        let mut target = Writer(target);
        for component in &self.jpeg.coding().components[..self.contents.codings] {
            target.put(bytemuck::bytes_of(&huffman_words(&component.dc)));
            target.put(bytemuck::bytes_of(&huffman_words(&component.ac)));
            target.put(bytemuck::bytes_of(&component.quantization));
        }
        let mut written = 0;
        for row in self.rows() {
            let bytes = self.bytes_of(row);
            // Whole bytes, so that restart intervals still start on one.
            let left_out = (8 * bytes.start).wrapping_sub(8 * written) as u32;
            for entry in self.segments_of(row).filter_map(|segment| self.jpeg.index().get(segment)) {
                target.put_entry(Entry { position: entry.position.wrapping_sub(left_out), ..entry });
            }
            written += bytes.len();
        }
        target.put_entry(Entry { position: (8 * written) as u32, ..Entry::default() });
        target.pad();
        for row in self.rows() {
            target.put(&self.jpeg.scan()[self.bytes_of(row)]);
        }
        target.pad();
    }

    fn rows(&self) -> Range<usize> {
        self.contents.segments.rows.clone()
    }

    /// Their numbers in the file.
    fn segments_of(&self, row: usize) -> Range<usize> {
        let (first, columns) = (row * self.segments_in_a_row, &self.contents.segments.columns);
        first + columns.start..first + columns.end
    }

    /// The part of the file's scan that a row's segments lie in. It is some part of it, whatever the index says.
    fn bytes_of(&self, row: usize) -> Range<usize> {
        let (segments, length) = (self.segments_of(row), self.jpeg.scan().len());
        let position =
            |segment| self.jpeg.index().get(segment).map_or(8 * length, |entry| entry.position as usize);
        let end = position(segments.end).div_ceil(8).min(length);
        (position(segments.start) / 8).min(end)..end
    }
}

/// What is left to fill of a record.
struct Writer<'a>(WriteOnly<'a, [u8]>);

impl Writer<'_> {
    #[inline]
    fn put(&mut self, bytes: &[u8]) {
        self.0.split_off(..bytes.len()).expect("the record has been measured").copy_from_slice(bytes);
    }

    #[inline]
    fn put_entry(&mut self, Entry { position, predictors }: Entry) {
        let [y, cb, cr] = predictors.map(|predictor| u32::from(predictor as u16));
        self.put(bytemuck::bytes_of::<[u32; ENTRY_WORDS]>(&[position, y | cb << 16, cr]));
    }

    fn pad(&mut self) {
        self.put(&[0; QUAD][..self.0.len() % QUAD]);
    }
}

/// The high half of a length's word is the first 16-bit pattern that no code of that length or less begins.
/// Its low byte is what to add to a code of that length, to get its place among the symbols.
fn huffman_words(table: &Huffman) -> [u32; HUFFMAN_WORDS] {
    let mut words = [0; HUFFMAN_WORDS];
    let (lengths, symbols) = words.split_at_mut(16);
    let (mut code, mut place) = (0u32, 0u32);
    for (shorter, &count) in table.counts.iter().enumerate() {
        let offset = place.wrapping_sub(code) & 0xff;
        (code, place) = (code + u32::from(count), place + u32::from(count));
        lengths[shorter] = code << (31 - shorter) | offset;
        code *= 2;
    }
    bytemuck::cast_slice_mut(symbols)[..place as usize].copy_from_slice(table.symbols());
    words
}
