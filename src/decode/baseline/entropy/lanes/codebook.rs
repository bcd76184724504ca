//! All four Huffman tables, small enough for registers: a permute is many times cheaper than a
//! gather.
//!
//! Huffman codes in JPEG are canonical: read as 16-bit patterns, they rise with their length. So a
//! binary search among the 15 limits between lengths finds a code's length, and its distance from
//! the last limit compared gives its rank among the symbols.

use crate::decode::baseline::Component;

/// Stands for a DC difference of no bits, since 0 is the end of a block. A DC symbol's run is
/// ignored.
const NO_DIFFERENCE: u8 = 0x10;

/// A limit has its pattern in bits 15 to 30. Below that are the rank of the first symbol past it,
/// from this bit up, and the length of the codes before it.
pub(super) const RANK_SHIFT: u32 = 4;

pub(super) struct Codebook {
    /// The limits at each depth of the search. An index has the table in its low two bits (1 for
    /// chroma, 2 for AC), and the outcome of each comparison so far in the next ones.
    pub limits: [[u32; 32]; 4],
    /// By rank.
    pub symbols: [[u8; 128]; 3],
}

impl Codebook {
    /// `None` if Cb and Cr have different tables, or there are more symbols than make sense.
    pub fn new(components: &[Component]) -> Option<Self> {
        let tables = match components {
            [y] => [y.dc, y.dc, y.ac, y.ac],
            [y, cb, cr] if (cb.dc, cb.ac) == (cr.dc, cr.ac) => [y.dc, cb.dc, y.ac, cb.ac],
            _ => return None,
        };
        let mut book = Self {
            limits: [[0; 32]; 4],
            symbols: [[0; 128]; 3],
        };
        let mut rank = 0;
        for (table, huffman) in tables.iter().enumerate() {
            let symbols = book
                .symbols
                .as_flattened_mut()
                .get_mut(rank..rank + huffman.symbols().len())?;
            for (slot, &symbol) in symbols.iter_mut().zip(huffman.symbols()) {
                *slot = if table < 2 && symbol == 0 {
                    NO_DIFFERENCE
                } else {
                    symbol
                };
            }
            let mut limit = 0;
            for (length, count) in (1..16u32).zip(huffman.counts) {
                limit += u32::from(count) << (31 - length);
                rank += usize::from(count);
                // The search goes to 8, then 4 or 12, and so on: a length's high bits are the path
                // to it.
                let depth = 3 - length.trailing_zeros();
                let path = (length.reverse_bits() >> 28) & ((1 << depth) - 1);
                book.limits[depth as usize][(path << 2) as usize | table] =
                    limit | (rank as u32) << RANK_SHIFT | length;
            }
            rank += usize::from(huffman.counts[15]);
        }
        Some(book)
    }
}
