//! A JPEG whose headers have been read, and whose scan has not.

use super::headers::coding::{Coding, InvalidScan};
use super::headers::parser::JpegHeaders;
use super::index::{ENTRY_BYTES, Index, IndexEntry};
use super::indexed::IndexedJpeg;
use super::passes;
use super::stream::Stream;
use crate::decode::metadata::jpeg_markers::Markers;
use crate::simd::Simd;

/// The index counts bits in a `u32`, and the first pass may go past the end by a few MCUs.
const MOST_SCAN_BYTES: usize = (u32::MAX / 8) as usize - (1 << 16);
/// A block takes at least two bits: a code for its DC coefficient, and one for its end.
const MOST_BLOCKS_A_BYTE: usize = 4;

/// A file whose headers this decoder takes.
pub(crate) struct Jpeg<'a> {
    coding: Coding,
    /// The bytes from the start of the scan's data to the end of the file.
    scan: &'a [u8],
    exif: Option<&'a [u8]>,
}

impl<'a> Jpeg<'a> {
    /// Reads the headers. `None` leaves the file to the general decoder, whether it is valid or
    /// not.
    pub fn parse(file: &'a [u8]) -> Option<Self> {
        let mut markers = Markers::of_file(file)?;
        let mut headers = JpegHeaders::default();
        let coding = headers.read_to_scan(&mut markers)?;
        let scan = markers.rest();
        // With this, a short file cannot make us take much memory.
        let least_scan_bytes =
            coding.layout.mcus() * coding.layout.mcu_blocks() / MOST_BLOCKS_A_BYTE;
        if !(least_scan_bytes..=MOST_SCAN_BYTES).contains(&scan.len()) {
            return None;
        }
        Some(Self {
            coding,
            scan,
            exif: headers.exif,
        })
    }

    pub fn width(&self) -> usize {
        self.coding.layout.width
    }

    pub fn height(&self) -> usize {
        self.coding.layout.height
    }

    /// The length of its index's stored form.
    pub fn index_bytes(&self) -> usize {
        self.coding.layout.segments() * ENTRY_BYTES
    }

    /// About how much memory [`index`](Self::index) takes: a copy of the scan, and an entry for
    /// each MCU, both in the guessed chains and in the joined ones.
    pub fn indexing_bytes(&self) -> usize {
        self.scan.len() + 2 * self.coding.layout.mcus() * size_of::<IndexEntry>()
    }

    /// The EXIF chunk, from its TIFF header on.
    pub fn exif(&self) -> Option<&'a [u8]> {
        self.exif
    }

    /// Checks the whole scan, and notes where its segments start. This is for a file that is seen
    /// for the first time.
    pub fn index(&self, simd: Simd) -> Result<IndexedJpeg, InvalidScan> {
        let stream = Stream::unstuff(simd.level, self.scan)?;
        let index = passes::index(simd, &self.coding, &stream)?;
        Ok(IndexedJpeg::new(self.coding.clone(), stream, index))
    }

    /// Joins the file with an index that was made from it earlier. This decodes nothing, so it can
    /// check only the index's length.
    pub fn with_index(&self, simd: Simd, index: Index) -> Result<IndexedJpeg, InvalidScan> {
        if index.entries().len() != self.coding.layout.segments() {
            return Err(InvalidScan);
        }
        let stream = Stream::unstuff(simd.level, self.scan)?;
        Ok(IndexedJpeg::new(self.coding.clone(), stream, index))
    }
}
