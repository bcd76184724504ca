//! Works out what a set of shards needs of the mirror, before any of them is fetched.

use std::sync::Arc;

use super::unpacked::{UnpackJob, not_stored};
use crate::disk::mirror::Mirror;
use crate::error::Result;
use crate::sources::files::ByteLimit;
use crate::sources::shards::formats::ShardFormat;
use crate::sources::shards::location::Shard;
use crate::sources::threads::map_over_the_network;

/// Each of them is fetched over several connections.
const SHARDS_AT_ONCE: usize = 8;
/// After asking for this many shards' versions, it looks whether to go on.
const SHARDS_BETWEEN_LOOKS: usize = 256;

pub struct UnpackPlan {
    pub jobs: Vec<PlannedJob>,
    pub threads: usize,
}

pub struct PlannedJob {
    pub job: UnpackJob,
    /// The length of its copy or, if that is yet to be made, of its shard.
    pub bytes: u64,
}

impl UnpackPlan {
    /// Fails as soon as it is plain that the shards do not fit. If all the copies are there, they
    /// are used, however full the disk is.
    pub fn of(
        shards: &[Shard],
        format: ShardFormat,
        limit: ByteLimit,
        mirror: &Arc<Mirror>,
        interruption: &dyn Fn() -> Result<()>,
    ) -> Result<Self> {
        let listed_bytes: u64 = shards.iter().filter_map(Shard::listed_size).sum();
        let mut jobs = Vec::with_capacity(shards.len());
        let mut threads = shards.len().min(SHARDS_AT_ONCE);
        let mut total_bytes = 0;
        let mut largest_spool = 0;
        let mut lacks_a_copy = false;
        for some in shards.chunks(SHARDS_BETWEEN_LOOKS) {
            interruption()?;
            let asked = map_over_the_network(some.len(), |index| {
                let shard = &some[index];
                UnpackJob::new(shard, format, limit, mirror).map_err(|error| shard.blame(error))
            })?;
            for job in asked {
                // This marks a copy as used, so that making the others does not delete it.
                let stored_bytes = job.stored_bytes();
                if stored_bytes.is_none() {
                    lacks_a_copy = true;
                    largest_spool = largest_spool.max(job.spool_bytes());
                }
                let bytes = stored_bytes.or(job.version.size).unwrap_or(0);
                total_bytes += bytes;
                jobs.push(PlannedJob { job, bytes });
            }
            if lacks_a_copy {
                let needed = total_bytes.max(listed_bytes) + largest_spool;
                let left = mirror.check_fits(needed).map_err(not_stored)?;
                // Half of what is left is for copies that prove larger than their shards.
                if let Some(more_spools) = (left / 2).checked_div(largest_spool) {
                    threads = threads.min(1 + more_spools.min(SHARDS_AT_ONCE as u64) as usize);
                }
            }
        }
        Ok(Self { jobs, threads })
    }
}
