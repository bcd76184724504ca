//! A file's Huffman tables as a state machine: each state names the lookup table for its next step.

use super::step::{self, Class, END, LONGEST_FIRST_ADVANCE, MOST_BLOCKS, STATES, SymbolStep};
use crate::decode::baseline::coefficients::PLACES;
use crate::decode::baseline::headers::huffman::CodeSearch;
use crate::decode::baseline::{Coding, Component};

/// How many bits a lookup sees in each of a component's tables: at the start of a block, within it,
/// and near its end, where symbols are taken one at a time. Larger tables would outgrow the L1
/// cache.
const BITS: [[u32; 3]; 3] = [[9, 11, 9], [9, 10, 8], [9, 10, 8]];

/// Where a lookup table starts among the steps. The low six bits are also how far to shift a word
/// to index it, which saves a load in every step.
type TableOrigin = u16;

/// The table of the states that do not move.
const STAY: TableOrigin = 63;
/// The table of `END`, whose step leaves it.
const LEAVE: TableOrigin = 64 + 63;

/// Where the lookup tables lie among the steps.
struct TablePlaces {
    /// The origins of each component's three tables.
    origins: [[TableOrigin; 3]; 3],
    /// How many steps they all take.
    steps: usize,
}

const TABLES: TablePlaces = {
    let mut origins = [[0; 3]; 3];
    let mut end = LEAVE as usize + 2;
    let mut table = 0;
    while table < 9 {
        let bits = BITS[table / 3][table % 3];
        // The origin's low six bits must be the shift that leaves `bits` of a word.
        let origin = end.next_multiple_of(64) + 64 - bits as usize;
        origins[table / 3][table % 3] = origin as TableOrigin;
        end = origin + (1 << bits);
        table += 1;
    }
    TablePlaces {
        origins,
        steps: end,
    }
};

/// The states and their steps are one allocation, so that one register reaches all of them.
#[repr(C)]
pub(crate) struct Machine {
    states: [MachineState; STATES],
    steps: [SymbolStep; TABLES.steps],
}

#[derive(Clone, Copy)]
#[repr(C)]
struct MachineState {
    /// The lookup table for the next step.
    table: TableOrigin,
    /// Where the coefficient goes that led to this state.
    place: u16,
}

/// No step leads from a state below `STATES` to one that is not: past `END` all stay, and before it
/// no advance exceeds `ESCAPE`. That also holds for a step's first advance.
#[expect(
    unsafe_code,
    reason = "bounds checks would add a quarter to a step's instructions"
)]
impl Machine {
    /// The next step, given the stream from there on.
    ///
    /// # Safety
    ///
    /// `state` must be below `STATES`.
    #[inline(always)]
    pub unsafe fn look_up(&self, state: usize, word: u64) -> &SymbolStep {
        // SAFETY: every state holds `STAY`, `LEAVE` or an origin in `TABLES`, which leave room for
        // all that the shift leaves.
        unsafe {
            let table = self.states.get_unchecked(state).table;
            self.steps
                .get_unchecked(usize::from(table) + word.wrapping_shr(table.into()) as usize)
        }
    }

    /// Where the coefficient goes that led to `state`: 64 times its block plus its place in that.
    /// From a state in a block, steps give places from that block's first to `END`, which stands
    /// for none.
    ///
    /// # Safety
    ///
    /// `state` must be below `STATES`.
    #[inline(always)]
    pub unsafe fn place(&self, state: usize) -> usize {
        // SAFETY: the caller's promise.
        unsafe { self.states.get_unchecked(state).place.into() }
    }
}

/// A thread keeps this from file to file, since many have the same tables as the one before.
pub(crate) struct Tables {
    machine: Box<Machine>,
    /// What each set of lookup tables was built from: the DC table and the AC table.
    sources: [Option<[CodeSearch; 2]>; 3],
    /// The set that each block uses.
    sets: [u8; 1 + MOST_BLOCKS],
}

impl Default for Tables {
    fn default() -> Self {
        let states = [MachineState {
            table: STAY,
            place: END as u16,
        }; STATES];
        let mut machine = Box::new(Machine {
            states,
            steps: [SymbolStep::STAY; TABLES.steps],
        });
        // A state is 64 times its block plus its next coefficient, so the coefficient that led to
        // it is one less. Decoding starts in block 1.
        for before in 64..END {
            machine.states[before + 1].place =
                (before / 64 * 64) as u16 + u16::from(PLACES[before % 64]);
        }
        machine.steps[LEAVE.into()..][..2].fill(SymbolStep::LEAVE);
        machine.states[END].table = LEAVE;
        Self {
            machine,
            sources: [const { None }; 3],
            sets: [u8::MAX; _],
        }
    }
}

impl Tables {
    /// Builds the machine for a file, so that the last block before `END` is the last of an MCU.
    pub fn build(&mut self, coding: &Coding) {
        // Components with the same tables share a set, which spares the cache.
        let mut set_of = [0; 3];
        for (number, component) in coding.components.iter().enumerate() {
            let differs = |other: &&Component| other.dc != component.dc || other.ac != component.ac;
            set_of[number] = coding.components.iter().take_while(differs).count();
            if set_of[number] == number {
                self.build_set(number, component);
            }
        }
        let mcu_blocks = coding.layout.mcu_blocks();
        let skipped = mcu_blocks - MOST_BLOCKS % mcu_blocks;
        let components = coding.layout.components_of_blocks().cycle().skip(skipped);
        for (block, component) in (1..=MOST_BLOCKS).zip(components) {
            self.assign(block, set_of[component]);
        }
    }

    fn build_set(&mut self, set: usize, Component { dc, ac, .. }: &Component) {
        if let Some([old_dc, old_ac]) = &self.sources[set]
            && old_dc.huffman == *dc
            && old_ac.huffman == *ac
        {
            return;
        }
        let bits = BITS[set];
        let dc_singles = &step::singles(dc, Class::Dc, bits[0])[..];
        let ac_singles = &step::singles(ac, Class::Ac, bits[1])[..];
        // Each table's steps take a first symbol and, except near a block's end, a second.
        let contents = [
            (dc_singles, ac_singles),
            (ac_singles, ac_singles),
            (ac_singles, &[]),
        ];
        for (table, (firsts, seconds)) in contents.into_iter().enumerate() {
            let origin = usize::from(TABLES.origins[set][table]);
            let steps = &mut self.machine.steps[origin..][..1 << bits[table]];
            step::fill(steps, firsts, seconds);
        }
        self.sources[set] = Some([CodeSearch::new(*dc), CodeSearch::new(*ac)]);
    }

    /// Makes a block's states use a set of lookup tables.
    fn assign(&mut self, block: usize, set: usize) {
        if usize::from(self.sets[block]) == set {
            return;
        }
        self.sets[block] = set as u8;
        let [start, within, near_end] = TABLES.origins[set];
        let states = &mut self.machine.states[64 * block..][..64];
        for (coefficient, state) in states.iter_mut().enumerate() {
            state.table = if coefficient + LONGEST_FIRST_ADVANCE < 64 {
                within
            } else {
                near_end
            };
        }
        states[0].table = start;
    }

    #[inline(always)]
    pub fn machine(&self) -> &Machine {
        &self.machine
    }

    /// The step of one symbol of any length, for a state in a block. `None` if the symbol is
    /// invalid.
    #[inline(always)]
    pub fn search(&self, state: usize, word: u64) -> Option<SymbolStep> {
        let [dc, ac] = self.sources[usize::from(self.sets[state / 64])].as_ref()?;
        let is_dc = state.is_multiple_of(64);
        let class = if is_dc { Class::Dc } else { Class::Ac };
        let search = if is_dc { dc } else { ac };
        let code = search.find(word)?;
        SymbolStep::of(class, code, (word << code.length) >> 63 == 1)
    }

    /// The DC difference of the block that starts at `state` with `word`. An invalid one is zero.
    #[inline(always)]
    pub fn difference(&self, state: usize, word: u64) -> i16 {
        let table = self.machine.states[state].table;
        let step =
            &self.machine.steps[usize::from(table) + word.wrapping_shr(table.into()) as usize];
        if step.escapes() {
            std::hint::cold_path();
            return self.search(state, word).map_or(0, |step| step.value(word));
        }
        step.difference(word)
    }
}
