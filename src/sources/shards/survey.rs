//! What a checkpoint keeps of its shards, to tell that they were written again.

use std::fs::{self, File};
use std::io::Read;
use std::sync::Arc;

use super::Shard;
use crate::pipeline::dataset::{Survey, SurveyFiles};
use crate::pipeline::random::{hash_bytes, mix};

/// Every pass begins with this, on every rank, so it opens few files.
const MOST_OPENED: usize = 16;
const BYTES_READ: u64 = 16 << 10;

pub(super) fn of(shards: Arc<[Shard]>) -> SurveyFiles {
    Arc::new(move || {
        let sizes: Vec<_> = shards.iter().map(size_of).collect::<Option<_>>()?;
        let opened = shards.iter().step_by(shards.len().div_ceil(MOST_OPENED).max(1));
        let starts: Vec<_> = opened.map(hash_of_start).collect::<Option<_>>()?;
        Some(Survey { sizes: mix(sizes), some_bytes: mix(starts) })
    })
}

/// `None` for a remote shard, and for a pipe, which reading would use up.
fn size_of(shard: &Shard) -> Option<u64> {
    fs::metadata(shard.local_path()?).ok().filter(|file| file.is_file()).map(|file| file.len())
}

fn hash_of_start(shard: &Shard) -> Option<u64> {
    let mut start = Vec::new();
    File::open(shard.local_path()?).ok()?.take(BYTES_READ).read_to_end(&mut start).ok()?;
    Some(hash_bytes(start))
}
