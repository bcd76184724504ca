//! One field's list of values, in which a missing value keeps its place.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_bytes::ByteBuf;

/// The variants' numbers are stored in disk caches: add new ones last.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
pub(super) enum Values {
    /// A missing one is empty.
    Bytes(Vec<ByteBuf>),
    Integers(Vec<i64>),
    /// A missing one is NaN.
    Floats(Vec<f64>),
    /// Integers of which some are missing. While all are, the list may yet turn out to be of another type.
    WithGaps(Vec<Option<i64>>),
    /// Class indices, with the name that their own shard gives each.
    Classes(Vec<i64>, Vec<String>),
}

impl Values {
    pub fn string(bytes: Vec<u8>) -> Self {
        Self::Bytes(vec![bytes.into()])
    }

    pub fn len(&self) -> usize {
        match self {
            Self::Bytes(strings) => strings.len(),
            Self::Integers(integers) | Self::Classes(integers, _) => integers.len(),
            Self::Floats(floats) => floats.len(),
            Self::WithGaps(integers) => integers.len(),
        }
    }

    /// A column has one type, so the two differ only if one is empty or has gaps.
    #[cfg(feature = "parquet")]
    pub fn append(&mut self, more: Self) {
        match (&mut *self, more) {
            (Self::Bytes(ours), Self::Bytes(more)) => ours.extend(more),
            (Self::Integers(ours), Self::Integers(more)) => ours.extend(more),
            (Self::Floats(ours), Self::Floats(more)) => ours.extend(more),
            (Self::WithGaps(ours), Self::WithGaps(more)) => ours.extend(more),
            (_, more) if more.len() == 0 => {}
            (ours, more) if ours.len() == 0 => *ours = more,

            (Self::Bytes(ours), Self::WithGaps(gaps)) => ours.resize(ours.len() + gaps.len(), ByteBuf::new()),
            (Self::Floats(ours), Self::WithGaps(gaps)) => ours.resize(ours.len() + gaps.len(), f64::NAN),
            (Self::Integers(ours), Self::WithGaps(more)) => {
                *self = Self::WithGaps(ours.iter().copied().map(Some).chain(more).collect());
            }
            (Self::WithGaps(gaps), Self::Bytes(more)) => {
                *self = Self::Bytes([vec![ByteBuf::new(); gaps.len()], more].concat());
            }
            (Self::WithGaps(gaps), Self::Floats(more)) => {
                *self = Self::Floats([vec![f64::NAN; gaps.len()], more].concat());
            }
            (Self::WithGaps(ours), Self::Integers(more)) => ours.extend(more.into_iter().map(Some)),
            (ours, more) => *ours = more,
        }
    }

    pub fn heap_bytes(&self) -> usize {
        match self {
            Self::Bytes(strings) => strings.iter().map(|string| string.capacity()).sum(),
            Self::Integers(integers) => size_of_val(&integers[..]),
            Self::Floats(floats) => size_of_val(&floats[..]),
            Self::WithGaps(integers) => size_of_val(&integers[..]),
            Self::Classes(indices, names) => {
                size_of_val(&indices[..]) + names.iter().map(String::capacity).sum::<usize>()
            }
        }
    }
}

/// How many there are, and of what.
impl fmt::Display for Values {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let kind = match self {
            Self::Bytes(_) => "string",
            Self::Integers(_) | Self::WithGaps(_) | Self::Classes(..) => "integer",
            Self::Floats(_) => "float",
        };
        write!(f, "{} {kind}{}", self.len(), if self.len() == 1 { "" } else { "s" })
    }
}
