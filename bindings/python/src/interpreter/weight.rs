//! How many bytes a Python object keeps alive, for the memory budget and the caches' limits.

use std::collections::HashSet;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{
    PyBytes, PyCFunction, PyFloat, PyFunction, PyInt, PyList, PyModule, PyString, PyType,
};

use super::package::Callable;

// These bound the time that is spent on an object that refers to much else.
const DEEPEST: usize = 12;
const MOST_VISITED: usize = 4096;
/// Of an object with more parts, this many are weighed, and stand for the rest.
const MOST_PARTS: usize = 256;

/// The references to an array that only one view keeps alive: the view's, ours, and the call's.
const REFERENCES_OF_ONE_VIEW: usize = 3;

static COUNT_REFERENCES: Callable = Callable::new("sys", "getrefcount");
static PARTS_OF: Callable = Callable::new("gc", "get_referents");

pub fn weight_of(value: &Bound<'_, PyAny>) -> usize {
    Weigher::default().weigh(value, DEEPEST)
}

#[derive(Default)]
struct Weigher {
    /// The addresses of the objects that have been counted.
    visited: HashSet<usize>,
}

impl Weigher {
    /// Weighs an object, and what it refers to as far as `depth` references away.
    fn weigh(&mut self, value: &Bound<'_, PyAny>, depth: usize) -> usize {
        // Numbers are too many and too small to be worth remembering.
        if value.is_exact_instance_of::<PyInt>() || value.is_exact_instance_of::<PyFloat>() {
            return own_bytes(value);
        }
        if is_code(value) {
            return 0;
        }
        let is_new = self.visited.insert(value.as_ptr().addr());
        if !is_new {
            return 0;
        }
        let own = own_bytes(value);
        if value.is_exact_instance_of::<PyString>() || value.is_exact_instance_of::<PyBytes>() {
            return own;
        }
        if let Ok(bytes) = array_bytes(value).or_else(|_| pillow_bytes(value)) {
            let base = self.weigh_base(value, depth).unwrap_or(0);
            // A `Sample` counts its label in its own bytes, and not in its `nbytes`.
            return bytes.max(base).max(own);
        }
        own.saturating_add(self.weigh_parts(value, depth).unwrap_or(0))
    }

    /// Weighs the array that only this NumPy view keeps alive, as after a crop by slicing.
    fn weigh_base(&mut self, view: &Bound<'_, PyAny>, depth: usize) -> PyResult<usize> {
        let py = view.py();
        let base = view.getattr(intern!(py, "base"))?;
        if depth == 0 || base.is_none() {
            return Ok(0);
        }
        let references: usize = COUNT_REFERENCES.call(py, (&base,))?.extract()?;
        if references > REFERENCES_OF_ONE_VIEW {
            return Ok(0);
        }
        Ok(self.weigh(&base, depth - 1))
    }

    /// Weighs items, values and attributes alike, as Python's collector sees them.
    fn weigh_parts(&mut self, whole: &Bound<'_, PyAny>, depth: usize) -> PyResult<usize> {
        if depth == 0 {
            return Ok(0);
        }
        let parts = PARTS_OF.call(whole.py(), (whole,))?;
        let parts = parts.cast::<PyList>()?;
        // The step is odd, so that it does not meet only the keys of a dict.
        let step = parts.len().div_ceil(MOST_PARTS) | 1;
        let mut bytes = 0_usize;
        let mut weighed = 0;
        for part in parts.iter().step_by(step) {
            if self.visited.len() >= MOST_VISITED {
                break;
            }
            bytes = bytes.saturating_add(self.weigh(&part, depth - 1));
            weighed += 1;
        }
        Ok(bytes.saturating_mul(parts.len()) / weighed.max(1))
    }
}

/// Whether it is there whether or not the element is kept.
fn is_code(value: &Bound<'_, PyAny>) -> bool {
    value.is_instance_of::<PyType>()
        || value.is_instance_of::<PyModule>()
        || value.is_instance_of::<PyFunction>()
        || value.is_instance_of::<PyCFunction>()
}

fn own_bytes(value: &Bound<'_, PyAny>) -> usize {
    let size = value.call_method0(intern!(value.py(), "__sizeof__"));
    size.and_then(|size| size.extract()).unwrap_or(0)
}

fn array_bytes(array: &Bound<'_, PyAny>) -> PyResult<usize> {
    array.getattr(intern!(array.py(), "nbytes"))?.extract()
}

/// Weighs a Pillow image as if it were loaded, which it will be. It fails for anything else.
fn pillow_bytes(image: &Bound<'_, PyAny>) -> PyResult<usize> {
    image.getattr(intern!(image.py(), "getbands"))?;
    let (width, height): (usize, usize) = image.getattr("size")?.extract()?;
    let mode: String = image.getattr("mode")?.extract()?;
    let pixel_bytes = match mode.as_str() {
        "1" | "L" | "P" => 1,
        mode if mode.starts_with("I;16") => 2,
        // Pillow pads a pixel of several bands to four bytes.
        _ => 4,
    };
    Ok(width.saturating_mul(height).saturating_mul(pixel_bytes))
}
