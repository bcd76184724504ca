//! Finds out that a JPEG of several scans lacks part of one, though it has an end marker.
//!
//! zune-jpeg reads zeros past a marker, and zeros are valid codes, so it would take such a file.
//! Ones are not valid in any table that keeps to the standard. So a guard of ones is put after each
//! scan: zune-jpeg fails on it if the scan is short, and steps over it if the scan is whole.

use super::salvage::MOST_SCANS;
use crate::decode::allocation;
use crate::decode::metadata::jpeg_headers::{FrameHeader, ScanHeader};
use crate::decode::metadata::jpeg_markers::{
    BASELINE_FRAME, END_OF_IMAGE, EXTENDED_FRAME, Markers, PROGRESSIVE_FRAME, RESTART_INTERVAL,
    START_OF_SCAN, is_restart,
};
use crate::error::Result;

/// zune-jpeg takes no more, and the bound keeps the work for each scan small.
const MOST_COMPONENTS: usize = 4;
/// Stuffed bytes of ones, far more than the raw bits that an encoder puts between two codes.
const GUARD: &[u8] = [[0xff, 0]; 1024].as_flattened();

#[derive(Default)]
pub(super) struct ScanEnds {
    /// Where the data of each scan ends in the file.
    ends: Vec<usize>,
    /// Whether a component, restart markers or raw bits are missing, which no code would show.
    pub is_short: bool,
}

/// The frame that the coming scans belong to.
struct OpenFrame<'a> {
    header: FrameHeader<'a>,
    is_progressive: bool,
    /// The ids of the components that no scan has had yet.
    unscanned: Vec<u8>,
}

/// What a scan is made of. A unit is an MCU, or one block if the scan has only one component.
struct ScanUnits {
    count: usize,
    blocks_in_each: usize,
}

impl ScanEnds {
    /// Walks through a file. Gives `None` where zune-jpeg finds any fault by itself: if the file
    /// has no end marker, has invalid headers, or is sequential and has all its components.
    pub fn of(file: &[u8]) -> Option<Self> {
        let mut markers = Markers::of_file(file)?;
        let mut scans = Self::default();
        let mut frame: Option<OpenFrame> = None;
        let mut restart_interval = 0;
        loop {
            let marker = markers.next_marker()?;
            if marker == END_OF_IMAGE {
                scans.is_short |= frame.is_some_and(|frame| !frame.unscanned.is_empty());
                return Some(scans);
            }
            if is_restart(marker) {
                continue;
            }
            let body = markers.body()?;
            match marker {
                BASELINE_FRAME | EXTENDED_FRAME | PROGRESSIVE_FRAME => {
                    frame = Some(OpenFrame::parse(marker, body)?);
                }
                RESTART_INTERVAL => {
                    restart_interval = u16::from_be_bytes(*body.first_chunk()?).into()
                }
                START_OF_SCAN => {
                    let frame = frame.as_mut()?;
                    let scan = ScanHeader::parse(body)?;
                    frame
                        .unscanned
                        .retain(|&id| scan.components.iter().all(|component| component.id != id));
                    let is_last_sequential_scan =
                        frame.unscanned.is_empty() && !frame.is_progressive;
                    if is_last_sequential_scan || scans.ends.len() == MOST_SCANS {
                        return None;
                    }
                    let units = ScanUnits::of(&frame.header, &scan)?;
                    let start = file.len() - markers.rest().len();
                    let data = markers.scan_data()?;
                    scans.is_short |= is_short(&scan, &units, restart_interval, data);
                    scans.ends.push(start + data.len());
                }
                _ => {}
            }
        }
    }

    /// Copies the file, with a guard after each scan.
    pub fn with_guards(&self, file: &[u8]) -> Result<Vec<u8>> {
        let mut parts = Vec::new();
        let mut start = 0;
        for &end in &self.ends {
            parts.push(&file[start..end]);
            parts.push(GUARD);
            start = end;
        }
        parts.push(&file[start..]);
        allocation::concat(&parts)
    }
}

impl<'a> OpenFrame<'a> {
    fn parse(marker: u8, body: &'a [u8]) -> Option<Self> {
        let header = FrameHeader::parse(body)?;
        if header.components.len() > MOST_COMPONENTS {
            return None;
        }
        let unscanned = header
            .components
            .iter()
            .map(|component| component.id)
            .collect();
        Some(Self {
            header,
            is_progressive: marker == PROGRESSIVE_FRAME,
            unscanned,
        })
    }
}

impl ScanUnits {
    /// Gives `None` if the scan names a component that the frame lacks.
    fn of(frame: &FrameHeader, scan: &ScanHeader) -> Option<Self> {
        let sampling_of = |id: u8| {
            let component = frame
                .components
                .iter()
                .find(|component| component.id == id)?;
            Some(frame.sampling(*component))
        };
        if let [only] = scan.components {
            let count = frame.visible_blocks(sampling_of(only.id)?).area();
            return Some(Self {
                count,
                blocks_in_each: 1,
            });
        }
        let mut blocks_in_each = 0;
        for component in scan.components {
            blocks_in_each += sampling_of(component.id)?.area();
        }
        Some(Self {
            count: frame.mcus().area(),
            blocks_in_each,
        })
    }
}

/// Whether a scan's data is short in a way that the guard would not show.
fn is_short(scan: &ScanHeader, units: &ScanUnits, restart_interval: usize, data: &[u8]) -> bool {
    // The only markers within a scan's data are restart markers.
    let mut restarts = Markers::within(data);
    let mut units_left = units.count;
    while restart_interval > 0 && units_left > restart_interval {
        if restarts.next_marker().is_none() {
            return true;
        }
        units_left -= restart_interval;
    }
    let last_interval = restarts.rest();

    // A restart marker that is not due cuts the scan short, unless nothing follows it.
    let extra_restart = restarts.next_marker();
    if extra_restart.is_some() && !restarts.rest().is_empty() {
        return true;
    }

    // Refining the DC coefficients takes one raw bit for each block, and ones are as good as any.
    let refines_dc = scan.first_coefficient == 0 && scan.earlier_shift > 0;
    refines_dc && bits_in(last_interval) < units_left * units.blocks_in_each
}

/// Counts the bits of some data, without the stuffed byte that follows each `FF`.
fn bits_in(data: &[u8]) -> usize {
    let stuffed = data.windows(2).filter(|pair| pair[0] == 0xff).count();
    8 * (data.len() - stuffed)
}
