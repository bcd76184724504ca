//! What each kind of scan adds to a block.

use std::ops::Range;

use super::bits::Bits;
use super::frame::Block;
use crate::decode::baseline::Search;

/// With a size of zero, this run is 16 zeros. A shorter one ends the block.
const LONGEST_RUN: u8 = 15;

/// The coefficients that a scan has, and the lowest bit that it has of them.
pub(super) struct Band {
    pub coefficients: Range<usize>,
    pub shift: u8,
}

pub(super) fn first_dc(bits: &mut Bits, table: &Search, shift: u8, predictor: &mut i16, block: &mut Block) {
    let size = bits.symbol(table);
    *predictor = predictor.wrapping_add(bits.signed(size));
    block[0] = *predictor << shift;
}

pub(super) fn refine_dc(bits: &mut Bits, shift: u8, block: &mut Block) {
    block[0] |= i16::from(bits.is_set()) << shift;
}

/// Returns the run of the symbol that ended the block early, if one did.
pub(super) fn first_ac(bits: &mut Bits, table: &Search, band: &Band, block: &mut Block) -> Option<u8> {
    let mut k = band.coefficients.start.max(1);
    while k < band.coefficients.end {
        let (run, size) = run_and_size(bits, table);
        if size == 0 && run < LONGEST_RUN {
            return Some(run);
        }
        k += usize::from(run);
        if size > 0 {
            let value = bits.signed(size) << band.shift;
            put(bits, band, block, k, value);
        }
        k += 1;
    }
    None
}

/// How many more blocks have no new coefficient, after the one that `run` ended.
pub(super) fn blocks_ended(bits: &mut Bits, run: u8) -> u16 {
    (1 << run) + bits.unsigned(run) - 1
}

/// `ended` counts the coming blocks that have no new coefficient.
pub(super) fn refine_ac(bits: &mut Bits, table: &Search, band: &Band, ended: &mut u16, block: &mut Block) {
    let (mut k, bit) = (band.coefficients.start, 1 << band.shift);
    if *ended > 0 {
        *ended -= 1;
        refine_past_zeros(bits, band, block, k, u8::MAX);
        return;
    }
    while k < band.coefficients.end {
        let (run, size) = run_and_size(bits, table);
        if size == 0 && run < LONGEST_RUN {
            *ended = blocks_ended(bits, run);
            refine_past_zeros(bits, band, block, k, u8::MAX);
            return;
        }
        if size > 1 {
            bits.note_corruption();
        }
        let new = (size > 0).then(|| if bits.is_set() { bit } else { -bit });
        k = refine_past_zeros(bits, band, block, k, run);
        if let Some(value) = new {
            put(bits, band, block, k, value);
        }
        k += 1;
    }
}

/// Adds a bit to each coefficient from `k` on that is not zero, and returns the place of the first zero after `zeros`.
fn refine_past_zeros(bits: &mut Bits, band: &Band, block: &mut Block, mut k: usize, mut zeros: u8) -> usize {
    let bit = 1 << band.shift;
    while k < band.coefficients.end {
        match block[k] {
            0 if zeros == 0 => break,
            0 => zeros -= 1,
            value => {
                if bits.is_set() && value & bit == 0 {
                    block[k] = value.wrapping_add(value.signum() * bit);
                }
            }
        }
        k += 1;
    }
    k
}

fn run_and_size(bits: &mut Bits, table: &Search) -> (u8, u8) {
    let symbol = bits.symbol(table);
    (symbol >> 4, symbol & 15)
}

/// A run that overshoots the block lands on its last coefficient.
fn put(bits: &mut Bits, band: &Band, block: &mut Block, k: usize, value: i16) {
    if k >= band.coefficients.end {
        bits.note_corruption();
    }
    block[k.min(63)] = value;
}
