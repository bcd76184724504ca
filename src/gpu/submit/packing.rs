//! The gaps that sweeps leave in a batch, and the jobs that close them.
//!
//! A thread stores whole words. If a plane's or an image's values do not fill its last word, a gap
//! follows it. Such a batch is made in a buffer of its own, and then packed into the tensor.

use std::ops::Range;

use crate::gpu::shaders::StoreFormat;
use crate::gpu::shaders::job::Packing;
use crate::image::Format;

/// How much of the tensor one dispatch writes. With its gaps, it is at most four times as large.
const PIECE_BYTES: usize = 16 << 20;

/// How the sweeps lay out a batch: as runs of values, each followed by a gap.
#[derive(Clone, Copy)]
pub(super) struct RowPadding {
    /// The bytes of one plane in NCHW, or of one image in NHWC.
    run: usize,
    /// The bytes between two runs.
    gap: usize,
    runs_a_row: usize,
}

/// One dispatch's part of the packing.
pub(super) struct PackingPiece {
    /// The job, whose places count from the start of the two ranges.
    pub packing: Packing,
    /// The bytes that it reads.
    pub padded: Range<usize>,
    /// The bytes that it writes.
    pub packed: Range<usize>,
}

impl RowPadding {
    pub fn of(format: Format) -> Self {
        let store = StoreFormat::new(format.depth, format.layout);
        let runs_a_row = if store.is_planar { format.channels } else { 1 };
        let bytes_a_pixel = format.pixel_bytes() / runs_a_row;
        let pixels = format.size.area();
        let extra_pixels = pixels.next_multiple_of(store.values_a_word) - pixels;
        Self {
            run: pixels * bytes_a_pixel,
            gap: extra_pixels * bytes_a_pixel,
            runs_a_row,
        }
    }

    pub fn has_gaps(self) -> bool {
        self.gap > 0
    }

    /// Returns the size of a row, with its gaps.
    pub fn row_bytes(self) -> usize {
        self.runs_a_row * (self.run + self.gap)
    }

    /// Returns one row's values, with the gaps put in.
    pub fn pad(self, values: &[u8]) -> Vec<u8> {
        let mut padded = Vec::with_capacity(self.row_bytes());
        for run in values.chunks(self.run) {
            padded.extend_from_slice(run);
            padded.resize(padded.len() + self.gap, 0);
        }
        padded
    }

    /// Yields the pieces of a tensor of this many bytes.
    pub fn pieces(self, bytes: usize) -> impl Iterator<Item = PackingPiece> {
        let starts = (0..bytes).step_by(PIECE_BYTES);
        starts.map(move |start| self.piece(start..bytes.min(start + PIECE_BYTES)))
    }

    fn piece(self, bytes: Range<usize>) -> PackingPiece {
        let first = self.with_gaps(bytes.start);
        let end = self.with_gaps(bytes.end - 1) + 1;
        // Both ranges are whole words, so the first byte may lie a little way into its range.
        let packing = Packing {
            source: (first % 4) as u32,
            destination: 0,
            len: bytes.len() as u32,
            first_run: (self.run - bytes.start % self.run) as u32,
            run: self.run as u32,
            gap: self.gap as u32,
        };
        PackingPiece {
            packing,
            padded: first - first % 4..end.next_multiple_of(4),
            packed: bytes.start..bytes.end.next_multiple_of(4),
        }
    }

    /// Returns where the sweeps put one of the tensor's bytes.
    fn with_gaps(self, byte: usize) -> usize {
        byte + byte / self.run * self.gap
    }
}
