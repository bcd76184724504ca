//! The vector loop. Each step takes one symbol from each lane, with no branch.

use bytemuck::cast;

use super::Job;
use super::codebook::{Codebook, RANK_SHIFT};
use super::wide::{LANES, Mask, Registers, Wide, splat};
use crate::decode::baseline::coefficients::{Block, PLACES};
use crate::simd::Avx512;

/// Steps between refills. A lane that runs out of bits before then waits.
const STEPS: usize = 6;

/// Runs the jobs in order into `blocks`, which must be zeroed and end with a spare one. Bit `n` of
/// `chroma` says whether the `n`th block of a job is chroma.
#[expect(unsafe_code, reason = "the features are detected at run time")]
pub(super) fn decode(
    _: Avx512,
    jobs: &[Job],
    chroma: u32,
    codebook: &Codebook,
    stream: &[u8],
    blocks: &mut [Block],
) {
    let queue = &JobQueue::new(jobs, chroma);
    // SAFETY: an `Avx512` exists only if the processor has the features.
    unsafe { run(queue, codebook, stream, bytemuck::cast_slice_mut(blocks)) }
}

/// Each job's first values for the fields of `LaneStates`, and then enough empty jobs for all
/// lanes.
struct JobQueue {
    jobs: usize,
    position: Vec<u32>,
    next: Vec<u32>,
    end: Vec<u32>,
    chroma: Vec<u32>,
}

impl JobQueue {
    fn new(jobs: &[Job], chroma: u32) -> Self {
        fn column(jobs: &[Job], field: impl Fn(&Job) -> u32) -> Vec<u32> {
            jobs.iter().map(field).chain([0; LANES]).collect()
        }
        Self {
            jobs: jobs.len(),
            position: column(jobs, |job| job.position),
            next: column(jobs, |job| 64 * job.first_block),
            end: column(jobs, |job| 64 * (job.first_block + job.blocks)),
            chroma: column(jobs, |job| chroma.rotate_left(job.first_block)),
        }
    }
}

struct LaneStates {
    /// The next 64 bits of the stream, of which `available` are valid.
    high: Wide,
    low: Wide,
    available: Wide,
    /// Where in the stream the available bits end.
    position: Wide,
    /// 64 times the number of the block, and the next coefficient along its zigzag.
    next: Wide,
    /// What `next` is when the job is done.
    end: Wide,
    /// Rotated right by the number of the block, this has bit 0 set for chroma.
    chroma: Wide,
}

struct CodeRegisters {
    limits: [Registers; 4],
    symbols: [Registers; 3],
    places: Registers,
}

/// One coefficient from each lane.
#[repr(align(64))]
struct Coefficients {
    places: [u32; LANES],
    values: [u32; LANES],
}

#[target_feature(enable = "avx512bw,popcnt")]
#[expect(
    unsafe_code,
    reason = "a bounds check on each store makes the loop slower"
)]
fn run(queue: &JobQueue, codebook: &Codebook, stream: &[u8], coefficients: &mut [i16]) {
    let tables = CodeRegisters {
        limits: codebook.limits.map(|limits| Registers::new(limits)),
        symbols: codebook
            .symbols
            .map(|symbols| Registers::new(cast(symbols))),
        places: Registers::new(cast::<[u16; 64], _>(std::array::from_fn(|k| {
            PLACES[k].into()
        }))),
    };
    // A lane that has no coefficient to store writes here.
    let last = coefficients
        .len()
        .checked_sub(1)
        .expect("there is a spare block");
    let spare = splat(u32::try_from(last).expect("a band is small"));
    let zero = splat(0);
    let mut state = LaneStates {
        high: zero,
        low: zero,
        available: zero,
        position: zero,
        next: zero,
        end: zero,
        chroma: zero,
    };
    let mut found = Coefficients {
        places: spare.to_array(),
        values: [0; LANES],
    };
    let mut taken = 0;
    loop {
        taken = state.take_jobs(queue, taken);
        state.refill(stream);
        let mut active = state.next.below(state.end);
        let is_done = active.count() == 0;
        for _ in 0..STEPS {
            let (places, values) = state.step(&tables, &mut active);
            // The last step's coefficients, which have reached memory by now. Without `black_box`,
            // the compiler would extract them from the vectors, on the ports that the step needs.
            let earlier = std::hint::black_box(&found);
            for (&place, &value) in earlier.places.iter().zip(&earlier.values) {
                // SAFETY: every place is clamped to `spare`, which is in bounds.
                unsafe { *coefficients.get_unchecked_mut(place as usize) = value as i16 };
            }
            found = Coefficients {
                places: active.pick(places.min(spare), spare).to_array(),
                values: values.to_array(),
            };
            if is_done {
                return;
            }
        }
    }
}

impl LaneStates {
    /// Gives each lane that is done the next job, and returns how many have been taken in all.
    #[inline]
    #[target_feature(enable = "avx512bw,popcnt")]
    fn take_jobs(&mut self, queue: &JobQueue, taken: usize) -> usize {
        let idle = self.next.at_least(self.end);
        let deal = |lanes: Wide, column: &[u32]| {
            lanes.deal(idle, column[taken..].first_chunk().expect("it is padded"))
        };
        self.position = deal(self.position.sub(self.available), &queue.position);
        self.available = splat(0);
        self.next = deal(self.next, &queue.next);
        self.end = deal(self.end, &queue.end);
        self.chroma = deal(self.chroma, &queue.chroma);
        queue.jobs.min(taken + idle.count())
    }

    /// Makes at least 57 bits available. A symbol has at most 31, so every lane with a job gets on.
    #[inline]
    #[target_feature(enable = "avx512bw,popcnt")]
    fn refill(&mut self, stream: &[u8]) {
        let position = self.position.sub(self.available);
        (self.high, self.low) = position.shr(splat(3)).gather_words(stream);
        let used = position.and(splat(7));
        self.consume(used);
        self.available = splat(64).sub(used);
        self.position = position.add(self.available);
    }

    /// Returns the bits that it drops, at the bottom of each lane, below others.
    #[inline]
    #[target_feature(enable = "avx512bw,popcnt")]
    fn consume(&mut self, count: Wide) -> Wide {
        let rotated = self.high.rotate_left(count);
        self.low = self.low.rotate_left(count);
        self.high = splat(!0).shl(count).pick_bits(rotated, self.low);
        rotated
    }

    /// Returns a coefficient's place and value for each lane that stays `active`.
    #[inline]
    #[target_feature(enable = "avx512bw,popcnt")]
    fn step(&mut self, tables: &CodeRegisters, active: &mut Mask) -> (Wide, Wide) {
        let is_ac = self.next.has_any(splat(63));
        // The tables are numbered as in `Codebook`: 1 for chroma, plus 2 for AC.
        let dc_table = self
            .chroma
            .rotate_right(self.next.shr(splat(6)))
            .and(splat(1));
        let (length, symbol) =
            tables.look_up(is_ac.pick(dc_table.or(splat(2)), dc_table), self.high);
        let size = symbol.and(splat(15));
        let total = length.add(size);
        let bits = self.consume(total);

        // The end of a block is a zero in its last place. No run goes further than that.
        let last = self.next.or(splat(63));
        let after_run = is_ac.pick(
            self.next.add(symbol.shr(splat(4)).and(splat(15))),
            self.next,
        );
        let k = symbol.has_any(splat(0xff)).pick(after_run.min(last), last);

        *active = active
            .and_below(self.next, self.end)
            .and_at_least(self.available, total);
        self.next = active.pick(k.add(splat(1)), self.next);
        self.available = active.pick(self.available.sub(total), self.available);
        // The block stays as it is in `k`, and the place within it comes out of the zigzag.
        let place = splat(63).pick_bits(tables.places.among_64(k), k);
        (place, extend(bits, size))
    }
}

impl CodeRegisters {
    /// The length of the code at the top of `bits`, and its symbol in the low byte.
    #[inline]
    #[target_feature(enable = "avx512bw,popcnt")]
    fn look_up(&self, table: Wide, bits: Wide) -> (Wide, Wide) {
        // The ones hide whatever else a limit holds.
        let pattern = bits.shr(splat(1)).or(splat(0x7fff));
        // A binary search: each comparison adds a bit to the number of the next limit.
        let mut node = table;
        for depth in 0..3 {
            let is_past = pattern.at_least(self.limits[depth].among_16(node));
            node = is_past.pick(node.or(splat(4 << depth)), node);
        }
        let limit = self.limits[3].among_32(node);
        let shorter = limit.and(splat(15));
        let length = pattern.at_least(limit).pick(shorter.add(splat(1)), shorter);
        let rank = limit
            .shr(splat(RANK_SHIFT))
            .add(pattern.sub(limit).shr_signed(splat(31).sub(length)));

        // Symbols are bytes, so a lookup brings four, and a rotation picks among them.
        let word = rank.shr(splat(2));
        let mut four_symbols = self.symbols[0].among_32(word);
        four_symbols = rank
            .has_any(splat(128))
            .pick(self.symbols[1].among_32(word), four_symbols);
        four_symbols = rank
            .has_any(splat(256))
            .pick(self.symbols[2].among_32(word), four_symbols);
        (length, four_symbols.rotate_right(rank.shl(splat(3))))
    }
}

/// The value in the low `size` bits. A negative one is stored with its bits inverted.
#[inline]
#[target_feature(enable = "avx512bw,popcnt")]
fn extend(bits: Wide, size: Wide) -> Wide {
    let others = splat(!0).shl(size);
    let plain = bits.and_not(others);
    let inverted = bits.xor(splat(!0)).and_not(others);
    // A negative value begins with a zero, which makes it the smaller of the two.
    plain.below(inverted).pick(splat(0).sub(inverted), plain)
}
