//! How many bytes a Python object keeps alive, for the memory budget and the caches' limits.

use std::collections::HashSet;

use pyo3::intern;
use pyo3::prelude::*;
use pyo3::types::{PyBytes, PyCFunction, PyFloat, PyFunction, PyInt, PyList, PyModule, PyString, PyType};

use crate::sample::Sample;

/// These bound the time spent on an object that refers to much else.
const DEEPEST: usize = 12;
const MOST_VISITED: usize = 4096;
/// Of an object with more parts, this many are weighed and stand for the rest.
const MOST_PARTS: usize = 256;

pub fn weight_of(value: &Bound<'_, PyAny>) -> usize {
    weigh(value, DEEPEST, &mut HashSet::new())
}

fn weigh(value: &Bound<'_, PyAny>, depth: usize, visited: &mut HashSet<usize>) -> usize {
    let number = |found: PyResult<Bound<'_, PyAny>>| found.and_then(|found| found.extract::<usize>()).ok();
    let own_bytes = || number(value.call_method0(intern!(value.py(), "__sizeof__"))).unwrap_or(0);
    if value.is_exact_instance_of::<PyInt>() || value.is_exact_instance_of::<PyFloat>() {
        return own_bytes();
    }
    if is_code(value) || !visited.insert(value.as_ptr().addr()) {
        return 0;
    }
    if value.is_exact_instance_of::<PyString>() || value.is_exact_instance_of::<PyBytes>() {
        return own_bytes();
    }
    if let Ok(sample) = value.cast::<Sample>() {
        return sample.get().weight();
    }
    if let Some(bytes) =
        number(value.getattr(intern!(value.py(), "nbytes"))).or_else(|| pillow_bytes(value).ok())
    {
        return bytes.max(weigh_base(value, depth, visited));
    }
    own_bytes().saturating_add(weigh_parts(value, depth, visited).unwrap_or(0))
}

/// The array that only this NumPy view keeps alive, as after a crop by slicing.
fn weigh_base(view: &Bound<'_, PyAny>, depth: usize, visited: &mut HashSet<usize>) -> usize {
    let Ok(base) = view.getattr(intern!(view.py(), "base")) else { return 0 };
    let count = || view.py().import("sys")?.call_method1("getrefcount", (&base,))?.extract::<usize>();
    // The view's reference, ours, and the call's.
    if depth > 0 && !base.is_none() && count().is_ok_and(|count| count <= 3) {
        weigh(&base, depth - 1, visited)
    } else {
        0
    }
}

/// What is there whether or not the element is kept.
fn is_code(value: &Bound<'_, PyAny>) -> bool {
    value.is_instance_of::<PyType>()
        || value.is_instance_of::<PyModule>()
        || value.is_instance_of::<PyFunction>()
        || value.is_instance_of::<PyCFunction>()
}

/// As if it were loaded, which it will be. Pillow pads a pixel of several bands to four bytes.
fn pillow_bytes(image: &Bound<'_, PyAny>) -> PyResult<usize> {
    image.getattr(intern!(image.py(), "getbands"))?;
    let (width, height): (usize, usize) = image.getattr("size")?.extract()?;
    let pixel_bytes = match image.getattr("mode")?.extract::<String>()?.as_str() {
        "1" | "L" | "P" => 1,
        mode if mode.starts_with("I;16") => 2,
        _ => 4,
    };
    Ok(width.saturating_mul(height).saturating_mul(pixel_bytes))
}

/// Items, values and attributes alike, as the collector sees them.
fn weigh_parts(whole: &Bound<'_, PyAny>, depth: usize, visited: &mut HashSet<usize>) -> PyResult<usize> {
    let py = whole.py();
    let parts = py.import(intern!(py, "gc"))?.call_method1(intern!(py, "get_referents"), (whole,))?;
    let parts = parts.cast::<PyList>()?;
    // Odd, so that it does not meet only the keys of a dict.
    let step = parts.len().div_ceil(MOST_PARTS) | 1;
    let (mut bytes, mut weighed) = (0_usize, 0);
    for part in parts.iter().step_by(step) {
        if depth == 0 || visited.len() >= MOST_VISITED {
            break;
        }
        (bytes, weighed) = (bytes.saturating_add(weigh(&part, depth - 1, visited)), weighed + 1);
    }
    Ok(bytes.saturating_mul(parts.len()) / weighed.max(1))
}
