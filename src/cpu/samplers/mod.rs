//! Makes the rows of a sweep's output from those of its input.

mod jpeg;
mod median;
mod mix;
mod neighbours;
mod pad;
mod separable;
mod sharpen;
mod stencil;
mod transpose;
mod warp;

use super::reader::RowReader;
use super::rows::{Row, Rows};
use crate::augment::Sampler;

/// Takes each row of the output, in any order.
pub(super) type Sink<'a> = dyn FnMut(usize, &mut Row) + 'a;

/// Memory that each sampler uses as it likes.
pub(super) type SamplerBuffers = [Rows; 4];

/// `partner` makes a reader of the image that a mix takes in.
pub(super) fn run<'a>(
    sampler: &Sampler,
    reader: &RowReader,
    partner: impl FnOnce() -> RowReader<'a>,
    buffers: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    match sampler {
        Sampler::Copy => copy(reader, &mut buffers[0], sink),
        Sampler::Separable {
            rows,
            columns,
            fill,
            clamp: false,
        } if !rows.filters() && !columns.filters() => {
            pad::run(reader, rows, columns, *fill, buffers, sink);
        }
        Sampler::Separable {
            rows,
            columns,
            fill,
            clamp,
        } => {
            let filter = separable::Weights::new(rows.taps(), columns.taps(), *fill, *clamp);
            separable::run(reader, filter, buffers, sink);
        }
        Sampler::Transpose => transpose::run(reader, buffers, sink),
        Sampler::Stencil(stencil) => stencil::run(reader, stencil, buffers, sink),
        Sampler::Median(side) => median::run(reader, *side, buffers, sink),
        Sampler::Jpeg(tables) => jpeg::run(reader, tables, buffers, sink),
        Sampler::Warp(warp) => warp::run(reader, warp, buffers, sink),
        Sampler::Sharpen(factor) => sharpen::run(reader, *factor, buffers, sink),
        Sampler::Mix { weight, rect } => {
            mix::run(reader, &partner(), *weight, *rect, buffers, sink)
        }
    }
}

fn copy(reader: &RowReader, buffer: &mut Rows, sink: &mut Sink) {
    reader.shape(buffer, 1);
    let row = &mut buffer.row_mut(0);
    for y in 0..reader.size().height {
        reader.read(y, row);
        sink(y, row);
    }
}
