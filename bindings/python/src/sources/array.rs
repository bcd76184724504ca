//! A NumPy array as a source.

use feedline::__python::shared_array;
use feedline::ImageArray;
use pyo3::buffer::{Element, PyBuffer};
use pyo3::prelude::*;

use super::buffer::copy;
use crate::interpreter::errors::{Raising, invalid};
use crate::interpreter::types::NdArray;
use crate::pipeline::{Elements, Pipeline};
use crate::values::Label;

#[pyfunction]
pub fn from_array(images: &NdArray<'_>, labels: Option<Vec<usize>>) -> PyResult<Pipeline> {
    let array = array_of(images)?;
    let Some(labels) = labels else {
        return Pipeline::of(Elements::labelled(&array.unlabelled(), |()| Label::None));
    };
    Pipeline::of(Elements::labelled(
        &array.labelled(labels).raising()?,
        Label::Class,
    ))
}

fn array_of(images: &NdArray<'_>) -> PyResult<ImageArray> {
    if let Ok(bytes) = PyBuffer::<u8>::get(images) {
        return array_over(bytes);
    }
    if let Ok(words) = PyBuffer::<u16>::get(images) {
        return array_over(words);
    }
    let dtype = images.getattr("dtype")?;
    Err(invalid(format!(
        "the images must be uint8 or uint16, not {dtype}: scale them to that range, and convert \
         with astype"
    )))
}

fn array_over<T: Element + Send + Sync + 'static>(buffer: PyBuffer<T>) -> PyResult<ImageArray> {
    if buffer.item_count() == 0 {
        return Err(invalid("the array must hold at least one image"));
    }
    if !buffer.is_c_contiguous() {
        return Err(invalid("the array must be contiguous"));
    }
    let bytes = buffer.len_bytes();
    let shape = buffer.shape().to_vec();
    let has_16_bits = size_of::<T>() == 2;
    shared_array(bytes, &shape, has_16_bits, move |start, image| {
        copy(&buffer, start, image)
    })
    .raising()
}
