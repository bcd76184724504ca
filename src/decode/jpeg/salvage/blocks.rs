//! What each kind of scan adds to a block.
//!
//! A progressive file sends a band of coefficients first without their low bits, and then refines
//! them a bit at a time. A sequential file is the first DC and AC scans in one, with every bit.

use std::ops::Range;

use super::bits::BitReader;
use super::frame::ZigzagBlock;
use crate::decode::baseline::CodeSearch;
use crate::decode::metadata::jpeg_headers::nibbles;

/// With a size of zero, this run is 16 zeros, and a shorter one ends the block.
const LONGEST_RUN: u8 = 15;
/// More zeros than a block has.
const ALL_ZEROS: u8 = u8::MAX;

/// The coefficients that a scan has, and the lowest bit that it has of them.
pub(super) struct SpectralBand {
    pub coefficients: Range<usize>,
    pub shift: u8,
}

pub(super) fn first_dc(
    bits: &mut BitReader,
    table: &CodeSearch,
    shift: u8,
    predictor: &mut i16,
    block: &mut ZigzagBlock,
) {
    let size = bits.read_symbol(table);
    *predictor = predictor.wrapping_add(bits.read_signed(size));
    block[0] = *predictor << shift;
}

pub(super) fn refine_dc(bits: &mut BitReader, shift: u8, block: &mut ZigzagBlock) {
    block[0] |= i16::from(bits.read_bit()) << shift;
}

/// Returns the run of the symbol that ended the block early, if one did.
pub(super) fn first_ac(
    bits: &mut BitReader,
    table: &CodeSearch,
    band: &SpectralBand,
    block: &mut ZigzagBlock,
) -> Option<u8> {
    let mut k = band.coefficients.start.max(1);
    while k < band.coefficients.end {
        // A symbol is a run of zeros, and the size of the value that follows them.
        let (run, size) = nibbles(bits.read_symbol(table));
        if size == 0 && run < LONGEST_RUN {
            return Some(run);
        }
        k += usize::from(run);
        if size > 0 {
            let value = bits.read_signed(size) << band.shift;
            put(bits, band, block, k, value);
        }
        k += 1;
    }
    None
}

/// Reads how many more blocks have no new coefficient, after one that a symbol of `run` ended.
pub(super) fn read_empty_blocks(bits: &mut BitReader, run: u8) -> u16 {
    (1 << run) + bits.read_unsigned(run) - 1
}

/// `empty_blocks` counts the coming blocks that have no new coefficient. They are still refined.
pub(super) fn refine_ac(
    bits: &mut BitReader,
    table: &CodeSearch,
    band: &SpectralBand,
    empty_blocks: &mut u16,
    block: &mut ZigzagBlock,
) {
    let mut k = band.coefficients.start;
    if *empty_blocks > 0 {
        *empty_blocks -= 1;
        refine_past_zeros(bits, band, block, k, ALL_ZEROS);
        return;
    }
    while k < band.coefficients.end {
        let (run, size) = nibbles(bits.read_symbol(table));
        if size == 0 && run < LONGEST_RUN {
            *empty_blocks = read_empty_blocks(bits, run);
            refine_past_zeros(bits, band, block, k, ALL_ZEROS);
            return;
        }
        // A coefficient that is new in this scan has only this scan's bit.
        if size > 1 {
            bits.note_corruption();
        }
        // Its sign comes before the bits that refine the coefficients on the way to it.
        let is_positive = if size > 0 {
            Some(bits.read_bit())
        } else {
            None
        };
        k = refine_past_zeros(bits, band, block, k, run);
        if let Some(is_positive) = is_positive {
            let bit = 1 << band.shift;
            put(bits, band, block, k, if is_positive { bit } else { -bit });
        }
        k += 1;
    }
}

/// Passes `zeros` coefficients that are zero, from `k` on, and adds a bit to each of the others on
/// the way. Returns the place of the next zero.
fn refine_past_zeros(
    bits: &mut BitReader,
    band: &SpectralBand,
    block: &mut ZigzagBlock,
    mut k: usize,
    mut zeros: u8,
) -> usize {
    let bit = 1 << band.shift;
    while k < band.coefficients.end {
        match block[k] {
            0 if zeros == 0 => break,
            0 => zeros -= 1,
            value => {
                let is_set = bits.read_bit();
                if is_set && value & bit == 0 {
                    block[k] = value.wrapping_add(value.signum() * bit);
                }
            }
        }
        k += 1;
    }
    k
}

/// Sets a coefficient. A run that overshoots the block lands on its last one, as in libjpeg.
fn put(bits: &mut BitReader, band: &SpectralBand, block: &mut ZigzagBlock, k: usize, value: i16) {
    if k >= band.coefficients.end {
        bits.note_corruption();
    }
    block[k.min(63)] = value;
}
