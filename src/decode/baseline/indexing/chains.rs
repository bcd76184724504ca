//! Divides a scan among the lanes, and notes the MCUs that each finds.
//!
//! Each restart interval starts a chain. When none is left for an idle lane, it takes the second
//! half of the longest part that another lane has before it, and guesses that an MCU starts there.

use fearless_simd::Simd;

use super::Walker;
use super::lanes::{LANES, WalkingLanes};
use crate::decode::baseline::IndexEntry;

/// A part is halved if it has this many MCUs' share of the bits. A guess wastes a few before it is
/// in step.
const LEAST_HALVED_MCUS: usize = 16;
/// How many MCUs a chain follows into the next one's part, in the hope of meeting it.
const MOST_OVERLAP: usize = 32;
/// With so few lanes at work, walking one at a time is faster.
const FEWEST_LANES: u32 = 5;

/// MCUs that follow one another in the stream, if the first one really starts where it is taken to.
pub(super) struct Chain {
    /// The start of each MCU, and the end of the last. Never empty.
    pub entries: Vec<IndexEntry>,
    /// The chain of the next part of its interval.
    pub next: Option<usize>,
    /// Where that part starts, or else the interval's last byte.
    until: u32,
    /// How many MCUs it has found from `until` on.
    overlap: usize,
    is_guess: bool,
}

impl Chain {
    fn new(position: u32, until: u32, likely_mcus: usize) -> Self {
        let mut entries = Vec::with_capacity(likely_mcus + 1);
        entries.push(IndexEntry {
            position,
            predictors: [0; 3],
        });
        Self {
            entries,
            next: None,
            until,
            overlap: 0,
            is_guess: false,
        }
    }

    pub fn end(&self) -> IndexEntry {
        *self.entries.last().expect("a chain has a start")
    }

    /// The number of its entry at a position.
    pub fn find(&self, position: u32) -> Option<usize> {
        self.entries
            .binary_search_by_key(&position, |entry| entry.position)
            .ok()
    }
}

/// The first chains are the intervals', in order. Any chain may stop short: this only saves time.
#[inline(always)]
pub(super) fn follow<S: Simd>(simd: S, walker: &Walker, ends: &[u32]) -> Vec<Chain> {
    let mut finder = ChainFinder::new(walker, ends);
    // A stream may hold far more MCUs than its header says, and each takes memory here.
    let mut mcus_left = 4 * walker.layout.mcus();
    finder.start_idle_lanes();
    while finder.busy.count_ones() >= FEWEST_LANES && mcus_left > 0 {
        let events = finder
            .lanes
            .round(simd, walker.layout, walker.strides, walker.stream);
        let busy = finder.busy;
        let ended = events.ended_mcu & !events.failed & busy;
        for lane in set_bits(ended) {
            finder.add_mcu(lane);
        }
        for lane in set_bits(events.failed & busy) {
            finder.fail(lane);
        }
        mcus_left = mcus_left.saturating_sub(ended.count_ones() as usize);
        if finder.busy != busy {
            finder.start_idle_lanes();
        }
    }
    finder.chains
}

/// The lanes, and what each is doing.
struct ChainFinder {
    lanes: WalkingLanes,
    /// A bit for each lane that has a chain.
    busy: u32,
    chain_of: [usize; LANES],
    chains: Vec<Chain>,
    /// The intervals that no lane has begun.
    waiting: std::ops::Range<usize>,
    /// What an MCU has on average.
    mcu_bits: usize,
}

impl ChainFinder {
    fn new(walker: &Walker, ends: &[u32]) -> Self {
        let mcus = walker.layout.mcus();
        let mut chains = Vec::with_capacity(ends.len() + 4 * LANES);
        let mut start = 0;
        for &end in ends {
            // The last byte is padded, so what starts within it may be no MCU.
            chains.push(Chain::new(
                8 * start,
                (8 * end).saturating_sub(7),
                mcus / ends.len(),
            ));
            start = end;
        }
        let mcu_bits = (8 * start as usize).div_ceil(mcus).max(1);
        Self {
            lanes: WalkingLanes::default(),
            busy: 0,
            chain_of: [0; LANES],
            chains,
            waiting: 0..ends.len(),
            mcu_bits,
        }
    }

    fn start_idle_lanes(&mut self) {
        for lane in set_bits(!self.busy).take_while(|&lane| lane < LANES) {
            let Some(chain) = self.next_chain() else {
                return;
            };
            self.lanes.start(lane, self.chains[chain].end());
            self.chain_of[lane] = chain;
            self.busy |= 1 << lane;
        }
    }

    /// An interval that waits, or else a new guess.
    fn next_chain(&mut self) -> Option<usize> {
        match self.waiting.next() {
            Some(interval) => Some(interval),
            None => self.halve_longest_part(),
        }
    }

    /// Returns the chain of the second half.
    fn halve_longest_part(&mut self) -> Option<usize> {
        let bits_left = |lane: usize| {
            self.chains[self.chain_of[lane]]
                .until
                .saturating_sub(self.lanes.entry(lane).position)
        };
        let (bits, lane) = set_bits(self.busy)
            .map(|lane| (bits_left(lane), lane))
            .max()?;
        let mcus = bits as usize / self.mcu_bits;
        if mcus < LEAST_HALVED_MCUS {
            return None;
        }
        let number = self.chains.len();
        let first = &mut self.chains[self.chain_of[lane]];
        let middle = first.until - bits / 2;
        let second = Chain {
            next: first.next,
            is_guess: true,
            ..Chain::new(middle, first.until, mcus / 2)
        };
        first.next = Some(number);
        first.until = middle;
        self.chains.push(second);
        Some(number)
    }

    #[inline(always)]
    fn add_mcu(&mut self, lane: usize) {
        let entry = self.lanes.entry(lane);
        let chain = &mut self.chains[self.chain_of[lane]];
        chain.entries.push(entry);
        if entry.position >= chain.until {
            self.overlap(lane, entry.position);
        }
    }

    /// Frees a lane that has passed its part, once the next chain has found the same MCU.
    fn overlap(&mut self, lane: usize, position: u32) {
        let chain = &mut self.chains[self.chain_of[lane]];
        chain.overlap += 1;
        let is_done = match chain.next {
            Some(next) if chain.overlap < MOST_OVERLAP => {
                self.chains[next].find(position).is_some()
            }
            _ => true,
        };
        if is_done {
            self.busy &= !(1 << lane);
        }
    }

    /// An error in a guessed chain only means that it is not in step yet, so it starts anew.
    fn fail(&mut self, lane: usize) {
        let entry = self.lanes.entry(lane);
        let chain = &mut self.chains[self.chain_of[lane]];
        if !chain.is_guess || entry.position >= chain.until {
            self.busy &= !(1 << lane);
            return;
        }
        chain.entries.clear();
        chain.entries.push(entry);
        self.lanes.start(lane, entry);
    }
}

/// The numbers of the bits that are set.
#[inline(always)]
fn set_bits(mut bits: u32) -> impl Iterator<Item = usize> {
    std::iter::from_fn(move || {
        let lowest = std::num::NonZeroU32::new(bits)?.trailing_zeros();
        bits &= bits - 1;
        Some(lowest as usize)
    })
}
