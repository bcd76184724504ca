//! A cure is of use only if it names a call that the caller's language has.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

/// The Python module has a copy of the library to itself, so this is no concern of other Rust code in the process.
static IS_PYTHON: AtomicBool = AtomicBool::new(false);

pub(crate) fn speak_python() {
    IS_PYTHON.store(true, Relaxed);
}

/// Whichever of the two the caller writes.
pub(crate) fn spelled<T>(rust: T, python: T) -> T {
    if IS_PYTHON.load(Relaxed) { python } else { rust }
}
