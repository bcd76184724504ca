//! How a pipeline is divided among ranks, and the mistakes that show only among several.

use std::sync::atomic::Ordering::Relaxed;

use serde::{Deserialize, Serialize};

use super::records::SharedOrder;
use super::{Join, Outline};
use crate::error::{Error, Result};
use crate::pipeline::random::{hash_bytes, mix};

/// This rank's share of the elements. Checkpoints store it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct Sharding {
    pub rank: usize,
    pub world: usize,
    /// Whether every rank has as many elements, and so the same positions.
    pub is_equal: bool,
    /// Whether positions count whole rounds of all ranks, and so mean the same in any world.
    pub is_portable: bool,
}

impl Join for Sharding {
    fn join(&self, other: &Self) -> Self {
        let wider = if other.world > self.world {
            other
        } else {
            self
        };
        Self {
            is_equal: self.is_equal && other.is_equal,
            ..*wider
        }
    }
}

impl Outline {
    /// Among how many ranks the elements are divided.
    pub fn ranks(&self) -> usize {
        self.facts.sharding.map_or(1, |sharding| sharding.world)
    }

    /// Which of those ranks gets these elements.
    pub fn rank(&self) -> usize {
        self.facts.sharding.map_or(0, |sharding| sharding.rank)
    }

    /// Whether a shard promised that all ranks have as many elements.
    pub fn promises_equal_ranks(&self) -> bool {
        self.facts
            .sharding
            .is_some_and(|sharding| sharding.is_equal)
    }

    /// Whether having no elements would be the fault of a shard, and not of an empty dataset.
    pub fn is_starved_if_empty(&self) -> bool {
        self.any_stage(|stage| {
            stage
                .may_starve
                .as_ref()
                .is_some_and(|flag| flag.load(Relaxed))
        })
    }

    /// Notes that the last stage keeps the share `rank` of `world`.
    pub fn note_shard(&mut self, rank: usize, world: usize, is_equal: bool) {
        self.last.is_second_shard = world > 1 && self.ranks() > 1;
        if world > 1 && self.shuffles() {
            let stages = mix(self.trace.names().map(hash_bytes));
            self.last.shared_order = Some(SharedOrder {
                stages,
                fingerprint: self.fingerprint,
                world,
            });
        }
        self.facts.adjacent_copies = self.facts.adjacent_copies.div_ceil(world);
        self.facts.sharding = Some(match self.facts.sharding {
            None => Sharding {
                rank,
                world,
                is_equal,
                is_portable: true,
            },
            Some(outer) => Sharding {
                rank: outer.rank.saturating_mul(world).saturating_add(rank),
                world: outer.world.saturating_mul(world),
                is_equal: outer.is_equal && is_equal,
                is_portable: false,
            },
        });
    }

    /// Notes that the last stage's position counts this rank's elements alone.
    pub fn tied_to_world(mut self) -> Self {
        if let Some(sharding) = &mut self.facts.sharding {
            sharding.is_portable = false;
        }
        self
    }

    /// Notes that how many elements the last stage gives depends on the data. That is refused
    /// after a shard that promised equal lengths, and `cure` says what to do then.
    pub fn with_variable_length(self, cure: &str) -> Self {
        let promised_equal = self.promises_equal_ranks();
        let cure = if self.is_dealt() {
            "after stream_for_rank, use replace_errors for bad samples; for anything else, read \
             the shards with stream() or indexed()"
                .to_owned()
        } else {
            format!("{cure}, or use the uneven policy")
        };
        let reason = format!(
            "the ranks could get different lengths after a shard that promised equal ones, and \
             training would hang: {cure}"
        );
        self.tied_to_world().require(!promised_equal, &reason)
    }

    /// Fails if `world` processes that each run this pipeline would repeat or lose samples.
    pub fn check_among(&self, world: usize) -> Result<()> {
        if world <= 1 {
            return Ok(());
        }
        if self.facts.sharding.is_none() && self.shuffles() {
            return Err(Error::invalid(format!(
                "the pipeline shuffles and has no shard, so all {world} ranks would train on the \
                 same batches: add a shard after the shuffle. If this rank is to read all of it, \
                 make that shard 0 of 1, with the uneven policy"
            )));
        }
        let shares = self.ranks();
        if shares > world && self.any_stage(|stage| stage.is_second_shard) {
            return Err(Error::invalid(format!(
                "the pipeline is sharded twice, into {shares} shares for {world} ranks, so samples \
                 would be left out: remove one shard. If that is meant, mark the second as intended"
            )));
        }
        Ok(())
    }
}
