//! What can be wrong within a scan.

use super::bits::BitReader;
use crate::decode::metadata::jpeg_markers::{END_OF_IMAGE, Markers};
use crate::decode::refusals::{damaged, truncated};
use crate::error::Error;

#[derive(Clone, Copy)]
pub(super) enum ScanFault {
    Truncated,
    Corrupt,
    StrayData,
    WrongRestart,
    OutOfOrder,
}

impl ScanFault {
    /// Judges an interval that has been decoded. `following` is at the marker after it.
    pub fn of_interval(bits: &BitReader, following: &Markers) -> Option<Self> {
        if bits.is_corrupt {
            return Some(Self::Corrupt);
        }
        if bits.has_run_out() {
            return Some(if is_at_end(following) {
                Self::Truncated
            } else {
                Self::Corrupt
            });
        }
        if !bits.has_bytes_left() {
            return None;
        }
        if following.peek().is_some() {
            return Some(Self::StrayData);
        }
        // With no marker after them, nothing says that the other bytes are not part of the scan.
        if bits.padding().is_none() {
            return Some(Self::Truncated);
        }
        None
    }

    /// Judges what stands where the restart marker `expected` is due.
    pub fn of_restart(following: &Markers, expected: u8) -> Option<Self> {
        if following.peek() == Some(expected) {
            return None;
        }
        Some(if is_at_end(following) {
            Self::Truncated
        } else {
            Self::WrongRestart
        })
    }
}

/// Whether the image or the file ends here, given that `markers` has skipped to a marker.
fn is_at_end(markers: &Markers) -> bool {
    matches!(markers.peek(), None | Some(END_OF_IMAGE))
}

impl From<ScanFault> for Error {
    fn from(fault: ScanFault) -> Self {
        match fault {
            ScanFault::Truncated => truncated("JPEG"),
            ScanFault::Corrupt => damaged("JPEG", "its data is corrupt"),
            ScanFault::StrayData => damaged("JPEG", "a scan has more data than blocks"),
            ScanFault::WrongRestart => {
                damaged("JPEG", "its restart markers are missing or out of order")
            }
            ScanFault::OutOfOrder => damaged("JPEG", "its scans are out of order"),
        }
    }
}
