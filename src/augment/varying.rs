//! An argument that is either fixed or drawn.

use std::ops::RangeInclusive;

use serde::de::{DeserializeOwned, Error};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;

/// A number, or a range to draw one from. Write `5` or `3..=7` where a method takes one.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(untagged)]
pub enum Varying<T> {
    /// Always this number. It takes no random number.
    Fixed(T),
    /// A draw for each sample.
    Range(RangeInclusive<T>),
}

impl<T: Copy> Varying<T> {
    /// Returns the least and the greatest value.
    pub(super) fn range(&self) -> RangeInclusive<T> {
        match self {
            Self::Fixed(value) => *value..=*value,
            Self::Range(range) => range.clone(),
        }
    }

    /// Returns the fixed value, or else what `draw` takes from the range.
    pub(super) fn or_drawn(&self, draw: impl FnOnce(&RangeInclusive<T>) -> T) -> T {
        match self {
            Self::Fixed(value) => *value,
            Self::Range(range) => draw(range),
        }
    }
}

impl<T> From<T> for Varying<T> {
    fn from(value: T) -> Self {
        Self::Fixed(value)
    }
}

impl<T> From<RangeInclusive<T>> for Varying<T> {
    fn from(range: RangeInclusive<T>) -> Self {
        Self::Range(range)
    }
}

// A derived one would not say what is wrong with a number, but only that no variant fits.
impl<'de, T: DeserializeOwned> Deserialize<'de> for Varying<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let value = Value::deserialize(deserializer)?;
        let read = match value {
            Value::Object(_) => RangeInclusive::deserialize(value).map(Self::Range),
            _ => T::deserialize(value).map(Self::Fixed),
        };
        read.map_err(D::Error::custom)
    }
}
