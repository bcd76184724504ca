use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use super::access::ShardStream;
use super::bad_samples::ErrorLog;
use super::checkpoint::SurveyFiles;
use super::listing::InTags;
use super::parallel::Demand;
use super::settings::Settings;
use super::shard::Sharding;
use super::weigh::Scales;
use crate::error::{Error, Result};
use crate::profile::Role;
use crate::random::{hash_bytes, mix};
use crate::runtime::{Kept, Stage, Warnings};

/// What is known about a pipeline without running it. Each stage extends its input's.
#[derive(Clone, Default)]
pub(crate) struct Outline {
    /// Every stage, and its name in errors and reports.
    pub(super) stages: Vec<(Stage, String)>,
    /// Covers whatever decides the elements, except the seed and the rank.
    pub(super) fingerprint: u64,
    pub(super) len: Option<usize>,
    pub is_endless: bool,
    /// Whether any source is a generator of the user's.
    pub has_generator: bool,
    pub(super) pace: Pace,
    pub(super) settings: Settings,
    pub(super) scales: Scales,
    pub(super) places: Places,
    /// Whether the order changes from epoch to epoch.
    pub(super) reorders: bool,
    /// The ids of the stages that put elements in a random order.
    pub(super) shuffles: Vec<u64>,
    /// The epoch of the last `switch_at_epoch`.
    pub(super) last_switch: u64,
    pub listed: InTags,
    /// Why an id does not have the same value in every epoch, and the cure.
    pub(super) uncacheable: Option<&'static str>,
    /// How many copies of an element in a row this rank gets from a `repeat_each`.
    pub adjacent_copies: usize,
    pub(super) sharding: Option<Sharding>,
    /// For each shard stage, whether it can leave this rank nothing of an input that has elements.
    pub(super) may_starve: Vec<Arc<AtomicBool>>,
    /// Present while the elements are sorted by class: the most that one round of them has.
    pub(super) sorted_by_class: Option<usize>,
    /// Whether a `batch` since the shard gives this rank's bad samples as elements of their own.
    pub(super) has_extra_errors: bool,
    /// Parallelism asked for by stages whose work is still deferred.
    pub(super) demand: Option<Demand>,
    /// For each `Source`, a hash of the current versions of all its elements.
    pub(super) versions: Vec<Arc<dyn Fn() -> u64 + Send + Sync>>,
    /// For each set of shards, what a checkpoint compares besides their names.
    pub surveys: Vec<SurveyFiles>,
    pub shard_stream: Option<ShardStream>,
    /// The types of the sources that a disk cache's tag stands for.
    pub(super) source_types: Vec<&'static str>,
    pub(super) error_logs: Vec<Arc<ErrorLog>>,
    /// For each `decode`, the damaged samples that it has loaded, by id.
    pub damage_logs: Vec<Arc<Mutex<HashMap<u64, Error>>>>,
    pub kept: Vec<Kept>,
    pub warnings: Warnings,
    pub(super) refusal: Option<Error>,
}

/// What reading a stage's next element is like, from the least demanding to the most.
#[derive(Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Pace {
    /// It needs no more than a bounded amount of work.
    #[default]
    Prompt,
    /// It may compute any number of values, or wait for other threads to.
    MayBlock,
    /// It reads a generator, which may be tied to its thread, or wait for the consumer's next step.
    OnCallersThread,
}

/// How many stages of each kind there are so far. A stage's place among its kind keys its draws,
/// so stages of other kinds can come and go without changing them.
#[derive(Clone, Copy, Default)]
pub(super) struct Places {
    pub draws: u64,
    pub orders: u64,
    pub repeats: u64,
    pub nests: u64,
    pub joins: u64,
}

impl Outline {
    /// Adds a stage that changes which elements there are, or their values.
    pub fn with_transform(
        &self,
        name: &'static str,
        role: Role,
        arguments: impl IntoIterator<Item = u64>,
    ) -> Self {
        self.with_neutral_stage(name, role).fingerprinting(name, arguments)
    }

    /// Adds a stage that only rearranges elements.
    pub(super) fn with_arrangement(
        &self,
        name: &'static str,
        arguments: impl IntoIterator<Item = u64>,
    ) -> Self {
        self.with_transform(name, Role::Buffer, arguments)
    }

    /// Adds a stage that changes nothing but speed, and so not the fingerprint.
    pub fn with_neutral_stage(&self, name: &'static str, role: Role) -> Self {
        let (mut outline, stage) = (self.clone(), Stage::new(name, role));
        outline.add_stage(stage, name);
        outline.warnings.add_stage(stage);
        outline.sorted_by_class = self.sorted_by_class.map(|most| most.min(self.len.unwrap_or(most)));
        outline
    }

    pub fn fingerprinting(mut self, what: &str, arguments: impl IntoIterator<Item = u64>) -> Self {
        self.fingerprint = mix([self.fingerprint, hash_bytes(what)].into_iter().chain(arguments));
        self
    }

    pub(super) fn add_stage(&mut self, stage: Stage, name: &str) {
        let (mut unused, mut nth) = (name.to_owned(), 1);
        while self.stages.iter().any(|(_, taken)| *taken == unused) {
            nth += 1;
            unused = format!("{name} {nth}");
        }
        self.stages.push((stage, unused));
    }

    /// The stage added last.
    pub fn stage(&self) -> Stage {
        self.stages.last().expect("a pipeline starts with a stage").0
    }

    /// Notes that the last stage is `count` random operations, and returns the first one's place.
    pub fn take_draws(&mut self, count: u64) -> u64 {
        if count > 0 {
            self.uncacheable = Some(
                "an earlier stage draws random numbers, and a cache would freeze its first epoch: \
                 move the cache before the random map or augmentation",
            );
        }
        self.places.draws += count;
        self.places.draws - count
    }

    /// Notes that the last stage puts elements in a random order, and returns its place.
    pub(super) fn take_order(&mut self) -> u64 {
        self.reorders = true;
        self.adjacent_copies = 0;
        self.shuffles.push(self.stage().id);
        self.sorted_by_class = None;
        self.places.orders += 1;
        self.places.orders - 1
    }

    /// Notes that the last stage repeats elements, and returns its place.
    pub(super) fn take_repeat(&mut self) -> u64 {
        self.places.repeats += 1;
        self.places.repeats - 1
    }

    /// Notes that the last stage makes a dataset of each element, and returns its place.
    pub(super) fn take_nest(&mut self) -> u64 {
        // Any of them may be a generator.
        self.pace = Pace::OnCallersThread;
        self.sorted_by_class = None;
        self.warnings.add_nest();
        self.places.nests += 1;
        self.places.nests - 1
    }

    /// Notes that the last stage makes each element out of several.
    pub(super) fn with_grouped_elements(mut self) -> Self {
        if self.reorders {
            self.uncacheable.get_or_insert(
                "after a shuffle, sampling or replace_errors, batches and pairs differ in every epoch, so a \
                 cache would never be used: move the cache before the batch or zip",
            );
        }
        self
    }

    /// Adds a second input, and returns the salt that sets its draws and ids apart.
    pub(super) fn join(&self, name: &'static str, other: &Self) -> (Self, u64) {
        let mut joined = self.clone();
        for (stage, name) in &other.stages {
            if joined.stages.iter().all(|(listed, _)| listed.id != stage.id) {
                joined.add_stage(*stage, name);
            }
        }
        for kept in &other.kept {
            if !joined.kept.iter().any(|listed| Arc::ptr_eq(listed, kept)) {
                joined.kept.push(kept.clone());
            }
        }
        let (ours, theirs) = (self.places, other.places);
        let joined = Self {
            settings: self.settings.or(&other.settings),
            scales: self.scales.or(&other.scales),
            places: Places {
                draws: ours.draws.max(theirs.draws),
                orders: ours.orders.max(theirs.orders),
                repeats: ours.repeats.max(theirs.repeats),
                nests: ours.nests.max(theirs.nests),
                joins: ours.joins + theirs.joins + 1,
            },
            pace: self.pace.max(other.pace),
            has_generator: self.has_generator || other.has_generator,
            reorders: self.reorders || other.reorders,
            shuffles: [&self.shuffles[..], &other.shuffles].concat(),
            listed: self.listed.and(other.listed),
            uncacheable: self.uncacheable.or(other.uncacheable),
            sharding: Sharding::merge(self.sharding, other.sharding),
            has_extra_errors: self.has_extra_errors || other.has_extra_errors,
            demand: Demand::merge(self.demand.clone(), other.demand.clone()),
            versions: [&self.versions[..], &other.versions].concat(),
            may_starve: [&self.may_starve[..], &other.may_starve].concat(),
            surveys: [&self.surveys[..], &other.surveys].concat(),
            shard_stream: self.shard_stream.or(other.shard_stream),
            source_types: [&self.source_types[..], &other.source_types].concat(),
            error_logs: [&self.error_logs[..], &other.error_logs].concat(),
            damage_logs: [&self.damage_logs[..], &other.damage_logs].concat(),
            warnings: self.warnings.and(&other.warnings),
            refusal: self.refusal.clone().or_else(|| other.refusal.clone()),
            ..joined
        };
        let joined = joined.with_arrangement(name, [other.fingerprint, other.settings.seed.unwrap_or(0)]);
        (joined.tied_to_world(), ours.joins)
    }

    /// Records a mistake in the last stage, unless an earlier one has one.
    pub(super) fn refuse(mut self, reason: Error) -> Self {
        let name = self.stage().name;
        self.refusal.get_or_insert(reason.in_stage(name));
        self
    }

    /// Refuses the last stage unless `holds`.
    pub fn require(self, holds: bool, otherwise: &str) -> Self {
        if holds { self } else { self.refuse(Error::invalid(otherwise)) }
    }

    pub(super) fn check(&self) -> Result<()> {
        self.refusal.clone().map_or(Ok(()), Err)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_both_inputs_keep_counts_once() {
        let ours = Outline { kept: vec![Kept::default()], ..Outline::default() };
        let theirs = Outline { kept: vec![ours.kept[0].clone(), Kept::default()], ..Outline::default() };
        assert_eq!(ours.join("concat", &theirs).0.kept.len(), 2);
    }
}
