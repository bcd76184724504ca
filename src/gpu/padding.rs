//! A thread stores whole words, so a plane or an image whose values do not fill its last is padded.
//! Such a batch is made in a buffer of its own, and then packed into the tensor.

use std::ops::Range;

use super::job::Packing;
use super::kernels::Store;
use crate::image::Format;

/// What one dispatch writes. With its gaps, it is read from at most four times as much.
const PIECE_BYTES: usize = 16 << 20;

/// How the sweeps lay out a batch: as runs of values, each followed by a gap. All are in bytes.
#[derive(Clone, Copy)]
pub(super) struct Padding {
    run: usize,
    gap: usize,
    runs_a_row: usize,
}

/// One part of the packing. Its job's places count from the start of each range.
pub(super) struct Piece {
    pub packing: Packing,
    pub padded: Range<usize>,
    pub packed: Range<usize>,
}

impl Padding {
    pub fn of(format: Format) -> Self {
        let (store, pixels) = (Store::new(format.depth, format.layout), format.size.area());
        let runs_a_row = if store.is_planar { format.channels } else { 1 };
        let pixel = format.pixel_bytes() / runs_a_row;
        Self {
            run: pixels * pixel,
            gap: (pixels.next_multiple_of(store.values_a_word) - pixels) * pixel,
            runs_a_row,
        }
    }

    pub fn has_gaps(self) -> bool {
        self.gap > 0
    }

    pub fn row_bytes(self) -> usize {
        self.runs_a_row * (self.run + self.gap)
    }

    /// One row's values, with the gaps put in.
    pub fn pad(self, values: &[u8]) -> Vec<u8> {
        let mut padded = Vec::with_capacity(self.row_bytes());
        for run in values.chunks(self.run) {
            padded.extend_from_slice(run);
            padded.resize(padded.len() + self.gap, 0);
        }
        padded
    }

    /// The pieces of a tensor of this many bytes.
    pub fn pieces(self, bytes: usize) -> impl Iterator<Item = Piece> {
        let Self { run, gap, .. } = self;
        let padded_place = move |byte: usize| byte + byte / run * gap;
        (0..bytes).step_by(PIECE_BYTES).map(move |start| {
            let end = bytes.min(start + PIECE_BYTES);
            let first = padded_place(start);
            let packing = Packing {
                source: (first % 4) as u32,
                destination: 0,
                len: (end - start) as u32,
                first_run: (run - start % run) as u32,
                run: run as u32,
                gap: gap as u32,
            };
            let padded = first - first % 4..(padded_place(end - 1) + 1).next_multiple_of(4);
            Piece { packing, padded, packed: start..end.next_multiple_of(4) }
        })
    }
}
