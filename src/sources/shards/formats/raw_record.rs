//! What the reader of any format gives.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use crate::error::{Error, Result};
use crate::sources::shards::fields::Fields;

/// Cuts one shard into records.
pub trait RecordReader: Send {
    /// Returns the next record, or `None` at the shard's end. After an error, the rest of the shard
    /// cannot be found.
    fn next_record(&mut self) -> Result<Option<RawRecord>>;

    /// Returns the path of the first image so far that was part of no record.
    fn stray_image(&self) -> Option<&str> {
        None
    }
}

pub struct RawRecord {
    /// Its bytes in the uncompressed shard, if it has bytes of its own.
    pub range: Option<Range<u64>>,
    /// An error here spoils this record alone.
    pub body: Result<RecordBody>,
}

#[derive(Serialize, Deserialize)]
pub enum RecordBody {
    /// A `tf.train.Example`, which is parsed later, on a worker.
    Example(#[serde(with = "serde_bytes")] Vec<u8>),
    Fields {
        fields: Fields,
        /// The columns in which it has no value.
        nulls: Vec<String>,
    },
}

impl RecordBody {
    /// Returns about how many bytes it holds.
    pub fn len(&self) -> usize {
        match self {
            Self::Example(bytes) => bytes.len(),
            Self::Fields { fields, .. } => fields.heap_bytes(),
        }
    }
}

/// Says where in its shard an error is.
pub fn at_offset(error: Error, offset: u64) -> Error {
    error.with_record(format!("at offset {offset}"))
}
