//! Filters down the columns of an 8-bit image as it is stored.
//!
//! Channels stay interleaved, and four vectors take the bytes in turn, which needs no shuffle.
//! The transposing sorts out both.

use super::weights::ColumnFilter;
use crate::augment::View;
use crate::cpu::lanes::{Cpu, Floats, Lanes, with_lanes};
use crate::cpu::reader::{Pixels, padded};
use crate::cpu::rows::Rows;
use crate::image::Size;

/// How many rows are added in one go.
const GROUP: usize = 4;

pub(super) struct ByteFilter<'a> {
    cpu: Cpu,
    pixels: Pixels<'a>,
    /// Its `flip_x` is left to the taps.
    view: View,
    band: &'a mut Rows,
}

impl<'a> ByteFilter<'a> {
    pub fn new(cpu: Cpu, pixels: Pixels<'a>, view: View, band: &'a mut Rows) -> Self {
        let width =
            (view.rect.width * pixels.format.channels).next_multiple_of(4 * cpu.lane_count());
        band.reshape(
            Size {
                height: cpu.lane_count(),
                width,
            },
            1,
        );
        Self {
            cpu,
            pixels,
            view,
            band,
        }
    }

    /// Where the view's row `y` starts.
    #[inline(always)]
    fn start_of(&self, y: usize) -> usize {
        let format = self.pixels.format;
        (self.view.input_row(y) * format.size.width + self.view.rect.left) * format.channels
    }
}

impl ColumnFilter for ByteFilter<'_> {
    fn filter_down(&mut self, start: usize, weights: &[f32], y: usize) {
        with_lanes!(self.cpu, lanes => filter_bytes_down(lanes, self, start, weights, y));
    }

    fn transpose(&self, columns: &mut Rows) {
        columns.reshape_to_row(self.band.width * self.cpu.lane_count(), 1);
        with_lanes!(self.cpu, lanes => transpose_bytes(lanes, self.band, columns.values_mut()));
    }
}

#[inline(always)]
fn filter_bytes_down<L: Lanes>(
    lanes: L,
    filter: &mut ByteFilter,
    start: usize,
    mut weights: &[f32],
    y: usize,
) {
    // Most rows need fewer taps than the row that needs the most.
    while let [_, .., 0.0] = weights {
        weights = &weights[..weights.len() - 1];
    }
    for (group, weights) in weights.chunks(GROUP).enumerate() {
        let first = start + GROUP * group;
        let is_first = group == 0;
        match *weights {
            [a] => add_rows(lanes, filter, first, [a], y, is_first),
            [a, b] => add_rows(lanes, filter, first, [a, b], y, is_first),
            [a, b, c] => add_rows(lanes, filter, first, [a, b, c], y, is_first),
            [a, b, c, d] => add_rows(lanes, filter, first, [a, b, c, d], y, is_first),
            _ => unreachable!("a group has one to four rows"),
        }
    }
}

/// Adds `N` rows from `first` on to the band's row `y`, or replaces that if `is_first`.
#[inline(always)]
fn add_rows<L: Lanes, const N: usize>(
    lanes: L,
    filter: &mut ByteFilter,
    first: usize,
    weights: [f32; N],
    y: usize,
    is_first: bool,
) {
    let image = filter.pixels.bytes;
    let run = 4 * L::COUNT;
    let starts: [usize; N] = std::array::from_fn(|tap| filter.start_of(first + tap));
    let weights = weights.map(|weight| weight * (1.0 / 255.0));
    let sums = filter.band.row_mut(y).values;
    // Reading past the row is harmless. Only the image's last bytes need care.
    let latest_start = starts[0].max(starts[N - 1]);
    let readable = sums.len().min((image.len() - latest_start) / run * run);
    let (sums, last_sums) = sums.split_at_mut(readable);
    add_runs(
        lanes,
        sums,
        starts.map(|start| &image[start..]),
        weights,
        is_first,
    );
    if !last_sums.is_empty() {
        let lasts = starts.map(|start| padded(image, (start + readable) as isize));
        add_runs(
            lanes,
            last_sums,
            lasts.each_ref().map(|last| &last[..]),
            weights,
            is_first,
        );
    }
}

/// A run is the bytes of one vector, which make four vectors of floats.
#[inline(always)]
fn add_runs<L: Lanes, const N: usize>(
    lanes: L,
    sums: &mut [f32],
    mut rows: [&[u8]; N],
    weights: [f32; N],
    is_first: bool,
) {
    let run = 4 * L::COUNT;
    // With equal lengths, the compiler checks the bounds once for all the rows.
    for row in &mut rows {
        *row = &row[..sums.len()];
    }
    let mut at = 0;
    while at + run <= sums.len() {
        let place = &mut sums[at..at + run];
        let mut totals = [lanes.splat(0.0); 4];
        if !is_first {
            for (part, total) in totals.iter_mut().enumerate() {
                *total = lanes.load(&place[part * L::COUNT..]);
            }
        }
        for tap in 0..N {
            for (total, levels) in totals.iter_mut().zip(lanes.deal(&rows[tap][at..at + run])) {
                *total = levels.mul_add(lanes.splat(weights[tap]), *total);
            }
        }
        for (part, total) in totals.into_iter().enumerate() {
            total.store(&mut place[part * L::COUNT..]);
        }
        at += run;
    }
}

#[inline(always)]
fn transpose_bytes<L: Lanes>(lanes: L, band: &Rows, columns: &mut [f32]) {
    let run = 4 * L::COUNT;
    let values = band.values();
    for (index, columns) in columns[..band.width * L::COUNT]
        .chunks_exact_mut(run * L::COUNT)
        .enumerate()
    {
        // Each of the four vectors holds every fourth byte, so its columns go four apart.
        for part in 0..4 {
            let from = &values[index * run + part * L::COUNT..];
            lanes.transpose(from, band.pitch(), &mut columns[part * L::COUNT..], run);
        }
    }
}
