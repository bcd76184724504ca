//! Reads and writes for pixels that are not in the cache. `benches/README.md` has what they gain.
//! On processors other than x86-64 they are plain reads and writes.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{
    __m128, __m256, _MM_HINT_T0, _mm_prefetch, _mm_sfence, _mm_stream_ps, _mm256_stream_ps,
};

use super::lanes::Lanes;

/// The bytes of a cache line.
pub(super) const LINE: usize = 64;

/// Starts loading what lies `_bytes` from `_place`, if anything does, because it is used soon. The
/// processor does not foresee rows that run backwards, nor the jump from one row to the next.
#[inline(always)]
pub(super) fn prefetch<T>(_place: *const T, _bytes: isize) {
    // SAFETY: every x86-64 has SSE, and no prefetch changes anything that a program can see.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(_place.wrapping_byte_offset(_bytes).cast());
    }
}

/// Rows that are written without first being loaded into the cache, where they would only push out
/// the image at hand.
///
/// Nothing may touch a byte between such a store and a fence. So a row is written only once, and
/// this is only ever lent, so that its `drop` cannot be skipped.
pub(super) struct Uncached<'a> {
    bytes: &'a mut [u8],
    row_bytes: usize,
    is_written: Vec<bool>,
}

impl Uncached<'_> {
    /// Whether the bytes are rows of whole cache lines. Part of a line would cost a trip to memory
    /// of its own.
    pub fn suits(bytes: &[u8], row_bytes: usize) -> bool {
        bytes.as_ptr().addr().is_multiple_of(LINE) && row_bytes.is_multiple_of(LINE)
    }

    /// Lends the bytes, which must [suit](Self::suits), to `fill`.
    pub fn with(bytes: &mut [u8], row_bytes: usize, fill: impl FnOnce(&mut Uncached)) {
        assert!(Self::suits(bytes, row_bytes));
        let is_written = vec![false; bytes.len() / row_bytes];
        fill(&mut Uncached {
            bytes,
            row_bytes,
            is_written,
        });
    }

    /// Writes what `change` makes of each line of `values`, from the float at `start` on. It panics
    /// if that is in a row that has been written.
    #[inline(always)]
    pub fn write<L: Lanes>(
        &mut self,
        lanes: L,
        start: usize,
        values: &[f32],
        change: impl Fn(&mut [f32]),
    ) {
        let floats_a_row = self.row_bytes / 4;
        assert!(
            start.is_multiple_of(floats_a_row),
            "a write begins within a row"
        );
        let first_row = start / floats_a_row;
        let rows = values.len().div_ceil(floats_a_row);
        for is_written in &mut self.is_written[first_row..][..rows] {
            assert!(!*is_written, "a row is written twice");
            *is_written = true;
        }
        let (lines, _) = values.as_chunks::<{ LINE / 4 }>();
        let (places, _) = self.bytes.as_chunks_mut::<LINE>();
        let places = &mut places[start / (LINE / 4)..][..lines.len()];
        for (place, line) in places.iter_mut().zip(lines) {
            let mut line = *line;
            change(&mut line);
            // SAFETY: `with` saw that `place` is aligned. Its row is now marked, so nothing touches
            // it until `drop` has made the store visible.
            unsafe { stream(lanes, line, place) };
        }
    }
}

/// # Safety
///
/// `place` must be a cache line, and stay untouched until a fence.
#[cfg(target_arch = "x86_64")]
#[inline(always)]
unsafe fn stream<L: Lanes>(_: L, line: [f32; LINE / 4], place: &mut [u8; LINE]) {
    let place = place.as_mut_ptr().cast::<f32>();
    if L::COUNT >= 8 {
        for (part, values) in bytemuck::cast::<_, [__m256; 2]>(line)
            .into_iter()
            .enumerate()
        {
            // SAFETY: the 32 bytes are within `place`, and only a processor with AVX has so many
            // lanes.
            unsafe { _mm256_stream_ps(place.add(8 * part), values) };
        }
        return;
    }
    for (part, values) in bytemuck::cast::<_, [__m128; 4]>(line)
        .into_iter()
        .enumerate()
    {
        // SAFETY: the 16 bytes are within `place`, and every x86-64 has SSE.
        unsafe { _mm_stream_ps(place.add(4 * part), values) };
    }
}

/// # Safety
///
/// It needs nothing, but stands in for x86-64's.
#[cfg(not(target_arch = "x86_64"))]
#[inline(always)]
unsafe fn stream<L: Lanes>(_: L, line: [f32; LINE / 4], place: &mut [u8; LINE]) {
    place.copy_from_slice(bytemuck::cast_slice(&line));
}

#[cfg(target_arch = "x86_64")]
impl Drop for Uncached<'_> {
    fn drop(&mut self) {
        // SAFETY: every x86-64 has SSE.
        unsafe { _mm_sfence() };
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::pipeline::runtime::Buffer;
    use crate::simd::Portable;

    #[test]
    #[should_panic(expected = "written twice")]
    fn a_second_write_to_a_row_is_refused() {
        Uncached::with(Buffer::zeroed(3 * LINE).values_mut(), LINE, |rows| {
            fearless_simd::dispatch!(fearless_simd::Level::new(), simd => {
                rows.write(Portable(simd), 16, &[1.0; 16], |_| {});
                rows.write(Portable(simd), 0, &[2.0; 32], |_| {});
            });
        });
    }
}
