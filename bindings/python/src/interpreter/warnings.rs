//! Which warnings Python has shown. Datasets share those of the stages that they share.

use std::collections::BTreeSet;
use std::sync::Mutex;

use feedline::Warning;
use pyo3::prelude::*;

use crate::lock;

static SHOWN: Mutex<BTreeSet<u64>> = Mutex::new(BTreeSet::new());

/// Returns the first warning that has not been shown, and counts it as shown.
///
/// The caller holds the GIL, so no fork can happen while this holds its lock.
pub fn first_new(_: Python<'_>, warnings: &[Warning]) -> Option<String> {
    let mut shown = lock(&SHOWN);
    let new = warnings
        .iter()
        .find(|warning| !shown.contains(&warning.id()))?;
    shown.insert(new.id());
    Some(new.to_string())
}
