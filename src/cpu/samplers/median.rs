//! The median of the square around each pixel.
//!
//! Small squares are sorted by fixed sequences of minima and maxima, which need no branch. Each
//! column is sorted once, for all the squares that have it.

use super::neighbours::{Neighbours, filter_planes};
use super::{SamplerBuffers, Sink};
use crate::augment::Border;
use crate::cpu::lanes::{Floats, Lanes, WIDEST, with_lanes};
use crate::cpu::reader::RowReader;
use crate::cpu::rows::Rows;
use crate::image::Size;

pub(super) fn run(
    reader: &RowReader,
    side: usize,
    [ring, line, sorted, _]: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    let mut levels = Vec::new();
    filter_planes(
        reader,
        side / 2,
        Border::Edge,
        [ring, line],
        sink,
        |around, plane| match side {
            3 => with_lanes!(reader.cpu, lanes => median_of_9(lanes, around, sorted, plane)),
            5 => with_lanes!(reader.cpu, lanes => median_of_25(lanes, around, sorted, plane)),
            _ => {
                with_lanes!(reader.cpu, _lanes => median_by_bits(side, around, &mut levels, plane))
            }
        },
    );
}

/// Once a square's columns and rows are sorted, its median is that of the rising diagonal.
#[inline(always)]
fn median_of_9<L: Lanes>(lanes: L, around: &Neighbours, sorted: &mut Rows, plane: &mut [f32]) {
    let ranks = sort_columns(lanes, around, sorted, sort_3);
    for (index, place) in plane.chunks_exact_mut(L::COUNT).enumerate() {
        let x = index * L::COUNT;
        let low = sort_3(neighbours(lanes, &ranks[0][x..]));
        let middle = sort_3(neighbours(lanes, &ranks[1][x..]));
        let high = sort_3(neighbours(lanes, &ranks[2][x..]));
        sort_3([low[2], middle[1], high[0]])[1].store(place);
    }
}

/// Once a square's columns and rows are sorted, only the three middle diagonals can have its
/// median. It is the median of the first one's largest, the second's median and the third's
/// smallest. The compiler drops the parts of each sort that are not used.
#[inline(always)]
fn median_of_25<L: Lanes>(lanes: L, around: &Neighbours, sorted: &mut Rows, plane: &mut [f32]) {
    let ranks = sort_columns(lanes, around, sorted, sort_5);
    for (index, place) in plane.chunks_exact_mut(L::COUNT).enumerate() {
        let x = index * L::COUNT;
        let a = sort_5(neighbours(lanes, &ranks[0][x..]));
        let b = sort_5(neighbours(lanes, &ranks[1][x..]));
        let c = sort_5(neighbours(lanes, &ranks[2][x..]));
        let d = sort_5(neighbours(lanes, &ranks[3][x..]));
        let e = sort_5(neighbours(lanes, &ranks[4][x..]));
        let low = a[3].max(b[2]).max(c[1].max(d[0]));
        let middle = sort_5([a[4], b[3], c[2], d[1], e[0]])[2];
        let high = b[4].min(c[3]).min(d[2].min(e[1]));
        sort_3([low, middle, high])[1].store(place);
    }
}

/// Returns a row for each rank: the smallest of every column, then the second smallest, and so on.
#[inline(always)]
fn sort_columns<'a, L: Lanes, const N: usize>(
    lanes: L,
    around: &Neighbours,
    sorted: &'a mut Rows,
    sort: impl Fn([L::Floats; N]) -> [L::Floats; N],
) -> [&'a [f32]; N] {
    let rows: [_; N] = std::array::from_fn(|index| around.row(index));
    let width = rows[0].len();
    sorted.reshape(Size { height: N, width }, 1);
    let values = sorted.values_mut();
    for x in (0..width).step_by(L::COUNT) {
        let mut column = [lanes.splat(0.0); N];
        for (value, row) in column.iter_mut().zip(rows) {
            *value = lanes.load(&row[x..]);
        }
        for (rank, value) in sort(column).into_iter().enumerate() {
            value.store(&mut values[rank * width + x..]);
        }
    }
    std::array::from_fn(|rank| sorted.row(rank))
}

/// Loads `N` vectors, each one value further on.
#[inline(always)]
fn neighbours<L: Lanes, const N: usize>(lanes: L, values: &[f32]) -> [L::Floats; N] {
    let values = &values[..N - 1 + L::COUNT];
    let mut vectors = [lanes.splat(0.0); N];
    for (offset, vector) in vectors.iter_mut().enumerate() {
        *vector = lanes.load(&values[offset..]);
    }
    vectors
}

#[inline(always)]
fn sort_2<F: Floats>(a: F, b: F) -> [F; 2] {
    [a.min(b), a.max(b)]
}

#[inline(always)]
fn sort_3<F: Floats>([a, b, c]: [F; 3]) -> [F; 3] {
    let [a, b] = sort_2(a, b);
    let [b, c] = sort_2(b, c);
    let [a, b] = sort_2(a, b);
    [a, b, c]
}

/// Sorts two and three, and merges them.
#[inline(always)]
fn sort_5<F: Floats>([a, b, c, d, e]: [F; 5]) -> [F; 5] {
    let [a, b] = sort_2(a, b);
    let [c, d, e] = sort_3([c, d, e]);
    let [a, d] = sort_2(a, d);
    let [a, c] = sort_2(a, c);
    let [b, e] = sort_2(b, e);
    let [b, d] = sort_2(b, d);
    let [b, c] = sort_2(b, c);
    [a, b, c, d, e]
}

/// Finds the median's 16-bit level a bit at a time, from the highest. A bit is set if no more than
/// half of the square lies below the level that it makes.
#[inline(always)]
fn median_by_bits(side: usize, around: &Neighbours, levels: &mut Vec<u16>, plane: &mut [f32]) {
    let pitch = around.row(0).len();
    levels.clear();
    for index in 0..side {
        levels.extend(
            around
                .row(index)
                .iter()
                .map(|value| (value * 65535.0 + 0.5) as u16),
        );
    }
    let half = (side * side / 2) as u16;
    // The loops over a run's pixels are plain ones, which the compiler vectorizes.
    for (run, place) in plane.as_chunks_mut::<WIDEST>().0.iter_mut().enumerate() {
        let mut medians = [0u16; WIDEST];
        for bit in (0..u16::BITS).rev() {
            let trials = medians.map(|median| median | 1 << bit);
            let mut below = [0u16; WIDEST];
            for row in levels.chunks_exact(pitch) {
                for values in row[run * WIDEST..][..side - 1 + WIDEST].array_windows::<WIDEST>() {
                    for x in 0..WIDEST {
                        below[x] += u16::from(values[x] < trials[x]);
                    }
                }
            }
            for x in 0..WIDEST {
                medians[x] = if below[x] <= half {
                    trials[x]
                } else {
                    medians[x]
                };
            }
        }
        *place = medians.map(|level| f32::from(level) / 65535.0);
    }
}
