//! Decodes any region of a baseline JPEG, and with an index reads little else.

mod block;
mod coefficients;
mod colour;
mod entropy;
mod index;
mod layout;
mod markers;
mod pixels;
mod stream;
mod tables;
mod transform;
mod vector;

use std::cell::RefCell;

use fearless_simd::Level;
use xxhash_rust::xxh3::xxh3_64;

use self::coefficients::Coefficients;
use self::entropy::Scan;
use self::index::Entry;
pub(crate) use self::index::Index;
use self::layout::Layout;
use self::markers::Component;
use self::pixels::{Painter, Plane};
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
    /// In MCUs, or 0 for none.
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
    coefficients: Coefficients,
    planes: [Plane; 3],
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

    /// 1 for grey and 3 for YCbCr.
    pub fn components(&self) -> usize {
        self.layout.components
    }

    /// The EXIF chunk, from its TIFF header on.
    pub fn exif(&self) -> Option<&'a [u8]> {
        self.exif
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
        level: Level,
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
            let result = self.decode_with(scratch, level, index, region, grey, output);
            if scratch.heap_bytes() > MOST_SCRATCH_BYTES {
                *scratch = Scratch::default();
            }
            result
        })
    }

    fn decode_with(
        &self,
        scratch: &mut Scratch,
        level: Level,
        index: Option<&Index>,
        region: Region,
        grey: bool,
        output: &mut [u8],
    ) -> Result<Option<Index>, Doubtful> {
        let Scratch { stream, tables, coefficients, planes } = scratch;
        let (layout, hash) = (self.layout, xxh3_64(self.bytes));
        let window = &layout.window(region, grey);
        stream.unstuff(self.scan)?;
        coefficients.reset(layout, window);
        let interval =
            if self.restart_interval == 0 { layout.rows() * layout.columns() } else { self.restart_interval };
        let scan = Scan { level, layout, window, stream, tables: tables.build(&self.components), interval };
        let mut painter = Painter::new(level, self, window, region, grey, planes, output);
        if let Some(index) = index.filter(|index| index.fits(hash, layout)) {
            let start = window.columns.start - window.columns.start % layout.segment_length();
            for row in window.rows.clone() {
                let mut cursor = scan.cursor(index.entry(layout, row, start), row, start);
                scan.read(&mut cursor, row, start..window.columns.end, coefficients)?;
                painter.paint(row, coefficients);
            }
            return Ok(None);
        }
        let mut entries = Vec::with_capacity(layout.segments());
        let mut cursor = scan.cursor(Entry::default(), 0, 0);
        for row in 0..layout.rows() {
            for start in (0..layout.columns()).step_by(layout.segment_length()) {
                entries.push(cursor.entry);
                scan.read(
                    &mut cursor,
                    row,
                    start..(start + layout.segment_length()).min(layout.columns()),
                    coefficients,
                )?;
            }
            if window.rows.contains(&row) {
                painter.paint(row, coefficients);
            }
        }
        scan.finish(&cursor)?;
        Ok(Some(Index { hash, entries: entries.into() }))
    }
}

impl Scratch {
    fn heap_bytes(&self) -> usize {
        let planes: usize = self.planes.iter().map(Plane::heap_bytes).sum();
        self.stream.heap_bytes() + self.coefficients.heap_bytes() + planes
    }
}
