//! Decodes any region of a baseline JPEG, and with an index reads little else.
//!
//! `docs/jpeg.md` is the design note.

mod block;
mod coefficients;
mod colour;
mod entropy;
#[cfg(any(test, fuzzing))]
mod exercise;
mod index;
#[cfg(target_arch = "x86_64")]
mod lanes;
mod layout;
mod markers;
mod pixels;
mod simd;
mod stream;
mod tables;
#[cfg(test)]
mod tests;
mod transform;

use std::cell::RefCell;

use xxhash_rust::xxh3::xxh3_64;

use self::coefficients::{Block, zeroed};
use self::entropy::Scan;
#[cfg(fuzzing)]
pub use self::exercise::exercise_jpeg;
use self::index::Entry;
pub(crate) use self::index::Index;
use self::layout::{Layout, Window};
use self::markers::Component;
use self::pixels::{Canvas, Painter};
pub(crate) use self::simd::Instructions;
use self::stream::Stream;
use self::tables::Tables;

/// A thread gives back its scratch memory after an image that needed more than this.
const MOST_SCRATCH_BYTES: usize = 8 << 20;

/// A file whose headers this decoder takes.
pub(crate) struct Jpeg<'a> {
    bytes: &'a [u8],
    /// From the first entropy-coded byte to the end of the file.
    scan: &'a [u8],
    layout: Layout,
    components: Vec<Component<'a>>,
    /// In MCUs. With no restart markers, the whole scan is one interval.
    restart_interval: usize,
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

/// What a thread keeps from one image to the next.
#[derive(Default)]
struct Scratch {
    stream: Stream,
    tables: Tables,
    blocks: Vec<Block>,
    canvas: Canvas,
}

thread_local! {
    static SCRATCH: RefCell<Scratch> = RefCell::default();
}

impl<'a> Jpeg<'a> {
    /// Reads the headers. `None` leaves the file to a general decoder, whether it is valid or not.
    pub fn parse(bytes: &'a [u8]) -> Option<Self> {
        markers::parse(bytes)
    }

    pub fn width(&self) -> usize {
        self.layout.width
    }

    pub fn height(&self) -> usize {
        self.layout.height
    }

    /// The EXIF chunk, from its TIFF header on.
    pub fn exif(&self) -> Option<&'a [u8]> {
        self.exif
    }

    /// Whether `index` was made from these very bytes, which means that they decode.
    pub fn is_indexed_by(&self, index: &Index) -> bool {
        index.hash == xxh3_64(self.bytes) && index.entries.len() == self.layout.segments()
    }

    /// Fills `output` with the region's pixels: interleaved RGB, or luma alone if `grey`.
    ///
    /// Unless `index` was made from these very bytes, this checks the whole scan and returns a new index.
    /// After an error, `output` holds nothing of use.
    ///
    /// # Panics
    ///
    /// If the region reaches outside the image, or `output` is not exactly its size.
    pub fn decode(
        &self,
        instructions: Instructions,
        index: Option<&Index>,
        region: Region,
        grey: bool,
        output: &mut [u8],
    ) -> Result<Option<Index>, Doubtful> {
        let Region { top, left, height, width } = region;
        assert!(
            top + height <= self.height() && left + width <= self.width(),
            "the region is outside the image"
        );
        assert_eq!(
            output.len(),
            height * width * if grey { 1 } else { 3 },
            "the output does not fit the region"
        );
        SCRATCH.with_borrow_mut(|scratch| {
            let result = self.decode_with(scratch, instructions, index, region, grey, output);
            if scratch.heap_bytes() > MOST_SCRATCH_BYTES {
                *scratch = Scratch::default();
            }
            result
        })
    }

    fn decode_with(
        &self,
        scratch: &mut Scratch,
        instructions: Instructions,
        index: Option<&Index>,
        region: Region,
        grey: bool,
        output: &mut [u8],
    ) -> Result<Option<Index>, Doubtful> {
        let Scratch { stream, tables, blocks, canvas } = scratch;
        let (level, window) = (instructions.level, &self.layout.window(region, grey));
        stream.unstuff(level, self.scan)?;
        let painter = &mut Painter::new(instructions, self, window, canvas, output);
        let Some(index) = index.filter(|index| self.is_indexed_by(index)) else {
            let entries =
                self.first_pass(&Scan::new(level, self, stream, tables), window, blocks, painter)?;
            return Ok(Some(Index { hash: xxh3_64(self.bytes), entries }));
        };
        #[cfg(target_arch = "x86_64")]
        if let Some(lanes) = instructions.avx512.and_then(|avx512| lanes::Lanes::new(avx512, self)) {
            lanes.decode(stream, index, window, blocks, painter);
            return Ok(None);
        }
        self.later_pass(&Scan::new(level, self, stream, tables), index, window, blocks, painter)?;
        Ok(None)
    }

    /// Reads every segment, and keeps those that reach into the window.
    fn first_pass(
        &self,
        scan: &Scan,
        window: &Window,
        blocks: &mut Vec<Block>,
        painter: &mut Painter,
    ) -> Result<Box<[Entry]>, Doubtful> {
        let layout = self.layout;
        let (length, mcu_blocks) = (layout.segment_length(), layout.mcu_blocks());
        let kept = layout.segment_start(window.columns.start)..window.columns.end.next_multiple_of(length);
        let mut entries = Vec::with_capacity(layout.segments());
        let mut cursor = [scan.cursor(Entry::default(), 0, 0)];
        for row in 0..layout.rows() {
            let is_needed = window.rows.contains(&row);
            let blocks = zeroed(blocks, if is_needed { kept.len() * mcu_blocks } else { 0 });
            for column in (0..layout.columns()).step_by(length) {
                entries.push(cursor[0].entry);
                let mcus = length.min(layout.columns() - column);
                if is_needed && kept.contains(&column) {
                    scan.read(
                        &mut cursor,
                        [&mut blocks[(column - kept.start) * mcu_blocks..][..mcus * mcu_blocks]],
                    )?;
                } else {
                    scan.skip(&mut cursor, mcus)?;
                }
            }
            if is_needed {
                painter.paint(row, &blocks[(window.columns.start - kept.start) * mcu_blocks..]);
            }
        }
        scan.finish(&cursor[0])?;
        Ok(entries.into())
    }

    /// Reads the window two rows at a time, each from the nearest entry on its left.
    fn later_pass(
        &self,
        scan: &Scan,
        index: &Index,
        window: &Window,
        blocks: &mut Vec<Block>,
        painter: &mut Painter,
    ) -> Result<(), Doubtful> {
        let (start, row_blocks) = (
            self.layout.segment_start(window.columns.start),
            window.columns.len() * self.layout.mcu_blocks(),
        );
        let cursor = |row| scan.cursor(index.entry(self.layout, row, start), row, start);
        for top in window.rows.clone().step_by(2) {
            // An odd last row is read twice, which takes little longer than once.
            let mut cursors = [cursor(top), cursor((top + 1).min(window.rows.end - 1))];
            let (upper, lower) = zeroed(blocks, 2 * row_blocks).split_at_mut(row_blocks);
            scan.skip(&mut cursors, window.columns.start - start)?;
            scan.read(&mut cursors, [upper, lower])?;
            (top..window.rows.end).zip([upper, lower]).for_each(|(row, blocks)| painter.paint(row, blocks));
        }
        Ok(())
    }
}

impl Scratch {
    fn heap_bytes(&self) -> usize {
        self.stream.heap_bytes() + self.blocks.capacity() * size_of::<Block>() + self.canvas.heap_bytes()
    }
}
