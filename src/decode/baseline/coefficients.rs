//! Holds the coefficients of a row of MCUs, in the order that the inverse DCT loads them.
//!
//! The transform works on two neighbouring blocks at once, one in each half of a vector, so a pair of
//! blocks is eight vectors. Undoing the zigzag takes a table anyway, and that table does the rest.

use bytemuck::{Pod, Zeroable};

use super::layout::{Layout, Window};

/// The frequencies that the transform multiplies and adds in one instruction, side by side.
const FREQUENCIES: [usize; 8] = [0, 4, 2, 6, 1, 3, 5, 7];

/// Where the `k`th coefficient along the zigzag goes, for any `k` that a step can reach.
pub(super) static PLACES: [u8; 64 + 256] = {
    let mut ranks = [0; 8];
    let mut rank = 0;
    while rank < 8 {
        ranks[FREQUENCIES[rank]] = rank;
        rank += 1;
    }
    let mut places = [0; 64 + 256];
    let (mut k, mut row, mut column) = (0, 0, 0);
    while k < 64 {
        let (row_rank, column_rank) = (ranks[row], ranks[column]);
        let vector = column_rank / 4 * 4 + row_rank / 2;
        places[k] = (16 * vector + 2 * (column_rank % 4) + row_rank % 2) as u8;
        (row, column) = match ((row + column) % 2 == 0, row, column) {
            (true, _, 7) | (false, ..7, 0) => (row + 1, column),
            (true, 0, _) | (false, 7, _) => (row, column + 1),
            (true, ..) => (row - 1, column + 1),
            (false, ..) => (row + 1, column - 1),
        };
        k += 1;
    }
    places
};

#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Pair(pub [[i16; 16]; 8]);

/// The values from a block's first one on: enough that any byte is in bounds as an index.
pub(super) type Block = [i16; 256];

impl Pair {
    /// Two copies of a table that is in zigzag order.
    pub fn of(table: &[u16; 64]) -> Self {
        let mut pair = Self::zeroed();
        for (&place, &value) in PLACES.iter().zip(table) {
            let values = &mut pair.0.as_flattened_mut()[usize::from(place)..];
            (values[0], values[8]) = (value as i16, value as i16);
        }
        pair
    }
}

/// The window's part of a row of MCUs, as strips that are one block high: luma's, then each chroma's.
///
/// Entropy decoding writes only what is not zero, and the transform leaves zeros behind it.
#[derive(Default)]
pub(super) struct Coefficients {
    pairs: Vec<Pair>,
    /// Where each strip starts, and the last one ends.
    starts: [usize; 5],
}

impl Coefficients {
    pub fn reset(&mut self, layout: Layout, window: &Window) {
        for strip in 0..4 {
            let across = if strip < layout.down { layout.across } else { 1 };
            let is_used = strip < layout.down + window.components - 1;
            let pairs = if is_used { (across * window.columns.len()).div_ceil(2) } else { 0 };
            self.starts[strip + 1] = self.starts[strip] + pairs;
        }
        self.pairs.clear();
        // Two more make room for the last `Block`.
        self.pairs.resize(self.starts[4] + 2, Pair::zeroed());
    }

    #[inline(always)]
    pub fn block(&mut self, strip: usize, column: usize) -> &mut Block {
        let start = 128 * (self.starts[strip] + column / 2) + 8 * (column % 2);
        let values: &mut [i16] = bytemuck::cast_slice_mut(&mut self.pairs);
        values[start..].first_chunk_mut().expect("there is room after the last block")
    }

    pub fn strip(&mut self, strip: usize) -> &mut [Pair] {
        &mut self.pairs[self.starts[strip]..self.starts[strip + 1]]
    }

    pub fn heap_bytes(&self) -> usize {
        self.pairs.capacity() * size_of::<Pair>()
    }
}
