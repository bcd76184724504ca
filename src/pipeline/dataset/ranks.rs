//! Pipelines that are right for one process, and repeat or lose samples among several.

use super::Outline;
use crate::error::{Error, Result};
use crate::language::spelled;
use crate::pipeline::random::{hash_bytes, mix};

/// A shard of shuffled elements, which all ranks must have in the same order.
#[derive(Clone, Copy)]
pub(super) struct Deal {
    /// A hash of the names of the stages up to the shard, by which other ranks know the pipeline.
    pub stages: u64,
    pub fingerprint: u64,
    pub world: usize,
}

impl Outline {
    /// Among how many ranks the elements are divided.
    pub(super) fn ranks(&self) -> usize {
        self.sharding.map_or(1, |sharding| sharding.world)
    }

    /// Notes that the last stage divides the elements among `world` ranks. It comes before `sharding` is set.
    pub(super) fn note_shard(&mut self, world: usize) {
        if world == 1 {
            return;
        }
        self.is_sharded_twice |= self.ranks() > 1;
        if self.places.orders > 0 {
            let stages = mix(self.trace.names().map(hash_bytes));
            self.deal.get_or_insert(Deal { stages, fingerprint: self.fingerprint, world });
        }
    }

    /// For a pass of one of `world` processes that train together.
    pub(super) fn check_among(&self, world: usize) -> Result<()> {
        if world <= 1 {
            return Ok(());
        }
        if self.sharding.is_none() && self.places.orders > 0 {
            return Err(Error::invalid(format!(
                "the pipeline shuffles and has no shard, so all {world} ranks would train on the same batches: add \
                 {} after the shuffle, or {} if this rank is to read all of it",
                spelled("shard", "shard_by_environment()"),
                spelled("shard(0, 1, ShardPolicy::Uneven)", "shard(0, 1, \"uneven\")"),
            )));
        }
        if self.is_sharded_twice && self.ranks() > world {
            return Err(Error::invalid(format!(
                "the pipeline is sharded twice, into {} shares for {world} ranks, so samples would be left out: \
                 remove one shard. If that is meant, {} the second",
                self.ranks(),
                spelled("call intended() after", "pass intended=True to"),
            )));
        }
        Ok(())
    }
}
