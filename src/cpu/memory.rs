//! Reads and writes for pixels that are not in the cache. `docs/performance.md` has what they gain.
//! On processors other than x86-64 they are plain reads and writes.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m128, _MM_HINT_T0, _mm_prefetch, _mm_sfence, _mm_stream_ps};

pub(super) const LINE: usize = 64;

/// Starts loading a byte that is read soon, if there is one at `_at`. The processor does not foresee rows
/// that run backwards.
#[inline(always)]
pub(super) fn prefetch(_bytes: &[u8], _at: isize) {
    // SAFETY: every x86-64 has SSE, and a prefetch of any address changes nothing that a program can see.
    #[cfg(target_arch = "x86_64")]
    unsafe {
        _mm_prefetch::<_MM_HINT_T0>(_bytes.as_ptr().wrapping_offset(_at).cast());
    }
}

/// Memory that is written without first being loaded into the cache, where it would only push out
/// the image at hand. Each byte may be written once.
pub(super) struct Uncached<'a>(&'a mut [u8]);

impl<'a> Uncached<'a> {
    /// Returns the bytes unless they are rows of whole cache lines. Part of a line would cost a trip to
    /// memory of its own.
    pub fn new(bytes: &'a mut [u8], row_bytes: usize) -> Result<Self, &'a mut [u8]> {
        let is_aligned = bytes.as_ptr().addr().is_multiple_of(LINE) && row_bytes.is_multiple_of(LINE);
        if is_aligned { Ok(Self(bytes)) } else { Err(bytes) }
    }

    /// Writes what `change` makes of each line of `values`, from the float at `start` on.
    #[inline(always)]
    pub fn write(&mut self, start: usize, values: &[f32], change: impl Fn(&mut [f32])) {
        let (values, places) = (values.as_chunks::<{ LINE / 4 }>().0, self.0.as_chunks_mut::<LINE>().0);
        for (place, &(mut line)) in places[start / (LINE / 4)..][..values.len()].iter_mut().zip(values) {
            change(&mut line);
            #[cfg(target_arch = "x86_64")]
            for (part, values) in bytemuck::cast::<_, [__m128; 4]>(line).into_iter().enumerate() {
                // SAFETY: the 16 bytes are within `place`, which `new` saw to be aligned. Nothing else
                // touches them until `drop` has made the store visible.
                unsafe { _mm_stream_ps(place.as_mut_ptr().cast::<f32>().add(4 * part), values) };
            }
            #[cfg(not(target_arch = "x86_64"))]
            place.copy_from_slice(bytemuck::cast_slice(&line));
        }
    }
}

#[cfg(target_arch = "x86_64")]
impl Drop for Uncached<'_> {
    fn drop(&mut self) {
        // SAFETY: every x86-64 has SSE.
        unsafe { _mm_sfence() };
    }
}
