//! Filters down the columns, then along the rows.
//!
//! Filtering along a row would gather from scattered places. Instead a band of rows is transposed,
//! so that a vector holds one column of them and each weight multiplies a whole vector.

use super::lanes::{Floats, Lanes, WIDEST, saturate, update, with_lanes};
use super::rows::Rows;
use super::sweep::{Reader, Sink};
use crate::augment::Taps;
use crate::image::Size;

const BAND: usize = WIDEST;
/// Bounds the memory for a filter that spans very many rows, at the cost of reading them again.
const MOST_REMEMBERED: usize = 256;

pub(super) fn run(
    reader: &Reader,
    [down, along]: [&Taps; 2],
    fill: [f32; 3],
    clamp: bool,
    working: &mut [Rows; 4],
    sink: &mut Sink,
) {
    let [recent, band, transposed, output] = working;
    let (cpu, height) = (reader.cpu, down.starts.len());
    // Consecutive output rows share at most this many input rows, which are then read once.
    let remembered = down.count.clamp(2, MOST_REMEMBERED).next_power_of_two();
    let slot_of = |source: usize| source & (remembered - 1);
    reader.shape(recent, remembered);
    reader.shape(band, BAND);
    transposed.reshape(Size { height: band.stride, width: WIDEST }, 1);
    output.reshape(Size { height: BAND, width: along.starts.len() }, reader.channels);
    let mut held = vec![usize::MAX; remembered];

    for top in (0..height).step_by(BAND) {
        let band_height = BAND.min(height - top);
        for y in 0..band_height {
            let mut row = band.row_mut(y);
            let Some((start, weights)) = down.get(top + y) else {
                row.planes().zip(fill).for_each(|(plane, fill)| plane.fill(fill));
                continue;
            };
            for (pair, weights) in weights.chunks(2).enumerate() {
                let sources = [0, weights.len() - 1].map(|tap| start + 2 * pair + tap);
                for source in sources {
                    if std::mem::replace(&mut held[slot_of(source)], source) != source {
                        reader.read(source, &mut recent.row_mut(slot_of(source)));
                    }
                }
                let weights = [weights[0], weights.get(1).copied().unwrap_or(0.0)];
                let sources = sources.map(|source| recent.row(slot_of(source)));
                with_lanes!(cpu, lanes => add_rows(lanes, row.values, sources, weights, pair == 0));
            }
        }
        with_lanes!(cpu, lanes => filter_band(lanes, band, along, fill, clamp, transposed.values_mut(), output));
        (0..band_height).for_each(|y| sink(top + y, &mut output.row_mut(y)));
    }
}

#[inline(always)]
fn add_rows<L: Lanes>(lanes: L, sums: &mut [f32], [a, b]: [&[f32]; 2], weights: [f32; 2], is_first: bool) {
    let (weight_a, weight_b) = (lanes.splat(weights[0]), lanes.splat(weights[1]));
    for ((sums, a), b) in
        sums.chunks_exact_mut(L::COUNT).zip(a.chunks_exact(L::COUNT)).zip(b.chunks_exact(L::COUNT))
    {
        let so_far = if is_first { lanes.splat(0.0) } else { lanes.load(sums) };
        lanes.load(a).mul_add(weight_a, lanes.load(b).mul_add(weight_b, so_far)).store(sums);
    }
}

#[inline(always)]
fn filter_band<L: Lanes>(
    lanes: L,
    band: &Rows,
    along: &Taps,
    fill: [f32; 3],
    clamp: bool,
    columns: &mut [f32],
    output: &mut Rows,
) {
    let (band_pitch, pitch, stride) = (band.pitch(), output.pitch(), output.stride);
    for top in (0..BAND).step_by(L::COUNT) {
        for (channel, &fill) in fill.iter().enumerate().take(band.channels) {
            let plane = &band.values()[top * band_pitch + channel * band.stride..];
            for (block, columns) in
                columns[..band.stride * L::COUNT].chunks_exact_mut(L::COUNT * L::COUNT).enumerate()
            {
                transpose(lanes, &plane[block * L::COUNT..], band_pitch, columns, L::COUNT);
            }
            let plane = &mut output.values_mut()[top * pitch + channel * stride..];
            let mut tile = [0.0; WIDEST * WIDEST];
            let blocks = along.starts.chunks(L::COUNT).zip(along.weights.chunks(L::COUNT * along.count));
            for (block, (starts, weights)) in blocks.enumerate() {
                // A constant count lets the compiler unroll the loop over the taps.
                match along.count {
                    2 => weigh(lanes, columns, starts, weights, 2, fill, &mut tile),
                    3 => weigh(lanes, columns, starts, weights, 3, fill, &mut tile),
                    4 => weigh(lanes, columns, starts, weights, 4, fill, &mut tile),
                    count => weigh(lanes, columns, starts, weights, count, fill, &mut tile),
                }
                if clamp {
                    update(
                        lanes,
                        &mut tile[..L::COUNT * L::COUNT],
                        #[inline(always)]
                        |sum| saturate(lanes, sum),
                    );
                }
                transpose(lanes, &tile, L::COUNT, &mut plane[block * L::COUNT..], pitch);
            }
        }
    }
}

/// Makes a column of `tile` for each of `starts`.
#[inline(always)]
fn weigh<L: Lanes>(
    lanes: L,
    columns: &[f32],
    starts: &[u32],
    weights: &[f32],
    count: usize,
    fill: f32,
    tile: &mut [f32],
) {
    for ((&start, weights), place) in
        starts.iter().zip(weights.chunks(count)).zip(tile.chunks_exact_mut(L::COUNT))
    {
        let mut total = lanes.splat(fill);
        if start != Taps::OUTSIDE {
            let (columns, weights) =
                (&columns[start as usize * L::COUNT..][..count * L::COUNT], &weights[..count]);
            total = lanes.load(columns) * lanes.splat(weights[0]);
            for tap in 1..count {
                total = lanes.load(&columns[tap * L::COUNT..]).mul_add(lanes.splat(weights[tap]), total);
            }
        }
        total.store(place);
    }
}

/// Transposes a square of as many values on a side as there are lanes.
#[inline(always)]
fn transpose<L: Lanes>(lanes: L, from: &[f32], from_pitch: usize, to: &mut [f32], to_pitch: usize) {
    let mut tile = [lanes.splat(0.0); WIDEST];
    for (y, row) in tile.iter_mut().enumerate().take(L::COUNT) {
        *row = lanes.load(&from[y * from_pitch..]);
    }
    // Written out, because the compiler would leave a loop as it is, and the tile in memory.
    tile = shuffled::<L>(shuffled::<L>(tile));
    if L::COUNT > 4 {
        tile = shuffled::<L>(tile);
    }
    if L::COUNT > 8 {
        tile = shuffled::<L>(tile);
    }
    for (y, row) in tile.iter().enumerate().take(L::COUNT) {
        row.store(&mut to[y * to_pitch..]);
    }
}

/// Interleaves each row of the upper half with its like in the lower half.
#[inline(always)]
fn shuffled<L: Lanes>(tile: [L::Floats; WIDEST]) -> [L::Floats; WIDEST] {
    let mut shuffled = tile;
    for index in 0..L::COUNT / 2 {
        (shuffled[2 * index], shuffled[2 * index + 1]) = tile[index].interleave(tile[index + L::COUNT / 2]);
    }
    shuffled
}
