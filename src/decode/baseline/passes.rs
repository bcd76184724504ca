//! The two ways through a scan, and the memory that a thread keeps for them.

use std::cell::RefCell;

use super::coefficients::Block;
use super::indexing::{self, Strides};
use super::pixels::{Canvas, Painter};
use super::stream::Stream;
use super::tables::Tables;
use super::{Coding, Doubtful, Index, Instructions, Window, bands, jobs};

/// A thread gives back its scratch memory after an image that needed more than this.
const MOST_SCRATCH_BYTES: usize = 8 << 20;

/// What a thread keeps from one image to the next.
#[derive(Default)]
struct Scratch {
    tables: Tables,
    strides: Strides,
    blocks: Vec<Block>,
    canvas: Canvas,
}

fn with_scratch<T>(work: impl FnOnce(&mut Scratch) -> T) -> T {
    thread_local! {
        static SCRATCH: RefCell<Scratch> = RefCell::default();
    }
    SCRATCH.with_borrow_mut(|scratch| {
        let result = work(scratch);
        if scratch.blocks.capacity() * size_of::<Block>() + scratch.canvas.heap_bytes() > MOST_SCRATCH_BYTES {
            *scratch = Scratch::default();
        }
        result
    })
}

pub(super) fn index(instructions: Instructions, coding: &Coding, stream: &Stream) -> Result<Index, Doubtful> {
    with_scratch(|Scratch { strides, .. }| indexing::index(instructions.level, strides, coding, stream))
}

pub(super) fn read(
    instructions: Instructions,
    coding: &Coding,
    stream: &Stream,
    index: &Index,
    window: &Window,
    output: &mut [u8],
) {
    with_scratch(|Scratch { tables, blocks, canvas, .. }| {
        let painter = &mut Painter::new(instructions, coding, window, canvas, output);
        let bands = bands::Bands { coding, stream, index, window };
        #[cfg(target_arch = "x86_64")]
        if let Some(lanes) = instructions.avx512.and_then(|avx512| super::lanes::Lanes::new(avx512, coding)) {
            let decode = |jobs: &[_], band: &mut [_]| lanes.decode(jobs, stream.bytes(), band);
            return bands.read(super::lanes::BAND_BLOCKS, decode, blocks, painter);
        }
        tables.build(coding);
        let decode =
            |all: &[_], band: &mut [_]| jobs::decode(instructions.level, tables, all, stream.bytes(), band);
        bands.read(jobs::BAND_BLOCKS, decode, blocks, painter);
    })
}
