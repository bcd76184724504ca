//! Reads a JPEG that the other decoders refuse or cannot vouch for, going on past damage by libjpeg's rules. It tells what is wrong,
//! and writes the coefficients that it found as a sound file, which those decoders then take like any other.

mod bits;
mod blocks;
mod frame;
mod rewrite;
mod scan;
mod tables;

use self::bits::next_marker;
use self::frame::Frame;
use self::scan::Scan;
use self::tables::Tables;
use crate::decode::Decode;
use crate::decode::refusals::{damaged, truncated, unreadable};
use crate::error::{Error, Result};

const SEQUENTIAL_FRAMES: [u8; 2] = [0xc0, 0xc1];
const PROGRESSIVE_FRAME: u8 = 0xc2;
const HUFFMAN_TABLES: u8 = 0xc4;
const FIRST_RESTART: u8 = 0xd0;
const LAST_RESTART: u8 = 0xd7;
const START_OF_IMAGE: u8 = 0xd8;
const END_OF_IMAGE: u8 = 0xd9;
const START_OF_SCAN: u8 = 0xda;
const QUANTIZATION_TABLES: u8 = 0xdb;
const RESTART_INTERVAL: u8 = 0xdd;
const EXIF: u8 = 0xe1;
const ADOBE: u8 = 0xee;

/// A scan of a few bytes can cost a pass over every block. Encoders write about ten, and zune-jpeg stops here too.
pub(super) const MOST_SCANS: usize = 100;

pub(super) struct Salvaged<'a> {
    frame: Frame,
    /// The segments that say how the image is turned, and what its components are.
    kept: Vec<(u8, &'a [u8])>,
    /// The file up to the end of the last scan that was read.
    scanned: &'a [u8],
    /// The first thing that was wrong. `None` if every pixel is there.
    pub damage: Option<Error>,
}

impl Salvaged<'_> {
    /// The file with an end marker after its last scan.
    pub fn with_end_marker(&self) -> Result<Vec<u8>> {
        crate::decode::allocation::concat(&[self.scanned, &[0xff, END_OF_IMAGE]])
    }

    pub fn rewritten(&self) -> Result<Vec<u8>> {
        Ok(rewrite::sequential(&self.frame, &self.kept))
    }
}

/// Fails if the file goes wrong before its first scan.
pub(super) fn salvage<'a>(file: &'a [u8], options: &Decode) -> Result<Salvaged<'a>> {
    let mut reader = Reader { rest: &file[2..], ..Reader::default() };
    let outcome = reader.read_segments(options);
    let Some(frame) = reader.frame.filter(|_| reader.scans > 0) else {
        return Err(outcome.err().unwrap_or_else(|| truncated("JPEG")));
    };
    let lack = match outcome {
        _ if frame.is_complete() => None,
        // Closed between two scans, a progressive file is a valid one of a lower quality.
        Ok(()) if frame.has_every_component() => None,
        Ok(()) => Some(truncated("JPEG")),
        Err(error) => Some(error),
    };
    let scanned = &file[..file.len() - reader.bytes_after_scans];
    Ok(Salvaged { frame, kept: reader.kept, scanned, damage: reader.damage.or(lack) })
}

#[derive(Default)]
struct Reader<'a> {
    rest: &'a [u8],
    frame: Option<Frame>,
    tables: Tables,
    kept: Vec<(u8, &'a [u8])>,
    scans: usize,
    bytes_after_scans: usize,
    damage: Option<Error>,
}

impl<'a> Reader<'a> {
    /// Up to the end marker, or to something that there is no going on from.
    fn read_segments(&mut self, options: &Decode) -> Result<()> {
        while !self.frame.as_ref().is_some_and(|frame| !frame.is_progressive && frame.is_complete()) {
            let marker = next_marker(&mut self.rest).ok_or_else(|| truncated("JPEG"))?;
            self.rest = &self.rest[2..];
            match marker {
                END_OF_IMAGE => break,
                0x01 | FIRST_RESTART..=LAST_RESTART => {}
                _ => self.read_segment(marker, options)?,
            }
        }
        Ok(())
    }

    fn read_segment(&mut self, marker: u8, options: &Decode) -> Result<()> {
        let is_progressive = marker == PROGRESSIVE_FRAME;
        match marker {
            _ if self.frame.is_none() && (is_progressive || SEQUENTIAL_FRAMES.contains(&marker)) => {
                self.frame = Some(Frame::read(self.body()?, is_progressive, options)?);
            }
            0xc3 if self.frame.is_none() => return Err(unreadable("a lossless JPEG")),
            0xc5..=0xc7 | 0xde if self.frame.is_none() => return Err(unreadable("a hierarchical JPEG")),
            0xc9..=0xcb | 0xcd..=0xcf if self.frame.is_none() => {
                return Err(unreadable("an arithmetic-coded JPEG"));
            }
            0xf7 if self.frame.is_none() => return Err(unreadable("a JPEG-LS image")),
            HUFFMAN_TABLES | QUANTIZATION_TABLES | RESTART_INTERVAL => {
                let body = self.body()?;
                self.tables.read(marker, body).ok_or_else(|| damaged("JPEG", "a table is invalid"))?;
            }
            START_OF_SCAN => self.read_scan()?,
            // Notes, and segments of no use to Huffman coding or to a frame that gives its height.
            0xe0..=0xef | 0xfe | 0xcc | 0xdc => {
                let body = self.body()?;
                let is_exif = marker == EXIF && body.starts_with(b"Exif\0\0");
                let is_adobes = marker == ADOBE && body.starts_with(b"Adobe") && body.len() >= 12;
                if self.scans == 0 && (is_exif || is_adobes) {
                    self.kept.push((marker, body));
                }
            }
            _ => return Err(damaged("JPEG", format_args!("a marker FF{marker:02X} is out of place"))),
        }
        Ok(())
    }

    fn body(&mut self) -> Result<&'a [u8]> {
        let (&length, rest) = self.rest.split_first_chunk().ok_or_else(|| truncated("JPEG"))?;
        self.rest = rest;
        let length = usize::from(u16::from_be_bytes(length)).saturating_sub(2);
        self.rest.split_off(..length).ok_or_else(|| truncated("JPEG"))
    }

    fn read_scan(&mut self) -> Result<()> {
        let header = self.body()?;
        let frame = self.frame.as_mut().ok_or_else(|| damaged("JPEG", "it has no frame header"))?;
        if self.scans == MOST_SCANS {
            return Err(damaged("JPEG", format_args!("it has more than {MOST_SCANS} scans")));
        }
        let scan = Scan::read(header, frame, &self.tables)
            .ok_or_else(|| damaged("JPEG", "a scan's header is invalid, or names a missing table"))?;
        let damage = scan.decode(&mut self.rest, frame);
        self.damage = self.damage.take().or(damage);
        (self.scans, self.bytes_after_scans) = (self.scans + 1, self.rest.len());
        Ok(())
    }
}
