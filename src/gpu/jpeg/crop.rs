//! Plans the decoding of one region of a file.

use super::job::{Gather, Job, REVERSES_COLUMNS, REVERSES_ROWS, SWAPS_AXES};
use super::record::{Contents, QUAD, Record, Segments, Shape};
use crate::decode::Turned;
use crate::decode::baseline::{IndexedJpeg, Region, Window};
use crate::image::{Rect, Size};

/// The side of a tile, in pixels.
const TILE: usize = 4;
const BLOCK_BYTES: usize = 64;

/// A region, and what it takes to decode it.
pub(in crate::gpu) struct Crop {
    shape: Shape,
    turned: Turned,
    window: Window,
    segments: Segments,
    /// The region widened to whole tiles, in the pixels of the stored image.
    tiled: Rect,
}

impl Crop {
    /// `rect` is a part of the upright picture. The output is luma alone if `grey`, and RGB if not.
    #[inline]
    pub fn new(shape: Shape, turned: Turned, rect: Rect, grey: bool) -> Self {
        let layout = shape.layout();
        let picture = turned.upright(Size { height: layout.height, width: layout.width });
        let Rect { top, left, height, width } = turned.stored(rect, picture);
        let window = layout.window(Region { top, left, height, width }, 1, grey);
        let length = layout.segment_length();
        let columns = window.columns.start / length..window.columns.end.div_ceil(length);
        let tiles =
            |start: usize, length: usize| start - start % TILE..(start + length).next_multiple_of(TILE);
        let tiled = Rect::spanning(tiles(top, height), tiles(left, width));
        Self { shape, turned, segments: Segments { rows: window.rows.clone(), columns }, window, tiled }
    }

    /// Of the output, which reaches up to three pixels past the region on each side.
    #[inline]
    pub fn size(&self) -> Size {
        self.turned.upright(self.tiled.size())
    }

    /// Where the region lies in the output.
    #[inline]
    pub fn rect(&self) -> Rect {
        let Region { top, left, height, width } = self.window.region;
        let (reverses_rows, reverses_columns) = self.turned.reverses();
        let margin = |start: usize, length: usize, is_reversed| {
            if is_reversed { (start + length).wrapping_neg() % TILE } else { start % TILE }
        };
        let (top, left, height, width) =
            if self.turned.swaps_axes() { (left, top, width, height) } else { (top, left, height, width) };
        Rect {
            top: margin(top, height, reverses_rows),
            left: margin(left, width, reverses_columns),
            height,
            width,
        }
    }

    #[inline]
    pub fn channels(&self) -> usize {
        if self.window.grey { 1 } else { 3 }
    }

    #[inline]
    pub fn pixel_bytes(&self) -> usize {
        self.tiled.height * self.tiled.width * self.channels()
    }

    #[inline]
    pub fn sample_bytes(&self) -> usize {
        let (layout, window) = (self.shape.layout(), &self.window);
        let mcu_blocks = layout.across * layout.down + window.components - 1;
        window.rows.len() * window.columns.len() * mcu_blocks * BLOCK_BYTES
    }

    /// As little of the file as this region needs.
    pub fn contents(&self, jpeg: &IndexedJpeg) -> Contents {
        Record::of(jpeg, self.shape, self.segments.clone()).contents
    }

    /// `record` must hold the region's segments, and may hold more. The job is yet to be moved to its places.
    #[inline]
    pub fn job(&self, record: &Contents) -> Job {
        let (layout, Window { rows, columns, .. }) = (self.shape.layout(), &self.window);
        let first_column = self.segments.columns.start * layout.segment_length();
        let (left, top) = (8 * layout.across * columns.start, 8 * layout.down * rows.start);
        let last_chroma = |side: usize, sampling: usize, mcus: &std::ops::Range<usize>| {
            (((side - 1) >> (sampling - 1)).min(8 * mcus.end - 1) - 8 * mcus.start) as u32
        };
        let (size, (reverses_rows, reverses_columns)) = (self.size(), self.turned.reverses());
        let turn = SWAPS_AXES * usize::from(self.turned.swaps_axes())
            + REVERSES_ROWS * usize::from(reverses_rows)
            + REVERSES_COLUMNS * usize::from(reverses_columns);
        Job {
            first_workgroups: [0; 2],
            sampling: [layout.across as u32, layout.down as u32],
            mcus: [columns.len() as u32, rows.len() as u32],
            last_chroma: [
                last_chroma(layout.width, layout.across, columns),
                last_chroma(layout.height, layout.down, rows),
            ],
            first_tile: [self.tiled.left - left, self.tiled.top - top].map(|pixels| (pixels / TILE) as u32),
            tiles: [size.width, size.height].map(|pixels| (pixels / TILE) as u32),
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
            turn: turn as u32,
            channels: self.channels() as u32,
            pixels: 0,
        }
    }

    /// Brings the job's part of a record from byte `source` of its slab.
    #[inline]
    pub fn gather(&self, record: &Contents, source: usize) -> Gather {
        let Segments { rows, columns } = &self.segments;
        Gather {
            source: (source / QUAD) as u32,
            quads: (record.bytes / QUAD) as u32,
            scan: (record.scan() / QUAD) as u32,
            first_entry: record.entry(rows.start, columns.start) as u32,
            end_entry: record.entry(rows.end - 1, columns.end) as u32,
            ..Gather::default()
        }
    }
}
