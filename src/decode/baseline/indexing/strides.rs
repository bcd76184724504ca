//! Lookup tables for passing over symbols, several at a time, without their values.
//!
//! A *stride* has a number of bits in its low byte, and a number of coefficients in the byte above.
//! A walk through a block is a sum of strides, so the sum is also a stride: how far the walk has
//! come.

use crate::decode::baseline::headers::huffman::{Code, Huffman};
use crate::decode::baseline::{Coding, Component};

/// How many bits of the stream a lookup sees. Larger tables would outgrow the L1 cache.
pub(super) const LOOKUP_BITS: u32 = 11;
pub(super) const SHORT_ENTRIES: usize = 1 << LOOKUP_BITS;
/// Longer codes are looked up by their 16-bit pattern. 256 of them cannot begin more patterns than
/// this.
pub(super) const LONG_ENTRIES: usize = 256 << (15 - LOOKUP_BITS);
/// The short entries, the long ones, and one for the patterns past those.
const TABLE_ENTRIES: usize = SHORT_ENTRIES + LONG_ENTRIES + 1;

pub(super) const BITS: u32 = 0xff;
pub(super) const COEFFICIENT: u32 = 1 << 8;
/// Set by the symbol that ends a block early. That symbol also counts as a coefficient: it needs
/// room for one.
pub(super) const END_OF_BLOCK: u32 = 128 * COEFFICIENT;
/// A stride that has passed this, its `END_OF_BLOCK` aside, has more coefficients than a block.
pub(super) const FULL_BLOCK: u32 = 64 * COEFFICIENT + BITS;
/// A stride with one of these bits has reached the end of its block.
pub(super) const FINISHED: u32 = (64 * COEFFICIENT) | END_OF_BLOCK;

/// An invalid symbol overfills any block, and takes a bit so that a walk never stands still.
const INVALID_AC: u32 = 64 * COEFFICIENT + 1;
const INVALID_DC: u32 = INVALID_AC + COEFFICIENT;

/// Where one table lies among the entries, in the low half. The high half is the first 16-bit
/// pattern that no short code begins.
#[derive(Clone, Copy, Default)]
pub struct StrideTable(pub u32);

/// The tables of one component, and what they were built from.
#[derive(Clone, Copy)]
struct ComponentTables {
    codes: [Huffman; 2],
    dc: StrideTable,
    ac: StrideTable,
}

/// Kept from file to file, since many have the same tables as the one before.
///
/// An entry's low half is the stride over all the symbols whose codes the lookup sees. In an AC
/// table, the high half is the stride over the first alone, for a block that ends before the
/// others. In a DC table, it is the first symbol's bits, and above them how many of those are its
/// value. A short entry is zero where the code is long.
pub struct Strides {
    /// As many as a `u16` can name, which saves checking the bounds. Most of their pages are never
    /// touched.
    pub entries: Box<[u32; 1 << 16]>,
    /// For each component.
    pub dc: [StrideTable; 3],
    pub ac: [StrideTable; 3],
    built: [Option<ComponentTables>; 3],
    /// The AC strides for lookups of each width up to `LOOKUP_BITS`, from `1 << width` on.
    narrower: Vec<u16>,
}

impl Default for Strides {
    fn default() -> Self {
        Self {
            entries: vec![0; 1 << 16].try_into().expect("the length is right"),
            dc: Default::default(),
            ac: Default::default(),
            built: [None; 3],
            narrower: vec![0; SHORT_ENTRIES],
        }
    }
}

impl Strides {
    pub fn build(&mut self, coding: &Coding) {
        for (number, Component { dc, ac, .. }) in coding.components.iter().enumerate() {
            // LaneComponents with the same codes share their tables, which spares the cache.
            let shared = coding.components[..number]
                .iter()
                .position(|other| other.dc == *dc && other.ac == *ac);
            let pair = self.pair(shared.unwrap_or(number), [*dc, *ac]);
            self.dc[number] = pair.dc;
            self.ac[number] = pair.ac;
        }
    }

    fn pair(&mut self, slot: usize, codes: [Huffman; 2]) -> ComponentTables {
        if let Some(pair) = self.built[slot]
            && pair.codes == codes
        {
            return pair;
        }
        let dc_symbols: Vec<_> = codes[0].codes().map(SymbolStride::dc).collect();
        let ac_symbols: Vec<_> = codes[1].codes().map(SymbolStride::ac).collect();
        for width in 1..LOOKUP_BITS {
            let (narrower, table) = self.narrower.split_at_mut(1 << width);
            fill(
                &mut table[..1 << width],
                &ac_symbols,
                narrower,
                |stride, _| stride,
            );
        }
        let dc = self.fill_table(2 * slot, &dc_symbols, INVALID_DC);
        let ac = self.fill_table(2 * slot + 1, &ac_symbols, INVALID_AC);
        *self.built[slot].insert(ComponentTables { codes, dc, ac })
    }

    fn fill_table(&mut self, number: usize, symbols: &[SymbolStride], invalid: u32) -> StrideTable {
        let origin = number * TABLE_ENTRIES;
        let (short, long) = self.entries[origin..][..TABLE_ENTRIES].split_at_mut(SHORT_ENTRIES);
        let entry =
            |stride: u16, first: &SymbolStride| u32::from(stride) | (u32::from(first.alone) << 16);
        let first_long = fill(short, symbols, &self.narrower, entry) << (16 - LOOKUP_BITS);

        let mut rest = &mut long[..(LONG_ENTRIES + 1).min((1 << 16) - first_long)];
        for symbol in symbols
            .iter()
            .skip_while(|symbol| symbol.code_bits <= LOOKUP_BITS)
        {
            let patterns = rest
                .split_off_mut(..1 << (16 - symbol.code_bits))
                .expect("the codes fit 16 bits");
            patterns.fill(entry(symbol.stride, symbol));
        }
        rest.fill(invalid | (invalid << 16));
        StrideTable((first_long << 16 | origin) as u32)
    }

    /// The entry for the code at the top of `word`, of any length.
    #[inline(always)]
    pub fn look_up(&self, table: StrideTable, word: u64) -> u32 {
        let pattern = (word >> 48) as u32;
        let place = match pattern.checked_sub(table.0 >> 16) {
            None => pattern >> (16 - LOOKUP_BITS),
            Some(long) => SHORT_ENTRIES as u32 + long.min(LONG_ENTRIES as u32),
        };
        self.entries[usize::from((table.0 + place) as u16)]
    }
}

struct SymbolStride {
    code_bits: u32,
    stride: u16,
    /// The high half of its entries.
    alone: u16,
}

impl SymbolStride {
    fn dc(code: Code) -> Self {
        let size = u32::from(code.symbol);
        if size > 11 {
            return Self {
                code_bits: code.length,
                stride: INVALID_DC as u16,
                alone: INVALID_DC as u16,
            };
        }
        let bits = code.length + size;
        Self {
            code_bits: code.length,
            stride: (COEFFICIENT + bits) as u16,
            alone: (size << 8 | bits) as u16,
        }
    }

    fn ac(code: Code) -> Self {
        let run = u32::from(code.symbol >> 4);
        let size = u32::from(code.symbol & 15);
        let stride = match (run, size) {
            (0, 0) => END_OF_BLOCK + COEFFICIENT + code.length,
            (_, 1..=10) | (15, 0) => (run + 1) * COEFFICIENT + code.length + size,
            _ => INVALID_AC,
        };
        Self {
            code_bits: code.length,
            stride: stride as u16,
            alone: stride as u16,
        }
    }
}

/// Fills a table, whose length is a power of two, and returns how many of its entries begin with a
/// code.
///
/// What follows a symbol is looked up with the bits that are left, so its entries are a narrower
/// table's.
fn fill<T: Copy + Default>(
    table: &mut [T],
    symbols: &[SymbolStride],
    narrower: &[u16],
    entry: impl Fn(u16, &SymbolStride) -> T,
) -> usize {
    let width = table.len().ilog2();
    let mut filled = 0;
    for symbol in symbols
        .iter()
        .take_while(|symbol| symbol.code_bits <= width)
    {
        let entries = &mut table[filled..][..1 << (width - symbol.code_bits)];
        filled += entries.len();
        let bits_left = width.saturating_sub(u32::from(symbol.stride) & BITS);
        if bits_left == 0 || u32::from(symbol.stride) & FINISHED != 0 {
            entries.fill(entry(symbol.stride, symbol));
            continue;
        }
        // One run of entries for each value of the symbol.
        let followers = &narrower[1 << bits_left..2 << bits_left];
        for run in entries.chunks_exact_mut(followers.len()) {
            for (place, &follower) in run.iter_mut().zip(followers) {
                let both = symbol.stride + follower;
                let fits = both & !(END_OF_BLOCK as u16) <= FULL_BLOCK as u16;
                *place = entry(if fits { both } else { symbol.stride }, symbol);
            }
        }
    }
    table[filled..].fill(T::default());
    filled
}
