//! Reads a row of a view as floats.

use super::colour::{Linear, apply_linear};
use super::lanes::{Floats, Lanes, WIDEST, with_lanes};
use super::memory::prefetch;
use super::rows::{Row, Rows};
use super::{Cpu, Pixels};
use crate::augment::View;
use crate::image::Depth;

const ROWS_AHEAD: usize = 2;

#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Pixels(Pixels<'a>),
    Rows(&'a Rows),
}

/// Applies `linear` on the way, which saves a pass over the row.
pub(super) fn fetch(cpu: Cpu, input: Input, view: View, y: usize, linear: Linear, row: &mut Row) {
    let y = view.rect.top + if view.flip_y { view.rect.height - 1 - y } else { y };
    match input {
        Input::Rows(rows)
            if !view.flip_x
                && view.rect.left == 0
                && rows.pitch() == row.values.len()
                && rows.stride == row.stride =>
        {
            return with_lanes!(cpu, lanes => from_row(lanes, rows.row(y), linear, row));
        }
        Input::Rows(rows) => {
            for (channel, plane) in row.planes().enumerate() {
                let source = &rows.row(y)[channel % rows.channels * rows.stride..][view.rect.columns()];
                plane[..source.len()].copy_from_slice(source);
                if view.flip_x {
                    plane[..source.len()].reverse();
                }
            }
        }
        Input::Pixels(Pixels { format, bytes }) => {
            let start = (y * format.size.width + view.rect.left) * format.pixel_bytes();
            let values = &bytes[start..][..row.width * format.pixel_bytes()];
            let ahead = ROWS_AHEAD * format.size.width * format.pixel_bytes();
            let later = if view.flip_y { start.wrapping_sub(ahead) } else { start + ahead };
            prefetch(bytes.get(later..).and_then(|rest| rest.get(..values.len())).unwrap_or_default());
            let (channels, flip) = (format.channels, view.flip_x);
            match format.depth {
                Depth::U8 => {
                    return with_lanes!(cpu, lanes => from_bytes(lanes, bytes, start, channels, flip, linear, row));
                }
                Depth::U16 => {
                    with_lanes!(cpu, _lanes => from_values(bytemuck::cast_slice(values), channels, flip, row, |value: u16| f32::from(value) / 65535.0))
                }
                Depth::F32 => {
                    with_lanes!(cpu, _lanes => from_values(bytemuck::cast_slice(values), channels, flip, row, |value: f32| value))
                }
                Depth::F16 => unreachable!("halves are only ever written"),
            }
        }
    }
    with_lanes!(cpu, lanes => apply_linear(lanes, row, linear));
}

#[inline(always)]
fn from_row<L: Lanes>(lanes: L, source: &[f32], linear: Linear, row: &mut Row) {
    let stride = row.stride;
    for (channel, plane) in row.planes().enumerate().take(3) {
        for (place, values) in
            plane.chunks_exact_mut(L::COUNT).zip(source[channel * stride..].chunks_exact(L::COUNT))
        {
            linear.of(lanes, channel, lanes.load(values)).store(place);
        }
    }
}

#[inline(always)]
fn from_bytes<L: Lanes>(
    lanes: L,
    image: &[u8],
    start: usize,
    channels: usize,
    flip: bool,
    linear: Linear,
    row: &mut Row,
) {
    let linear = Linear { scale: linear.scale.map(|scale| scale * (1.0 / 255.0)), ..linear };
    let (spreading, width) = (lanes.spreading(channels, flip), row.width);
    let step = (L::COUNT * channels) as isize;
    let (mut at, step) =
        if flip { ((start + width * channels) as isize - step, -step) } else { (start as isize, step) };
    let [red, green, blue] = row.rgb();
    let mut others = green.chunks_exact_mut(L::COUNT).zip(blue.chunks_exact_mut(L::COUNT));
    for red in red.chunks_exact_mut(L::COUNT) {
        // Reading past the row is harmless; only the image's first and last bytes need care.
        let [r, g, b] = match image.get(at as usize..).and_then(|rest| rest.get(..4 * L::COUNT)) {
            Some(bytes) => lanes.spread(spreading, bytes),
            None => lanes.spread(spreading, &padded(image, at)),
        };
        linear.of(lanes, 0, r).store(red);
        if let Some((green, blue)) = others.next() {
            linear.of(lanes, 1, g).store(green);
            linear.of(lanes, 2, b).store(blue);
        }
        at += step;
    }
}

#[cold]
#[inline(never)]
fn padded(image: &[u8], at: isize) -> [u8; 4 * WIDEST] {
    std::array::from_fn(|offset| image.get((at + offset as isize) as usize).copied().unwrap_or(0))
}

#[inline(always)]
fn from_values<T: Copy>(
    values: &[T],
    channels: usize,
    flip: bool,
    row: &mut Row,
    to_float: impl Fn(T) -> f32,
) {
    let width = row.width;
    for (channel, plane) in row.planes().enumerate() {
        let plane = &mut plane[..width];
        if channels == 1 {
            plane.iter_mut().zip(values).for_each(|(out, &value)| *out = to_float(value));
        } else {
            plane
                .iter_mut()
                .zip(values.as_chunks::<3>().0)
                .for_each(|(out, pixel)| *out = to_float(pixel[channel]));
        }
        if flip {
            plane.reverse();
        }
    }
}
