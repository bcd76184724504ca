//! Turns a file's Huffman tables into lookup tables that decode up to two coefficients at a time.

use super::markers::Component;

/// How many bits of the stream one lookup sees.
const AC_BITS: u32 = 11;
const DC_BITS: u32 = 9;
/// The most bits that one lookup consumes, so that three of them, and a look at a fourth, fit in a refill.
const LONGEST_STEP: u32 = 15;

/// An advance that marks the end of a block. Runs of zeros cannot reach this far.
pub(super) const END_OF_BLOCK: u8 = 128;
/// An advance that marks a symbol as too long for the table, or invalid.
pub(super) const ESCAPE: u8 = 255;

/// A table as the file gives it: the number of codes of each length from 1 to 16, then their symbols.
#[derive(Clone, Copy, PartialEq)]
pub(crate) struct Huffman {
    pub counts: [u8; 16],
    /// Zeros follow those that are counted.
    symbols: [u8; 256],
}

#[derive(Clone, Copy)]
struct Code {
    bits: u32,
    length: u32,
    symbol: u8,
}

impl Huffman {
    pub fn read(body: &mut &[u8]) -> Option<Self> {
        let mut table = Self { counts: *body.split_off(..16)?.as_array()?, symbols: [0; 256] };
        let count = table.count();
        table.symbols.get_mut(..count)?.copy_from_slice(body.split_off(..count)?);
        // The codes must not use up all 16-bit patterns: a code of only ones is forbidden.
        let patterns = table.counts.iter().fold(0, |patterns, &count| 2 * patterns + u32::from(count));
        (patterns < 1 << 16).then_some(table)
    }

    pub fn symbols(&self) -> &[u8] {
        &self.symbols[..self.count()]
    }

    fn count(&self) -> usize {
        self.counts.iter().map(|&count| usize::from(count)).sum()
    }

    fn codes(&self) -> impl Iterator<Item = Code> {
        let Self { counts, symbols } = self;
        let lengths =
            (1..).zip(counts).flat_map(|(length, &count)| std::iter::repeat_n(length, count.into()));
        lengths.zip(symbols).scan(0, |pattern, (length, &symbol)| {
            let bits = *pattern >> (16 - length);
            *pattern += 1 << (16 - length);
            Some(Code { bits, length, symbol })
        })
    }
}

/// What the next bits of the stream mean: one symbol or two, with the values that follow them.
///
/// The last value need not fit in the bits that were looked up, only its sign: the rest is taken from
/// the stream. A step of one symbol describes it twice, so that both kinds run the same code.
#[derive(Clone, Copy)]
#[repr(C, align(8))]
pub(super) struct Step {
    /// How many bits the step consumes.
    pub length: u8,
    /// 64 less the length.
    shift: u8,
    /// How far along the zigzag the last coefficient lies.
    pub advance: u8,
    pub first_length: u8,
    pub first_advance: u8,
    pub first_value: i8,
    /// What to add to all of the step's bits to get the last value.
    bias: i16,
}

impl Step {
    const ESCAPE: Self = Self::single(0, ESCAPE, 0);

    const fn single(length: u8, advance: u8, bias: i16) -> Self {
        let shift = 64 - length;
        Self { length, shift, advance, first_length: length, first_advance: advance, first_value: 0, bias }
    }

    /// `None` for a symbol that 8-bit sequential JPEG does not have.
    #[inline(always)]
    fn of(class: Class, code: Code, is_positive: bool) -> Option<Self> {
        let (advance, size) = match (class, code.symbol >> 4, code.symbol & 15) {
            (Class::Dc, 0, size @ 0..=11) => (0, size),
            (Class::Ac, 0, 0) => (END_OF_BLOCK, 0),
            (Class::Ac, run, size @ 1..=10) | (Class::Ac, run @ 15, size @ 0) => (run + 1, size),
            _ => return None,
        };
        let lowest = if is_positive { 0 } else { 1 - (1 << size) };
        Some(Self::single(code.length as u8 + size, advance, (lowest - (code.bits << size) as i32) as i16))
    }

    /// The last value, given the stream from the start of the step.
    #[inline(always)]
    pub fn value(&self, bits: u64) -> i16 {
        (bits.wrapping_shr(self.shift.into()) as i16).wrapping_add(self.bias)
    }
}

#[derive(Clone, Copy, PartialEq)]
enum Class {
    Dc,
    Ac,
}

pub(super) struct Table<const SIZE: usize> {
    steps: [Step; SIZE],
    class: Class,
    /// For each length, the first 16-bit pattern that no code of that length or less begins.
    limits: [u16; 16],
    /// For each length, what to add to a code to get its place in `symbols`.
    offsets: [u8; 16],
    symbols: [u8; 256],
    /// What this was built from. Many files have the same tables as the one before.
    source: Vec<u8>,
}

pub(super) type DcTable = Table<{ 1 << DC_BITS }>;
pub(super) type AcTable = Table<{ 1 << AC_BITS }>;

impl<const SIZE: usize> Table<SIZE> {
    const BITS: u32 = SIZE.ilog2();

    fn new(class: Class) -> Self {
        let steps = [Step::ESCAPE; SIZE];
        Self { steps, class, limits: [0; 16], offsets: [0; 16], symbols: [0; 256], source: Vec::new() }
    }

    #[inline(always)]
    pub fn look_up(&self, bits: u64) -> &Step {
        &self.steps[(bits >> (64 - Self::BITS)) as usize]
    }

    /// Decodes one symbol of any length.
    #[inline(always)]
    pub fn search(&self, bits: u64) -> Option<Step> {
        let pattern = (bits >> 48) as u16;
        let shorter = self.limits.iter().map(|&limit| u32::from(pattern >= limit)).sum::<u32>();
        let (offset, length) = (self.offsets.get(shorter as usize)?, shorter + 1);
        let code = u32::from(pattern) >> (16 - length);
        let symbol = self.symbols[usize::from(offset.wrapping_add(code as u8))];
        Step::of(self.class, Code { bits: code, length, symbol }, (bits << length) >> 63 == 1)
    }

    fn build(&mut self, huffman: &Huffman) {
        let (counts, symbols) = (&huffman.counts, huffman.symbols());
        if self.source.split_first_chunk() == Some((counts, symbols)) {
            return;
        }
        self.source.clear();
        self.symbols[..symbols.len()].copy_from_slice(symbols);
        let (mut code, mut place) = (0u32, 0u32);
        for (shorter, &count) in counts.iter().enumerate() {
            self.offsets[shorter] = place.wrapping_sub(code) as u8;
            (code, place) = (code + u32::from(count), place + u32::from(count));
            self.limits[shorter] = (code << (15 - shorter)) as u16;
            code *= 2;
        }
        self.fill(huffman);
        self.source.extend(counts.iter().chain(symbols));
    }

    fn fill(&mut self, huffman: &Huffman) {
        // Each short symbol with each sign: the bits that tell it, and its step.
        let mut singles = Vec::with_capacity(128);
        for code in huffman.codes().take_while(|code| code.length <= Self::BITS) {
            let signed = u32::from(code.symbol & 15 != 0);
            for sign in 0..=signed {
                let (bits, length) = (code.bits << signed | sign, code.length + signed);
                let step = Step::of(self.class, code, sign == 1);
                singles.extend(step.filter(|_| length <= Self::BITS).map(|step| (bits, length, step)));
            }
        }
        singles.retain(|(.., step)| u32::from(step.length) <= LONGEST_STEP);
        singles.sort_by_key(|&(_, length, _)| length);
        self.steps.fill(Step::ESCAPE);
        for &(bits, length, step) in &singles {
            self.starting_with(bits, length).fill(step);
        }
        if self.class == Class::Dc {
            return;
        }
        for &(bits, length, first) in &singles {
            let first_length = u32::from(first.length);
            if first.advance == END_OF_BLOCK || first_length >= Self::BITS {
                continue;
            }
            for prefix in bits << (first_length - length)..(bits + 1) << (first_length - length) {
                let Ok(first_value) = i8::try_from((prefix as i16).wrapping_add(first.bias)) else {
                    continue;
                };
                for &(bits, length, second) in
                    singles.iter().take_while(|it| first_length + it.1 <= Self::BITS)
                {
                    let total = first.length + second.length;
                    if u32::from(total) <= LONGEST_STEP {
                        let bias = second.bias.wrapping_sub((prefix << second.length) as i16);
                        let both = Step::single(total, first.advance + second.advance, bias);
                        let step = Step {
                            first_length: first.length,
                            first_advance: first.advance,
                            first_value,
                            ..both
                        };
                        self.starting_with(prefix << length | bits, first_length + length).fill(step);
                    }
                }
            }
        }
    }

    fn starting_with(&mut self, bits: u32, length: u32) -> &mut [Step] {
        let spare = Self::BITS - length;
        &mut self.steps[(bits as usize) << spare..][..1 << spare]
    }
}

/// A pair of tables for each component.
pub(super) struct Tables {
    dc: Vec<DcTable>,
    ac: Vec<AcTable>,
}

impl Default for Tables {
    fn default() -> Self {
        Self {
            dc: (0..3).map(|_| Table::new(Class::Dc)).collect(),
            ac: (0..3).map(|_| Table::new(Class::Ac)).collect(),
        }
    }
}

impl Tables {
    /// Components with the same table share it, which spares the cache.
    pub fn build(&mut self, components: &[Component]) -> [(&DcTable, &AcTable); 3] {
        let mut slots = [(0, 0); 3];
        for (slot, Component { dc, ac, .. }) in slots.iter_mut().zip(components) {
            slot.0 = components.iter().take_while(|other| other.dc != *dc).count();
            slot.1 = components.iter().take_while(|other| other.ac != *ac).count();
            self.dc[slot.0].build(dc);
            self.ac[slot.1].build(ac);
        }
        slots.map(|(dc, ac)| (&self.dc[dc], &self.ac[ac]))
    }
}
