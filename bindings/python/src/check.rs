//! The `check` example, for people without Rust.

use std::ffi::OsString;

use pyo3::prelude::*;

#[path = "../../../examples/check/main.rs"]
#[expect(dead_code, reason = "its `main`")]
mod example;

/// Runs the command, and returns its exit code. The first argument names the program.
#[pyfunction]
pub fn check(py: Python<'_>, arguments: Vec<OsString>) -> u8 {
    py.detach(|| example::run(arguments))
}
