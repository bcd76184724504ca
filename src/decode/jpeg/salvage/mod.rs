//! Reads a JPEG that the other decoders refuse or cannot vouch for, and goes on past damage by
//! libjpeg's rules.
//!
//! It tells what is wrong. It makes no pixels, but writes the coefficients that it found as a sound
//! file, which those decoders then take like any other.

mod bits;
mod blocks;
mod faults;
mod frame;
mod huffman;
mod rewrite;
mod scan;

use self::frame::Frame;
use self::rewrite::KeptSegment;
use self::scan::ScanDecoder;
use crate::decode::allocation;
use crate::decode::baseline::TableSlots;
use crate::decode::metadata::jpeg_headers::{adobe_transform, exif_in, is_adobe_segment};
use crate::decode::metadata::jpeg_markers::{
    APP0, APP15, ARITHMETIC_TABLES, BASELINE_FRAME, COMMENT, END_OF_IMAGE, EXTENDED_FRAME,
    FIRST_RESTART, HUFFMAN_TABLES, LAST_RESTART, Markers, NUMBER_OF_LINES, PROGRESSIVE_FRAME,
    QUANTIZATION_TABLES, RESTART_INTERVAL, START_OF_SCAN, TEMPORARY,
};
use crate::decode::options::Decode;
use crate::decode::refusals::{damaged, truncated, unreadable};
use crate::error::{Error, Result};

/// A scan of a few bytes can cost a pass over every block. Encoders write about ten scans, and
/// zune-jpeg has the same limit.
pub(super) const MOST_SCANS: usize = 100;

/// What could be read of a JPEG.
pub(super) struct Salvaged<'a> {
    frame: Frame,
    kept: Vec<KeptSegment<'a>>,
    /// The file up to the end of the last scan that was read.
    scanned: &'a [u8],
    /// The first thing that was wrong. It is `None` if every pixel is there.
    pub damage: Option<Error>,
}

impl Salvaged<'_> {
    /// Copies the file, with an end marker after its last scan.
    pub fn with_end_marker(&self) -> Result<Vec<u8>> {
        allocation::concat(&[self.scanned, &[0xff, END_OF_IMAGE]])
    }

    /// Writes a new, sound file of the coefficients that were found.
    pub fn rewritten(&self) -> Result<Vec<u8>> {
        rewrite::sequential(&self.frame, &self.kept)
    }
}

/// Reads as much of a JPEG as there is. Fails if the file goes wrong before its first scan.
pub(super) fn salvage<'a>(file: &'a [u8], options: &Decode) -> Result<Salvaged<'a>> {
    let markers =
        Markers::of_file(file).ok_or_else(|| damaged("JPEG", "it has no start marker"))?;
    let mut reader = SalvageReader::new(markers);
    let outcome = reader.read_segments(options);
    let frame = match reader.frame {
        Some(frame) if reader.scans > 0 => frame,
        _ => return Err(outcome.err().unwrap_or_else(|| truncated("JPEG"))),
    };
    let missing = match outcome {
        _ if frame.is_complete() => None,
        // A progressive file that ends between two scans is a valid one of a lower quality.
        Ok(()) if frame.has_every_component() => None,
        Ok(()) => Some(truncated("JPEG")),
        Err(error) => Some(error),
    };
    let scanned = &file[..file.len() - reader.bytes_after_scans];
    Ok(Salvaged {
        frame,
        kept: reader.kept,
        scanned,
        damage: reader.damage.or(missing),
    })
}

struct SalvageReader<'a> {
    markers: Markers<'a>,
    frame: Option<Frame>,
    tables: TableSlots,
    kept: Vec<KeptSegment<'a>>,
    /// How many scans have been read.
    scans: usize,
    /// How much of the file follows the last of those.
    bytes_after_scans: usize,
    /// The first thing that was wrong within a scan.
    damage: Option<Error>,
}

impl<'a> SalvageReader<'a> {
    fn new(markers: Markers<'a>) -> Self {
        Self {
            markers,
            frame: None,
            tables: TableSlots::default(),
            kept: Vec::new(),
            scans: 0,
            bytes_after_scans: 0,
            damage: None,
        }
    }

    /// Reads up to the end marker, or fails at something that there is no going on from.
    fn read_segments(&mut self, options: &Decode) -> Result<()> {
        while !self.has_whole_sequential_frame() {
            match self
                .markers
                .next_marker()
                .ok_or_else(|| truncated("JPEG"))?
            {
                END_OF_IMAGE => break,
                TEMPORARY | FIRST_RESTART..=LAST_RESTART => {}
                marker => self.read_segment(marker, options)?,
            }
        }
        Ok(())
    }

    /// Nothing that follows such a frame can change its pixels.
    fn has_whole_sequential_frame(&self) -> bool {
        self.frame
            .as_ref()
            .is_some_and(|frame| !frame.is_progressive && frame.is_complete())
    }

    fn read_segment(&mut self, marker: u8, options: &Decode) -> Result<()> {
        if self.frame.is_none()
            && let Some(kind) = unreadable_frame(marker)
        {
            return Err(unreadable(kind));
        }
        match marker {
            BASELINE_FRAME | EXTENDED_FRAME | PROGRESSIVE_FRAME if self.frame.is_none() => {
                let is_progressive = marker == PROGRESSIVE_FRAME;
                self.frame = Some(Frame::read(self.body()?, is_progressive, options)?);
            }
            HUFFMAN_TABLES | QUANTIZATION_TABLES | RESTART_INTERVAL => {
                let body = self.body()?;
                self.tables
                    .define(marker, body)
                    .ok_or_else(|| damaged("JPEG", "a table is invalid"))?;
            }
            START_OF_SCAN => self.read_scan()?,
            // The last two are of no use to Huffman coding, or to a frame that gives its height.
            APP0..=APP15 | COMMENT | ARITHMETIC_TABLES | NUMBER_OF_LINES => {
                let body = self.body()?;
                if self.scans == 0 && changes_pixels(marker, body) {
                    self.kept.push(KeptSegment { marker, body });
                }
            }
            _ => {
                return Err(damaged(
                    "JPEG",
                    format_args!("a marker FF{marker:02X} is out of place"),
                ));
            }
        }
        Ok(())
    }

    fn body(&mut self) -> Result<&'a [u8]> {
        self.markers.lenient_body().ok_or_else(|| truncated("JPEG"))
    }

    fn read_scan(&mut self) -> Result<()> {
        let header = self.body()?;
        let Some(frame) = &mut self.frame else {
            return Err(damaged("JPEG", "it has no frame header"));
        };
        if self.scans == MOST_SCANS {
            return Err(damaged(
                "JPEG",
                format_args!("it has more than {MOST_SCANS} scans"),
            ));
        }
        let Some(scan) = ScanDecoder::new(header, frame, &self.tables) else {
            return Err(damaged(
                "JPEG",
                "a scan's header is invalid, or names a missing table",
            ));
        };
        let outcome = scan.decode(&mut self.markers, frame)?;
        if self.damage.is_none() {
            self.damage = outcome.fault.map(Error::from);
        }
        self.scans += 1;
        self.bytes_after_scans = outcome.bytes_after;
        Ok(())
    }
}

/// Names the kind of JPEG that a marker begins, if no decoder here reads that kind.
fn unreadable_frame(marker: u8) -> Option<&'static str> {
    match marker {
        0xc3 => Some("a lossless JPEG"),
        0xc5..=0xc7 | 0xde => Some("a hierarchical JPEG"),
        0xc9..=0xcb | 0xcd..=0xcf => Some("an arithmetic-coded JPEG"),
        0xf7 => Some("a JPEG-LS image"),
        _ => None,
    }
}

/// Whether a segment of metadata says how the image is turned, or what its components stand for.
fn changes_pixels(marker: u8, body: &[u8]) -> bool {
    let states_colours = is_adobe_segment(marker, body) && adobe_transform(body).is_some();
    states_colours || exif_in(marker, body).is_some()
}
