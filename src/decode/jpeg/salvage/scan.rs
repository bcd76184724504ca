//! Decodes one scan, interval by interval. Where the data of an interval runs out, its other blocks
//! stay as they were.
//!
//! A scan is a grid of units. A unit is an MCU, or one block if the scan has only one component.

use std::ops::Range;

use super::bits::BitReader;
use super::blocks::{self, SpectralBand};
use super::faults::ScanFault;
use super::frame::{Frame, ZigzagBlock};
use super::huffman::{ac_table, dc_table};
use crate::decode::baseline::{CodeSearch, TableSlots};
use crate::decode::metadata::jpeg_headers::{ONE_BLOCK, ScanComponent, ScanHeader};
use crate::decode::metadata::jpeg_markers::{BASELINE_FRAME, FIRST_RESTART, Markers, is_restart};
use crate::error::Result;
use crate::image::Size;

// These limits are the standard's.
const MOST_COMPONENTS: usize = 4;
const MOST_SHIFT: u8 = 13;
const MOST_BLOCKS_A_UNIT: usize = 10;

pub(super) struct ScanDecoder {
    components: Vec<ScannedComponent>,
    band: SpectralBand,
    /// The bit at which the scan before stopped, or zero in the first scan of these coefficients.
    earlier_shift: u8,
    units: Size,
    /// How many units lie between restart markers.
    restart_interval: usize,
}

pub(super) struct ScanOutcome {
    /// The first thing that was wrong.
    pub fault: Option<ScanFault>,
    /// How many of the file's bytes follow the scan's data.
    pub bytes_after: usize,
}

struct ScannedComponent {
    /// Its place among the frame's components.
    number: usize,
    /// How many of its blocks lie down and across a unit.
    shape: Size,
    coding: BlockCoding,
}

/// What a scan has of each block, with the Huffman tables for that.
enum BlockCoding {
    Sequential { dc: CodeSearch, ac: Box<CodeSearch> },
    FirstDc(CodeSearch),
    RefineDc,
    FirstAc(CodeSearch),
    RefineAc(CodeSearch),
}

/// What is carried from block to block, until a restart marker resets it.
#[derive(Default)]
struct IntervalState {
    /// Each component's last DC coefficient.
    predictors: [i16; MOST_COMPONENTS],
    /// How many coming blocks have no new coefficient.
    empty_blocks: u16,
}

impl ScanDecoder {
    /// Gives `None` if the header is invalid, or names a missing table. The scan's components keep
    /// their quantization tables from here on.
    pub fn new(body: &[u8], frame: &mut Frame, tables: &TableSlots) -> Option<Self> {
        let mut header = ScanHeader::parse(body)?;
        if !(1..=MOST_COMPONENTS).contains(&header.components.len()) {
            return None;
        }
        if !frame.is_progressive {
            // Some phones fill these with zeros in a sequential file.
            header = ScanHeader {
                first_coefficient: 0,
                last_coefficient: 63,
                earlier_shift: 0,
                shift: 0,
                ..header
            };
        } else if !is_valid_progression(&header) {
            return None;
        }

        let is_interleaved = header.components.len() > 1;
        let mut components = Vec::<ScannedComponent>::new();
        for &in_scan in header.components {
            // Damaged ids may be equal, so an id names the first component that is not taken.
            let is_taken = |number| components.iter().any(|taken| taken.number == number);
            let number = (0..frame.components.len())
                .find(|&number| frame.components[number].id == in_scan.id && !is_taken(number))?;
            let coding = BlockCoding::of(&header, in_scan, tables)?;
            let component = &mut frame.components[number];
            if component.quantization.is_none() {
                component.quantization = Some(tables.quantization(component.quantization_slot)?);
            }
            let shape = if is_interleaved {
                component.sampling
            } else {
                ONE_BLOCK
            };
            components.push(ScannedComponent {
                number,
                shape,
                coding,
            });
        }
        let blocks_a_unit: usize = components
            .iter()
            .map(|component| component.shape.area())
            .sum();
        if blocks_a_unit > MOST_BLOCKS_A_UNIT {
            return None;
        }

        let units = if is_interleaved {
            frame.mcus
        } else {
            frame.components[components[0].number].visible
        };
        let coefficients =
            usize::from(header.first_coefficient)..usize::from(header.last_coefficient) + 1;
        Some(Self {
            components,
            band: SpectralBand {
                coefficients,
                shift: header.shift,
            },
            earlier_shift: header.earlier_shift,
            units,
            restart_interval: tables.restart_interval(units.area()),
        })
    }

    /// Adds the scan to the frame's blocks, and leaves `markers` at the marker that follows it.
    /// Fails only for lack of memory.
    pub fn decode(&self, markers: &mut Markers, frame: &mut Frame) -> Result<ScanOutcome> {
        let mut fault = if self.follows_earlier_scans(frame) {
            None
        } else {
            Some(ScanFault::OutOfOrder)
        };
        self.note_progress(frame);

        let units = self.units.area();
        let mut bits = BitReader::new(markers.skip_to_marker())?;
        for (interval, first) in (0..units).step_by(self.restart_interval).enumerate() {
            if interval > 0 {
                let expected = FIRST_RESTART + ((interval - 1) % 8) as u8;
                fault = fault.or(ScanFault::of_restart(markers, expected));
                match data_after_restart(markers, expected) {
                    Some(data) => bits = BitReader::new(data)?,
                    // libjpeg reads one unit of a lost interval from zeros, unless the interval
                    // before had run out already.
                    None if !bits.has_run_out() => bits = BitReader::default(),
                    None => {}
                }
            }
            let end = units.min(first + self.restart_interval);
            self.decode_interval(&mut bits, frame, first..end);
            fault = fault.or_else(|| ScanFault::of_interval(&bits, markers));
        }

        let bytes_after = match markers.rest() {
            [] => bits.padding().unwrap_or(0),
            rest => rest.len(),
        };
        Ok(ScanOutcome { fault, bytes_after })
    }

    /// Whether the DC coefficients have come before any others, and the band's stopped at the bit
    /// that this scan says.
    fn follows_earlier_scans(&self, frame: &Frame) -> bool {
        self.components.iter().all(|component| {
            let missing_bits = &frame.components[component.number].missing_bits;
            let has_dc = self.band.coefficients.start == 0 || missing_bits[0].is_some();
            let of_band = &missing_bits[self.band.coefficients.clone()];
            has_dc
                && of_band
                    .iter()
                    .all(|missing| missing.unwrap_or(0) == self.earlier_shift)
        })
    }

    fn note_progress(&self, frame: &mut Frame) {
        for component in &self.components {
            let missing_bits = &mut frame.components[component.number].missing_bits;
            missing_bits[self.band.coefficients.clone()].fill(Some(self.band.shift));
        }
    }

    fn decode_interval(&self, bits: &mut BitReader, frame: &mut Frame, units: Range<usize>) {
        let mut state = IntervalState::default();
        for unit in units {
            if bits.has_run_out() {
                return;
            }
            for scanned in &self.components {
                let component = &mut frame.components[scanned.number];
                for block in component.blocks_in(unit, scanned.shape, self.units.width) {
                    self.decode_block(bits, &mut state, scanned, component.block_mut(block));
                }
            }
        }
    }

    fn decode_block(
        &self,
        bits: &mut BitReader,
        state: &mut IntervalState,
        component: &ScannedComponent,
        block: &mut ZigzagBlock,
    ) {
        let band = &self.band;
        let predictor = &mut state.predictors[component.number];
        match &component.coding {
            BlockCoding::Sequential { dc, ac } => {
                blocks::first_dc(bits, dc, 0, predictor, block);
                blocks::first_ac(bits, ac, band, block);
            }
            BlockCoding::FirstDc(table) => {
                blocks::first_dc(bits, table, band.shift, predictor, block)
            }
            BlockCoding::RefineDc => blocks::refine_dc(bits, band.shift, block),
            BlockCoding::FirstAc(_) if state.empty_blocks > 0 => state.empty_blocks -= 1,
            BlockCoding::FirstAc(table) => {
                if let Some(run) = blocks::first_ac(bits, table, band, block) {
                    state.empty_blocks = blocks::read_empty_blocks(bits, run);
                }
            }
            BlockCoding::RefineAc(table) => {
                blocks::refine_ac(bits, table, band, &mut state.empty_blocks, block)
            }
        }
    }
}

impl BlockCoding {
    /// Gives `None` if a table that it needs is missing or invalid.
    fn of(header: &ScanHeader, component: ScanComponent, tables: &TableSlots) -> Option<Self> {
        let dc = || dc_table(tables, component.dc_slot());
        let ac = || ac_table(tables, component.ac_slot());
        // No valid progressive scan has both DC and AC coefficients.
        if header.is_whole() {
            return Some(Self::Sequential {
                dc: dc()?,
                ac: Box::new(ac()?),
            });
        }
        let is_dc = header.first_coefficient == 0;
        let is_first = header.earlier_shift == 0;
        Some(match (is_dc, is_first) {
            (true, true) => Self::FirstDc(dc()?),
            (true, false) => Self::RefineDc,
            (false, true) => Self::FirstAc(ac()?),
            (false, false) => Self::RefineAc(ac()?),
        })
    }
}

/// A progressive scan has the DC coefficients alone, or a band of one component's AC coefficients.
/// If it refines them, it does so by one bit.
fn is_valid_progression(header: &ScanHeader) -> bool {
    let ScanHeader {
        first_coefficient: first,
        last_coefficient: last,
        earlier_shift,
        shift,
        ..
    } = *header;
    let is_dc = first == 0 && last == 0;
    let is_ac = 0 < first && first <= last && last <= 63 && header.components.len() == 1;
    let is_next_bit = earlier_shift == 0 || earlier_shift == shift + 1;
    (is_dc || is_ac) && is_next_bit && shift <= MOST_SHIFT
}

/// Takes the data of the interval that the restart marker `expected` begins. If another marker
/// stands there, libjpeg's rules decide. Gives `None` if the interval seems to be lost.
fn data_after_restart<'a>(markers: &mut Markers<'a>, expected: u8) -> Option<&'a [u8]> {
    loop {
        let marker = markers.peek()?;
        let is_left_behind = if is_restart(marker) {
            match marker.wrapping_sub(expected) % 8 {
                // It is one of the next two, so it waits for its turn.
                1 | 2 => return None,
                // It is one of the last two.
                6 | 7 => true,
                // It is the right one, or so far off that it must be the right one, damaged.
                _ => false,
            }
        } else if marker < BASELINE_FRAME {
            // No valid marker has such a code.
            true
        } else {
            // Any other marker ends the scan.
            return None;
        };
        markers.next_marker();
        let data = markers.skip_to_marker();
        if !is_left_behind {
            return Some(data);
        }
    }
}
