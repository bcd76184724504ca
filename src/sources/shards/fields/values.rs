//! One field's list of values, in which a missing value keeps its place.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// Disk caches store the variants by their numbers, and their fields in order. Add new ones last.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub enum FieldValues {
    /// Strings of bytes. A missing one is empty.
    Bytes(Vec<ByteBuf>),
    Integers(Vec<i64>),
    /// A missing one is NaN.
    Floats(Vec<f64>),
    /// Integers of which some are missing. As long as all are, the list may yet turn out to be of
    /// another type.
    WithGaps(Vec<Option<i64>>),
    /// Class indices, with the name that their own shard gives each.
    Classes {
        indices: Vec<i64>,
        names: Vec<String>,
    },
}

impl FieldValues {
    /// Makes a list of one string.
    pub fn string(bytes: Vec<u8>) -> Self {
        Self::Bytes(vec![bytes.into()])
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(strings) => strings.len(),
            Self::Integers(integers)
            | Self::Classes {
                indices: integers, ..
            } => integers.len(),
            Self::Floats(floats) => floats.len(),
            Self::WithGaps(integers) => integers.len(),
        }
    }

    /// Adds more values of the same column. A column has one type, so the two lists differ only if
    /// one is empty or has gaps.
    #[cfg(feature = "parquet")]
    pub fn append(&mut self, more: Self) {
        match (&mut *self, more) {
            (Self::Bytes(ours), Self::Bytes(more)) => ours.extend(more),
            (Self::Integers(ours), Self::Integers(more)) => ours.extend(more),
            (Self::Floats(ours), Self::Floats(more)) => ours.extend(more),
            (Self::WithGaps(ours), Self::WithGaps(more)) => ours.extend(more),

            // An empty list has no type of its own.
            (_, more) if more.len() == 0 => {}
            (ours, more) if ours.len() == 0 => *ours = more,

            // Gaps follow values, and take their type.
            (Self::Bytes(ours), Self::WithGaps(gaps)) => {
                ours.resize(ours.len() + gaps.len(), ByteBuf::new())
            }
            (Self::Floats(ours), Self::WithGaps(gaps)) => {
                ours.resize(ours.len() + gaps.len(), f64::NAN)
            }
            (Self::Integers(ours), Self::WithGaps(more)) => {
                *self = Self::WithGaps(ours.iter().copied().map(Some).chain(more).collect());
            }

            // The first values follow gaps, and give them their type.
            (Self::WithGaps(gaps), Self::Bytes(more)) => {
                *self = Self::Bytes([vec![ByteBuf::new(); gaps.len()], more].concat());
            }
            (Self::WithGaps(gaps), Self::Floats(more)) => {
                *self = Self::Floats([vec![f64::NAN; gaps.len()], more].concat());
            }
            (Self::WithGaps(ours), Self::Integers(more)) => ours.extend(more.into_iter().map(Some)),

            // Two columns have one name, and the later counts.
            (ours, more) => *ours = more,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Bytes(strings) => strings.iter().map(|string| string.capacity()).sum(),
            Self::Integers(integers) => size_of_val(&integers[..]),
            Self::Floats(floats) => size_of_val(&floats[..]),
            Self::WithGaps(integers) => size_of_val(&integers[..]),
            Self::Classes { indices, names } => {
                size_of_val(&indices[..]) + names.iter().map(String::capacity).sum::<usize>()
            }
        }
    }
}

/// Says how many values there are, and of what type.
impl fmt::Display for FieldValues {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self {
            Self::Bytes(_) => "string",
            Self::Integers(_) | Self::WithGaps(_) | Self::Classes { .. } => "integer",
            Self::Floats(_) => "float",
        };
        let plural = if self.len() == 1 { "" } else { "s" };
        write!(f, "{} {kind}{plural}", self.len())
    }
}
