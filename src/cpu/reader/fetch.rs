//! A sweep's input, and how to read a row of one that has more than 8 bits.

use crate::augment::View;
use crate::cpu::colour::Linear;
use crate::cpu::lanes::{Cpu, Floats, Lanes, with_lanes};
use crate::cpu::memory::{LINE, prefetch};
use crate::cpu::rows::{Row, Rows};
use crate::image::{Depth, Format, Image};

/// How far ahead an image's rows are prefetched.
const ROWS_AHEAD: isize = 3;

/// An image in host memory, with channels interleaved.
#[derive(Clone, Copy)]
pub(crate) struct Pixels<'a> {
    pub format: Format,
    pub bytes: &'a [u8],
}

#[derive(Clone, Copy)]
pub(in crate::cpu) enum Input<'a> {
    Pixels(Pixels<'a>),
    /// An earlier sweep's output.
    Rows(&'a Rows),
}

impl<'a> From<&'a Image> for Pixels<'a> {
    fn from(image: &'a Image) -> Self {
        Self {
            format: image.format(),
            bytes: image.bytes(),
        }
    }
}

impl Pixels<'_> {
    /// The byte at which the view's row `y` starts.
    #[inline(always)]
    pub(in crate::cpu) fn start_of(&self, view: &View, y: usize) -> usize {
        (view.input_row(y) * self.format.size.width + view.rect.left) * self.format.pixel_bytes()
    }

    /// The bytes from one of the view's rows to one that is read soon after it.
    pub(super) fn prefetch_distance(&self, view: &View) -> isize {
        let bytes = ROWS_AHEAD * (self.format.size.width * self.format.pixel_bytes()) as isize;
        if view.flip_y { -bytes } else { bytes }
    }
}

impl View {
    /// The input's row that is the view's row `y`.
    #[inline(always)]
    pub(in crate::cpu) fn input_row(&self, y: usize) -> usize {
        let from_top = if self.flip_y {
            self.rect.height - 1 - y
        } else {
            y
        };
        self.rect.top + from_top
    }
}

impl Input<'_> {
    /// Fills `row` with the view's row `y`, through `linear`.
    pub(super) fn fetch(
        self,
        cpu: Cpu,
        view: View,
        y: usize,
        linear: Option<&Linear>,
        row: &mut Row,
    ) {
        match self {
            Self::Rows(rows) if has_same_shape(rows, view, row) => {
                let source = rows.row(view.input_row(y));
                let linear = *linear.unwrap_or(&Linear::IDENTITY);
                with_lanes!(cpu, lanes => from_row(lanes, source, linear, row));
                return;
            }
            Self::Rows(rows) => copy_part(rows, view, y, row),
            Self::Pixels(pixels) => convert(cpu, pixels, view, y, row),
        }
        if let Some(linear) = linear {
            linear.apply(cpu, row);
        }
    }
}

/// Whether each vector of the input goes to the same place in `row`.
fn has_same_shape(rows: &Rows, view: View, row: &Row) -> bool {
    !view.flip_x
        && view.rect.left == 0
        && rows.pitch() == row.values.len()
        && rows.stride == row.stride
}

#[inline(always)]
fn from_row<L: Lanes>(lanes: L, source: &[f32], linear: Linear, row: &mut Row) {
    let stride = row.stride;
    for (channel, plane) in row.planes().enumerate().take(3) {
        let vectors = source[channel * stride..].chunks_exact(L::COUNT);
        for (place, values) in plane.chunks_exact_mut(L::COUNT).zip(vectors) {
            linear.of(lanes, channel, lanes.load(values)).store(place);
        }
    }
}

fn copy_part(rows: &Rows, view: View, y: usize, row: &mut Row) {
    for (channel, plane) in row.planes().enumerate() {
        let source = &rows.plane(view.input_row(y), channel)[view.rect.columns()];
        let place = &mut plane[..source.len()];
        place.copy_from_slice(source);
        if view.flip_x {
            place.reverse();
        }
    }
}

fn convert(cpu: Cpu, pixels: Pixels, view: View, y: usize, row: &mut Row) {
    let Format {
        channels, depth, ..
    } = pixels.format;
    let bytes =
        &pixels.bytes[pixels.start_of(&view, y)..][..row.width * pixels.format.pixel_bytes()];
    let ahead = pixels.prefetch_distance(&view);
    for at in (0..bytes.len()).step_by(LINE) {
        prefetch(bytes.as_ptr(), at as isize + ahead);
    }
    // The loops are plain ones, which the compiler vectorizes for the lanes' instruction set.
    match depth {
        Depth::U16 => {
            let levels: &[u16] = bytemuck::cast_slice(bytes);
            let to_float = |level| f32::from(level) / 65535.0;
            with_lanes!(cpu, _lanes => from_values(levels, channels, view.flip_x, row, to_float));
        }
        Depth::F32 => {
            let values: &[f32] = bytemuck::cast_slice(bytes);
            with_lanes!(
                cpu,
                _lanes => from_values(values, channels, view.flip_x, row, |value| value)
            );
        }
        Depth::U8 | Depth::F16 | Depth::BF16 => {
            unreachable!("bytes have a reader of their own, and halves are only ever written")
        }
    }
}

#[inline(always)]
fn from_values<T: Copy>(
    values: &[T],
    channels: usize,
    is_mirrored: bool,
    row: &mut Row,
    to_float: impl Fn(T) -> f32,
) {
    let width = row.width;
    for (channel, plane) in row.planes().enumerate() {
        let plane = &mut plane[..width];
        if channels == 1 {
            for (place, &value) in plane.iter_mut().zip(values) {
                *place = to_float(value);
            }
        } else {
            let (pixels, _) = values.as_chunks::<3>();
            for (place, pixel) in plane.iter_mut().zip(pixels) {
                *place = to_float(pixel[channel]);
            }
        }
        if is_mirrored {
            plane.reverse();
        }
    }
}
