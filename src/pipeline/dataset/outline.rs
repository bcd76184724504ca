use std::collections::HashMap;
use std::sync::atomic::AtomicBool;
use std::sync::{Arc, Mutex};

use super::access::ShardStream;
use super::bad_samples::ErrorLog;
use super::classes::Classes;
use super::fingerprint::{SurveyFiles, Trace};
use super::listing::InTags;
use super::parallel::Demand;
use super::ranks::Deal;
use super::settings::Settings;
use super::shard::Sharding;
use super::weigh::Scales;
use crate::error::{Error, Result};
use crate::language::spelled;
use crate::pipeline::profile::Role;
use crate::pipeline::random::{hash_bytes, mix};
use crate::pipeline::runtime::{Kept, SharedList, Stage, Warnings};

/// Lists the [origin](super::Tag::origin) of each element.
pub(super) type ListOrigins = Arc<dyn Fn() -> Vec<u64> + Send + Sync>;

/// What is known about a pipeline without running it. Each stage extends a clone of its input's, so
/// whatever grows with the stages is in a [`SharedList`].
#[derive(Clone, Default)]
pub(crate) struct Outline {
    pub(super) stages: SharedList<Stage>,
    pub(super) last_stage: Option<Stage>,
    /// What `named` has called stages, by their ids.
    pub(super) given_names: SharedList<(u64, String)>,
    /// Covers whatever decides the elements, except the seed and the rank.
    pub(super) fingerprint: u64,
    pub(super) trace: Trace,
    /// The fingerprint up to the first stage that shuffles or draws.
    pub(super) first_random: Option<u64>,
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
    pub(super) shuffles: SharedList<u64>,
    /// The epoch of the last `switch_at_epoch`.
    pub(super) last_switch: u64,
    pub listed: InTags,
    pub classes: Classes,
    /// Whether two elements may be of one file.
    pub(super) may_have_copies: bool,
    /// Whether a source's names begin with folders that depend on where it lies, or on how it was spelled.
    pub(super) has_common_folder: bool,
    /// Of the last stage with random access, or of each such part of a concatenated stream.
    pub(super) origins: SharedList<ListOrigins>,
    /// How many concatenations lie within each other.
    pub(super) concat_depth: usize,
    /// Whether the values depend on a function or a source that the fingerprint says nothing of.
    pub is_opaque: bool,
    /// Why an id does not have the same value in every epoch, and the cure.
    pub(super) uncacheable: Option<&'static str>,
    /// How many copies of an element in a row this rank gets from a `repeat_each`.
    pub adjacent_copies: usize,
    pub(super) sharding: Option<Sharding>,
    pub(super) is_sharded_twice: bool,
    pub(super) deal: Option<Deal>,
    /// For each shard stage, whether it can leave this rank nothing of an input that has elements.
    pub(super) may_starve: SharedList<Arc<AtomicBool>>,
    /// Present while the elements are sorted by class: the most that one round of them has.
    pub(super) sorted_by_class: Option<usize>,
    /// Whether a pass checks that a `shuffle_buffer` mixes the classes.
    pub(super) watches_classes: bool,
    /// Present while the elements are batches, beside which bad samples are elements of their own.
    pub(super) batch_size: Option<usize>,
    /// Parallelism asked for by stages whose work is still deferred.
    pub(super) demand: Option<Demand>,
    /// For each `Source`, a hash of the current versions of all its elements.
    pub(super) versions: SharedList<Arc<dyn Fn() -> u64 + Send + Sync>>,
    /// For each set of shards, what a checkpoint compares besides their names.
    pub surveys: SharedList<SurveyFiles>,
    pub shard_stream: Option<ShardStream>,
    pub(super) error_logs: SharedList<Arc<ErrorLog>>,
    /// Frees what an error in a log need not keep.
    pub(super) lighten_error: Option<fn(&Error)>,
    /// For each `decode`, the damaged samples that it has loaded, by id.
    pub damage_logs: SharedList<Arc<Mutex<HashMap<u64, Error>>>>,
    pub kept: SharedList<Kept>,
    pub warnings: Warnings,
    pub(super) refusal: Option<Error>,
    /// A refusal of the last stage that `intended` lifts.
    pub(super) doubt: Option<Error>,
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
        let mut outline = self.clone();
        let stage = Stage::new(name, role);
        outline.refusal = self.check().err();
        outline.doubt = None;
        outline.stages.push(stage);
        outline.last_stage = Some(stage);
        outline.warnings.add_stage(stage);
        outline.sorted_by_class = self.sorted_by_class.map(|most| most.min(self.len.unwrap_or(most)));
        outline
    }

    pub fn fingerprinting(mut self, what: &str, arguments: impl IntoIterator<Item = u64>) -> Self {
        self.fingerprint = mix([self.fingerprint, hash_bytes(what)].into_iter().chain(arguments));
        self.trace.note(self.stage(), self.fingerprint);
        self
    }

    /// Each stage's id and its name in errors and reports, with a number if an earlier stage has the same.
    pub(super) fn stage_names(&self) -> Vec<(u64, String)> {
        let given: HashMap<_, _> = self.given_names.iter().map(|(id, name)| (*id, name.as_str())).collect();
        let mut uses = HashMap::<&str, usize>::new();
        let mut names = Vec::new();
        for stage in self.stages.iter() {
            let name = given.get(&stage.id).copied().unwrap_or(stage.name);
            let nth = uses.entry(name).or_default();
            *nth += 1;
            names.push((stage.id, if *nth == 1 { name.to_owned() } else { format!("{name} {nth}") }));
        }
        names
    }

    /// The stage added last.
    pub fn stage(&self) -> Stage {
        self.last_stage.expect("a pipeline starts with a stage")
    }

    /// Notes that the last stage is `count` random operations, and returns the first one's place.
    pub fn take_draws(&mut self, count: u64) -> u64 {
        if count > 0 {
            self.first_random.get_or_insert(self.fingerprint);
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
        self.first_random.get_or_insert(self.fingerprint);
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
        self.batch_size = None;
        self.warnings.add_nest(self.stage());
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
        let (ours, theirs) = (self.places, other.places);
        let joined = Self {
            stages: self.stages.and(&other.stages),
            given_names: self.given_names.and(&other.given_names),
            first_random: self.first_random.or(other.first_random),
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
            shuffles: self.shuffles.and(&other.shuffles),
            listed: self.listed.and(other.listed),
            classes: self.classes.and(&other.classes),
            may_have_copies: self.may_have_copies || other.may_have_copies,
            has_common_folder: self.has_common_folder || other.has_common_folder,
            concat_depth: self.concat_depth.max(other.concat_depth),
            is_opaque: self.is_opaque || other.is_opaque,
            uncacheable: self.uncacheable.or(other.uncacheable),
            sharding: Sharding::merge(self.sharding, other.sharding),
            is_sharded_twice: self.is_sharded_twice || other.is_sharded_twice,
            deal: self.deal.or(other.deal),
            watches_classes: self.watches_classes || other.watches_classes,
            batch_size: self.batch_size.or(other.batch_size),
            demand: Demand::merge(self.demand.clone(), other.demand.clone()),
            versions: self.versions.and(&other.versions),
            may_starve: self.may_starve.and(&other.may_starve),
            surveys: self.surveys.and(&other.surveys),
            shard_stream: self.shard_stream.or(other.shard_stream),
            error_logs: self.error_logs.and(&other.error_logs),
            damage_logs: self.damage_logs.and(&other.damage_logs),
            kept: self.kept.and(&other.kept),
            warnings: self.warnings.and(&other.warnings),
            refusal: self.check().and(other.check()).err(),
            ..self.clone()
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

    /// Refuses the last stage for what is most likely a mistake, unless the user says that it is intended.
    pub fn doubt(mut self, reason: &str) -> Self {
        let cure = spelled("call intended() after this stage", "pass intended=True");
        let error = Error::invalid(format!("{reason}. If it is meant, {cure}")).in_stage(self.stage().name);
        self.doubt.get_or_insert(error);
        self
    }

    pub(super) fn check(&self) -> Result<()> {
        self.refusal.as_ref().or(self.doubt.as_ref()).cloned().map_or(Ok(()), Err)
    }
}
