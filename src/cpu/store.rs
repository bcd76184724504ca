//! Writes rows into a tensor or an image.

use fearless_simd::Level;
use fearless_simd::prelude::*;
use half::f16;
use half::slice::HalfFloatSliceExt;

use super::colour::Linear;
use super::lanes::{Cpu, Lanes, WIDEST, update, with_lanes};
use super::memory::Uncached;
use super::rows::{Row, Rows};
use crate::image::{Depth, Format, Layout};
use crate::simd::dispatch::with_simd;

/// A batch of images this large outgrows the cache before anyone reads it.
const LEAST_UNCACHED_BYTES: usize = 128 << 10;

pub(super) struct Writer<'a, 'b> {
    cpu: Cpu,
    format: Format,
    output: Destination<'a, 'b>,
    /// Room for a row, if the output has its channels interleaved.
    interleaved: Option<&'a mut [f32]>,
}

enum Destination<'a, 'b> {
    Cached(&'a mut [u8]),
    Uncached(&'a mut Uncached<'b>),
}

impl Writer<'_, '_> {
    /// Lends `fill` a writer of `output`.
    pub fn with(
        cpu: Cpu,
        format: Format,
        output: &mut [u8],
        spare: &mut Rows,
        fill: impl FnOnce(Writer),
    ) {
        let width = format.size.width;
        let mut interleaved = None;
        if format.layout == Layout::Nhwc && format.channels == 3 {
            spare.reshape_to_row(3 * width, 1);
            interleaved = Some(&mut spare.values_mut()[..3 * width]);
        }
        let row_bytes = width * size_of::<f32>();
        let is_large = format.depth == Depth::F32 && output.len() >= LEAST_UNCACHED_BYTES;
        if is_large && Uncached::suits(output, row_bytes) {
            Uncached::with(output, row_bytes, |rows| {
                fill(Writer {
                    cpu,
                    format,
                    output: Destination::Uncached(rows),
                    interleaved,
                })
            });
        } else {
            fill(Writer {
                cpu,
                format,
                output: Destination::Cached(output),
                interleaved,
            });
        }
    }

    /// Writes row `y`, and applies `last` on the way. Each row may be put once.
    pub fn put(&mut self, y: usize, row: &mut Row, last: Option<&Linear>) {
        let Self { cpu, format, .. } = *self;
        let width = format.size.width;
        if let (Destination::Uncached(output), None) = (&mut self.output, &self.interleaved) {
            let linear = last.unwrap_or(&Linear::IDENTITY);
            with_lanes!(cpu, lanes => stream_planes(lanes, row, linear, format, y, output));
            return;
        }
        if let Some(linear) = last {
            linear.apply(cpu, row);
        }
        if let Some(pixels) = &mut self.interleaved {
            with_lanes!(cpu, _lanes => interleave(row, pixels.as_chunks_mut().0));
            self.output.store(cpu, format.depth, y * width * 3, pixels);
            return;
        }
        for channel in 0..format.channels {
            let at = channel * format.size.area() + y * width;
            self.output
                .store(cpu, format.depth, at, row.channel(channel));
        }
    }
}

impl Destination<'_, '_> {
    /// Writes `values` from the output's value number `at` on.
    #[inline(always)]
    fn store(&mut self, cpu: Cpu, depth: Depth, at: usize, values: &[f32]) {
        match self {
            Self::Cached(output) => {
                let place = &mut output[at * depth.bytes()..][..values.len() * depth.bytes()];
                convert(cpu.simd.level, values, depth, place);
            }
            Self::Uncached(output) => {
                with_lanes!(cpu, lanes => stream_row(lanes, values, at, output))
            }
        }
    }
}

#[inline(always)]
fn stream_row<L: Lanes>(lanes: L, values: &[f32], at: usize, output: &mut Uncached) {
    output.write(lanes, at, values, |_| {});
}

/// The arithmetic is free here, where the stores wait for memory.
#[inline(always)]
fn stream_planes<L: Lanes>(
    lanes: L,
    row: &Row,
    linear: &Linear,
    format: Format,
    y: usize,
    output: &mut Uncached,
) {
    // A copy, which the compiler can keep in registers.
    let linear = *linear;
    for channel in 0..format.channels.min(3) {
        output.write(
            lanes,
            channel * format.size.area() + y * format.size.width,
            row.channel(channel),
            #[inline(always)]
            |line| {
                update(
                    lanes,
                    line,
                    #[inline(always)]
                    |value| linear.of(lanes, channel, value),
                );
            },
        );
    }
}

#[inline(always)]
fn interleave(row: &Row, pixels: &mut [[f32; 3]]) {
    let [red, green, blue] =
        [0, 1, 2].map(|channel| &row.values[channel * row.stride..][..pixels.len()]);
    for (x, pixel) in pixels.iter_mut().enumerate() {
        *pixel = [red[x], green[x], blue[x]];
    }
}

fn convert(level: Level, values: &[f32], depth: Depth, output: &mut [u8]) {
    match depth {
        Depth::F32 => output.copy_from_slice(bytemuck::cast_slice(values)),
        Depth::F16 => bytemuck::cast_slice_mut::<_, f16>(output).convert_from_f32_slice(values),
        Depth::BF16 => {
            with_simd!(to_bfloats, level, _simd => to_bfloats(values, bytemuck::cast_slice_mut(output)))
        }
        Depth::U8 => with_simd!(quantize_u8, level, simd => quantize::<_, 1>(simd, values, output)),
        Depth::U16 => {
            with_simd!(quantize_u16, level, simd => quantize::<_, 2>(simd, values, output))
        }
    }
}

/// Keeps each float's upper half, rounded with ties to even. Unlike `half`, it has no branch for
/// NaN, which no recipe makes, so the compiler vectorizes it.
#[inline(always)]
fn to_bfloats(values: &[f32], output: &mut [u16]) {
    for (place, value) in output.iter_mut().zip(values) {
        let bits = value.to_bits();
        *place = (bits.wrapping_add(0x7fff + (bits >> 16 & 1)) >> 16) as u16;
    }
}

/// Rounds to integers of `BYTES` bytes, and packs those with one shuffle.
#[inline(always)]
fn quantize<S: Simd, const BYTES: usize>(simd: S, values: &[f32], output: &mut [u8]) {
    let lanes = S::f32s::LEN;
    let top = ((1u32 << (8 * BYTES)) - 1) as f32;
    // The shuffle brings the low bytes of every lane to the front.
    let low_bytes = S::u8s::from_fn(simd, |byte| {
        ((byte / BYTES % lanes) * 4 + byte % BYTES) as u8
    });
    let pack = |values: &[f32]| {
        let clamped = S::f32s::from_slice(simd, values).max(0.0).min(1.0);
        let levels = clamped.mul_add(top, 0.5).to_int::<S::i32s>();
        levels.to_bytes().swizzle_dyn(low_bytes)
    };
    let chunks = values.chunks_exact(lanes);
    let mut places = output.chunks_exact_mut(lanes * BYTES);
    // The last values may not fill a vector.
    let mut tail = [0.0; WIDEST];
    tail[..chunks.remainder().len()].copy_from_slice(chunks.remainder());
    for (values, place) in chunks.zip(&mut places) {
        place.copy_from_slice(&pack(values).as_slice()[..lanes * BYTES]);
    }
    let place = places.into_remainder();
    place.copy_from_slice(&pack(&tail[..lanes]).as_slice()[..place.len()]);
}
