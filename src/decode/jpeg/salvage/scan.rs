//! One scan, interval by interval. Where the data of an interval runs out, its other blocks stay as they were.

use super::bits::{Bits, next_marker};
use super::blocks::{self, Band};
use super::frame::{Block, Frame};
use super::tables::{AC, DC, Tables};
use super::{END_OF_IMAGE, FIRST_RESTART, LAST_RESTART, SEQUENTIAL_FRAMES};
use crate::decode::baseline::Search;
use crate::decode::refusals::{damaged, truncated};
use crate::error::Error;
use crate::image::Size;

const MOST_SHIFT: u8 = 13;
const MOST_BLOCKS_A_UNIT: usize = 10;

pub(super) struct Scan {
    parts: Vec<Part>,
    band: Band,
    /// The bit at which the scan before stopped. Zero if this is the first of its coefficients.
    earlier_shift: u8,
    units: Size,
    restart_interval: usize,
}

/// One of a scan's components.
struct Part {
    component: usize,
    /// Its blocks in a unit.
    shape: Size,
    coding: Coding,
}

enum Coding {
    Sequential { dc: Search, ac: Box<Search> },
    FirstDc(Search),
    RefineDc,
    FirstAc(Search),
    RefineAc(Search),
}

/// What a restart marker resets.
#[derive(Default)]
struct State {
    predictors: [i16; 4],
    blocks_ended: u16,
}

impl Scan {
    pub fn read(header: &[u8], frame: &mut Frame, tables: &Tables) -> Option<Self> {
        let &[count @ 1..=4, ref selectors @ .., first, last, shifts] = header else { return None };
        // Some phones fill these with zeros in a sequential file.
        let (first, last, shifts) = if frame.is_progressive { (first, last, shifts) } else { (0, 63, 0) };
        let (earlier_shift, shift) = (shifts >> 4, shifts & 15);
        let is_band =
            if first == 0 { last == 0 || !frame.is_progressive } else { first <= last && count == 1 };
        let is_next_bit = shift <= MOST_SHIFT && (earlier_shift == 0 || earlier_shift == shift + 1);
        if selectors.len() != 2 * usize::from(count) || last > 63 || !is_band || !is_next_bit {
            return None;
        }
        let mut parts = Vec::<Part>::new();
        for &[id, slots] in selectors.as_chunks().0 {
            let is_free = |number: &usize| parts.iter().all(|part| part.component != *number);
            let number =
                (0..frame.components.len()).filter(is_free).find(|&at| frame.components[at].id == id)?;
            let (dc, ac) = (|| tables.search(DC, slots >> 4), || tables.search(AC, slots & 15));
            let coding = match (first, earlier_shift) {
                _ if !frame.is_progressive => Coding::Sequential { dc: dc()?, ac: Box::new(ac()?) },
                (0, 0) => Coding::FirstDc(dc()?),
                (0, _) => Coding::RefineDc,
                (_, 0) => Coding::FirstAc(ac()?),
                _ => Coding::RefineAc(ac()?),
            };
            let component = &mut frame.components[number];
            if component.quantization.is_none() {
                component.quantization = Some((*tables.quantization.get(component.quantization_slot)?)?);
            }
            let shape = if count == 1 { Size::from([1, 1]) } else { component.sampling };
            parts.push(Part { component: number, shape, coding });
        }
        let units = if count == 1 { frame.components[parts[0].component].visible } else { frame.mcus };
        let restart_interval =
            if tables.restart_interval == 0 { units.area() } else { tables.restart_interval };
        let band = Band { coefficients: first.into()..usize::from(last) + 1, shift };
        let fits = parts.iter().map(|part| part.shape.area()).sum::<usize>() <= MOST_BLOCKS_A_UNIT;
        fits.then_some(Self { parts, band, earlier_shift, units, restart_interval })
    }

    /// Leaves `rest` at what follows the scan, and returns the first thing that was wrong.
    pub fn decode(&self, rest: &mut &[u8], frame: &mut Frame) -> Option<Error> {
        let mut fault = (!self.note_progress(frame)).then_some(Fault::Order);
        let (all, mut bits) = (*rest, Bits::take(rest));
        for (interval, first) in (0..self.units.area()).step_by(self.restart_interval).enumerate() {
            if interval > 0 {
                let expected = FIRST_RESTART + ((interval - 1) % 8) as u8;
                if next_marker(rest) != Some(expected) {
                    fault.get_or_insert(if is_at_end(rest) { Fault::Short } else { Fault::Restarts });
                }
                if pass_restart(rest, expected) {
                    bits = Bits::take(rest);
                } else if !bits.has_run_out() {
                    bits = Bits::default();
                }
            }
            let mut state = State::default();
            for unit in first..self.units.area().min(first + self.restart_interval) {
                if bits.has_run_out() {
                    break;
                }
                self.decode_unit(&mut bits, &mut state, frame, unit);
            }
            fault = fault.or_else(|| Fault::of(&bits, rest));
        }
        if rest.is_empty() {
            *rest = &all[all.len() - bits.padding().unwrap_or(0)..];
        }
        fault.map(Fault::error)
    }

    /// Returns whether the scan follows from those before it.
    fn note_progress(&self, frame: &mut Frame) -> bool {
        let mut follows = true;
        for part in &self.parts {
            let missing_bits = &mut frame.components[part.component].missing_bits;
            follows &= self.band.coefficients.start == 0 || missing_bits[0].is_some();
            for missing in &mut missing_bits[self.band.coefficients.clone()] {
                follows &= missing.replace(self.band.shift).unwrap_or(0) == self.earlier_shift;
            }
        }
        follows
    }

    fn decode_unit(&self, bits: &mut Bits, state: &mut State, frame: &mut Frame, unit: usize) {
        for part in &self.parts {
            let component = &mut frame.components[part.component];
            for number in component.blocks_in(unit, part.shape, self.units.width) {
                self.decode_block(bits, state, part, component.block_mut(number));
            }
        }
    }

    fn decode_block(&self, bits: &mut Bits, state: &mut State, part: &Part, block: &mut Block) {
        let (band, predictor) = (&self.band, &mut state.predictors[part.component]);
        match &part.coding {
            Coding::Sequential { dc, ac } => {
                blocks::first_dc(bits, dc, 0, predictor, block);
                blocks::first_ac(bits, ac, band, block);
            }
            Coding::FirstDc(table) => blocks::first_dc(bits, table, band.shift, predictor, block),
            Coding::RefineDc => blocks::refine_dc(bits, band.shift, block),
            Coding::FirstAc(_) if state.blocks_ended > 0 => state.blocks_ended -= 1,
            Coding::FirstAc(table) => {
                if let Some(run) = blocks::first_ac(bits, table, band, block) {
                    state.blocks_ended = blocks::blocks_ended(bits, run);
                }
            }
            Coding::RefineAc(table) => blocks::refine_ac(bits, table, band, &mut state.blocks_ended, block),
        }
    }
}

fn is_at_end(rest: &[u8]) -> bool {
    matches!(rest, [] | [_, END_OF_IMAGE, ..])
}

fn is_at_restart(rest: &[u8]) -> bool {
    matches!(rest, [_, FIRST_RESTART..=LAST_RESTART, ..])
}

/// Moves to the data of the interval that `expected` begins. Returns false if it seems to be lost, because the next
/// marker is one of the two after it, or ends the scan.
fn pass_restart(rest: &mut &[u8], expected: u8) -> bool {
    while let Some(marker) = next_marker(rest) {
        let is_left_behind = match marker.wrapping_sub(expected) % 8 {
            _ if marker < SEQUENTIAL_FRAMES[0] => true,
            _ if !is_at_restart(rest) => return false,
            1 | 2 => return false,
            ahead => ahead >= 6,
        };
        *rest = &rest[2..];
        if !is_left_behind {
            return true;
        }
    }
    false
}

#[derive(Clone, Copy)]
enum Fault {
    Short,
    Corrupt,
    Stray,
    Restarts,
    Order,
}

impl Fault {
    /// Of an interval that has been decoded, and that `rest` follows.
    fn of(bits: &Bits, rest: &[u8]) -> Option<Self> {
        if bits.is_corrupt || (bits.has_run_out() && !is_at_end(rest)) {
            Some(Self::Corrupt)
        } else if bits.has_run_out() {
            Some(Self::Short)
        } else if rest.is_empty() {
            (bits.has_bytes_left() && bits.padding().is_none()).then_some(Self::Short)
        } else {
            bits.has_bytes_left().then_some(Self::Stray)
        }
    }

    fn error(self) -> Error {
        match self {
            Self::Short => truncated("JPEG"),
            Self::Corrupt => damaged("JPEG", "its data is corrupt"),
            Self::Stray => damaged("JPEG", "a scan has more data than blocks"),
            Self::Restarts => damaged("JPEG", "its restart markers are missing or out of order"),
            Self::Order => damaged("JPEG", "its scans are out of order"),
        }
    }
}
