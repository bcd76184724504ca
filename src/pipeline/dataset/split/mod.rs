//! Dividing a dataset for training and validation.

pub(super) mod assignment;
mod sides;

use std::collections::{HashMap, HashSet};
use std::fmt;

use self::assignment::{UnitMember, random_rank};
use self::sides::{StreamSide, checked_sides, sides};
use super::outline::{OUTDATED_CLASSES, needs_classes};
use super::{Dataset, Outline, Request};
use crate::error::{Error, Result};
use crate::pipeline::random::hash_bytes;

const SEPARATE_COPIES: &str = "use the split's separate_copies option";

/// Splits with options, from [`Dataset::splitter`].
///
/// ```
/// let scans = feedline::Dataset::range(0..100);
/// let patients = (0..100).map(|scan| scan / 10);
/// let (_, held_out) = scans.splitter().groups(patients).split(0.3, 7)?;
/// assert_eq!(held_out.len().unwrap() % 10, 0);
/// # Ok::<(), feedline::Error>(())
/// ```
#[derive(Debug)]
#[must_use]
pub struct Splitter<T> {
    dataset: Dataset<T>,
    groups: Option<Vec<u64>>,
    separates_copies: bool,
    uses_full_paths: bool,
}

impl<T: Send + 'static> Dataset<T> {
    /// Returns `(kept, held_out)`, with about `fraction` of the elements held out.
    ///
    /// A sample's side depends only on its name and `seed`, so it is the same on every run, and
    /// adding or removing files moves no other sample. A file that is listed again goes where its
    /// first listing does. A side that gets nothing is an error, unless the fraction is 0 or 1.
    ///
    /// ```
    /// let (train, valid) = feedline::Dataset::range(0..1000).split(0.2, 7)?;
    /// assert_eq!(train.len().unwrap() + valid.len().unwrap(), 1000);
    /// assert!((150..250).contains(&valid.len().unwrap()));
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn split(&self, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        self.splitter().split(fraction, seed)
    }

    /// As [`split`](Self::split), holding out exactly `fraction` of each class, to the nearest
    /// sample. Adding files may move others across.
    pub fn stratified_split(&self, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        self.splitter().stratified_split(fraction, seed)
    }

    /// Returns `k` pairs of `(kept, held_out)` in which each element is held out once. The folds
    /// differ in size by at most one, and so do their shares of each of the source's classes.
    /// Adding files may move others to another fold.
    pub fn k_folds(&self, k: usize, seed: u64) -> Result<Vec<(Self, Self)>> {
        self.splitter().k_folds(k, seed)
    }

    /// Begins a split with options, such as one that keeps [groups](Splitter::groups) together: a
    /// patient's scans, or a video's frames.
    pub fn splitter(&self) -> Splitter<T> {
        Splitter {
            dataset: self.clone(),
            groups: None,
            separates_copies: false,
            uses_full_paths: false,
        }
    }
}

impl<T: Send + 'static> Splitter<T> {
    /// Takes a name or a number for each element, and puts all that have the same on one side. The
    /// sides' sizes and shares of each class then come as close as whole groups allow. It needs
    /// random access.
    pub fn groups(self, groups: impl IntoIterator<Item: fmt::Display>) -> Self {
        let hashes = groups
            .into_iter()
            .map(|group| hash_bytes(group.to_string()));
        Self {
            groups: Some(hashes.collect()),
            ..self
        }
    }

    /// Takes each listing of a file for a sample of its own, so that the file may be on both sides.
    pub fn separate_copies(self) -> Self {
        Self {
            separates_copies: true,
            ..self
        }
    }

    /// Chooses sides by the whole names. Otherwise the paths of files, and the names of shards,
    /// count without the folders that they all share, so that moving the data or spelling its path
    /// differently moves no sample.
    pub fn full_paths(self) -> Self {
        Self {
            uses_full_paths: true,
            ..self
        }
    }

    /// As [`Dataset::split`]. A group's side depends only on its name and `seed`.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<(Dataset<T>, Dataset<T>)> {
        let mut outline = self.outline("split", fraction, seed)?;
        if self.dataset.lookup.is_none() && self.groups.is_none() {
            self.check_stream_has_no_copies()?;
            let omits_common_folder = self.omits_common_folder();
            let side = |is_held_out| {
                StreamSide {
                    fraction,
                    seed,
                    is_held_out,
                    omits_common_folder,
                }
                .of(&self.dataset, &outline)
            };
            return Ok((side(false), side(true)));
        }
        let members = self.members(&mut outline, "choose each side with filter")?;
        let held_out: Vec<_> = members
            .iter()
            .map(|member| random_rank(member.unit, seed) < fraction)
            .collect();
        checked_sides(&self.dataset, &outline, &held_out, fraction)
    }

    /// As [`Dataset::stratified_split`].
    pub fn stratified_split(&self, fraction: f64, seed: u64) -> Result<(Dataset<T>, Dataset<T>)> {
        let mut outline = self.outline("stratified_split", fraction, seed)?;
        let members = self.members(&mut outline, "use split")?;
        if members.iter().any(|member| member.class.is_none()) {
            return Err(needs_classes().in_stage("stratified_split"));
        }
        if outline.facts.classes.are_outdated {
            return Err(Error::invalid(OUTDATED_CLASSES).in_stage("stratified_split"));
        }
        let held_out = assignment::hold_out(members, fraction, seed);
        checked_sides(&self.dataset, &outline, &held_out, fraction)
    }

    /// As [`Dataset::k_folds`].
    pub fn k_folds(&self, k: usize, seed: u64) -> Result<Vec<(Dataset<T>, Dataset<T>)>> {
        let mut outline = self.outline("k_folds", 1.0 / k.max(1) as f64, seed)?;
        let members = self.members(&mut outline, "use split")?;
        let units = members
            .iter()
            .map(|member| member.unit)
            .collect::<HashSet<_>>()
            .len();
        if !(2..=units).contains(&k) {
            let what = if self.groups.is_some() {
                "groups"
            } else {
                "elements"
            };
            let reason = format!("k must be from 2 to the number of {what}, {units}, not {k}");
            return Err(Error::invalid(reason).in_stage("k_folds"));
        }
        let fold_of = assignment::folds(members, k, seed);
        let sides_of_fold = |fold| {
            let outline = outline.clone().fingerprinting("fold", [fold as u64]);
            let held_out: Vec<_> = fold_of.iter().map(|&own| own == fold).collect();
            sides(&self.dataset, &outline, &held_out)
        };
        Ok((0..k).map(sides_of_fold).collect())
    }

    /// The outline that both sides share.
    fn outline(&self, name: &'static str, fraction: f64, seed: u64) -> Result<Outline> {
        let input = &self.dataset.outline;
        let fraction_rule = format!("the fraction must be from 0 to 1, not {fraction}");
        let mut outline = input
            .with_arrangement(name, [fraction.to_bits(), seed, self.dataset.access()])
            .require((0.0..=1.0).contains(&fraction), &fraction_rule)
            .require(
                !input.is_dealt(),
                "stream_for_rank deals its shards anew in each epoch, so it cannot be split: keep \
                 other shards for validation, or split stream() or indexed()",
            )
            .require(
                !input.reorders() && input.facts.places.repeats == 0,
                "after a shuffle, sampling, a repeat or replace_errors, samples would leak between \
                 the sides: split first",
            )
            .with_variable_length("split before the shard");
        if self.omits_common_folder() {
            outline = outline.fingerprinting("without the common folder", []);
        }
        outline.check()?;
        Ok(outline)
    }

    fn omits_common_folder(&self) -> bool {
        !self.uses_full_paths
            && self
                .dataset
                .outline
                .sources
                .iter()
                .any(|source| source.has_common_folder)
    }

    fn joins_copies(&self) -> bool {
        !self.separates_copies
            && self
                .dataset
                .outline
                .any_stage(|stage| stage.may_list_copies)
    }

    /// Says which elements stay together, and adds that to the fingerprint if any do.
    fn members(&self, outline: &mut Outline, on_a_stream: &str) -> Result<Vec<UnitMember>> {
        let name = outline.stage().name;
        let Some(whole) = &self.dataset.lookup else {
            return Err(self
                .dataset
                .outline
                .needs_random_access(on_a_stream)
                .in_stage(name));
        };
        if let Some(groups) = &self.groups
            && groups.len() != whole.len
        {
            let reason = format!(
                "there are {} groups for {} elements: give one each",
                groups.len(),
                whole.len
            );
            return Err(Error::invalid(reason).in_stage(name));
        }
        let request = Request {
            wants_origins: self.joins_copies(),
            omits_common_folder: self.omits_common_folder(),
            ..Request::default()
        };
        let mut members = Vec::<UnitMember>::new();
        let mut first_listings = HashMap::new();
        let mut has_copies = false;
        for index in 0..whole.len {
            let tag = whole.get(request, index).tag;
            let mut unit = self
                .groups
                .as_ref()
                .map_or(tag.key.id, |groups| groups[index]);
            let mut first = index;
            if request.wants_origins {
                first = *first_listings.entry(tag.origin()).or_insert(index);
            }
            if first != index {
                if self.groups.is_some() && members[first].unit != unit {
                    let reason = format!(
                        "elements {first} and {index} are one file in two groups: give them one, \
                         or {SEPARATE_COPIES}"
                    );
                    return Err(Error::invalid(reason).in_stage(name));
                }
                unit = members[first].unit;
                has_copies = true;
            }
            members.push(UnitMember {
                index,
                unit,
                class: tag.class,
            });
        }
        if has_copies || self.groups.is_some() {
            *outline = outline
                .clone()
                .fingerprinting("units", members.iter().map(|member| member.unit));
        }
        Ok(members)
    }

    /// Refuses a stream that lists a file twice. Once resumed, it could not tell where the first
    /// listing went.
    fn check_stream_has_no_copies(&self) -> Result<()> {
        if !self.joins_copies() {
            return Ok(());
        }
        let mut seen = HashSet::new();
        for origin in self
            .dataset
            .outline
            .origins
            .iter_with_repeats()
            .flat_map(|list| list())
        {
            let is_new = seen.insert(origin);
            if !is_new {
                let reason = format!(
                    "the stream lists a file twice, which could land on both sides: split before \
                     the stage that makes it a stream, or before concat. To allow it, \
                     {SEPARATE_COPIES}"
                );
                return Err(Error::invalid(reason).in_stage("split"));
            }
        }
        Ok(())
    }
}
