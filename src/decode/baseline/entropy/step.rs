//! What the next bits of the stream mean, and lookup tables of that.
//!
//! A *state* is 64 times a block's number plus the next coefficient along its zigzag. A step moves
//! it on by the same arithmetic whatever the symbols are, so decoding needs no branch that depends
//! on the data.

use crate::decode::baseline::headers::huffman::{Code, Huffman};

/// The most blocks that are decoded in one go. No segment has more.
pub(super) const MOST_BLOCKS: usize = 32;

/// The state of a lane with nothing to do. The states of block 0 lead nowhere.
pub(super) const IDLE: usize = 0;
/// The state after the last block. A run that overshoots that block ends a little further.
pub(super) const END: usize = 64 * (1 + MOST_BLOCKS);
/// Added to the state at a symbol that is too long for the table, or invalid. Past `END`, no state
/// moves.
pub(super) const ESCAPE: usize = END + 64;
pub(super) const STATES: usize = ESCAPE + END;

/// How many steps are taken from one word of 57 bits.
pub(super) const STEPS_A_WORD: usize = 3;
const LONGEST_STEP: u32 = 57 / STEPS_A_WORD as u32;

/// The first of two symbols moves at most this far, so it cannot fill a block that has more left
/// than that. If it did, the second would really be the start of the next block.
pub(super) const LONGEST_FIRST_ADVANCE: usize = 4;

/// How many parts of the stream are decoded side by side. More would not fit in the registers.
pub(super) const LANES: usize = 4;

/// Runs `$body` for each lane. The compiler would leave a loop as it is, and the lanes in memory.
macro_rules! for_each_lane {
    ($lane:ident => $body:block) => {
        for_each_lane!(@ $lane, $body, 0 1 2 3)
    };
    (@ $lane:ident, $body:block, $($number:literal)*) => {{
        const { assert!(LANES == [$($number),*].len()) };
        $({
            let $lane = $number;
            $body
        })*
    }};
}
pub(super) use for_each_lane;

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Class {
    Dc,
    Ac,
}

/// One symbol or two, with the values that follow them.
///
/// The last value need not fit in the bits that were looked up, only its sign: the rest is taken
/// from the stream. A step of one symbol first writes a zero in the next place, so that both kinds
/// run the same code.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(crate) struct SymbolStep {
    advance: u16,
    /// How many bits the step consumes.
    pub length: u8,
    /// Rounds the state down at the end of a block, whose advance is 64.
    mask: i8,
    pub first_advance: u8,
    pub first_value: i8,
    /// What to add to all of the step's bits to get the last value.
    bias: i16,
}

impl SymbolStep {
    /// Consumes nothing, and changes no state.
    pub const STAY: Self = Self {
        advance: 0,
        length: 0,
        mask: !0,
        first_advance: 0,
        first_value: 0,
        bias: 0,
    };
    /// Leaves `END`, whose place is the last coefficient's, for a state where it is harmless to
    /// stay.
    pub const LEAVE: Self = Self {
        advance: 1,
        first_advance: 1,
        ..Self::STAY
    };
    /// Leaves the symbol to the slow search.
    const ESCAPE: Self = Self {
        advance: ESCAPE as u16,
        first_advance: 1,
        ..Self::STAY
    };

    /// `None` for a symbol that 8-bit sequential JPEG does not have.
    #[inline(always)]
    pub(super) fn of(class: Class, code: Code, is_positive: bool) -> Option<Self> {
        // A symbol is a run of zeros, and the number of bits in the value that follows them.
        let run = code.symbol >> 4;
        let size = code.symbol & 15;
        let (advance, mask) = match (class, run, size) {
            (Class::Dc, 0, 0..=11) => (1, !0),
            // The end of a block.
            (Class::Ac, 0, 0) => (64, !63),
            (Class::Ac, _, 1..=10) | (Class::Ac, 15, 0) => (run + 1, !0),
            _ => return None,
        };
        // The bias takes the code off the step's bits, and moves a negative value into its range.
        let lowest = if is_positive { 0 } else { 1 - (1 << size) };
        let bias = (lowest - (code.bits << size) as i32) as i16;
        let length = code.length as u8 + size;
        Some(Self {
            advance: advance.into(),
            length,
            mask,
            first_advance: 1,
            first_value: 0,
            bias,
        })
    }

    /// The state after the step.
    #[inline(always)]
    pub fn after(&self, state: usize) -> usize {
        (state + usize::from(self.advance)) & self.mask as usize
    }

    /// The last value, given the stream from the start of the step.
    #[inline(always)]
    pub fn value(&self, word: u64) -> i16 {
        // A shift wraps at 64, so this one leaves the top `length` bits.
        let bits = word.wrapping_shr(u32::from(self.length).wrapping_neg());
        (bits as i16).wrapping_add(self.bias)
    }

    pub fn escapes(&self) -> bool {
        self.length == 0
    }

    /// The DC difference, of a step that begins a block.
    #[inline(always)]
    pub fn difference(&self, word: u64) -> i16 {
        std::hint::select_unpredictable(
            self.advance == 1,
            self.value(word),
            self.first_value.into(),
        )
    }
}

/// A symbol with one sign of its value: the bits that tell as much, and its step.
#[derive(Clone, Copy)]
pub(super) struct Single {
    bits: u32,
    length: u32,
    step: SymbolStep,
}

/// The singles that at most `most_bits` tell, the shortest first.
pub(super) fn singles(huffman: &Huffman, class: Class, most_bits: u32) -> Vec<Single> {
    let mut singles = Vec::with_capacity(128);
    for code in huffman.codes().take_while(|code| code.length <= most_bits) {
        // The first bit of a value is its sign. A symbol without a value has none.
        let signed = u32::from(code.symbol & 15 != 0);
        for sign in 0..=signed {
            if let Some(step) = SymbolStep::of(class, code, sign == 1)
                && u32::from(step.length) <= LONGEST_STEP
            {
                singles.push(Single {
                    bits: code.bits << signed | sign,
                    length: code.length + signed,
                    step,
                });
            }
        }
    }
    singles.sort_by_key(|single| single.length);
    singles
}

/// Fills a table, whose length is a power of two, with each of `firsts` and what fits after it of
/// `seconds`.
pub(super) fn fill(table: &mut [SymbolStep], firsts: &[Single], seconds: &[Single]) {
    let table_bits = table.len().ilog2();
    table.fill(SymbolStep::ESCAPE);
    for &Single {
        bits,
        length,
        step: first,
    } in firsts.iter().take_while(|first| first.length <= table_bits)
    {
        starting_with(table, bits, length).fill(first);
        let first_length = u32::from(first.length);
        if usize::from(first.advance) > LONGEST_FIRST_ADVANCE || first_length >= table_bits {
            continue;
        }
        // The first symbol's value is stored in the step, so each of its values has entries of its
        // own.
        let value_bits = first_length - length;
        for prefix in bits << value_bits..(bits + 1) << value_bits {
            let Ok(first_value) = i8::try_from((prefix as i16).wrapping_add(first.bias)) else {
                continue;
            };
            let rest = starting_with(table, prefix, first_length);
            for second in seconds
                .iter()
                .take_while(|second| first_length + second.length <= table_bits)
            {
                let both = SymbolStep {
                    advance: first.advance + second.step.advance,
                    length: first.length + second.step.length,
                    mask: second.step.mask,
                    first_advance: first.advance as u8,
                    first_value,
                    bias: second
                        .step
                        .bias
                        .wrapping_sub((prefix << second.step.length) as i16),
                };
                if u32::from(both.length) <= LONGEST_STEP {
                    starting_with(rest, second.bits, second.length).fill(both);
                }
            }
        }
    }
}

/// The entries whose first `length` bits are `bits`.
fn starting_with(table: &mut [SymbolStep], bits: u32, length: u32) -> &mut [SymbolStep] {
    let count = table.len() >> length;
    &mut table[bits as usize * count..][..count]
}
