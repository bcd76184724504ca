//! The two ways through a scan, and the memory that a thread keeps for them.

use std::cell::RefCell;

use super::coefficients::Block;
use super::entropy::bands::Bands;
use super::entropy::jobs;
use super::entropy::tables::Tables;
use super::indexing::{self, Strides};
use super::paint::pixels::{PaintBuffers, Painter};
use super::stream::Stream;
use super::{Coding, Index, InvalidScan};
use crate::simd::Simd;

/// A thread gives back its scratch memory after an image that needed more than this.
const MOST_SCRATCH_BYTES: usize = 8 << 20;

/// What a thread keeps from one image to the next.
#[derive(Default)]
struct JpegScratch {
    tables: Tables,
    strides: Strides,
    blocks: Vec<Block>,
    buffers: PaintBuffers,
}

impl JpegScratch {
    /// The memory that grows with the images. The rest has a fixed size.
    fn heap_bytes(&self) -> usize {
        self.blocks.capacity() * size_of::<Block>() + self.buffers.heap_bytes()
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
pub(super) fn index(simd: Simd, coding: &Coding, stream: &Stream) -> Result<Index, InvalidScan> {
    with_scratch(|scratch| indexing::index(simd.level, &mut scratch.strides, coding, stream))
}

/// The second pass, which decodes a window into `output`.
pub(super) fn read(simd: Simd, bands: &Bands, output: &mut [u8]) {
    let coding = bands.coding;
    let stream = bands.stream.bytes();
    with_scratch(
        |JpegScratch {
             tables,
             blocks,
             buffers,
             ..
         }| {
            let mut painter = Painter::new(simd, coding, bands.window, buffers, output);

            #[cfg(target_arch = "x86_64")]
            if let Some(avx512) = simd.avx512
                && let Some(lanes) = super::entropy::lanes::WideDecoder::new(avx512, coding)
            {
                let decode = |jobs: &[_], band: &mut [_]| lanes.decode(jobs, stream, band);
                bands.read(
                    super::entropy::lanes::BAND_BLOCKS,
                    decode,
                    blocks,
                    &mut painter,
                );
                return;
            }

            tables.build(coding);
            let decode =
                |all: &[_], band: &mut [_]| jobs::decode(simd.level, tables, all, stream, band);
            bands.read(jobs::BAND_BLOCKS, decode, blocks, &mut painter);
        },
    )
}
