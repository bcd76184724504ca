//! The mean or the deviation of a `normalize` step.

use std::fmt;
use std::ops::Deref;

use serde::{Serialize, Serializer};

/// One value for all channels, or one for each of three.
///
/// It reads, prints and serializes as a slice, but needs no allocation.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum PerChannel {
    Same(f32),
    Each([f32; 3]),
}

impl PerChannel {
    /// Takes three values, or else the first of at least one.
    pub fn new(values: &[f32]) -> Self {
        match *values {
            [red, green, blue] => Self::Each([red, green, blue]),
            _ => Self::Same(values[0]),
        }
    }

    /// Returns a value for each of three channels.
    pub fn rgb(self) -> [f32; 3] {
        match self {
            Self::Same(value) => [value; 3],
            Self::Each(values) => values,
        }
    }
}

impl Deref for PerChannel {
    type Target = [f32];

    fn deref(&self) -> &[f32] {
        match self {
            Self::Same(value) => std::slice::from_ref(value),
            Self::Each(values) => values,
        }
    }
}

impl fmt::Debug for PerChannel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self[..].fmt(f)
    }
}

impl Serialize for PerChannel {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self[..].serialize(serializer)
    }
}
