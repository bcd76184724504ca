//! Hashes of the shards that a checkpoint keeps, to tell that they were written again.

use std::fs::{self, File};
use std::io::{Cursor, Read};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::location::Shard;
use crate::error::Result;
use crate::pipeline::dataset::{FileChecksums, ReadChecksums};
use crate::pipeline::random::{hash_bytes, mix};
use crate::sources::files::read_up_to;

/// Every pass begins by hashing, on every rank, so few files are opened.
const MOST_OPENED: usize = 16;
const BYTES_READ: u64 = 16 << 10;

pub enum ShardContent {
    /// A local shard is looked at anew for each pass. Of a remote one, only a listing tells.
    Of(Shard),
    /// This was noted when the shard was downloaded.
    Known(ShardSummary),
}

#[derive(Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct ShardSummary {
    pub size: Option<u64>,
    pub start_hash: u64,
}

/// Returns a function that hashes the shards as they are when it is called.
pub fn of(shards: Vec<ShardContent>) -> ReadChecksums {
    Arc::new(move || {
        let sizes: Vec<_> = shards.iter().map(size_of).collect::<Option<_>>()?;
        let step = shards.len().div_ceil(MOST_OPENED).max(1);
        let starts: Option<Vec<_>> = shards.iter().step_by(step).map(hash_of_start).collect();
        Some(FileChecksums {
            sizes: mix(sizes),
            some_bytes: starts.map(mix),
        })
    })
}

/// Hashes a shard's first bytes, and returns a reader that still has them.
pub fn with_hash_of_start(mut bytes: Box<dyn Read + Send>) -> Result<(Box<dyn Read + Send>, u64)> {
    let start = read_up_to(&mut bytes, BYTES_READ)?;
    let hash = hash_bytes(&start);
    Ok((Box::new(Cursor::new(start).chain(bytes)), hash))
}

/// Returns `None` for a pipe, which reading would use up.
fn size_of(content: &ShardContent) -> Option<u64> {
    let shard = match content {
        ShardContent::Of(shard) => shard,
        ShardContent::Known(summary) => return summary.size,
    };
    let Some(path) = shard.local_path() else {
        return shard.listed_size();
    };
    let metadata = fs::metadata(path).ok()?;
    if metadata.is_file() {
        Some(metadata.len())
    } else {
        None
    }
}

fn hash_of_start(content: &ShardContent) -> Option<u64> {
    match content {
        ShardContent::Of(shard) => {
            let file = File::open(shard.local_path()?).ok()?;
            read_up_to(file, BYTES_READ).ok().map(hash_bytes)
        }
        ShardContent::Known(summary) => Some(summary.start_hash),
    }
}
