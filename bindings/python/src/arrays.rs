//! A NumPy array as a source. Workers read its memory without the interpreter, since a copy would
//! defeat a memory map.

use std::sync::atomic::{AtomicU8, AtomicUsize, Ordering::Relaxed};

use feedline::__python::shared_array;
use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;

use crate::elements::Elements;
use crate::errors::{Raising, invalid};
use crate::pipeline::Pipeline;
use crate::sample::Label;

#[pyfunction]
pub fn from_array(images: &Bound<'_, PyAny>, labels: Option<Vec<usize>>) -> PyResult<Pipeline> {
    let array = match (PyBuffer::<u8>::get(images), PyBuffer::<u16>::get(images)) {
        (Ok(bytes), _) => array_of(bytes)?,
        (_, Ok(words)) => array_of(words)?,
        _ => {
            return Err(invalid(format!(
                "the images must be uint8 or uint16, not {}: scale them to that range, and convert with astype",
                images.getattr("dtype")?
            )));
        }
    };
    Pipeline::of(match labels {
        Some(labels) => Elements::labelled(&array.labelled(labels).raising()?, Label::Class),
        None => Elements::labelled(&array.unlabelled(), |()| Label::None),
    })
}

fn array_of<T: Element + Send + Sync + 'static>(buffer: PyBuffer<T>) -> PyResult<feedline::ImageArray> {
    if buffer.item_count() == 0 {
        return Err(invalid("the array must hold at least one image"));
    }
    if !buffer.is_c_contiguous() {
        return Err(invalid("the array must be contiguous"));
    }
    let (bytes, shape) = (buffer.len_bytes(), buffer.shape().to_vec());
    shared_array(bytes, &shape, size_of::<T>() == 2, move |start, image| copy(&buffer, start, image))
        .raising()
}

/// Python may write to the array at any time, so it is never taken for a `&[u8]`, which cannot change.
#[allow(unsafe_code)]
pub fn copy<T: Element>(buffer: &PyBuffer<T>, start: usize, to: &mut [u8]) {
    // SAFETY: the exporter keeps the memory in place while the buffer is held, and each caller has checked
    // that it is contiguous. Relaxed loads of at most a word are allowed even on read-only pages.
    let (head, words, tail) = unsafe {
        let all = std::slice::from_raw_parts(buffer.buf_ptr().cast::<AtomicU8>(), buffer.len_bytes());
        all[start..][..to.len()].align_to::<AtomicUsize>()
    };
    let (to_head, rest) = to.split_at_mut(head.len());
    let (to_words, to_tail) = rest.split_at_mut(size_of_val(words));
    for (place, word) in to_words.as_chunks_mut().0.iter_mut().zip(words) {
        *place = word.load(Relaxed).to_ne_bytes();
    }
    for (place, byte) in to_head.iter_mut().chain(to_tail).zip(head.iter().chain(tail)) {
        *place = byte.load(Relaxed);
    }
}
