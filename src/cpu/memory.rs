//! Reads and writes for pixels that are not in the cache. `docs/performance.md` has what they gain.
//! On processors other than x86-64 they are plain reads and writes.
#![allow(unsafe_code)]

#[cfg(target_arch = "x86_64")]
use std::arch::x86_64::{__m128, _MM_HINT_T0, _mm_prefetch, _mm_sfence, _mm_stream_ps};

const LINE: usize = 64;

/// Starts loading bytes that are read soon. The processor does not foresee rows that run backwards.
pub(super) fn prefetch(bytes: &[u8]) {
    for _line in bytes.chunks(LINE) {
        // SAFETY: every x86-64 has SSE, and a prefetch changes nothing that a program can see.
        #[cfg(target_arch = "x86_64")]
        unsafe {
            _mm_prefetch::<_MM_HINT_T0>(_line.as_ptr().cast());
        }
    }
}

/// Memory that is written without first being loaded into the cache, where it would only push out
/// the image at hand. Each byte may be written once.
pub(super) struct Uncached<'a>(&'a mut [u8]);

impl<'a> Uncached<'a> {
    pub fn new(bytes: &'a mut [u8]) -> Self {
        Self(bytes)
    }

    pub fn write(&mut self, start: usize, values: &[f32]) {
        let (values, place): (&[u8], _) =
            (bytemuck::cast_slice(values), &mut self.0[start..][..size_of_val(values)]);
        // Part of a line would cost a trip to memory of its own.
        #[cfg(target_arch = "x86_64")]
        if place.as_ptr().addr().is_multiple_of(LINE) && place.len().is_multiple_of(LINE) {
            for (place, values) in
                place.as_chunks_mut::<LINE>().0.iter_mut().zip(values.as_chunks::<LINE>().0)
            {
                for (part, values) in bytemuck::cast::<_, [__m128; 4]>(*values).into_iter().enumerate() {
                    // SAFETY: the 16 bytes are aligned and within `place`. Nothing else touches them
                    // until `drop` has made the store visible.
                    unsafe { _mm_stream_ps(place.as_mut_ptr().cast::<f32>().add(4 * part), values) };
                }
            }
            return;
        }
        place.copy_from_slice(values);
    }
}

#[cfg(target_arch = "x86_64")]
impl Drop for Uncached<'_> {
    fn drop(&mut self) {
        // SAFETY: every x86-64 has SSE.
        unsafe { _mm_sfence() };
    }
}
