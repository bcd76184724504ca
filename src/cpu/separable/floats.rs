//! Filters down the columns of whatever a reader gives.

use super::Source;
use crate::cpu::lanes::{Floats, Lanes, with_lanes};
use crate::cpu::rows::Rows;
use crate::cpu::sweep::Reader;
use crate::image::Size;

/// Bounds the memory for a filter that spans very many rows, at the cost of reading them again.
const MOST_REMEMBERED: usize = 256;

pub(super) struct FloatSource<'a> {
    reader: &'a Reader<'a>,
    /// The input's rows that were read last, which consecutive output rows share.
    recent: &'a mut Rows,
    /// Which row each of those is. Their number is a power of two.
    held: Vec<usize>,
    band: &'a mut Rows,
}

impl<'a> FloatSource<'a> {
    pub fn new(reader: &'a Reader<'a>, taps: usize, recent: &'a mut Rows, band: &'a mut Rows) -> Self {
        let remembered = taps.clamp(2, MOST_REMEMBERED).next_power_of_two();
        reader.shape(recent, remembered);
        reader.shape(band, reader.cpu.lane_count());
        Self { reader, recent, held: vec![usize::MAX; remembered], band }
    }

    /// Where `recent` has the input's row `y`.
    fn recall(&mut self, y: usize) -> usize {
        let slot = y & (self.held.len() - 1);
        if std::mem::replace(&mut self.held[slot], y) != y {
            self.reader.read(y, &mut self.recent.row_mut(slot));
        }
        slot
    }
}

impl Source for FloatSource<'_> {
    fn filter_down(&mut self, start: usize, weights: &[f32], y: usize) {
        for (pair, weights) in weights.chunks(2).enumerate() {
            let slots = [0, weights.len() - 1].map(|tap| self.recall(start + 2 * pair + tap));
            let weights = [weights[0], weights.get(1).copied().unwrap_or(0.0)];
            let (rows, sums) = (slots.map(|slot| self.recent.row(slot)), self.band.row_mut(y).values);
            with_lanes!(self.reader.cpu, lanes => filter_floats_down(lanes, sums, rows, weights, pair == 0));
        }
    }

    fn transpose(&self, columns: &mut Rows) {
        columns.reshape(Size { height: 1, width: self.band.pitch() * self.reader.cpu.lane_count() }, 1);
        with_lanes!(self.reader.cpu, lanes => transpose_floats(lanes, self.band, columns.values_mut()));
    }
}

#[inline(always)]
fn filter_floats_down<L: Lanes>(
    lanes: L,
    sums: &mut [f32],
    [a, b]: [&[f32]; 2],
    weights: [f32; 2],
    is_first: bool,
) {
    let (weight_a, weight_b) = (lanes.splat(weights[0]), lanes.splat(weights[1]));
    for ((sums, a), b) in
        sums.chunks_exact_mut(L::COUNT).zip(a.chunks_exact(L::COUNT)).zip(b.chunks_exact(L::COUNT))
    {
        let so_far = if is_first { lanes.splat(0.0) } else { lanes.load(sums) };
        lanes.load(a).mul_add(weight_a, lanes.load(b).mul_add(weight_b, so_far)).store(sums);
    }
}

#[inline(always)]
fn transpose_floats<L: Lanes>(lanes: L, band: &Rows, columns: &mut [f32]) {
    let (pixel, values) = (band.channels * L::COUNT, band.values());
    for (block, columns) in columns[..band.stride * pixel].chunks_exact_mut(L::COUNT * pixel).enumerate() {
        for channel in 0..band.channels {
            let from = &values[channel * band.stride + block * L::COUNT..];
            lanes.transpose(from, band.pitch(), &mut columns[channel * L::COUNT..], pixel);
        }
    }
}
