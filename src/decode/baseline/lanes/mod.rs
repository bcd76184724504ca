//! Huffman-decodes 32 segments at once, one in each lane of two AVX-512 vectors.
//!
//! It trusts the first pass, and checks nothing. A wrong index gives wrong pixels and no worse.

mod codebook;
mod kernel;
mod wide;

use std::cmp::Reverse;
use std::ops::Range;

use self::codebook::Codebook;
use super::coefficients::{Block, zeroed};
use super::layout::{Layout, Window};
use super::pixels::Painter;
use super::simd::Avx512;
use super::stream::Stream;
use super::{Coding, Index};

/// The most blocks to decode before transforming them. More keep the lanes busier, but outgrow L2.
const BAND_BLOCKS: usize = 3072;

/// A segment, or as much of it as the window needs.
#[derive(Clone, Copy)]
struct Job {
    /// Where it starts in the stream, in bits.
    position: u32,
    /// About how many bits it has.
    length: u32,
    first_block: u32,
    blocks: u32,
}

pub(super) struct Lanes {
    avx512: Avx512,
    layout: Layout,
    codebook: Codebook,
}

impl Lanes {
    /// `None` if the file has restart markers within rows, or its tables do not fit in registers.
    pub fn new(avx512: Avx512, coding: &Coding) -> Option<Self> {
        let layout = coding.layout;
        let codebook = Codebook::new(&coding.components)?;
        coding.restart_interval.is_multiple_of(layout.columns()).then_some(Self { avx512, layout, codebook })
    }

    pub fn decode(
        &self,
        stream: &Stream,
        index: &Index,
        window: &Window,
        blocks: &mut Vec<Block>,
        painter: &mut Painter,
    ) {
        let layout = self.layout;
        let columns = layout.segment_start(window.columns.start)..window.columns.end;
        let row_blocks = columns.len() * layout.mcu_blocks();
        let bands = (window.rows.len() * row_blocks).div_ceil(BAND_BLOCKS);
        let band_rows = window.rows.len().div_ceil(bands);
        let components = layout.components_of_blocks().cycle();
        let chroma =
            (0..32).zip(components).map(|(block, component)| u32::from(component > 0) << block).sum();
        for top in window.rows.clone().step_by(band_rows) {
            let rows = top..window.rows.end.min(top + band_rows);
            let band = zeroed(blocks, rows.len() * row_blocks + 1);
            let jobs = self.jobs(stream, index, rows.clone(), columns.clone());
            kernel::decode(self.avx512, &jobs, chroma, &self.codebook, stream.bytes(), band);
            for (row, blocks) in rows.zip(band.chunks_exact_mut(row_blocks)) {
                self.add_predictors(blocks, index.entry(layout, row, columns.start).predictors);
                painter.paint(row, &blocks[(window.columns.start - columns.start) * layout.mcu_blocks()..]);
            }
        }
    }

    fn jobs(&self, stream: &Stream, index: &Index, rows: Range<usize>, columns: Range<usize>) -> Vec<Job> {
        let (layout, full) = (self.layout, self.layout.segment_length());
        let mut jobs = Vec::with_capacity(rows.len() * columns.len().div_ceil(full));
        let mut first_block = 0;
        for row in rows {
            for column in columns.clone().step_by(full) {
                let (segment, mcus) = (layout.segment(row, column), full.min(columns.end - column));
                let position = index.entry(layout, row, column).position;
                let end =
                    index.get(segment + 1).map_or(8 * stream.bytes().len(), |next| next.position as usize);
                let length =
                    end.saturating_sub(position as usize) * mcus / full.min(layout.columns() - column);
                let blocks = (mcus * layout.mcu_blocks()) as u32;
                jobs.push(Job { position, length: length as u32, first_block, blocks });
                first_block += blocks;
            }
        }
        // With the shortest last, the lanes finish at about the same time.
        jobs.sort_unstable_by_key(|job| Reverse(job.length));
        jobs
    }

    /// The lanes leave each DC coefficient as a difference from the one before.
    fn add_predictors(&self, row: &mut [Block], [mut y, mut cb, mut cr]: [i16; 3]) {
        let add = |predictor: &mut i16, block: &mut Block| {
            *predictor = predictor.wrapping_add(block.0[0]);
            block.0[0] = *predictor;
        };
        for mcu in row.chunks_exact_mut(self.layout.mcu_blocks()) {
            let (luma, chroma) = mcu.split_at_mut(self.layout.across * self.layout.down);
            luma.iter_mut().for_each(|block| add(&mut y, block));
            if let [blue, red] = chroma {
                add(&mut cb, blue);
                add(&mut cr, red);
            }
        }
    }
}
