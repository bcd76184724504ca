//! Finds out that a JPEG of several scans lacks part of one, though it has an end marker.
//!
//! zune-jpeg reads zeros past a marker, and they are valid codes. Ones are not, in any table that keeps
//! to the standard, and it steps over them if the scan is whole.

use super::salvage::MOST_SCANS;

const SEQUENTIAL_FRAMES: [u8; 2] = [0xc0, 0xc1];
const PROGRESSIVE_FRAME: u8 = 0xc2;
const RESTART_INTERVAL: u8 = 0xdd;
const SCAN: u8 = 0xda;
const END: u8 = 0xd9;
/// With the four components that zune-jpeg takes.
const MOST_FRAME_BYTES: usize = 6 + 4 * 3;
/// Far more than the raw bits that an encoder puts between two codes.
const GUARD_BYTES: usize = 1024;

#[derive(Default)]
pub(super) struct ScanEnds {
    /// Where the data of each scan ends in the file.
    ends: Vec<usize>,
    /// Whether a component, restart markers or raw bits are missing, which no code would show.
    pub is_short: bool,
}

impl ScanEnds {
    /// `None` if the file has no end marker, or is sequential and has all its components, since
    /// zune-jpeg then finds any cut by itself.
    pub fn of(file: &[u8]) -> Option<Self> {
        let (mut at, mut frame, mut interval, mut scans) = (2, None, 0, Self::default());
        let (mut is_progressive, mut unscanned) = (false, Vec::new());
        loop {
            at = next_marker(file, at)?;
            at += file[at..].iter().position(|&byte| byte != 0xff)?;
            if file[at] == END {
                scans.is_short |= !unscanned.is_empty();
                return Some(scans);
            }
            let len = usize::from(u16::from_be_bytes(*file[at + 1..].first_chunk()?));
            let (marker, header) = (file[at], file.get(at + 3..at + 1 + len)?);
            at += 1 + len;
            match marker {
                _ if marker == PROGRESSIVE_FRAME || SEQUENTIAL_FRAMES.contains(&marker) => {
                    frame = Some(header).filter(|header| header.len() <= MOST_FRAME_BYTES);
                    is_progressive = marker == PROGRESSIVE_FRAME;
                    unscanned = frame?.iter().skip(6).step_by(3).copied().collect();
                }
                RESTART_INTERVAL => interval = usize::from(u16::from_be_bytes(*header.first_chunk()?)),
                SCAN => {
                    let selectors = header.get(1..header.len().checked_sub(3)?)?;
                    unscanned.retain(|id| selectors.iter().step_by(2).all(|selected| selected != id));
                    if unscanned.is_empty() && !is_progressive {
                        return None;
                    }
                    let end = next_marker(file, at)?;
                    scans.is_short |= is_short(frame?, header, interval, &file[at..end])?;
                    if scans.ends.len() == MOST_SCANS {
                        return None;
                    }
                    scans.ends.push(end);
                    at = end;
                }
                _ => {}
            }
        }
    }

    /// The file with ones after each scan.
    pub fn guarded(&self, file: &[u8]) -> Vec<u8> {
        let starts = [0].into_iter().chain(self.ends.iter().copied());
        let parts: Vec<_> = starts
            .zip(self.ends.iter().chain([&file.len()]))
            .map(|(start, &end)| &file[start..end])
            .collect();
        parts.join(&[0xff, 0].repeat(GUARD_BYTES)[..])
    }
}

fn is_restart(marker: u8) -> bool {
    (0xd0..=0xd7).contains(&marker)
}

/// Where the next marker begins, with any fill bytes before it. Restart markers do not count.
fn next_marker(file: &[u8], mut at: usize) -> Option<usize> {
    loop {
        let start = at + file[at..].iter().position(|&byte| byte == 0xff)?;
        at = start + file[start..].iter().position(|&byte| byte != 0xff)?;
        if file[at] != 0 && !is_restart(file[at]) {
            return Some(start);
        }
    }
}

fn is_short(frame: &[u8], scan: &[u8], interval: usize, data: &[u8]) -> Option<bool> {
    let (&[_, ref selectors @ ..], &[first_coefficient, _, precision]) = scan.split_last_chunk()? else {
        return None;
    };
    let (units, blocks_a_unit) = units_of(frame, selectors.as_chunks().0)?;
    let is_restart_at =
        |at: &usize| data[*at] == 0xff && data.get(at + 1).is_some_and(|&next| is_restart(next));
    let (mut last_units, mut last_data) = (units, data);
    let restarts = units.saturating_sub(1).checked_div(interval).unwrap_or(0);
    if restarts > 0 {
        let Some(last) = (0..data.len()).filter(is_restart_at).nth(restarts - 1) else { return Some(true) };
        (last_units, last_data) = (units - restarts * interval, &data[last + 2..]);
    }
    // A restart marker that is not due cuts the scan short, unless nothing follows it.
    if last_data.windows(3).any(|bytes| bytes[0] == 0xff && is_restart(bytes[1])) {
        return Some(true);
    }
    // Refining the DC coefficients takes one raw bit for each block.
    let refines_dc = first_coefficient == 0 && precision >> 4 > 0;
    let bits = || {
        8 * last_data.iter().zip([0].iter().chain(last_data)).filter(|&(_, &before)| before != 0xff).count()
    };
    Some(refines_dc && bits() < last_units * blocks_a_unit)
}

/// How many units a scan of these components has, and how many blocks are in each.
fn units_of(frame: &[u8], selectors: &[[u8; 2]]) -> Option<(usize, usize)> {
    let (&[_, height_high, height_low, width_high, width_low, _], components) = frame.split_first_chunk()?;
    let sides = [[width_high, width_low], [height_high, height_low]]
        .map(|side| usize::from(u16::from_be_bytes(side)));
    let components = components.as_chunks::<3>().0;
    let sampling = |&[_, factors, _]: &[u8; 3]| [factors >> 4, factors & 15].map(usize::from);
    let most =
        [0, 1].map(|axis| components.iter().map(|component| sampling(component)[axis]).fold(1, usize::max));
    let selected = |&[id, _]: &[u8; 2]| components.iter().find(|component| component[0] == id).map(sampling);
    let units = |factors: [usize; 2]| {
        (0..2).map(|axis| (sides[axis] * factors[axis]).div_ceil(8 * most[axis])).product()
    };
    if let [only] = selectors {
        return Some((units(selected(only)?), 1));
    }
    let blocks = selectors.iter().map(|selector| selected(selector).map(|[across, down]| across * down));
    Some((units([1, 1]), blocks.sum::<Option<_>>()?))
}
