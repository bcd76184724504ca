//! A block's coefficients, in the order that the inverse DCT loads them.
//!
//! Undoing the zigzag takes a table anyway, so that table also does the transform's first shuffles.

use bytemuck::{Pod, Zeroable};

/// The transform multiplies and adds frequencies in these twos.
const FREQUENCIES: [usize; 8] = [0, 4, 2, 6, 1, 3, 5, 7];

/// Eight vectors: the first four hold half of the columns, and the others the rest. Each has two
/// vertical frequencies of its four columns, side by side. The DC coefficient comes first.
#[derive(Clone, Copy, Pod, Zeroable)]
#[repr(C, align(64))]
pub(super) struct Block(pub [i16; 64]);

/// Where the `k`th coefficient along the zigzag goes.
pub(super) static PLACES: [u8; 64] = {
    // Where each frequency stands in `FREQUENCIES`.
    let mut ranks = [0; 8];
    let mut rank = 0;
    while rank < 8 {
        ranks[FREQUENCIES[rank]] = rank;
        rank += 1;
    }
    let mut places = [0; 64];
    let mut k = 0;
    let mut row = 0;
    let mut column = 0;
    while k < 64 {
        let row_rank = ranks[row];
        let column_rank = ranks[column];
        let vector = column_rank / 4 * 4 + row_rank / 2;
        places[k] = (8 * vector + 2 * (column_rank % 4) + row_rank % 2) as u8;
        // The zigzag climbs the even diagonals and descends the odd ones, and turns at the edges.
        let is_climbing = (row + column) % 2 == 0;
        (row, column) = match (is_climbing, row, column) {
            (true, _, 7) | (false, ..7, 0) => (row + 1, column),
            (true, 0, _) | (false, 7, _) => (row, column + 1),
            (true, ..) => (row - 1, column + 1),
            (false, ..) => (row + 1, column - 1),
        };
        k += 1;
    }
    places
};

impl Block {
    pub fn from_zigzag(values: &[u16; 64]) -> Self {
        let mut block = Self::zeroed();
        for (&place, &value) in PLACES.iter().zip(values) {
            block.0[usize::from(place)] = value as i16;
        }
        block
    }
}

/// Blocks for entropy decoding, which writes only the coefficients that are not zero.
pub(super) fn zeroed(blocks: &mut Vec<Block>, count: usize) -> &mut [Block] {
    if blocks.len() < count {
        blocks.resize(count, Block::zeroed());
    }
    bytemuck::fill_zeroes(&mut blocks[..count]);
    &mut blocks[..count]
}
