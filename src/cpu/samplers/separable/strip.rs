//! Filters an image of a few very long rows, of which a band would be many times the size.
//!
//! It filters along each row first, and then down what little is left.

use super::weights::Weights;
use crate::cpu::lanes::WIDEST;
use crate::cpu::reader::RowReader;
use crate::cpu::samplers::{SamplerBuffers, Sink};
use crate::image::Size;

/// Wider than any JPEG.
const LEAST_WIDTH: usize = 1 << 16;

pub(super) fn is_strip(size: Size) -> bool {
    size.height < WIDEST && size.width >= LEAST_WIDTH
}

pub(super) fn run(
    reader: &RowReader,
    weights: &Weights,
    [input, filtered, output, _]: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    let Weights {
        down,
        along,
        fill,
        clamp,
    } = weights;
    let size = Size {
        width: along.starts.len(),
        ..reader.size()
    };
    reader.shape(input, 1);
    filtered.reshape(size, reader.channels);
    output.reshape_to_row(size.width, reader.channels);

    for y in 0..size.height {
        let mut long = input.row_mut(0);
        let mut short = filtered.row_mut(y);
        reader.read(y, &mut long);
        for ((long, short), &fill) in long.planes().zip(short.planes()).zip(fill) {
            for (x, value) in short[..size.width].iter_mut().enumerate() {
                *value = match along.get(x) {
                    Some((start, weights)) => weighted(&long[start..], weights),
                    None => fill,
                };
            }
        }
    }

    for y in 0..down.starts.len() {
        let mut row = output.row_mut(0);
        for (channel, plane) in row.planes().enumerate() {
            let Some((start, weights)) = down.get(y) else {
                plane.fill(fill[channel]);
                continue;
            };
            plane.fill(0.0);
            for (source, weight) in (start..).zip(weights) {
                for (sum, value) in plane.iter_mut().zip(filtered.plane(source, channel)) {
                    *sum += value * weight;
                }
            }
        }
        if *clamp {
            for value in row.values.iter_mut() {
                *value = value.clamp(0.0, 1.0);
            }
        }
        sink(y, &mut row);
    }
}

/// In double precision, since there may be millions of terms.
fn weighted(values: &[f32], weights: &[f32]) -> f32 {
    values
        .iter()
        .zip(weights)
        .map(|(value, weight)| f64::from(value * weight))
        .sum::<f64>() as f32
}
