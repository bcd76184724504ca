//! Reads Python's memory without the interpreter, since a copy would defeat a memory map.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use pyo3::buffer::{Element, PyBuffer};

/// Fills `to` with a contiguous buffer's bytes from `start` on.
///
/// Python may write to the buffer at any time. So it is never taken for a `&[u8]`, which cannot
/// change, and is read with atomic loads: whole words where they are aligned, and bytes around
/// them.
#[allow(unsafe_code)]
pub fn copy<T: Element>(buffer: &PyBuffer<T>, start: usize, to: &mut [u8]) {
    // SAFETY: the exporter keeps the memory in place while the buffer is held, and each caller has
    // checked that it is contiguous. Relaxed loads of at most a word are allowed even on read-only
    // pages.
    let (head, words, tail) = unsafe {
        let all =
            std::slice::from_raw_parts(buffer.buf_ptr().cast::<AtomicU8>(), buffer.len_bytes());
        all[start..][..to.len()].align_to::<AtomicUsize>()
    };
    let (to_head, rest) = to.split_at_mut(head.len());
    let (to_words, to_tail) = rest.split_at_mut(size_of_val(words));
    let (to_words, _) = to_words.as_chunks_mut();

    copy_bytes(head, to_head);
    for (place, word) in to_words.iter_mut().zip(words) {
        *place = word.load(Relaxed).to_ne_bytes();
    }
    copy_bytes(tail, to_tail);
}

fn copy_bytes(from: &[AtomicU8], to: &mut [u8]) {
    for (place, byte) in to.iter_mut().zip(from) {
        *place = byte.load(Relaxed);
    }
}
