//! Hashes of the shards that a checkpoint keeps, to tell that they were written again.

use std::fs::{self, File};
use std::sync::Arc;

use super::location::Shard;
use crate::pipeline::dataset::{FileChecksums, ReadChecksums};
use crate::pipeline::random::{hash_bytes, mix};
use crate::sources::files::read_up_to;

/// Every pass begins by hashing, on every rank, so few files are opened.
const MOST_OPENED: usize = 16;
const BYTES_READ: u64 = 16 << 10;

/// Returns a function that hashes the shards as they are when it is called.
pub fn of(shards: Arc<[Shard]>) -> ReadChecksums {
    Arc::new(move || {
        let sizes: Vec<_> = shards.iter().map(size_of).collect::<Option<_>>()?;
        let step = shards.len().div_ceil(MOST_OPENED).max(1);
        let starts: Vec<_> = shards
            .iter()
            .step_by(step)
            .map(hash_of_start)
            .collect::<Option<_>>()?;
        Some(FileChecksums {
            sizes: mix(sizes),
            some_bytes: mix(starts),
        })
    })
}

/// Returns `None` for a remote shard, and for a pipe, which reading would use up.
fn size_of(shard: &Shard) -> Option<u64> {
    let metadata = fs::metadata(shard.local_path()?).ok()?;
    if metadata.is_file() {
        Some(metadata.len())
    } else {
        None
    }
}

fn hash_of_start(shard: &Shard) -> Option<u64> {
    let file = File::open(shard.local_path()?).ok()?;
    read_up_to(file, BYTES_READ).ok().map(hash_bytes)
}
