//! A separable sampling that filters nothing, such as a padded crop.
//!
//! It needs no weights and no transposing: each output pixel is an input pixel, or the fill.

use super::{SamplerBuffers, Sink};
use crate::augment::Axis;
use crate::cpu::reader::RowReader;

/// Output columns that are made in one go.
struct Stretch {
    len: usize,
    origin: StretchOrigin,
}

enum StretchOrigin {
    Fill,
    /// The input's columns from this one on.
    Forwards(usize),
    /// The same columns in reverse, as in a reflected border.
    Backwards(usize),
}

pub(super) fn run(
    reader: &RowReader,
    down: &Axis,
    along: &Axis,
    fill: [f32; 3],
    [input, output, ..]: &mut SamplerBuffers,
    sink: &mut Sink,
) {
    reader.shape(input, 1);
    output.reshape_to_row(along.out, reader.channels);
    let input = &mut input.row_mut(0);
    let output = &mut output.row_mut(0);
    let sources: Vec<_> = along.unfiltered().collect();
    let stretches = stretches(&sources);
    for (y, source) in down.unfiltered().enumerate() {
        if let Some(source) = source {
            reader.read(source, input);
        }
        for (channel, &fill) in fill.iter().enumerate().take(reader.channels) {
            let plane = &mut output.values[channel * output.stride..][..output.stride];
            plane.fill(fill);
            if source.is_some() {
                copy(&stretches, &input.values[channel * input.stride..], plane);
            }
        }
        sink(y, output);
    }
}

/// Copies the stretches that are not the fill.
fn copy(stretches: &[Stretch], values: &[f32], plane: &mut [f32]) {
    let mut at = 0;
    for Stretch { len, origin } in stretches {
        let place = &mut plane[at..][..*len];
        match *origin {
            StretchOrigin::Fill => {}
            StretchOrigin::Forwards(left) => place.copy_from_slice(&values[left..][..*len]),
            StretchOrigin::Backwards(left) => {
                for (place, &value) in place.iter_mut().zip(values[left..][..*len].iter().rev()) {
                    *place = value;
                }
            }
        }
        at += len;
    }
}

/// Divides a row into stretches, given each output column's input column.
fn stretches(mut sources: &[Option<usize>]) -> Vec<Stretch> {
    let mut stretches = Vec::new();
    while !sources.is_empty() {
        let stretch = first_stretch(sources);
        sources = &sources[stretch.len..];
        stretches.push(stretch);
    }
    stretches
}

fn first_stretch(sources: &[Option<usize>]) -> Stretch {
    let Some(first) = sources[0] else {
        let len = sources.iter().take_while(|source| source.is_none()).count();
        return Stretch {
            len,
            origin: StretchOrigin::Fill,
        };
    };
    let len_with_step = |step: isize| {
        let expected = (0..).map(|offset| Some(first.wrapping_add_signed(step * offset)));
        sources
            .iter()
            .zip(expected)
            .take_while(|&(&source, expected)| source == expected)
            .count()
    };
    let backwards = len_with_step(-1);
    if backwards > 1 {
        return Stretch {
            len: backwards,
            origin: StretchOrigin::Backwards(first + 1 - backwards),
        };
    }
    Stretch {
        len: len_with_step(1),
        origin: StretchOrigin::Forwards(first),
    }
}
