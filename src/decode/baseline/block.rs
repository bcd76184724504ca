//! Huffman-decodes one block.

use super::Doubtful;
use super::coefficients::{Block, PLACES};
use super::stream::Bits;
use super::tables::{AcTable, DcTable, END_OF_BLOCK, ESCAPE, Step};

const LAST: usize = 63;

/// Where a block's coefficients go.
pub(super) trait Sink {
    /// `k` counts along the zigzag. Past the end of the block, it overwrites the DC coefficient.
    fn put(&mut self, k: usize, value: i16);
}

impl Sink for &mut Block {
    #[inline(always)]
    fn put(&mut self, k: usize, value: i16) {
        self.0[usize::from(PLACES[k] % 64)] = value;
    }
}

/// For a block that is only read to find the next one.
pub(super) struct Discard;

impl Sink for Discard {
    #[inline(always)]
    fn put(&mut self, _: usize, _: i16) {}
}

#[derive(Clone, Copy)]
pub(super) struct BlockReader<'a> {
    pub bytes: &'a [u8],
    pub dc: &'a DcTable,
    pub ac: &'a AcTable,
}

impl<'a> BlockReader<'a> {
    #[inline(always)]
    pub fn read(self, bits: &mut Bits, predictor: &mut i16, mut sink: impl Sink) -> Result<(), Doubtful> {
        *predictor = predictor.wrapping_add(self.dc_difference(bits)?);
        self.read_ac(bits, 0, &mut sink)?;
        sink.put(0, *predictor);
        Ok(())
    }

    #[inline(always)]
    fn dc_difference(self, bits: &mut Bits) -> Result<i16, Doubtful> {
        let step = self.dc.look_up(bits.word);
        bits.refill(self.bytes);
        let (value, length) = if step.advance == ESCAPE {
            std::hint::cold_path();
            let step = self.dc.search(bits.word).ok_or(Doubtful)?;
            (step.value(bits.word), step.length)
        } else {
            (step.value(bits.word), step.length)
        };
        bits.consume(length);
        Ok(value)
    }

    #[inline(always)]
    fn read_ac(self, bits: &mut Bits, mut k: usize, sink: &mut impl Sink) -> Result<(), Doubtful> {
        while k < LAST {
            let last = loop {
                // Looking up before the refill keeps the two loads side by side.
                let step = self.ac.look_up(bits.word);
                bits.refill(self.bytes);
                if !take(step, bits, &mut k, sink) {
                    break step;
                }
                let step = self.ac.look_up(bits.word);
                if !take(step, bits, &mut k, sink) {
                    break step;
                }
                let step = self.ac.look_up(bits.word);
                if !take(step, bits, &mut k, sink) {
                    break step;
                }
            };
            k = self.finish(last, bits, k, sink)?;
        }
        Ok(())
    }

    #[inline(always)]
    fn finish(self, step: &Step, bits: &mut Bits, k: usize, sink: &mut impl Sink) -> Result<usize, Doubtful> {
        let before = k - usize::from(step.advance);
        let (length, k) = if step.advance == ESCAPE {
            std::hint::cold_path();
            bits.refill(self.bytes);
            let step = self.ac.search(bits.word).ok_or(Doubtful)?;
            let k = before + usize::from(step.advance);
            sink.put(k, step.value(bits.word));
            (step.length, k)
        } else {
            // If the first symbol filled the block, the second was really the start of the next block.
            let first = before + usize::from(step.first_advance);
            std::hint::select_unpredictable(first >= LAST, (step.first_length, first), (step.length, k))
        };
        bits.consume(length);
        if (LAST + 1..END_OF_BLOCK.into()).contains(&k) { Err(Doubtful) } else { Ok(k) }
    }
}

#[inline(always)]
fn take(step: &Step, bits: &mut Bits, k: &mut usize, sink: &mut impl Sink) -> bool {
    sink.put(*k + usize::from(step.first_advance), step.first_value.into());
    *k += usize::from(step.advance);
    sink.put(*k, step.value(bits.word));
    if *k >= LAST {
        return false;
    }
    bits.consume(step.length);
    true
}
