//! Filters down the columns, and then along the rows.
//!
//! Filtering along a row would gather from scattered places. Instead a band of rows is transposed,
//! so that a vector holds one column of them and each weight multiplies a whole vector.

mod along;
mod bytes;
mod floats;
mod strip;
mod weights;

use self::along::filter_along;
use self::bytes::ByteFilter;
use self::floats::FloatFilter;
use self::weights::ColumnFilter;
pub(super) use self::weights::Weights;
use super::{SamplerBuffers, Sink};
use crate::cpu::lanes::with_lanes;
use crate::cpu::reader::RowReader;
use crate::cpu::rows::Rows;
use crate::image::Size;

pub(super) fn run(
    reader: &RowReader,
    mut weights: Weights,
    buffers: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    if strip::is_strip(reader.size()) {
        strip::run(reader, &weights, buffers, sink);
        return;
    }
    let [recent, band, columns, output] = buffers;
    if let Some((pixels, view)) = reader.plain_bytes() {
        // Bytes are filtered as they are stored, so the weights do the flip.
        if view.flip_x {
            weights.mirror(view.rect.width);
        }
        let filter = ByteFilter::new(reader.cpu, pixels, view, band);
        filter_bands(reader, &weights, filter, columns, output, sink);
    } else {
        let filter = FloatFilter::new(reader, weights.down.count, recent, band);
        filter_bands(reader, &weights, filter, columns, output, sink);
    }
}

fn filter_bands(
    reader: &RowReader,
    weights: &Weights,
    mut filter: impl ColumnFilter,
    columns: &mut Rows,
    output: &mut Rows,
    sink: &mut Sink,
) {
    let height = weights.down.starts.len();
    let width = weights.along.starts.len();
    let band_height = reader.cpu.lane_count();
    output.reshape(
        Size {
            height: band_height,
            width,
        },
        reader.channels,
    );
    for top in (0..height).step_by(band_height) {
        let rows = top..height.min(top + band_height);
        for y in rows.clone() {
            if let Some((start, taps)) = weights.down.get(y) {
                filter.filter_down(start, taps, y - top);
            }
        }
        filter.transpose(columns);
        with_lanes!(reader.cpu, lanes => filter_along(lanes, weights, columns.values(), output));
        for y in rows {
            let row = &mut output.row_mut(y - top);
            // A row outside the image was made of whatever the band held.
            if weights.down.get(y).is_none() {
                for (plane, fill) in row.planes().zip(weights.fill) {
                    plane.fill(fill);
                }
            }
            sink(y, row);
        }
    }
}
