//! The parts of a batch's pickle. The images stay in the array that pickle has made or was given.

use std::collections::HashMap;
use std::ops::{Deref, DerefMut};

use feedline::__python::{pack_batch, unpack_batch};
use pyo3::buffer::PyBuffer;
use pyo3::prelude::*;

use super::batch::AnyBatch;
use super::label::Label;
use crate::interpreter::errors::{Raising, invalid};
use crate::interpreter::types::NdArray;

/// The labels that are Python's objects, each with its row. They are left to the caller's pickler,
/// which may know more types than the standard one.
///
/// In Python: `list[tuple[int, Any]]`
pub type LabelObjects<'py> = Vec<(usize, Bound<'py, PyAny>)>;

pub fn pack<'py>(py: Python<'py>, batch: &AnyBatch) -> PyResult<(Vec<u8>, LabelObjects<'py>)> {
    let mut labels = batch.unmixed_labels().to_vec();
    let mut objects = Vec::new();
    for (row, label) in labels.iter_mut().enumerate() {
        if let Label::Object(object) = label {
            objects.push((row, object.bind(py).clone()));
            *label = Label::None;
        }
    }
    let packed = py.detach(|| pack_batch(batch, labels)).raising()?;
    Ok((packed, objects))
}

pub fn unpack(
    packed: &[u8],
    objects: &LabelObjects<'_>,
    values: &NdArray<'_>,
) -> PyResult<AnyBatch> {
    let mut labels = HashMap::new();
    for (row, object) in objects {
        labels.insert(*row, Label::of(object)?);
    }
    let relabel = |row, label| labels.remove(&row).unwrap_or(label);
    unpack_batch(packed, Box::new(ArrayBytes::of(values)?), relabel).raising()
}

/// The memory of a NumPy array. Unlike a `PyBuffer`, it can be dropped without the GIL.
struct ArrayBytes {
    /// While a `memoryview` lives, the memory stays in place. Nobody else has this one to release.
    _view: Py<PyAny>,
    address: usize,
    len: usize,
}

impl ArrayBytes {
    fn of(array: &NdArray<'_>) -> PyResult<Self> {
        let view = pyo3::types::PyMemoryView::from(array)?.into_any();
        let buffer = PyBuffer::<u8>::get(&view)?;
        if buffer.readonly() || !buffer.is_c_contiguous() || buffer.len_bytes() == 0 {
            return Err(invalid(
                "a batch's images must be in one writable block of memory",
            ));
        }
        Ok(Self {
            address: buffer.buf_ptr().expose_provenance(),
            len: buffer.len_bytes(),
            _view: view.unbind(),
        })
    }

    fn start(&self) -> *mut u8 {
        std::ptr::with_exposed_provenance_mut(self.address)
    }
}

impl Deref for ArrayBytes {
    type Target = [u8];

    #[allow(unsafe_code)]
    fn deref(&self) -> &[u8] {
        // SAFETY: the view keeps these bytes in place. As with any batch, Python writes to them
        // only through the batch's images, and not while a call of the library reads them.
        unsafe { std::slice::from_raw_parts(self.start(), self.len) }
    }
}

impl DerefMut for ArrayBytes {
    #[allow(unsafe_code)]
    fn deref_mut(&mut self) -> &mut [u8] {
        // SAFETY: as in `deref`, and the exporter has said that they are writable.
        unsafe { std::slice::from_raw_parts_mut(self.start(), self.len) }
    }
}
