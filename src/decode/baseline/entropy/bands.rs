//! Divides a window into bands of rows, and a band into jobs that can be decoded side by side.

use std::cmp::Reverse;
use std::ops::Range;

use crate::decode::baseline::coefficients::{Block, zeroed};
use crate::decode::baseline::paint::pixels::Painter;
use crate::decode::baseline::stream::Stream;
use crate::decode::baseline::{Coding, Index, IndexEntry, Window};

/// A run of whole MCUs, all of one segment and one restart interval.
#[derive(Clone, Copy)]
pub(crate) struct Job {
    /// Where it starts in the stream, in bits.
    pub position: u32,
    /// About how many bits it has.
    length: u32,
    /// Where its blocks begin in the band.
    pub first_block: u32,
    pub blocks: u32,
    /// Each component's last DC coefficient before it.
    predictors: [i16; 3],
}

/// A window of an indexed scan, which is read a band at a time so that its blocks stay in cache.
pub(crate) struct Bands<'a> {
    pub coding: &'a Coding,
    pub stream: &'a Stream,
    pub index: &'a Index,
    pub window: &'a Window,
}

impl Bands<'_> {
    /// Decodes and paints the window. A band has about `band_blocks`, or else one row.
    ///
    /// `decode` gets zeroed blocks that end with a spare one. It leaves each DC coefficient as a
    /// difference from the one before.
    pub fn read(
        &self,
        band_blocks: usize,
        decode: impl Fn(&[Job], &mut [Block]),
        blocks: &mut Vec<Block>,
        painter: &mut Painter,
    ) {
        let layout = self.coding.layout;
        let window = self.window;
        // Decoding can only start where a segment does, so each row begins with unwanted blocks.
        let columns = layout.segment_start(window.columns.start)..window.columns.end;
        let row_blocks = columns.len() * layout.mcu_blocks();
        if row_blocks * window.rows.len() == 0 {
            return;
        }
        let unwanted = (window.columns.start - columns.start) * layout.mcu_blocks();
        // The bands get equal heights, so that the last one is no sliver.
        let bands = (window.rows.len() * row_blocks).div_ceil(band_blocks);
        let band_rows = window.rows.len().div_ceil(bands);
        let mut jobs =
            Vec::with_capacity(band_rows * columns.len().div_ceil(layout.segment_length()));
        for top in window.rows.clone().step_by(band_rows) {
            let rows = top..window.rows.end.min(top + band_rows);
            jobs.clear();
            for row in rows.clone() {
                for left in columns.clone().step_by(layout.segment_length()) {
                    self.add_jobs(
                        row,
                        left..columns.end.min(left + layout.segment_length()),
                        &mut jobs,
                    );
                }
            }
            // With the shortest last, the lanes finish at about the same time.
            jobs.sort_unstable_by_key(|job| Reverse(job.length));
            let band = zeroed(blocks, rows.len() * row_blocks + 1);
            decode(&jobs, band);
            for job in &jobs {
                self.add_predictors(job, band);
            }
            for (row, blocks) in rows.zip(band.chunks_exact(row_blocks)) {
                painter.paint(row, &blocks[unwanted..]);
            }
        }
    }

    /// Adds the jobs for the first `columns` of a segment: one, and another after each restart.
    fn add_jobs(&self, row: usize, columns: Range<usize>, jobs: &mut Vec<Job>) {
        let Coding {
            layout,
            restart_interval,
            ..
        } = *self.coding;
        let mut entry = self.index.entry(layout, row, columns.start);

        // Where the next segment starts tells how many bits an MCU has here, on average.
        let next = self.index.get(layout.segment(row, columns.start) + 1);
        let segment_end = next.map_or((8 * self.stream.bytes().len()) as u32, |next| next.position);
        let segment_mcus = layout
            .segment_length()
            .min(layout.columns() - columns.start);
        let mcu_bits = segment_end.saturating_sub(entry.position) / segment_mcus as u32;

        let mut mcu = row * layout.columns() + columns.start;
        let end = mcu + columns.len();
        while mcu < end {
            let interval = mcu / restart_interval;
            let mcus = end.min((interval + 1) * restart_interval) - mcu;
            jobs.push(Job {
                position: entry.position,
                length: mcu_bits * mcus as u32,
                first_block: jobs.last().map_or(0, |job| job.first_block + job.blocks),
                blocks: (mcus * layout.mcu_blocks()) as u32,
                predictors: entry.predictors,
            });
            mcu += mcus;
            entry = IndexEntry::restart(self.stream.end_of(interval).unwrap_or_default());
        }
    }

    /// Turns a job's DC differences into coefficients.
    fn add_predictors(&self, job: &Job, band: &mut [Block]) {
        let layout = self.coding.layout;
        let [mut y, mut cb, mut cr] = job.predictors;
        let add = |predictor: &mut i16, block: &mut Block| {
            *predictor = predictor.wrapping_add(block.0[0]);
            block.0[0] = *predictor;
        };
        let blocks = &mut band[job.first_block as usize..][..job.blocks as usize];
        for mcu in blocks.chunks_exact_mut(layout.mcu_blocks()) {
            let (luma, chroma) = mcu.split_at_mut(layout.across * layout.down);
            for block in luma {
                add(&mut y, block);
            }
            if let [blue, red] = chroma {
                add(&mut cb, blue);
                add(&mut cr, red);
            }
        }
    }
}
