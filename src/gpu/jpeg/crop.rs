//! Plans the decoding of one region of a file.

use std::ops::Range;

use super::job::{DecodeJob, GatherJob, QUAD, REVERSES_COLUMNS, REVERSES_ROWS, SWAPS_AXES};
use super::record::{JpegRecord, JpegShape, RecordLayout, SegmentRect};
use crate::decode::Turned;
use crate::decode::baseline::{IndexedJpeg, Window};
use crate::image::{Rect, Size};

/// The side of a tile, in pixels.
const TILE: usize = 4;
/// The side of a block, in samples.
const BLOCK: usize = 8;
const BLOCK_BYTES: usize = BLOCK * BLOCK;

/// A region of a JPEG, and what it takes to decode it.
pub(crate) struct JpegCrop {
    shape: JpegShape,
    turned: Turned,
    /// The MCUs that the region depends on.
    window: Window,
    /// The segments that hold those MCUs.
    segments: SegmentRect,
    /// The region widened to whole tiles, in the pixels of the stored image.
    tiled: Rect,
}

impl JpegCrop {
    /// Plans the decoding of `rect`, which is a part of the upright picture. The output is luma
    /// alone if `grey` is set, and otherwise RGB.
    #[inline]
    pub fn new(shape: JpegShape, turned: Turned, rect: Rect, grey: bool) -> Self {
        let layout = shape.layout();
        let picture = turned.upright(Size {
            height: layout.height,
            width: layout.width,
        });
        let stored = turned.stored(rect, picture);
        let window = layout.window(stored, 1, grey);
        let length = layout.segment_length();
        let columns = window.columns.start / length..window.columns.end.div_ceil(length);
        let segments = SegmentRect {
            rows: window.rows.clone(),
            columns,
        };
        let tiled = Rect::spanning(
            whole_tiles(stored.top, stored.height),
            whole_tiles(stored.left, stored.width),
        );
        Self {
            shape,
            turned,
            window,
            segments,
            tiled,
        }
    }

    /// Returns the size of the output, which reaches up to three pixels past the region on each
    /// side.
    #[inline]
    pub fn size(&self) -> Size {
        self.turned.upright(self.tiled.size())
    }

    /// Returns where the region lies in the output.
    #[inline]
    pub fn rect(&self) -> Rect {
        let stored = self.window.region;
        let swapped = if self.turned.swaps_axes() {
            Rect::spanning(stored.columns(), stored.rows())
        } else {
            stored
        };
        let (reverses_rows, reverses_columns) = self.turned.reverses();
        Rect {
            top: margin_before(swapped.rows(), reverses_rows),
            left: margin_before(swapped.columns(), reverses_columns),
            ..swapped
        }
    }

    #[inline]
    pub fn channels(&self) -> usize {
        if self.window.grey { 1 } else { 3 }
    }

    /// Returns the bytes that `paint` writes.
    #[inline]
    pub fn pixel_bytes(&self) -> usize {
        self.tiled.height * self.tiled.width * self.channels()
    }

    /// Returns the bytes that `decode` writes.
    #[inline]
    pub fn sample_bytes(&self) -> usize {
        let layout = self.shape.layout();
        let window = &self.window;
        let mcu_blocks = layout.across * layout.down + window.components - 1;
        window.rows.len() * window.columns.len() * mcu_blocks * BLOCK_BYTES
    }

    /// Measures a record that has as little of the file as this region needs.
    pub fn record_layout(&self, jpeg: &IndexedJpeg) -> RecordLayout {
        JpegRecord::of(jpeg, self.shape, self.segments.clone()).layout
    }

    /// Returns the job that decodes the region, with its buffers' offsets still at zero.
    ///
    /// The record must hold the region's segments, and may hold more.
    #[inline]
    pub fn decode_job(&self, record: &RecordLayout) -> DecodeJob {
        let layout = self.shape.layout();
        let Window { rows, columns, .. } = &self.window;
        // Reading starts where a segment does, which may be to the left of the window.
        let first_column = self.segments.columns.start * layout.segment_length();
        let window_left = BLOCK * layout.across * columns.start;
        let window_top = BLOCK * layout.down * rows.start;
        let in_tiles = |pixels: usize| (pixels / TILE) as u32;
        let size = self.size();
        DecodeJob {
            first_workgroups: [0; 2],
            sampling: [layout.across as u32, layout.down as u32],
            mcus: [columns.len() as u32, rows.len() as u32],
            last_chroma: [
                last_chroma(layout.width, layout.across, columns),
                last_chroma(layout.height, layout.down, rows),
            ],
            first_tile: [self.tiled.left - window_left, self.tiled.top - window_top].map(in_tiles),
            tiles: [size.width, size.height].map(in_tiles),
            record: 0,
            first_entry: record.entry(rows.start, self.segments.columns.start) as u32,
            scan: (record.scan() / 4) as u32,
            last_word: (record.bytes / 4 - 1) as u32,
            entry_stride: record.segments.columns.len() as u32,
            codings: self.shape.codings.into(),
            components: layout.components as u32,
            image_columns: layout.columns() as u32,
            restart_interval: self.shape.restart_interval,
            segment_length: layout.segment_length() as u32,
            segments: self.segments.columns.len() as u32,
            first_mcu: (rows.start * layout.columns() + first_column) as u32,
            skipped: (columns.start - first_column) as u32,
            planes: self.window.components as u32,
            samples: 0,
            turn: self.turn_bits(),
            channels: self.channels() as u32,
            pixels: 0,
        }
    }

    /// Returns the job that fetches the region's part of a record, which starts at the byte
    /// `source` of its slab.
    #[inline]
    pub fn gather_job(&self, record: &RecordLayout, source: usize) -> GatherJob {
        let SegmentRect { rows, columns } = &self.segments;
        GatherJob {
            source: (source / QUAD) as u32,
            quads: (record.bytes / QUAD) as u32,
            scan: (record.scan() / QUAD) as u32,
            first_entry: record.entry(rows.start, columns.start) as u32,
            end_entry: record.entry(rows.end - 1, columns.end) as u32,
            ..GatherJob::default()
        }
    }

    #[inline]
    fn turn_bits(&self) -> u32 {
        let (reverses_rows, reverses_columns) = self.turned.reverses();
        let bits = SWAPS_AXES * usize::from(self.turned.swaps_axes())
            + REVERSES_ROWS * usize::from(reverses_rows)
            + REVERSES_COLUMNS * usize::from(reverses_columns);
        bits as u32
    }
}

/// Widens `length` pixels from `start` on to whole tiles.
#[inline]
fn whole_tiles(start: usize, length: usize) -> Range<usize> {
    start - start % TILE..(start + length).next_multiple_of(TILE)
}

/// Returns how many pixels the widening puts before these, once they are upright.
#[inline]
fn margin_before(pixels: Range<usize>, is_reversed: bool) -> usize {
    if is_reversed {
        pixels.end.next_multiple_of(TILE) - pixels.end
    } else {
        pixels.start % TILE
    }
}

/// Returns the last chroma sample along one side that is within both the image and the window. It
/// counts from the window's start.
#[inline]
fn last_chroma(side: usize, sampling: usize, mcus: &Range<usize>) -> u32 {
    // The sampling is 1 or 2, so the shift divides by it.
    let last_in_image = (side - 1) >> (sampling - 1);
    let last_in_window = BLOCK * mcus.end - 1;
    (last_in_image.min(last_in_window) - BLOCK * mcus.start) as u32
}
