//! Reads a row of a view as floats.

use super::colour::{Linear, Program, apply_linear};
use super::lanes::{Floats, Lanes, WIDEST, with_lanes};
use super::memory::{LINE, prefetch};
use super::rows::{Row, Rows};
use super::{Cpu, Pixels};
use crate::augment::View;
use crate::image::Depth;

const ROWS_AHEAD: isize = 3;

#[derive(Clone, Copy)]
pub(super) enum Input<'a> {
    Pixels(Pixels<'a>),
    Rows(&'a Rows),
}

impl View {
    /// The input's row that is the view's row `y`.
    #[inline(always)]
    pub(super) fn input_row(&self, y: usize) -> usize {
        self.rect.top + if self.flip_y { self.rect.height - 1 - y } else { y }
    }
}

/// Takes a first linear instruction off `program` and does it on the way, which saves a pass over the row.
pub(super) fn fetch(cpu: Cpu, input: Input, view: View, y: usize, program: &mut Program, row: &mut Row) {
    let linear = program.pop_linear().unwrap_or(Linear::IDENTITY);
    let y = view.input_row(y);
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
            let ahead = ROWS_AHEAD * (format.size.width * format.pixel_bytes()) as isize;
            let ahead = if view.flip_y { -ahead } else { ahead };
            let (channels, flip) = (format.channels, view.flip_x);
            if format.depth == Depth::U8 {
                let source = &ByteRow { image: bytes, start, ahead, channels, flip, linear };
                return with_lanes!(cpu, lanes => from_bytes(lanes, source, row));
            }
            let values = &bytes[start..][..row.width * format.pixel_bytes()];
            for at in (0..values.len()).step_by(LINE) {
                prefetch(values, at as isize + ahead);
            }
            match format.depth {
                Depth::U16 => {
                    with_lanes!(cpu, _lanes => from_values(bytemuck::cast_slice(values), channels, flip, row, |value: u16| f32::from(value) / 65535.0))
                }
                Depth::F32 => {
                    with_lanes!(cpu, _lanes => from_values(bytemuck::cast_slice(values), channels, flip, row, |value: f32| value))
                }
                Depth::U8 | Depth::F16 => {
                    unreachable!("bytes were done above, and halves are only ever written")
                }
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

/// A row of an 8-bit image.
struct ByteRow<'a> {
    image: &'a [u8],
    start: usize,
    /// From its bytes to those of a row that is read soon.
    ahead: isize,
    channels: usize,
    flip: bool,
    linear: Linear,
}

impl ByteRow<'_> {
    /// Each call of the result gives the next vector of pixels.
    #[inline(always)]
    fn vectors<L: Lanes>(&self, lanes: L, width: usize) -> impl FnMut() -> [L::Floats; 3] {
        let Self { image, start, ahead, channels, flip, linear } = *self;
        let [clamps_below, clamps_above] = linear.ends_reached();
        let linear =
            Linear { scale: linear.scale.map(|scale| scale * (1.0 / 255.0)), clamp: false, ..linear };
        let zero = lanes.splat(0.0);
        let one = lanes.splat(1.0);
        let (spreading, step) = (lanes.spreading(channels, flip), (L::COUNT * channels) as isize);
        let (mut at, step) =
            if flip { ((start + width * channels) as isize - step, -step) } else { (start as isize, step) };
        #[inline(always)]
        move || {
            prefetch(image, at + ahead);
            let [r, g, b] = spread_at(lanes, spreading, image, at);
            at += step;
            let mut rgb = [linear.of(lanes, 0, r), linear.of(lanes, 1, g), linear.of(lanes, 2, b)];
            if clamps_below {
                rgb = [rgb[0].max(zero), rgb[1].max(zero), rgb[2].max(zero)];
            }
            if clamps_above {
                rgb = [rgb[0].min(one), rgb[1].min(one), rgb[2].min(one)];
            }
            rgb
        }
    }
}

#[inline(always)]
fn from_bytes<L: Lanes>(lanes: L, source: &ByteRow, row: &mut Row) {
    let mut next = source.vectors(lanes, row.width);
    if !row.is_grey() {
        return row.fill_rgb(lanes, next);
    }
    for place in row.values.chunks_exact_mut(L::COUNT) {
        next()[0].store(place);
    }
}

#[inline(always)]
fn spread_at<L: Lanes>(lanes: L, spreading: L::Spreading, image: &[u8], at: isize) -> [L::Floats; 3] {
    // Reading past the row is harmless; only the image's first and last bytes need care.
    match image.get(at as usize..).and_then(|rest| rest.get(..4 * L::COUNT)) {
        Some(bytes) => lanes.spread(spreading, bytes),
        None => {
            std::hint::cold_path();
            lanes.spread(spreading, &padded(image, at))
        }
    }
}

/// The bytes from `at` on, with zeros for those outside the image.
#[inline(never)]
pub(super) fn padded(image: &[u8], at: isize) -> [u8; 4 * WIDEST] {
    let mut bytes = [0; 4 * WIDEST];
    let inside = image.get(at.max(0) as usize..).unwrap_or_default();
    let place = bytes.get_mut(at.min(0).unsigned_abs()..).unwrap_or_default();
    let len = inside.len().min(place.len());
    place[..len].copy_from_slice(&inside[..len]);
    bytes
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
