//! What is known of a pipeline without running it.

mod access;
mod classes;
mod facts;
mod ranks;
mod records;

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

pub(super) use self::classes::{OUTDATED_CLASSES, needs_classes};
use self::facts::Facts;
pub(crate) use self::facts::InTags;
pub(super) use self::facts::{Join, Pace};
pub(super) use self::ranks::Sharding;
use self::records::StageRecord;
pub(crate) use self::records::{ErrorLog, FileChecksums, ReadChecksums, SourceKind, SourceRecord};
use super::checkpoint::Trace;
use crate::error::{Error, Result};
use crate::pipeline::profile::Role;
use crate::pipeline::random::{hash_bytes, mix};
use crate::pipeline::runtime::{SharedList, Stage};

const DRAWS_DIFFER: &str = "an earlier stage draws random numbers, and a cache would freeze its \
    first epoch: move the cache before the random map or augmentation";
const GROUPS_DIFFER: &str = "after a shuffle, sampling or replace_errors, batches and pairs \
    differ in every epoch, so a cache would never be used: move the cache before the batch or zip";

/// Lists the [origin](super::Tag::origin) of each element.
type ListOrigins = Arc<dyn Fn() -> Vec<u64> + Send + Sync>;

/// A pipeline's stages and sources, and what is known of the elements that it gives.
///
/// Each stage extends a clone of its input's outline, and fills in its own record, `last`. What
/// holds for the whole pipeline, such as whether it shuffles, is found by reading the records.
#[derive(Clone)]
pub(crate) struct Outline {
    /// The stage that was added last.
    pub last: StageRecord,
    earlier: SharedList<StageRecord>,
    pub sources: SharedList<SourceRecord>,
    pub facts: Facts,
    /// Covers whatever decides the elements, except the seed and the rank.
    pub(super) fingerprint: u64,
    pub(super) trace: Trace,
    pub(super) len: Option<usize>,
    pub is_endless: bool,
    /// Lists the last stage with random access, or each such part of a concatenated stream.
    pub(super) origins: SharedList<ListOrigins>,
    /// The first mistake in any stage.
    pub(super) refusal: Option<Error>,
}

impl Outline {
    /// Begins a pipeline with a stage that is not yet in the fingerprint.
    pub(super) fn beginning_with(name: &'static str, role: Role) -> Self {
        let stage = Stage::new(name, role);
        let mut facts = Facts::default();
        facts.warnings.add_stage(stage);
        Self {
            last: StageRecord::new(stage),
            earlier: SharedList::default(),
            sources: SharedList::default(),
            facts,
            fingerprint: 0,
            trace: Trace::default(),
            len: None,
            is_endless: false,
            origins: SharedList::default(),
            refusal: None,
        }
    }

    /// Adds a stage that changes which elements there are, or their values. The `arguments` are
    /// all those that decide its result.
    pub fn with_transform(
        &self,
        name: &'static str,
        role: Role,
        arguments: impl IntoIterator<Item = u64>,
    ) -> Self {
        self.with_neutral_stage(name, role)
            .fingerprinting(name, arguments)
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
        let stage = Stage::new(name, role);
        let mut outline = self.clone();
        // From here on, `intended` cannot lift a likely mistake of the stage before.
        outline.refusal = self.check().err();
        outline.make_last(StageRecord::new(stage));
        outline.facts.warnings.add_stage(stage);
        if let (Some(round), Some(len)) = (&mut outline.facts.sorted_by_class, self.len) {
            *round = len.min(*round);
        }
        outline
    }

    pub(super) fn make_last(&mut self, record: StageRecord) {
        let before = std::mem::replace(&mut self.last, record);
        self.earlier.push(before);
    }

    /// Adds a stage with a second input. Its length is for the caller to set.
    ///
    /// Also returns the salt that sets the second input's draws and ids apart.
    pub(super) fn with_second_input(&self, name: &'static str, other: &Self) -> (Self, u64) {
        let mut earlier = self.earlier.clone();
        earlier.push(self.last.clone());
        let mut both = Self {
            last: other.last.clone(),
            earlier: earlier.and(&other.earlier),
            sources: self.sources.and(&other.sources),
            facts: self.facts.join(&other.facts),
            fingerprint: self.fingerprint,
            trace: self.trace.clone(),
            len: self.len,
            is_endless: self.is_endless || other.is_endless,
            origins: self.origins.clone(),
            refusal: self.check().and(other.check()).err(),
        };
        let salt = self.facts.places.joins;
        both.facts.places.joins = salt + other.facts.places.joins + 1;
        let joined = both.with_arrangement(name, [other.fingerprint, other.seed()]);
        (joined.tied_to_world(), salt)
    }

    /// Adds something that decides the last stage's result to the fingerprint.
    pub fn fingerprinting(mut self, what: &str, arguments: impl IntoIterator<Item = u64>) -> Self {
        self.fingerprint = mix([self.fingerprint, hash_bytes(what)]
            .into_iter()
            .chain(arguments));
        self.trace.note(self.stage(), self.fingerprint);
        self
    }

    /// The stage that was added last.
    pub fn stage(&self) -> Stage {
        self.last.stage
    }

    pub(super) fn seed(&self) -> u64 {
        self.facts.settings.seed.unwrap_or(0)
    }

    /// Every stage's record, in order. A stage that two inputs share may come twice.
    fn records(&self) -> impl Iterator<Item = &StageRecord> {
        self.earlier.iter().chain([&self.last])
    }

    /// Every stage's record, once, in order.
    pub fn stages(&self) -> impl Iterator<Item = &StageRecord> {
        let mut seen = HashSet::new();
        self.records()
            .filter(move |record| seen.insert(record.stage.id))
    }

    /// Each log of bad or damaged samples, with its stage, in order.
    pub(super) fn logs(&self) -> impl Iterator<Item = (Stage, &ErrorLog)> {
        self.stages().filter_map(|record| {
            let log = record.bad_samples.as_ref();
            Some((record.stage, &**log.or(record.damaged_samples.as_ref())?))
        })
    }

    /// Whether this is true of any stage.
    pub(super) fn any_stage(&self, is_so: impl Fn(&StageRecord) -> bool) -> bool {
        self.records().any(is_so)
    }

    /// Each stage's id, and its name in errors and reports. A name is numbered if an earlier stage
    /// has the same.
    pub(super) fn stage_names(&self) -> Vec<(u64, String)> {
        let mut given = HashMap::new();
        for record in self.records() {
            if let Some(name) = &record.given_name {
                given.insert(record.stage.id, &**name);
            }
        }
        let mut uses = HashMap::<&str, usize>::new();
        let mut names = Vec::new();
        for StageRecord { stage, .. } in self.stages() {
            let name = given.get(&stage.id).copied().unwrap_or(stage.name);
            let nth = uses.entry(name).or_default();
            *nth += 1;
            names.push((
                stage.id,
                if *nth == 1 {
                    name.to_owned()
                } else {
                    format!("{name} {nth}")
                },
            ));
        }
        names
    }

    /// Whether any stage puts the elements in a random order.
    pub fn shuffles(&self) -> bool {
        self.any_stage(|stage| stage.shuffles)
    }

    /// Whether which element comes where can change from epoch to epoch.
    pub(super) fn reorders(&self) -> bool {
        self.any_stage(|stage| stage.shuffles || stage.draws_substitutes)
    }

    /// Says why an id does not have the same value in every epoch, and what to do about it.
    pub(super) fn why_uncacheable(&self) -> Option<&'static str> {
        self.records()
            .filter_map(|stage| stage.why_uncacheable)
            .last()
    }

    /// Whether any source is a generator of the user's.
    pub fn has_generator(&self) -> bool {
        self.sources
            .iter()
            .any(|source| source.kind == SourceKind::Generator)
    }

    /// Whether any source is a stream of shards.
    pub(super) fn reads_shards(&self) -> bool {
        self.sources
            .iter()
            .any(|source| source.kind == SourceKind::ShardStream)
    }

    /// Notes that the last stage is `count` random operations, and returns the first one's place.
    pub fn take_draws(&mut self, count: u64) -> u64 {
        if count > 0 {
            self.last.random_from.get_or_insert(self.fingerprint);
            self.last.why_uncacheable = Some(DRAWS_DIFFER);
        }
        take_places(&mut self.facts.places.draws, count)
    }

    /// Notes that the last stage puts elements in a random order, and returns its place.
    pub(super) fn take_order(&mut self) -> u64 {
        self.last.shuffles = true;
        self.last.random_from.get_or_insert(self.fingerprint);
        self.facts.adjacent_copies = 0;
        self.facts.sorted_by_class = None;
        take_places(&mut self.facts.places.orders, 1)
    }

    /// Notes that the last stage repeats elements, and returns its place.
    pub(super) fn take_repeat(&mut self) -> u64 {
        take_places(&mut self.facts.places.repeats, 1)
    }

    /// Notes that the last stage makes a dataset of each element, and returns its place.
    pub(super) fn take_nest(&mut self) -> u64 {
        // Any of those datasets may be a generator.
        self.facts.pace = Pace::OnCallersThread;
        self.facts.sorted_by_class = None;
        self.facts.batch_size = None;
        self.facts.warnings.add_nest(self.last.stage);
        take_places(&mut self.facts.places.nests, 1)
    }

    /// Notes that the last stage makes each element out of several.
    pub(super) fn with_grouped_elements(mut self) -> Self {
        if self.reorders() && self.why_uncacheable().is_none() {
            self.last.why_uncacheable = Some(GROUPS_DIFFER);
        }
        self
    }

    /// Records a mistake in the last stage, unless an earlier one has one.
    pub(super) fn refuse(mut self, reason: Error) -> Self {
        self.refusal
            .get_or_insert(reason.in_stage(self.last.stage.name));
        self
    }

    /// Refuses the last stage unless `holds`.
    pub fn require(self, holds: bool, otherwise: &str) -> Self {
        if holds {
            self
        } else {
            self.refuse(Error::invalid(otherwise))
        }
    }

    /// Refuses the last stage for what is most likely a mistake, unless the user says that it is
    /// intended.
    pub fn refuse_unless_intended(mut self, reason: &str) -> Self {
        let error = Error::invalid(format!(
            "{reason}. If it is meant, mark this stage as intended"
        ));
        self.last
            .likely_mistake
            .get_or_insert(error.in_stage(self.last.stage.name));
        self
    }

    /// Returns the first mistake.
    pub(super) fn check(&self) -> Result<()> {
        match self.refusal.as_ref().or(self.last.likely_mistake.as_ref()) {
            Some(mistake) => Err(mistake.clone()),
            None => Ok(()),
        }
    }
}

/// Counts `count` more places of one kind, and returns the first of them.
fn take_places(taken: &mut u64, count: u64) -> u64 {
    let first = *taken;
    *taken += count;
    first
}
