//! Filters a transposed band along its rows, and transposes it back.

use super::weights::Weights;
use crate::augment::Taps;
use crate::cpu::lanes::{Floats, Lanes, WIDEST, saturate, update};
use crate::cpu::rows::Rows;

/// A square of each channel, on whole cache lines.
#[repr(align(64))]
struct Tile([f32; 3 * WIDEST * WIDEST]);

#[inline(always)]
pub(super) fn filter_along<L: Lanes>(
    lanes: L,
    filter: &Weights,
    columns: &[f32],
    output: &mut Rows,
) {
    // Constants let the compiler unroll the loops over the channels and the taps.
    match (output.channels, filter.along.count) {
        (3, 2) => filter_with::<L, 3>(lanes, filter, 2, columns, output),
        (3, 3) => filter_with::<L, 3>(lanes, filter, 3, columns, output),
        (3, 4) => filter_with::<L, 3>(lanes, filter, 4, columns, output),
        (3, 5) => filter_with::<L, 3>(lanes, filter, 5, columns, output),
        (3, count) => filter_with::<L, 3>(lanes, filter, count, columns, output),
        (_, 2) => filter_with::<L, 1>(lanes, filter, 2, columns, output),
        (_, count) => filter_with::<L, 1>(lanes, filter, count, columns, output),
    }
}

#[inline(always)]
fn filter_with<L: Lanes, const CHANNELS: usize>(
    lanes: L,
    Weights {
        along, fill, clamp, ..
    }: &Weights,
    count: usize,
    columns: &[f32],
    output: &mut Rows,
) {
    let pitch = output.pitch();
    let stride = output.stride;
    let output = output.values_mut();
    // The values of one column of the band: a vector for each channel.
    let pixel = CHANNELS * L::COUNT;
    let mut tile = Tile([0.0; _]);
    let tile = &mut tile.0[..L::COUNT * pixel];
    // A block is as many output columns as a vector has lanes, so that it is a square.
    let blocks = along
        .starts
        .chunks(L::COUNT)
        .zip(along.weights.chunks(L::COUNT * count));
    for (block, (starts, weights)) in blocks.enumerate() {
        let taps = starts.iter().zip(weights.chunks_exact(count));
        for ((&start, weights), place) in taps.zip(tile.chunks_exact_mut(pixel)) {
            // Only `Taps::OUTSIDE` lies past the columns.
            let first = (start as usize).saturating_mul(pixel);
            let Some(columns) = columns.get(first..first.wrapping_add(count * pixel)) else {
                debug_assert_eq!(start, Taps::OUTSIDE);
                for channel in 0..CHANNELS {
                    lanes
                        .splat(fill[channel])
                        .store(&mut place[channel * L::COUNT..]);
                }
                continue;
            };
            weigh::<L, CHANNELS>(lanes, columns, weights, place);
        }
        if *clamp {
            update(
                lanes,
                tile,
                #[inline(always)]
                |sum| saturate(lanes, sum),
            );
        }
        for channel in 0..CHANNELS {
            let plane = &mut output[channel * stride + block * L::COUNT..];
            lanes.transpose(&tile[channel * L::COUNT..], pixel, plane, pitch);
        }
    }
}

/// Writes the weighted sum of some columns to `place`.
#[inline(always)]
fn weigh<L: Lanes, const CHANNELS: usize>(
    lanes: L,
    columns: &[f32],
    weights: &[f32],
    place: &mut [f32],
) {
    let mut sums = [lanes.splat(0.0); CHANNELS];
    for (&weight, pixel) in weights
        .iter()
        .zip(columns.chunks_exact(CHANNELS * L::COUNT))
    {
        for (channel, sum) in sums.iter_mut().enumerate() {
            *sum = lanes
                .load(&pixel[channel * L::COUNT..])
                .mul_add(lanes.splat(weight), *sum);
        }
    }
    for (channel, sum) in sums.into_iter().enumerate() {
        sum.store(&mut place[channel * L::COUNT..]);
    }
}
