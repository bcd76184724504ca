//! Filters down the columns, then along the rows.
//!
//! Filtering along a row would gather from scattered places. Instead a band of rows is transposed,
//! so that a vector holds one column of them and each weight multiplies a whole vector.

mod along;
mod bytes;
mod floats;
mod strip;

use self::along::filter_along;
use self::bytes::ByteSource;
use self::floats::FloatSource;
use super::lanes::with_lanes;
use super::rows::Rows;
use super::sweep::{Reader, Sink};
use crate::augment::Taps;
use crate::image::Size;

/// Filters down the columns, into a band with as many rows as a vector has lanes.
trait Source {
    /// Makes the band's row `y` from the input's rows from `start` on.
    fn filter_down(&mut self, start: usize, weights: &[f32], y: usize);
    /// Writes a vector for each channel of the band's first pixel, then for each of the second, and so on.
    fn transpose(&self, columns: &mut Rows);
}

struct Filter {
    down: Taps,
    along: Taps,
    fill: [f32; 3],
    clamp: bool,
}

pub(super) fn run(
    reader: &Reader,
    [down, along]: [Taps; 2],
    fill: [f32; 3],
    clamp: bool,
    working: &mut [Rows; 4],
    sink: &mut Sink,
) {
    let fill = if clamp { fill.map(|value| value.clamp(0.0, 1.0)) } else { fill };
    let mut filter = Filter { down, along, fill, clamp };
    if strip::is_strip(reader.size()) {
        return strip::run(reader, &filter, working, sink);
    }
    let [recent, band, columns, output] = working;
    if let Some((pixels, view)) = reader.plain_bytes() {
        if view.flip_x {
            mirror(&mut filter.along, view.rect.width);
        }
        filter.run(reader, ByteSource::new(reader.cpu, pixels, view, band), columns, output, sink);
    } else {
        filter.run(reader, FloatSource::new(reader, filter.down.count, recent, band), columns, output, sink);
    }
}

impl Filter {
    fn run(
        &self,
        reader: &Reader,
        mut source: impl Source,
        columns: &mut Rows,
        output: &mut Rows,
        sink: &mut Sink,
    ) {
        let (height, band_height) = (self.down.starts.len(), reader.cpu.lane_count());
        output.reshape(Size { height: band_height, width: self.along.starts.len() }, reader.channels);
        for top in (0..height).step_by(band_height) {
            let rows = top..height.min(top + band_height);
            for y in rows.clone() {
                if let Some((start, weights)) = self.down.get(y) {
                    source.filter_down(start, weights, y - top);
                }
            }
            source.transpose(columns);
            with_lanes!(reader.cpu, lanes => filter_along(lanes, self, columns.values(), output));
            for y in rows {
                let row = &mut output.row_mut(y - top);
                if self.down.get(y).is_none() {
                    for (plane, fill) in row.planes().zip(self.fill) {
                        plane.fill(fill);
                    }
                }
                sink(y, row);
            }
        }
    }
}

/// Adapts taps to an input of `len` pixels that runs the other way.
fn mirror(taps: &mut Taps, len: usize) {
    for (start, weights) in taps.starts.iter_mut().zip(taps.weights.chunks_mut(taps.count)) {
        if *start != Taps::OUTSIDE {
            *start = (len - taps.count) as u32 - *start;
            weights.reverse();
        }
    }
}
