//! Huffman-decodes a few jobs at once, on any processor.
//!
//! A step must wait for the one before it in its own lane, but not for the other lanes'. This
//! trusts the index, and checks nothing. A wrong one gives wrong pixels and no worse.
#![expect(
    unsafe_code,
    reason = "bounds checks would add a quarter to a step's instructions"
)]

use fearless_simd::Level;

use super::bands::Job;
use super::step::{END, ESCAPE, IDLE, LANES, MOST_BLOCKS, STEPS_A_WORD, SymbolStep, for_each_lane};
use super::tables::{Machine, Tables};
use crate::decode::baseline::coefficients::Block;
use crate::decode::baseline::stream::word_at;
use crate::simd::dispatch::with_bit_instructions;

/// The most blocks to decode before transforming them.
pub(crate) const BAND_BLOCKS: usize = 1024;

/// One job that is being decoded.
#[derive(Clone, Copy)]
struct Lane {
    /// Below `STATES`, and either idle or no earlier than the job's first block.
    state: usize,
    /// In the stream, in bits.
    position: usize,
    /// Where place 0 would be, such that place `END` is the first after the job. The job's places
    /// and that one lie in the band.
    origin: *mut i16,
}

/// Runs the jobs into `band`, which must be zeroed and end with a spare block.
pub(crate) fn decode(
    level: Level,
    tables: &Tables,
    jobs: &[Job],
    stream: &[u8],
    band: &mut [Block],
) {
    with_bit_instructions!(huffman, level, run(tables, jobs, stream, band));
    // A lane that waits writes to the place after its job, where another job begins. So each job's
    // first coefficient is decoded again.
    for job in jobs {
        let word = word_at(stream, job.position as usize);
        band[job.first_block as usize].0[0] =
            tables.difference(END - 64 * job.blocks as usize, word);
    }
}

#[inline(always)]
fn run(tables: &Tables, jobs: &[Job], stream: &[u8], band: &mut [Block]) {
    let spare = band.len().checked_sub(1).expect("there is a spare block");
    let coefficients = band.as_mut_ptr().cast::<i16>();
    // Every job ends at the state `END`, however many blocks it has, so one test finds any lane's
    // end.
    let ending_at = |block: usize| coefficients.wrapping_add(64 * block).wrapping_sub(END);
    let idle = Lane {
        state: IDLE,
        position: 0,
        origin: ending_at(spare),
    };
    let mut waiting = jobs.iter().map(|job| {
        let blocks = job.blocks as usize;
        let end = job.first_block as usize + blocks;
        assert!(
            blocks <= MOST_BLOCKS && end <= spare,
            "a job lies in its band"
        );
        Lane {
            state: END - 64 * blocks,
            position: job.position as usize,
            origin: ending_at(end),
        }
    });
    let mut lanes = [idle; LANES].map(|idle| waiting.next().unwrap_or(idle));
    let mut unfinished = jobs.len();
    while unfinished > 0 {
        advance(tables.machine(), stream, &mut lanes);
        for lane in &mut lanes {
            if lane.state >= ESCAPE {
                lane.step_slowly(tables, stream);
            }
            if lane.state >= END {
                *lane = waiting.next().unwrap_or(idle);
                unfinished -= 1;
            }
        }
    }
}

/// Steps until a lane ends its job or escapes.
#[inline(always)]
fn advance(machine: &Machine, stream: &[u8], kept: &mut [Lane; LANES]) {
    // A copy, which the compiler can keep in registers.
    let mut lanes = *kept;
    loop {
        let mut words = [0; LANES];
        for_each_lane!(n => {
            // The lowest bit moves up as bits are consumed, and so counts them.
            words[n] = word_at(stream, lanes[n].position) | 1;
        });
        for _ in 0..STEPS_A_WORD {
            // Every lane's loads come before any store. A store's address is known late, and loads
            // that follow it wait for that: lane by lane, this takes a third longer.
            let mut steps = [&SymbolStep::STAY; LANES];
            for_each_lane!(n => {
                // SAFETY: a lane's state is below `STATES`.
                steps[n] = unsafe { machine.look_up(lanes[n].state, words[n]) };
            });
            let mut places = [[0; 2]; LANES];
            for_each_lane!(n => {
                places[n] = lanes[n].take(machine, steps[n]);
            });
            for_each_lane!(n => {
                let step = *steps[n];
                // SAFETY: the places are this lane's.
                unsafe { lanes[n].store(places[n], &step, words[n]) };
                words[n] = words[n].wrapping_shl(step.length.into());
            });
        }
        let mut must_stop = false;
        for_each_lane!(n => {
            lanes[n].position += words[n].trailing_zeros() as usize;
            must_stop |= lanes[n].state >= END;
        });
        if must_stop {
            *kept = lanes;
            return;
        }
    }
}

impl Lane {
    /// Moves on by one of this state's steps, and returns the places of its two values.
    #[inline(always)]
    fn take(&mut self, machine: &Machine, step: &SymbolStep) -> [usize; 2] {
        let first = self.state + usize::from(step.first_advance);
        self.state = step.after(self.state);
        // SAFETY: both are states that a step leads to.
        unsafe { [machine.place(first), machine.place(self.state)] }
    }

    /// # Safety
    ///
    /// The places must be from this lane's [`take`](Self::take), so that they lie in its job or
    /// right after it.
    #[inline(always)]
    unsafe fn store(&self, [first, last]: [usize; 2], step: &SymbolStep, word: u64) {
        // SAFETY: the caller's promise.
        unsafe {
            self.origin
                .wrapping_add(first)
                .write(step.first_value.into());
            self.origin.wrapping_add(last).write(step.value(word));
        }
    }

    /// Takes the symbol at which the lane escaped. An invalid one ends the job.
    #[inline(always)]
    fn step_slowly(&mut self, tables: &Tables, stream: &[u8]) {
        self.state -= ESCAPE;
        let word = word_at(stream, self.position);
        let Some(step) = tables.search(self.state, word) else {
            self.state = END;
            return;
        };
        let places = self.take(tables.machine(), &step);
        // SAFETY: the places are this lane's.
        unsafe { self.store(places, &step, word) };
        self.position += usize::from(step.length);
    }
}
