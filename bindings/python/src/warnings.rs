//! Which warnings Python has shown. Datasets share those of the stages that they share.

use std::collections::BTreeSet;
use std::sync::Mutex;

use feedline::Warning;
use pyo3::prelude::*;

use crate::lock;

/// The first that is new. With the GIL held, no fork can happen while this holds its lock.
pub fn first_new(_: Python<'_>, warnings: Vec<Warning>) -> Option<String> {
    static SHOWN: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());
    let is_new = |warning: &&Warning| lock(&SHOWN).insert(warning.id());
    warnings.iter().find(is_new).map(ToString::to_string)
}
