//! The two ways through a scan, and the memory that a thread keeps for them.

use std::cell::RefCell;

use super::bands::Bands;
use super::coefficients::Block;
use super::indexing::{self, Strides};
use super::pixels::{Canvas, Painter};
use super::stream::Stream;
use super::tables::Tables;
use super::{Coding, Doubtful, Index, Instructions, jobs};

/// A thread gives back its scratch memory after an image that needed more than this.
const MOST_SCRATCH_BYTES: usize = 8 << 20;

/// What a thread keeps from one image to the next.
#[derive(Default)]
struct JpegScratch {
    tables: Tables,
    strides: Strides,
    blocks: Vec<Block>,
    canvas: Canvas,
}

impl JpegScratch {
    /// The memory that grows with the images. The rest has a fixed size.
    fn heap_bytes(&self) -> usize {
        self.blocks.capacity() * size_of::<Block>() + self.canvas.heap_bytes()
    }
}

fn with_scratch<T>(work: impl FnOnce(&mut JpegScratch) -> T) -> T {
    thread_local! {
        static SCRATCH: RefCell<JpegScratch> = RefCell::default();
    }
    SCRATCH.with_borrow_mut(|scratch| {
        let result = work(scratch);
        if scratch.heap_bytes() > MOST_SCRATCH_BYTES {
            *scratch = JpegScratch::default();
        }
        result
    })
}

/// The first pass, which checks the whole scan and indexes it.
pub(super) fn index(instructions: Instructions, coding: &Coding, stream: &Stream) -> Result<Index, Doubtful> {
    with_scratch(|scratch| indexing::index(instructions.level, &mut scratch.strides, coding, stream))
}

/// The second pass, which decodes a window into `output`.
pub(super) fn read(instructions: Instructions, bands: &Bands, output: &mut [u8]) {
    let coding = bands.coding;
    let stream = bands.stream.bytes();
    with_scratch(|JpegScratch { tables, blocks, canvas, .. }| {
        let mut painter = Painter::new(instructions, coding, bands.window, canvas, output);

        #[cfg(target_arch = "x86_64")]
        if let Some(avx512) = instructions.avx512
            && let Some(lanes) = super::lanes::Lanes::new(avx512, coding)
        {
            let decode = |jobs: &[_], band: &mut [_]| lanes.decode(jobs, stream, band);
            bands.read(super::lanes::BAND_BLOCKS, decode, blocks, &mut painter);
            return;
        }

        tables.build(coding);
        let decode = |all: &[_], band: &mut [_]| jobs::decode(instructions.level, tables, all, stream, band);
        bands.read(jobs::BAND_BLOCKS, decode, blocks, &mut painter);
    })
}
