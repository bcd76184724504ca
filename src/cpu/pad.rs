//! A separable sampling that filters nothing, such as a padded crop. It needs no weights and no
//! transposing: each output pixel is an input pixel, or the fill.

use super::rows::Rows;
use super::sweep::{Reader, Sink};
use crate::augment::Axis;
use crate::image::Size;

/// Output columns that are made in one go.
enum Stretch {
    Fill,
    Forwards { first: usize },
    Backwards { last: usize },
}

pub(super) fn run(
    reader: &Reader,
    [down, along]: [&Axis; 2],
    fill: [f32; 3],
    working: &mut [Rows; 4],
    sink: &mut Sink,
) {
    let [input, output, ..] = working;
    reader.shape(input, 1);
    output.reshape(Size { height: 1, width: along.out }, reader.channels);
    let (mut input, mut output) = (input.row_mut(0), output.row_mut(0));
    let stretches = stretches(&along.unfiltered().collect::<Vec<_>>());
    for (y, source) in down.unfiltered().enumerate() {
        source.inspect(|&source| reader.read(source, &mut input));
        for (channel, &fill) in fill.iter().enumerate().take(reader.channels) {
            let plane = &mut output.values[channel * output.stride..][..output.stride];
            plane.fill(fill);
            if source.is_some() {
                copy(&stretches, &input.values[channel * input.stride..], plane);
            }
        }
        sink(y, &mut output);
    }
}

fn copy(stretches: &[(usize, Stretch)], values: &[f32], mut plane: &mut [f32]) {
    for &(len, ref stretch) in stretches {
        let place;
        (place, plane) = plane.split_at_mut(len);
        match *stretch {
            Stretch::Fill => {}
            Stretch::Forwards { first } => place.copy_from_slice(&values[first..][..len]),
            Stretch::Backwards { last } => {
                place
                    .iter_mut()
                    .zip(values[last..][..len].iter().rev())
                    .for_each(|(place, &value)| *place = value);
            }
        }
    }
}

/// Divides a row into stretches, each with its length.
fn stretches(mut sources: &[Option<usize>]) -> Vec<(usize, Stretch)> {
    let mut stretches = Vec::new();
    while let Some(&first) = sources.first() {
        let len_with = |step: isize| {
            let expected = (0..).map(|offset| first.map(|first| first.wrapping_add_signed(step * offset)));
            sources.iter().zip(expected).take_while(|&(&source, expected)| source == expected).count()
        };
        let (len, stretch) = match (first, len_with(1), len_with(-1)) {
            (None, len, _) => (len, Stretch::Fill),
            (Some(first), len, 1) => (len, Stretch::Forwards { first }),
            (Some(first), _, len) => (len, Stretch::Backwards { last: first + 1 - len }),
        };
        stretches.push((len, stretch));
        sources = &sources[len..];
    }
    stretches
}
