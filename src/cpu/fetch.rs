//! Reads a row of a view as floats.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};

use super::Pixels;
use super::rows::{Row, Rows, WIDEST};
use crate::augment::View;
use crate::image::Depth;

#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Pixels(Pixels<'a>),
    Rows(&'a Rows),
}

pub(super) fn fetch(level: Level, input: Input, view: View, y: usize, row: &mut Row) {
    let y = view.rect.top + if view.flip_y { view.rect.height - 1 - y } else { y };
    let Pixels { format, bytes } = match input {
        Input::Pixels(pixels) => pixels,
        Input::Rows(rows) => {
            for (channel, plane) in row.planes().enumerate() {
                let source = &rows.row(y)[channel % rows.channels * rows.stride..][view.rect.columns()];
                plane[..source.len()].copy_from_slice(source);
                if view.flip_x {
                    plane[..source.len()].reverse();
                }
            }
            return;
        }
    };
    let start = (y * format.size.width + view.rect.left) * format.pixel_bytes();
    let values = &bytes[start..][..row.width * format.pixel_bytes()];
    let (channels, flip) = (format.channels, view.flip_x);
    dispatch!(level, simd => match format.depth {
        Depth::U8 => from_bytes(simd, bytes, start, channels, flip, row),
        Depth::U16 => from_values(bytemuck::cast_slice(values), channels, flip, row, |value: u16| f32::from(value) / 65535.0),
        Depth::F32 => from_values(bytemuck::cast_slice(values), channels, flip, row, |value: f32| value),
        Depth::F16 => unreachable!("halves are only ever written"),
    });
}

/// One shuffle spreads a vector's worth of pixels over its 32-bit lanes, mirrored if need be.
#[inline(always)]
fn from_bytes<S: Simd>(simd: S, image: &[u8], start: usize, channels: usize, flip: bool, row: &mut Row) {
    let (lanes, span) = (S::f32s::LEN, S::u8s::LEN);
    let pixel_in_lane = |lane| if flip { lanes - 1 - lane } else { lane };
    let spread = S::u32s::from_fn(simd, |lane| match channels {
        1 => pixel_in_lane(lane) as u32 * 0x0101_0101,
        _ => 3 * pixel_in_lane(lane) as u32 * 0x0101_0101 + 0x0002_0100,
    });
    let (width, stride) = (row.width, row.stride);
    let (first, others) = row.values.split_at_mut(stride);
    let (second, third) = others.split_at_mut(others.len() / 2);
    for x in (0..width).step_by(lanes) {
        let pixel = if flip { width as isize - (x + lanes) as isize } else { x as isize };
        let at = start as isize + pixel * channels as isize;
        // Reading past the row is harmless; only the image's first and last bytes need care.
        let bytes = match image.get(at as usize..).and_then(|rest| rest.get(..span)) {
            Some(bytes) => S::u8s::from_slice(simd, bytes),
            None => S::u8s::from_slice(simd, &padded(image, at)[..span]),
        };
        let words: S::u32s = bytes.swizzle_dyn(spread.to_bytes()).bitcast();
        level_of(simd, words).store_slice(&mut first[x..x + lanes]);
        if !second.is_empty() {
            level_of(simd, words >> 8).store_slice(&mut second[x..x + lanes]);
            level_of(simd, words >> 16).store_slice(&mut third[x..x + lanes]);
        }
    }
}

/// The low byte of each lane, from 0 to 1.
#[inline(always)]
fn level_of<S: Simd>(simd: S, words: S::u32s) -> S::f32s {
    // Signed conversion is one instruction everywhere.
    let levels: S::i32s = (words & S::u32s::splat(simd, 0xff)).bitcast();
    levels.to_float::<S::f32s>() * (1.0 / 255.0)
}

#[cold]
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
