//! Filters down the columns of whatever a reader gives.

use super::weights::ColumnFilter;
use crate::cpu::colour::Linear;
use crate::cpu::lanes::{Floats, Lanes, WIDEST, with_lanes};
use crate::cpu::reader::{PlainRows, RowReader};
use crate::cpu::rows::{Row, Rows};
use crate::image::Size;

/// Bounds the memory for a filter that spans very many rows, at the cost of reading them again.
const MOST_REMEMBERED: usize = 256;

pub(super) struct FloatFilter<'a> {
    reader: &'a RowReader<'a>,
    /// Rows that can be filtered where they lie, which saves a pass over them.
    plain: Option<PlainRows<'a>>,
    /// The input's rows that were read last, which consecutive output rows share.
    recent: &'a mut Rows,
    /// Which row each of those is. Their number is a power of two.
    held: Vec<usize>,
    band: &'a mut Rows,
}

impl<'a> FloatFilter<'a> {
    pub fn new(
        reader: &'a RowReader<'a>,
        taps: usize,
        recent: &'a mut Rows,
        band: &'a mut Rows,
    ) -> Self {
        let remembered = taps.clamp(2, MOST_REMEMBERED).next_power_of_two();
        reader.shape(recent, remembered);
        // Rows that lie a multiple of 512 bytes apart would compete for a few sets of the L1 cache.
        let padding = if recent.stride.is_multiple_of(128) {
            WIDEST
        } else {
            0
        };
        let band_size = Size {
            height: reader.cpu.lane_count(),
            width: recent.stride + padding,
        };
        band.reshape(band_size, reader.channels);
        Self {
            reader,
            plain: reader.plain_rows(),
            recent,
            held: vec![usize::MAX; remembered],
            band,
        }
    }

    /// Reads the input's row `y` into `recent`, unless it is there, and returns where it is.
    fn recall(&mut self, y: usize) -> usize {
        let slot = y & (self.held.len() - 1);
        if self.held[slot] != y {
            self.held[slot] = y;
            self.reader.read(y, &mut self.recent.row_mut(slot));
        }
        slot
    }
}

impl ColumnFilter for FloatFilter<'_> {
    fn filter_down(&mut self, start: usize, weights: &[f32], y: usize) {
        for (pair, weights) in weights.chunks(2).enumerate() {
            // A last row without a partner is paired with itself, at a weight of zero.
            let taps = [0, weights.len() - 1].map(|tap| start + 2 * pair + tap);
            let (rows, linear) = match self.plain {
                Some(plain) => (
                    taps.map(|tap| plain.rows.row(plain.view.input_row(tap))),
                    plain.linear,
                ),
                None => {
                    let slots = taps.map(|tap| self.recall(tap));
                    (slots.map(|slot| self.recent.row(slot)), Linear::IDENTITY)
                }
            };
            let weights = [weights[0], weights.get(1).copied().unwrap_or(0.0)];
            let pair = &RowPair {
                rows,
                stride: self.recent.stride,
                linear,
                weights,
                is_first: pair == 0,
            };
            let sums = &mut self.band.row_mut(y);
            with_lanes!(self.reader.cpu, lanes => filter_floats_down(lanes, pair, sums));
        }
    }

    fn transpose(&self, columns: &mut Rows) {
        columns.reshape_to_row(self.band.pitch() * self.reader.cpu.lane_count(), 1);
        with_lanes!(
            self.reader.cpu,
            lanes => transpose_floats(lanes, self.band, columns.values_mut())
        );
    }
}

/// Two of a filter's rows.
struct RowPair<'a> {
    rows: [&'a [f32]; 2],
    /// The values from one of their channels to the next.
    stride: usize,
    /// Applies to each value before it is weighed.
    linear: Linear,
    weights: [f32; 2],
    /// Whether there is no sum to add to yet.
    is_first: bool,
}

#[inline(always)]
fn filter_floats_down<L: Lanes>(lanes: L, pair: &RowPair, sums: &mut Row) {
    let RowPair {
        rows: [upper, lower],
        stride,
        linear,
        weights,
        is_first,
    } = *pair;
    let upper_weight = lanes.splat(weights[0]);
    let lower_weight = lanes.splat(weights[1]);
    for (channel, sums) in sums.planes().enumerate().take(3) {
        let upper = upper[channel * stride..][..stride].chunks_exact(L::COUNT);
        let lower = lower[channel * stride..].chunks_exact(L::COUNT);
        for ((sum, upper), lower) in sums.chunks_exact_mut(L::COUNT).zip(upper).zip(lower) {
            let so_far = if is_first {
                lanes.splat(0.0)
            } else {
                lanes.load(sum)
            };
            let upper = linear.of(lanes, channel, lanes.load(upper));
            let lower = linear.of(lanes, channel, lanes.load(lower));
            upper
                .mul_add(upper_weight, lower.mul_add(lower_weight, so_far))
                .store(sum);
        }
    }
}

#[inline(always)]
fn transpose_floats<L: Lanes>(lanes: L, band: &Rows, columns: &mut [f32]) {
    // The values of one column of the band: a vector for each channel.
    let pixel = band.channels * L::COUNT;
    let values = band.values();
    for (block, columns) in columns[..band.stride * pixel]
        .chunks_exact_mut(L::COUNT * pixel)
        .enumerate()
    {
        for channel in 0..band.channels {
            let from = &values[channel * band.stride + block * L::COUNT..];
            lanes.transpose(
                from,
                band.pitch(),
                &mut columns[channel * L::COUNT..],
                pixel,
            );
        }
    }
}
