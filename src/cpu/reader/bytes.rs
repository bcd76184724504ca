//! Reads the rows of an 8-bit image as floats, through a linear instruction.

use super::fetch::Pixels;
use crate::augment::View;
use crate::cpu::colour::Linear;
use crate::cpu::lanes::{Cpu, Floats, Lanes, WIDEST, with_lanes};
use crate::cpu::memory::prefetch;
use crate::cpu::rows::Row;

/// Rounding may carry a result just past 0 or 1, so one that comes this near is clamped.
const ROUNDING_ROOM: f32 = 1e-4;

/// All that is the same for each row of a view.
pub(super) struct ByteReader<'a> {
    pixels: Pixels<'a>,
    view: View,
    prefetch_distance: isize,
    /// From levels to the instruction's result, without its clamp.
    linear: Linear,
    // Bytes have a known range, so most instructions can pass only one end, or neither.
    clamps_below: bool,
    clamps_above: bool,
}

impl<'a> ByteReader<'a> {
    pub fn new(pixels: Pixels<'a>, view: View, linear: &Linear) -> Self {
        let mut reaches_below = false;
        let mut reaches_above = false;
        for (scale, black) in linear.scale.into_iter().zip(linear.bias) {
            let white = black + scale;
            reaches_below |= black < 0.0 || white < ROUNDING_ROOM;
            reaches_above |= black > 1.0 || white > 1.0 - ROUNDING_ROOM;
        }
        let scale = linear.scale.map(|scale| scale * (1.0 / 255.0));
        Self {
            pixels,
            view,
            prefetch_distance: pixels.prefetch_distance(&view),
            linear: Linear {
                scale,
                bias: linear.bias,
                clamp: false,
            },
            clamps_below: linear.clamp && reaches_below,
            clamps_above: linear.clamp && reaches_above,
        }
    }

    #[inline]
    pub fn read(&self, cpu: Cpu, y: usize, row: &mut Row) {
        with_lanes!(cpu, lanes => from_bytes(lanes, self, y, row));
    }

    /// Each call of the result gives the next vector of pixels of the view's row `y`.
    #[inline(always)]
    fn vectors<L: Lanes>(&self, lanes: L, y: usize) -> impl FnMut() -> [L::Floats; 3] {
        let Self {
            pixels,
            view,
            prefetch_distance,
            linear,
            clamps_below,
            clamps_above,
        } = *self;
        let channels = pixels.format.channels;
        let spreading = lanes.spreading(channels, view.flip_x);
        let zero = lanes.splat(0.0);
        let one = lanes.splat(1.0);

        let mut at = pixels.start_of(&view, y) as isize;
        let mut step = (L::COUNT * channels) as isize;
        if view.flip_x {
            // A mirrored row is read from its last vector backwards.
            at += (view.rect.width * channels) as isize - step;
            step = -step;
        }
        #[inline(always)]
        move || {
            prefetch(pixels.bytes.as_ptr(), at + prefetch_distance);
            let [r, g, b] = spread_at(lanes, spreading, pixels.bytes, at);
            at += step;
            let mut rgb = [
                linear.of(lanes, 0, r),
                linear.of(lanes, 1, g),
                linear.of(lanes, 2, b),
            ];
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
fn from_bytes<L: Lanes>(lanes: L, reader: &ByteReader, y: usize, row: &mut Row) {
    let mut next = reader.vectors(lanes, y);
    if row.is_grey() {
        for place in row.values.chunks_exact_mut(L::COUNT) {
            let [grey, ..] = next();
            grey.store(place);
        }
        return;
    }
    let [red, green, blue] = row.rgb().map(|plane| plane.chunks_exact_mut(L::COUNT));
    for ((red, green), blue) in red.zip(green).zip(blue) {
        let [r, g, b] = next();
        r.store(red);
        g.store(green);
        b.store(blue);
    }
}

#[inline(always)]
fn spread_at<L: Lanes>(
    lanes: L,
    spreading: L::Spreading,
    image: &[u8],
    at: isize,
) -> [L::Floats; 3] {
    // Reading past the row is harmless. Only the image's first and last bytes need care, and a
    // negative `at` becomes a place far past the end.
    let rest = image.get(at as usize..).unwrap_or_default();
    match rest.get(..4 * L::COUNT) {
        Some(bytes) => lanes.spread(spreading, bytes),
        None => {
            std::hint::cold_path();
            lanes.spread(spreading, &padded(image, at))
        }
    }
}

/// The bytes from `at` on, with zeros for those outside the image.
#[inline(never)]
pub(in crate::cpu) fn padded(image: &[u8], at: isize) -> [u8; 4 * WIDEST] {
    let mut bytes = [0; 4 * WIDEST];
    let inside = image.get(at.max(0) as usize..).unwrap_or_default();
    let before_image = at.min(0).unsigned_abs();
    let place = bytes.get_mut(before_image..).unwrap_or_default();
    let len = inside.len().min(place.len());
    place[..len].copy_from_slice(&inside[..len]);
    bytes
}
