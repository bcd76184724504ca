//! Walks along a few chains of MCUs at once, checking each symbol and keeping no AC coefficient.

use fearless_simd::Level;

use super::step::{END, ESCAPE, IDLE, LANES, MOST_BLOCKS, STATES, STEPS_A_WORD, for_each_lane};
use super::stream::word_at;
use super::tables::{Machine, Tables};
use super::{Entry, Layout};
use crate::runtime::named::with_bit_instructions;

/// MCUs that follow one another in the stream, if the first one really starts where it is taken to.
pub(super) struct Chain {
    /// The start of each MCU, and the end of the last. Never empty.
    pub entries: Vec<Entry>,
    /// The chain is complete with this many MCUs, or when it has reached this position.
    pub most_mcus: usize,
    pub until: usize,
    /// Whether the start is a guess. Then an error only means that it was wrong, and the chain starts anew.
    pub is_guess: bool,
}

impl Chain {
    pub fn end(&self) -> Entry {
        *self.entries.last().expect("a chain has a start")
    }

    pub fn mcus(&self) -> usize {
        self.entries.len() - 1
    }

    fn has_arrived(&self) -> bool {
        self.end().position as usize >= self.until
    }
}

/// For each lane and state, the low bits of the position at which the lane was last in that state.
/// `MOST_BLOCKS` blocks have fewer than 2¹⁶ bits.
pub(super) type Marks = [[u16; STATES]; LANES];

#[derive(Clone, Copy)]
struct Lane {
    /// Below `STATES`.
    state: usize,
    /// In the stream, in bits.
    position: usize,
    /// The state in which its present batch of MCUs began.
    first_state: usize,
    chain: usize,
}

pub(super) struct Walker<'a> {
    pub level: Level,
    pub layout: Layout,
    pub stream: &'a [u8],
    pub tables: &'a Tables,
    pub marks: &'a mut Marks,
}

impl Walker<'_> {
    /// How many MCUs a lane takes before they are added to its chain.
    pub fn batch_mcus(&self) -> usize {
        MOST_BLOCKS / self.layout.mcu_blocks()
    }

    /// Adds at least one MCU to each chain, and goes on until it is complete or meets an error.
    pub fn extend(&mut self, chains: &mut [Chain]) {
        if chains.len() == 1 {
            with_bit_instructions!(one_chain, self.level, self.run::<1>(chains));
        } else {
            with_bit_instructions!(many_chains, self.level, self.run::<LANES>(chains));
        }
    }

    #[inline(always)]
    fn run<const N: usize>(&mut self, chains: &mut [Chain]) {
        let idle = Lane { state: IDLE, position: 0, first_state: IDLE, chain: 0 };
        let (mut waiting, mut unfinished) = (0..chains.len(), chains.len());
        let mut lanes = [idle; N];
        for (number, lane) in lanes.iter_mut().enumerate() {
            *lane = waiting.next().map_or(idle, |chain| self.begin_batch(number, chains, chain));
        }
        while unfinished > 0 {
            advance(self.tables.machine(), self.stream, &mut lanes, self.marks);
            for (number, lane) in lanes.iter_mut().enumerate() {
                if lane.state >= ESCAPE {
                    self.step_slowly(number, lane);
                }
                if lane.state < END {
                    continue;
                }
                let goes_on = self.end_batch(number, *lane, &mut chains[lane.chain]);
                unfinished -= usize::from(!goes_on);
                let next = if goes_on { Some(lane.chain) } else { waiting.next() };
                *lane = next.map_or(idle, |chain| self.begin_batch(number, chains, chain));
            }
        }
    }

    #[inline(always)]
    fn begin_batch(&mut self, lane: usize, chains: &[Chain], number: usize) -> Lane {
        let chain = &chains[number];
        let mcus = self.batch_mcus().min(chain.most_mcus - chain.mcus());
        let (state, position) = (END - 64 * mcus * self.layout.mcu_blocks(), chain.end().position as usize);
        // A block's start keeps this mark if a run of zeros overshoots the block before it.
        for block in 1..=MOST_BLOCKS {
            self.marks[lane][64 * (block + 1)] = position as u16;
        }
        Lane { state, position, first_state: state, chain: number }
    }

    /// Takes the symbol at which the lane escaped. An invalid one ends the batch.
    #[inline(always)]
    fn step_slowly(&mut self, number: usize, lane: &mut Lane) {
        let state = lane.state - ESCAPE;
        match self.tables.search(state, word_at(self.stream, lane.position)) {
            Some(step) => {
                (lane.state, lane.position) = (step.after(state), lane.position + usize::from(step.length));
                self.marks[number][lane.state] = lane.position as u16;
            }
            None => (lane.state, lane.position) = (END, lane.position + 1),
        }
    }

    /// Returns whether the chain needs another batch.
    #[inline(always)]
    fn end_batch(&self, number: usize, lane: Lane, chain: &mut Chain) -> bool {
        let is_sound = self.add_mcus(&self.marks[number], lane.first_state, chain).is_some();
        if !is_sound && !chain.has_arrived() {
            let Some(position) = u32::try_from(lane.position).ok().filter(|_| chain.is_guess) else {
                return false;
            };
            chain.entries.clear();
            chain.entries.push(Entry { position, predictors: [0; 3] });
        }
        !chain.has_arrived() && chain.mcus() < chain.most_mcus
    }

    /// Adds the MCUs of a batch, up to the first error.
    #[inline(always)]
    fn add_mcus(&self, marks: &[u16; STATES], mut state: usize, chain: &mut Chain) -> Option<()> {
        let (mut entry, luma_blocks) = (chain.end(), self.layout.across * self.layout.down);
        let (start, [mut y, mut cb, mut cr]) = (entry.position, entry.predictors);
        while state < END {
            for _ in 0..luma_blocks {
                y = y.wrapping_add(self.pass_block(marks, start, &mut state, &mut entry.position)?);
            }
            if self.layout.components > 1 {
                cb = cb.wrapping_add(self.pass_block(marks, start, &mut state, &mut entry.position)?);
                cr = cr.wrapping_add(self.pass_block(marks, start, &mut state, &mut entry.position)?);
            }
            chain.entries.push(Entry { predictors: [y, cb, cr], ..entry });
        }
        Some(())
    }

    /// Moves on to the next block of a batch that began at `start`, and returns this one's DC difference.
    #[inline(always)]
    fn pass_block(
        &self,
        marks: &[u16; STATES],
        start: u32,
        state: &mut usize,
        position: &mut u32,
    ) -> Option<i16> {
        let difference = self.tables.difference(*state, word_at(self.stream, *position as usize));
        *state += 64;
        let bits = marks[*state].wrapping_sub(start as u16);
        *position = start.checked_add(bits.into())?;
        (bits > 0).then_some(difference)
    }
}

/// Steps until a lane ends its batch or escapes.
#[inline(always)]
#[expect(unsafe_code, reason = "bounds checks would add a quarter to a step's instructions")]
fn advance<const N: usize>(machine: &Machine, stream: &[u8], kept: &mut [Lane; N], marks: &mut Marks) {
    let (mut states, mut positions) = (kept.map(|lane| lane.state), kept.map(|lane| lane.position));
    loop {
        let mut words = [0; N];
        for_each_lane!(n in ..N => {
            words[n] = word_at(stream, positions[n]);
        });
        for _ in 0..STEPS_A_WORD {
            for_each_lane!(n in ..N => {
                // SAFETY: a lane's state is below `STATES`, and no step leads past that.
                unsafe {
                    let step = machine.look_up(states[n], words[n]);
                    words[n] = words[n].wrapping_shl(step.length.into());
                    (states[n], positions[n]) = (step.after(states[n]), positions[n] + usize::from(step.length));
                    *marks[n].get_unchecked_mut(states[n]) = positions[n] as u16;
                }
            });
        }
        if states.iter().any(|&state| state >= END) {
            break;
        }
    }
    for_each_lane!(n in ..N => {
        (kept[n].state, kept[n].position) = (states[n], positions[n]);
    });
}
