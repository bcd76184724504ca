//! Checks a whole scan and indexes it, reading many parts of it at once.
//!
//! Restart markers say where some parts begin, and the other starts are guessed. Huffman codes fall
//! into step by themselves: decoding from a wrong start soon reaches the start of a real MCU, and
//! is right from there on. A guessed chain is used only from an MCU that the chain before it has
//! also found.

mod chains;
mod lanes;
mod strides;

use fearless_simd::Level;

use self::chains::Chain;
pub(super) use self::strides::Strides;
use self::strides::{BITS, END_OF_BLOCK, FINISHED, FULL_BLOCK};
use super::stream::{Stream, word_at};
use super::{Coding, Index, IndexEntry, InvalidScan, McuLayout};
use crate::simd::dispatch::{with_bit_instructions, with_simd};

pub(super) fn index(
    level: Level,
    strides: &mut Strides,
    coding: &Coding,
    stream: &Stream,
) -> Result<Index, InvalidScan> {
    let Coding {
        layout,
        restart_interval,
        ..
    } = *coding;
    if stream.ends().len() != layout.mcus().div_ceil(restart_interval) {
        return Err(InvalidScan);
    }
    strides.build(coding);
    let walker = Walker {
        layout,
        strides,
        stream: stream.bytes(),
    };
    let mut chains =
        with_simd!(follow_chains, level, simd => chains::follow(simd, &walker, stream.ends()));
    let (intervals, guesses) = chains.split_at_mut(stream.ends().len());
    let first_guess = intervals.len();
    for (number, (known, &end)) in intervals.iter_mut().zip(stream.ends()).enumerate() {
        let mcus = restart_interval.min(layout.mcus() - number * restart_interval);
        // The guesses within an interval are a linked list, in the order of the stream.
        let guess = |number: Option<usize>| number.map(|number| &guesses[number - first_guess]);
        let following = std::iter::successors(guess(known.next), |chain| guess(chain.next));
        with_bit_instructions!(join_chains, level, walker.complete(known, following, mcus))?;
        // The last MCU must end in the interval's last byte.
        if known.entries[mcus].position.div_ceil(8) != end {
            return Err(InvalidScan);
        }
    }
    let mut entries = Vec::with_capacity(layout.segments());
    for row in 0..layout.rows() {
        for column in (0..layout.columns()).step_by(layout.segment_length()) {
            let mcu = row * layout.columns() + column;
            entries.push(intervals[mcu / restart_interval].entries[mcu % restart_interval]);
        }
    }
    Ok(Index::new(&entries))
}

/// Passes over MCUs, checking each symbol and keeping no AC coefficient.
struct Walker<'a> {
    layout: McuLayout,
    strides: &'a Strides,
    stream: &'a [u8],
}

impl Walker<'_> {
    /// Extends an interval's chain to at least `mcus`: with each guess from where they meet, and by
    /// walking where none is met.
    #[inline(always)]
    fn complete<'a>(
        &self,
        known: &mut Chain,
        guesses: impl Iterator<Item = &'a Chain>,
        mcus: usize,
    ) -> Result<(), InvalidScan> {
        let mut guesses = guesses.peekable();
        while known.entries.len() <= mcus {
            let end = known.end();
            match guesses.peek() {
                // The known chain has passed all that this guess found.
                Some(guess) if guess.end().position <= end.position => {
                    guesses.next();
                }
                Some(guess) if let Some(met) = guess.find(end.position) => {
                    append(&mut known.entries, end, &guess.entries[met..]);
                }
                _ => known.entries.push(self.pass_mcu(end)?),
            }
        }
        Ok(())
    }

    /// Returns the entry of the next MCU.
    #[inline(always)]
    fn pass_mcu(&self, mut entry: IndexEntry) -> Result<IndexEntry, InvalidScan> {
        let mut position = entry.position as usize;
        for component in self.layout.components_of_blocks() {
            let word = word_at(self.stream, position);
            let first = self.strides.look_up(self.strides.dc[component], word);
            let predictor = &mut entry.predictors[component];
            *predictor = predictor.wrapping_add(difference(first, word));

            let mut stride = first & 0xffff;
            while stride & FINISHED == 0 {
                position += (stride & BITS) as usize;
                stride &= !BITS;
                let next = self
                    .strides
                    .look_up(self.strides.ac[component], word_at(self.stream, position));
                // An entry covers several symbols, unless the block ends before the last of them.
                let fits = (stride + next) & (END_OF_BLOCK - 1) <= FULL_BLOCK;
                stride += if fits { next & 0xffff } else { next >> 16 };
            }
            if stride & !END_OF_BLOCK > FULL_BLOCK {
                return Err(InvalidScan);
            }
            position += (stride & BITS) as usize;
        }
        if position > 8 * self.stream.len() {
            return Err(InvalidScan);
        }
        Ok(IndexEntry {
            position: position as u32,
            ..entry
        })
    }
}

/// The value of the symbol at the top of `word`, given its entry in a DC table.
#[inline(always)]
fn difference(entry: u32, word: u64) -> i16 {
    let bits = (entry >> 16) & 31;
    let ones = (1u32 << ((entry >> 24) & 15)) - 1;
    let value = (word >> (64 - bits)) as u32 & ones;
    // A value whose first bit is zero is negative, and counts up from minus `ones`.
    if 2 * value < ones {
        value.wrapping_sub(ones) as i16
    } else {
        value as i16
    }
}

/// Appends a guess whose first entry is at the same place as `end`. It counted its predictors from
/// elsewhere.
#[inline(always)]
fn append(entries: &mut Vec<IndexEntry>, end: IndexEntry, guess: &[IndexEntry]) {
    let offsets = [0, 1, 2]
        .map(|component| end.predictors[component].wrapping_sub(guess[0].predictors[component]));
    entries.extend(guess[1..].iter().map(
        |&IndexEntry {
             position,
             predictors,
         }| IndexEntry {
            position,
            predictors:
                [0, 1, 2].map(|component| predictors[component].wrapping_add(offsets[component])),
        },
    ));
}
