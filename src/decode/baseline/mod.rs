//! Decodes any region of a baseline JPEG, and with an index reads little else.
//!
//! `docs/jpeg.md` is the design note.

mod bands;
mod coefficients;
mod colour;
#[cfg(any(test, fuzzing))]
mod exercise;
mod huffman;
mod index;
mod indexed;
mod indexing;
mod jobs;
#[cfg(target_arch = "x86_64")]
mod lanes;
mod layout;
mod markers;
mod passes;
mod pixels;
mod shrink;
mod simd;
mod step;
mod stream;
mod tables;
#[cfg(test)]
mod tests;
mod transform;

#[cfg(fuzzing)]
pub use self::exercise::exercise_jpeg;
pub(crate) use self::huffman::{Huffman, Search};
pub(crate) use self::index::{Entry, Index};
pub(crate) use self::indexed::IndexedJpeg;
pub(crate) use self::layout::{Layout, Window};
pub(crate) use self::markers::{Coding, Component};
pub(crate) use self::simd::Instructions;
use self::stream::Stream;
pub(super) use self::stream::word_at;

/// A file whose headers this decoder takes.
pub(crate) struct Jpeg<'a> {
    coding: Coding,
    /// From the first entropy-coded byte to the end of the file.
    scan: &'a [u8],
    exif: Option<&'a [u8]>,
}

/// A rectangle of the image as it is stored, before any EXIF orientation.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Region {
    pub top: usize,
    pub left: usize,
    pub height: usize,
    pub width: usize,
}

/// The scan is truncated, corrupt or unusual. A general decoder should judge the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Doubtful;

impl<'a> Jpeg<'a> {
    /// Reads the headers. `None` leaves the file to a general decoder, whether it is valid or not.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        markers::parse(bytes)
    }

    pub fn width(&self) -> usize {
        self.coding.layout.width
    }

    pub fn height(&self) -> usize {
        self.coding.layout.height
    }

    /// The length of its index's stored form.
    pub fn index_bytes(&self) -> usize {
        self.coding.layout.segments() * index::ENTRY_BYTES
    }

    /// The EXIF chunk, from its TIFF header on.
    pub fn exif(&self) -> Option<&'a [u8]> {
        self.exif
    }

    /// For a file seen for the first time: checks the whole scan, and notes where its segments start.
    pub fn index(&self, instructions: Instructions) -> Result<IndexedJpeg, Doubtful> {
        let stream = Stream::unstuff(instructions.level, self.scan)?;
        let index = passes::index(instructions, &self.coding, &stream)?;
        Ok(IndexedJpeg::new(self.coding.clone(), stream, index))
    }

    /// For a file that `index` was made from. This decodes nothing, so it cannot tell if that is true.
    pub fn with_index(&self, instructions: Instructions, index: Index) -> Result<IndexedJpeg, Doubtful> {
        if index.entries().len() != self.coding.layout.segments() {
            return Err(Doubtful);
        }
        Ok(IndexedJpeg::new(self.coding.clone(), Stream::unstuff(instructions.level, self.scan)?, index))
    }

    /// Checks and indexes the scan, and fills `output` with the whole image: interleaved
    /// RGB, or luma alone if `grey`. After an error, `output` holds nothing of use.
    ///
    /// # Panics
    ///
    /// If `output` is not exactly the image's size.
    pub fn index_and_read(
        &self,
        instructions: Instructions,
        grey: bool,
        output: &mut [u8],
    ) -> Result<Index, Doubtful> {
        let indexed = self.index(instructions)?;
        indexed.read(instructions, self.coding.layout.whole(), grey, output);
        Ok(indexed.index().clone())
    }
}
