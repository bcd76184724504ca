//! Walks many parts of the stream at once, one in each lane of a few vectors, with no branch on the
//! data.
//!
//! `Walker::pass_mcu` is the same walk for one lane.

use fearless_simd::prelude::*;
use fearless_simd::{i32x8, mask32x8, u64x4};

use super::strides::{
    BITS, END_OF_BLOCK, FINISHED, FULL_BLOCK, LONG_ENTRIES, LOOKUP_BITS, SHORT_ENTRIES,
    StrideTable, Strides,
};
use crate::decode::baseline::{IndexEntry, McuLayout};

const WIDTH: usize = 8;
/// A lookup takes long to arrive, and the other vectors' work fills that time.
const VECTORS: usize = 4;
pub(super) const LANES: usize = WIDTH * VECTORS;

/// The lookups of a round, which all read one word of the stream.
const STEPS: usize = 4;
/// A word has 57 bits, and a lookup needs its own. A round's count of bits starts here, so that
/// `SPENT` is set as soon as too few are left.
const FIRST_BIT: u32 = SPENT - 1 - (57 - LOOKUP_BITS);
const SPENT: u32 = 64;

/// A value for each lane.
#[derive(Clone, Copy, Default)]
#[repr(align(32))]
struct LaneValues([[i32; WIDTH]; VECTORS]);

#[derive(Default)]
pub(super) struct WalkingLanes {
    /// In bits, from the start of the stream.
    positions: LaneValues,
    /// How far the present block has been walked, as a stride. Its bits are those of this round.
    strides: LaneValues,
    /// The present block's number in its MCU.
    blocks: LaneValues,
    predictors: [LaneValues; 3],
    /// The next 64 bits of the stream.
    high: LaneValues,
    low: LaneValues,
    /// The present block's AC table.
    ac_tables: LaneValues,
    /// Where to load from next, in the stream or the tables.
    places: LaneValues,
}

/// A bit for each lane.
#[derive(Clone, Copy, Default)]
pub(super) struct LaneEvents {
    pub ended_mcu: u32,
    pub failed: u32,
}

impl LaneValues {
    #[inline(always)]
    fn load<S: Simd>(&self, simd: S, vector: usize) -> i32x8<S> {
        i32x8::from_slice(simd, &self.0[vector])
    }

    #[inline(always)]
    fn store<S: Simd>(&mut self, vector: usize, values: i32x8<S>) {
        values.store_slice(&mut self.0[vector]);
    }

    #[inline(always)]
    fn lane(&mut self, lane: usize) -> &mut i32 {
        &mut self.0.as_flattened_mut()[lane]
    }
}

impl WalkingLanes {
    /// Sets a lane to the start of an MCU.
    pub fn start(&mut self, lane: usize, entry: IndexEntry) {
        *self.positions.lane(lane) = entry.position as i32;
        *self.strides.lane(lane) = FIRST_BIT as i32;
        *self.blocks.lane(lane) = 0;
        for (column, predictor) in self.predictors.iter_mut().zip(entry.predictors) {
            *column.lane(lane) = predictor.into();
        }
    }

    #[inline(always)]
    pub fn entry(&self, lane: usize) -> IndexEntry {
        let [y, cb, cr] = &self.predictors;
        let of = |column: &LaneValues| column.0.as_flattened()[lane];
        IndexEntry {
            position: of(&self.positions) as u32,
            predictors: [of(y) as i16, of(cb) as i16, of(cr) as i16],
        }
    }

    /// Takes a few strides in each lane. A lane that reaches the end of its block waits there, so
    /// the choice of tables and the DC values cost only once a round.
    #[inline(always)]
    pub fn round<S: Simd>(
        &mut self,
        simd: S,
        layout: McuLayout,
        strides: &Strides,
        stream: &[u8],
    ) -> LaneEvents {
        let table = &*strides.entries;
        // Each loop is over all the vectors, so that one's results arrive while the others are
        // worked on.
        for vector in 0..VECTORS {
            let bytes = shift_right(self.positions.load(simd, vector), 3);
            // Past the end of the stream, a lane reads the zeros that pad it.
            self.places
                .store(vector, bytes.min((stream.len() - 8) as i32));
        }
        keep_in_memory(&mut self.places);
        for vector in 0..VECTORS {
            self.read_words(simd, vector, stream);
        }
        for vector in 0..VECTORS {
            self.choose_tables(simd, vector, layout, strides);
        }
        keep_in_memory(&mut self.places);
        for vector in 0..VECTORS {
            let entries = gather(simd, table, &self.places.0[vector]);
            self.add_differences(vector, entries, layout);
            self.advance(vector, entries);
        }
        for _ in 1..STEPS {
            keep_in_memory(&mut self.places);
            for vector in 0..VECTORS {
                let is_walking =
                    (self.strides.load(simd, vector) & (FINISHED | SPENT) as i32).simd_eq(0);
                self.advance(
                    vector,
                    gather(simd, table, &self.places.0[vector]) & is_walking.to_vector(),
                );
            }
        }
        let mut events = LaneEvents::default();
        for vector in 0..VECTORS {
            self.end_round(simd, vector, layout, &mut events);
        }
        events
    }

    #[inline(always)]
    fn read_words<S: Simd>(&mut self, simd: S, vector: usize, stream: &[u8]) {
        let starts = &self.places.0[vector];
        let word = |lane: usize| {
            let start = starts[lane] as u32 as usize;
            u64::from_le_bytes(
                *stream[start..start + 8]
                    .as_array()
                    .expect("it is eight bytes"),
            )
        };
        let first: i32x8<S> =
            u64x4::simd_from(simd, [word(0), word(1), word(2), word(3)]).bitcast();
        let second: i32x8<S> =
            u64x4::simd_from(simd, [word(4), word(5), word(6), word(7)]).bitcast();
        let high = first.unzip_low(second).swap_bytes();
        let low = first.unzip_high(second).swap_bytes();
        self.shift_words(vector, [high, low], self.positions.load(simd, vector) & 7);
    }

    /// Keeps what is left of the words without their first `bits`, and returns the high halves.
    #[inline(always)]
    fn shift_words<S: Simd>(
        &mut self,
        vector: usize,
        [high, low]: [i32x8<S>; 2],
        bits: i32x8<S>,
    ) -> i32x8<S> {
        // In two shifts, because one by 32 is not defined.
        let carried = (low.cast_unsigned() >> 1) >> (bits ^ 31).cast_unsigned();
        let high = (high << bits) | carried.cast_signed();
        self.high.store(vector, high);
        self.low.store(vector, low << bits);
        high
    }

    /// Only a round's first lookup may be in a DC table, or of a long code. Later in the round, a
    /// long code's empty entry makes its lane wait.
    #[inline(always)]
    fn choose_tables<S: Simd>(
        &mut self,
        simd: S,
        vector: usize,
        layout: McuLayout,
        strides: &Strides,
    ) {
        let components = LaneComponents::of(self.blocks.load(simd, vector), layout);
        let dc = components.pick(simd, strides.dc);
        let ac = components.pick(simd, strides.ac);
        self.ac_tables.store(vector, ac);
        let table = self.is_at_start(simd, vector).select(dc, ac);
        let pattern = shift_right(self.high.load(simd, vector), 16);
        // The high half of a table is its first pattern of a long code, so this is negative for a
        // short one.
        let long = pattern - shift_right(table, 16);
        let long_place = long.min(LONG_ENTRIES as i32) + SHORT_ENTRIES as i32;
        self.places.store(
            vector,
            table
                + long
                    .simd_lt(0)
                    .select(pattern >> (16 - LOOKUP_BITS), long_place),
        );
    }

    #[inline(always)]
    fn is_at_start<S: Simd>(&self, simd: S, vector: usize) -> mask32x8<S> {
        self.strides.load(simd, vector).simd_eq(FIRST_BIT as i32)
    }

    /// Takes each entry's whole stride if the block has room for it, and else its first symbol.
    #[inline(always)]
    fn advance<S: Simd>(&mut self, vector: usize, entries: i32x8<S>) {
        let simd = entries.simd;
        let so_far = self.strides.load(simd, vector);
        let overfills = ((so_far + entries) & (END_OF_BLOCK - 1) as i32).simd_gt(FULL_BLOCK as i32);
        let stride = overfills.select(shift_right(entries, 16), entries & 0xffff);
        self.strides.store(vector, so_far + stride);
        let words = [self.high.load(simd, vector), self.low.load(simd, vector)];
        let high = self.shift_words(vector, words, stride & 31);
        self.places.store(
            vector,
            self.ac_tables.load(simd, vector) + shift_right(high, 32 - LOOKUP_BITS),
        );
    }

    /// Adds the DC difference to its component's predictor, in the lanes that are at the start of a
    /// block.
    #[inline(always)]
    fn add_differences<S: Simd>(&mut self, vector: usize, entries: i32x8<S>, layout: McuLayout) {
        let simd = entries.simd;
        let size = (entries >> 24) & 15 & self.is_at_start(simd, vector).to_vector();
        let bits = (entries >> 16) & 31;
        let ones = (i32x8::splat(simd, 1) << size) - 1;
        let value = (self.high.load(simd, vector) >> ((i32x8::splat(simd, 0) - bits) & 31)) & ones;
        // A value whose first bit is zero is negative, and counts up from minus `ones`.
        let difference = value - (ones & ones.simd_gt(value + value).to_vector());

        let LaneComponents { is_chroma, is_red } =
            LaneComponents::of(self.blocks.load(simd, vector), layout);
        // The other two components get zero.
        let chroma = difference & is_chroma.to_vector();
        let red = difference & is_red.to_vector();
        for (column, difference) in
            self.predictors
                .iter_mut()
                .zip([difference - chroma, chroma - red, red])
        {
            column.store(vector, column.load(simd, vector) + difference);
        }
    }

    /// Moves on to the next block in the lanes that have finished theirs.
    #[inline(always)]
    fn end_round<S: Simd>(
        &mut self,
        simd: S,
        vector: usize,
        layout: McuLayout,
        events: &mut LaneEvents,
    ) {
        let stride = self.strides.load(simd, vector);
        let bits = (stride & BITS as i32) - FIRST_BIT as i32;
        self.positions
            .store(vector, self.positions.load(simd, vector) + bits);
        let goes_on = (stride & FINISHED as i32).simd_eq(0).to_vector();
        self.strides.store(
            vector,
            (stride & !(BITS as i32) & goes_on) | FIRST_BIT as i32,
        );
        // A mask is minus one where it holds.
        let blocks = self.blocks.load(simd, vector) + 1 + goes_on;
        let ended_mcu = blocks.simd_eq(layout.mcu_blocks() as i32);
        self.blocks.store(vector, blocks & !ended_mcu.to_vector());

        let failed = (stride & !(END_OF_BLOCK as i32)).simd_gt(FULL_BLOCK as i32);
        events.ended_mcu |= (ended_mcu.to_bitmask() as u32) << (WIDTH * vector);
        events.failed |= (failed.to_bitmask() as u32) << (WIDTH * vector);
    }
}

/// Which component each lane's block is of.
#[derive(Clone, Copy)]
struct LaneComponents<S: Simd> {
    is_chroma: mask32x8<S>,
    is_red: mask32x8<S>,
}

impl<S: Simd> LaneComponents<S> {
    #[inline(always)]
    fn of(blocks: i32x8<S>, layout: McuLayout) -> Self {
        let luma_blocks = (layout.across * layout.down) as i32;
        Self {
            is_chroma: blocks.simd_gt(luma_blocks - 1),
            is_red: blocks.simd_gt(luma_blocks),
        }
    }

    /// Each lane's table.
    #[inline(always)]
    fn pick(self, simd: S, tables: [StrideTable; 3]) -> i32x8<S> {
        let y = i32x8::splat(simd, tables[0].0 as i32);
        let cb = i32x8::splat(simd, tables[1].0 as i32);
        let cr = i32x8::splat(simd, tables[2].0 as i32);
        self.is_chroma.select(self.is_red.select(cr, cb), y)
    }
}

/// Shifts zeros in.
#[inline(always)]
fn shift_right<S: Simd>(values: i32x8<S>, bits: u32) -> i32x8<S> {
    (values.cast_unsigned() >> bits).cast_signed()
}

/// Makes the compiler load each place by itself. Otherwise it extracts them from their vectors, on
/// the ports that the walk needs.
#[inline(always)]
fn keep_in_memory(places: &mut LaneValues) {
    std::hint::black_box(places);
}

/// Looks up the low half of each place. Plain loads are faster than the processors' own gather.
#[inline(always)]
fn gather<S: Simd>(simd: S, table: &[u32; 1 << 16], places: &[i32; WIDTH]) -> i32x8<S> {
    let entry = |lane: usize| table[usize::from(places[lane] as u16)] as i32;
    i32x8::simd_from(
        simd,
        [
            entry(0),
            entry(1),
            entry(2),
            entry(3),
            entry(4),
            entry(5),
            entry(6),
            entry(7),
        ],
    )
}
