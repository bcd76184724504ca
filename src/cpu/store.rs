//! Writes rows into a tensor or an image.

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch};
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::lanes::WIDEST;
use super::memory::Uncached;
use super::rows::Row;
use crate::image::{Depth, Format, Layout};

/// A batch of images this large outgrows the cache before anyone reads it.
const LEAST_UNCACHED_BYTES: usize = 128 << 10;

pub(super) struct Writer<'a> {
    level: Level,
    format: Format,
    output: Output<'a>,
    interleaved: Vec<[f32; 3]>,
}

enum Output<'a> {
    Cached(&'a mut [u8]),
    Uncached(Uncached<'a>),
}

impl<'a> Writer<'a> {
    pub fn new(level: Level, format: Format, output: &'a mut [u8]) -> Self {
        let interleaves = format.layout == Layout::Nhwc && format.channels == 3;
        let is_large = format.depth == Depth::F32 && output.len() >= LEAST_UNCACHED_BYTES;
        Self {
            level,
            format,
            output: if is_large { Output::Uncached(Uncached::new(output)) } else { Output::Cached(output) },
            interleaved: vec![[0.0; 3]; if interleaves { format.size.width } else { 0 }],
        }
    }

    /// Each row may be put once.
    pub fn put(&mut self, y: usize, row: &mut Row) {
        let Self { level, format, .. } = *self;
        let (width, value_bytes) = (format.size.width, format.depth.bytes());
        let mut store = |values: &[f32], at: usize| match &mut self.output {
            Output::Cached(output) => {
                convert(
                    level,
                    values,
                    format.depth,
                    &mut output[at * value_bytes..][..values.len() * value_bytes],
                );
            }
            Output::Uncached(output) => output.write(at * value_bytes, values),
        };
        if self.interleaved.is_empty() {
            for (channel, plane) in row.planes().take(format.channels).enumerate() {
                store(&plane[..width], channel * format.size.area() + y * width);
            }
        } else {
            dispatch!(level, _simd => interleave(row, &mut self.interleaved));
            store(self.interleaved.as_flattened(), y * width * 3);
        }
    }
}

#[inline(always)]
fn interleave(row: &Row, pixels: &mut [[f32; 3]]) {
    let [red, green, blue] = [0, 1, 2].map(|channel| &row.values[channel * row.stride..][..pixels.len()]);
    for (x, pixel) in pixels.iter_mut().enumerate() {
        *pixel = [red[x], green[x], blue[x]];
    }
}

fn convert(level: Level, values: &[f32], depth: Depth, output: &mut [u8]) {
    match depth {
        Depth::F32 => output.copy_from_slice(bytemuck::cast_slice(values)),
        Depth::F16 => bytemuck::cast_slice_mut::<_, f16>(output).convert_from_f32_slice(values),
        Depth::U8 => dispatch!(level, simd => quantize::<_, 1>(simd, values, output)),
        Depth::U16 => dispatch!(level, simd => quantize::<_, 2>(simd, values, output)),
    }
}

/// Rounds to integers of `BYTES` bytes, and packs those with one shuffle.
#[inline(always)]
fn quantize<S: Simd, const BYTES: usize>(simd: S, values: &[f32], output: &mut [u8]) {
    let lanes = S::f32s::LEN;
    let top = ((1u32 << (8 * BYTES)) - 1) as f32;
    let low_bytes = S::u8s::from_fn(simd, |byte| ((byte / BYTES % lanes) * 4 + byte % BYTES) as u8);
    let pack = |values: &[f32]| {
        let levels =
            S::f32s::from_slice(simd, values).max(0.0).min(1.0).mul_add(top, 0.5).to_int::<S::i32s>();
        levels.to_bytes().swizzle_dyn(low_bytes)
    };
    let (chunks, mut places) = (values.chunks_exact(lanes), output.chunks_exact_mut(lanes * BYTES));
    let mut tail = [0.0; WIDEST];
    tail[..chunks.remainder().len()].copy_from_slice(chunks.remainder());
    for (values, place) in chunks.zip(&mut places) {
        place.copy_from_slice(&pack(values).as_slice()[..lanes * BYTES]);
    }
    let place = places.into_remainder();
    place.copy_from_slice(&pack(&tail[..lanes]).as_slice()[..place.len()]);
}
