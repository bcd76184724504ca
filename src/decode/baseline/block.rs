//! Huffman-decodes one block, or two at once.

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
#[derive(Clone, Copy)]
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

/// A block that is being read.
struct Open<'a, S> {
    bits: &'a mut Bits,
    sink: S,
    /// How far along the zigzag it has come.
    k: usize,
}

impl BlockReader<'_> {
    /// Reads a block at each of one or two places in the stream.
    #[inline(always)]
    pub fn read<const N: usize>(
        self,
        bits: &mut [Bits; N],
        predictors: &mut [i16; N],
        sinks: [impl Sink; N],
    ) -> Result<(), Doubtful> {
        let mut sinks = sinks.into_iter();
        match (&mut bits[..], &mut predictors[..], sinks.next(), sinks.next()) {
            ([bits], [dc], Some(sink), _) => self.close(self.open(bits, dc, sink)?, *dc),
            ([bits_a, bits_b], [dc_a, dc_b], Some(sink_a), Some(sink_b)) => {
                let (mut a, mut b) = (self.open(bits_a, dc_a, sink_a)?, self.open(bits_b, dc_b, sink_b)?);
                // A step must wait for the one before it in its block, but not for the other block's.
                while a.k < LAST && b.k < LAST {
                    while self.step(&mut a, true)?
                        && self.step(&mut b, true)?
                        && self.step(&mut a, false)?
                        && self.step(&mut b, false)?
                        && self.step(&mut a, false)?
                        && self.step(&mut b, false)?
                    {}
                }
                self.close(a, *dc_a)?;
                self.close(b, *dc_b)
            }
            _ => unreachable!("more than two would not fit in the registers"),
        }
    }

    /// Adds the block's DC difference to `predictor`.
    #[inline(always)]
    fn open<'b, S>(self, bits: &'b mut Bits, predictor: &mut i16, sink: S) -> Result<Open<'b, S>, Doubtful> {
        let step = self.dc.look_up(bits.word);
        bits.refill(self.bytes);
        let (difference, length) = if step.advance == ESCAPE {
            std::hint::cold_path();
            let step = self.dc.search(bits.word).ok_or(Doubtful)?;
            (step.value(bits.word), step.length)
        } else {
            (step.value(bits.word), step.length)
        };
        bits.consume(length);
        *predictor = predictor.wrapping_add(difference);
        Ok(Open { bits, sink, k: 0 })
    }

    /// Reads the rest of the block.
    #[inline(always)]
    fn close(self, mut block: Open<impl Sink>, dc: i16) -> Result<(), Doubtful> {
        while block.k < LAST {
            while self.step(&mut block, true)?
                && self.step(&mut block, false)?
                && self.step(&mut block, false)?
            {}
        }
        block.sink.put(0, dc);
        Ok(())
    }

    /// Takes up to two coefficients. Every third step must refill, and so must the one after a `false`.
    #[inline(always)]
    fn step(self, block: &mut Open<impl Sink>, refills: bool) -> Result<bool, Doubtful> {
        let Open { bits, sink, k } = block;
        // Looking up before the refill keeps the two loads side by side.
        let step = self.ac.look_up(bits.word);
        if refills {
            bits.refill(self.bytes);
        }
        sink.put(*k + usize::from(step.first_advance), step.first_value.into());
        *k += usize::from(step.advance);
        sink.put(*k, step.value(bits.word));
        if *k >= LAST {
            return self.settle(step, block).map(|()| false);
        }
        bits.consume(step.length);
        Ok(true)
    }

    /// Finishes a step that reached the block's end, or met a symbol too long for the table.
    #[inline(always)]
    fn settle(self, step: &Step, Open { bits, sink, k }: &mut Open<impl Sink>) -> Result<(), Doubtful> {
        let length;
        let before = *k - usize::from(step.advance);
        (length, *k) = if step.advance == ESCAPE {
            std::hint::cold_path();
            bits.refill(self.bytes);
            let step = self.ac.search(bits.word).ok_or(Doubtful)?;
            let k = before + usize::from(step.advance);
            sink.put(k, step.value(bits.word));
            (step.length, k)
        } else {
            // If the first symbol filled the block, the second was really the start of the next block.
            let first = before + usize::from(step.first_advance);
            std::hint::select_unpredictable(first >= LAST, (step.first_length, first), (step.length, *k))
        };
        bits.consume(length);
        if (LAST + 1..END_OF_BLOCK.into()).contains(k) { Err(Doubtful) } else { Ok(()) }
    }
}
