//! Dividing a dataset for training and validation.

use std::collections::{HashMap, HashSet};
use std::fmt;

use super::classes::{needs_classes, outdated_classes};
use super::lots::{self, Member, lot};
use super::{Cursor, Dataset, Lookup, Outline, Request};
use crate::error::{Error, Result};
use crate::language::spelled;
use crate::pipeline::random::hash_bytes;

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
    /// adding or removing files moves no other sample. A file that is listed again goes where its first
    /// listing does. A side that gets nothing is an error, unless the fraction is 0 or 1.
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

    /// For a split that keeps [groups](Splitter::groups) together, such as a patient's scans or a video's frames.
    pub fn splitter(&self) -> Splitter<T> {
        Splitter { dataset: self.clone(), groups: None, separates_copies: false, uses_full_paths: false }
    }
}

impl<T: Send + 'static> Splitter<T> {
    /// Takes a name or a number for each element, and puts all that have the same on one side. The sides' sizes and
    /// shares of each class then come as close as whole groups allow. It needs random access.
    pub fn groups(self, groups: impl IntoIterator<Item: fmt::Display>) -> Self {
        let hashes = groups.into_iter().map(|group| hash_bytes(group.to_string()));
        Self { groups: Some(hashes.collect()), ..self }
    }

    /// Takes each listing of a file for a sample of its own, so that the file may be on both sides.
    pub fn separate_copies(self) -> Self {
        Self { separates_copies: true, ..self }
    }

    /// Draws lots by the whole names. Otherwise absolute paths, and the names of shards, count without the folders
    /// that they all share, so that moving the data or spelling its pattern differently moves no sample.
    pub fn full_paths(self) -> Self {
        Self { uses_full_paths: true, ..self }
    }

    /// As [`Dataset::split`]. A group's side depends only on its name and `seed`.
    pub fn split(&self, fraction: f64, seed: u64) -> Result<(Dataset<T>, Dataset<T>)> {
        let mut outline = self.outline("split", fraction, seed)?;
        if self.dataset.lookup.is_none() && self.groups.is_none() {
            self.check_stream_has_no_copies()?;
            let side = |held_out| self.side_of_stream(&outline, fraction, seed, held_out);
            return Ok((side(false), side(true)));
        }
        let (whole, members) = self.members(&mut outline, "choose each side with filter")?;
        let held_out: Vec<_> = members.iter().map(|member| lot(member.unit, seed) < fraction).collect();
        checked_sides(&outline, whole, &held_out, fraction)
    }

    /// As [`Dataset::stratified_split`].
    pub fn stratified_split(&self, fraction: f64, seed: u64) -> Result<(Dataset<T>, Dataset<T>)> {
        let mut outline = self.outline("stratified_split", fraction, seed)?;
        let (whole, members) = self.members(&mut outline, "use split")?;
        if members.iter().any(|member| member.class.is_none()) {
            return Err(needs_classes().in_stage("stratified_split"));
        }
        if outline.classes.are_outdated {
            return Err(Error::invalid(outdated_classes()).in_stage("stratified_split"));
        }
        checked_sides(&outline, whole, &lots::hold_out(members, fraction, seed), fraction)
    }

    /// As [`Dataset::k_folds`].
    pub fn k_folds(&self, k: usize, seed: u64) -> Result<Vec<(Dataset<T>, Dataset<T>)>> {
        let mut outline = self.outline("k_folds", 1.0 / k.max(1) as f64, seed)?;
        let (whole, members) = self.members(&mut outline, "use split")?;
        let units = members.iter().map(|member| member.unit).collect::<HashSet<_>>().len();
        if !(2..=units).contains(&k) {
            let what = if self.groups.is_some() { "groups" } else { "elements" };
            let reason = format!("k must be from 2 to the number of {what}, {units}, not {k}");
            return Err(Error::invalid(reason).in_stage("k_folds"));
        }
        let fold_of = lots::deal(members, k, seed);
        let fold = |fold| {
            let outline = outline.clone().fingerprinting("fold", [fold as u64]);
            sides(&outline, whole, |index| fold_of[index] == fold)
        };
        Ok((0..k).map(fold).collect())
    }

    fn outline(&self, name: &'static str, fraction: f64, seed: u64) -> Result<Outline> {
        let input = &self.dataset.outline;
        let mut outline = input
            .with_arrangement(name, [fraction.to_bits(), seed, self.dataset.access()])
            .require(
                (0.0..=1.0).contains(&fraction),
                &format!("the fraction must be from 0 to 1, not {fraction}"),
            )
            .require(
                !input.reorders && input.places.repeats == 0,
                "after a shuffle, sampling, a repeat or replace_errors, samples would leak between the sides: \
                 split first",
            )
            .with_variable_length("split before the shard");
        if self.omits_common_folder() {
            outline = outline.fingerprinting("without the common folder", []);
        }
        outline.check().map(|()| outline)
    }

    fn omits_common_folder(&self) -> bool {
        self.dataset.outline.has_common_folder && !self.uses_full_paths
    }

    fn joins_copies(&self) -> bool {
        self.dataset.outline.may_have_copies && !self.separates_copies
    }

    /// Says which elements stay together, and adds that to the fingerprint if any do.
    fn members(&self, outline: &mut Outline, on_a_stream: &str) -> Result<(&Lookup<T>, Vec<Member>)> {
        let name = outline.stage().name;
        let Some(whole) = &self.dataset.lookup else {
            return Err(self.dataset.outline.needs_random_access(on_a_stream).in_stage(name));
        };
        if let Some(groups) = self.groups.as_ref().filter(|groups| groups.len() != whole.len) {
            let reason =
                format!("there are {} groups for {} elements: give one each", groups.len(), whole.len);
            return Err(Error::invalid(reason).in_stage(name));
        }
        let request = Request {
            wants_origins: self.joins_copies(),
            omits_common_folder: self.omits_common_folder(),
            ..Request::default()
        };
        let mut members = Vec::<Member>::new();
        let mut first_listings = HashMap::new();
        let mut has_copies = false;
        for index in 0..whole.len {
            let tag = whole.get(request, index).tag;
            let mut unit = self.groups.as_ref().map_or(tag.key.id, |groups| groups[index]);
            let first = if request.wants_origins {
                *first_listings.entry(tag.origin).or_insert(index)
            } else {
                index
            };
            if first != index {
                if self.groups.is_some() && members[first].unit != unit {
                    let reason = format!(
                        "elements {first} and {index} are one file in two groups: give them one, or {}",
                        separating_copies()
                    );
                    return Err(Error::invalid(reason).in_stage(name));
                }
                unit = members[first].unit;
                has_copies = true;
            }
            members.push(Member { index, unit, class: tag.class });
        }
        if has_copies || self.groups.is_some() {
            *outline = outline.clone().fingerprinting("units", members.iter().map(|member| member.unit));
        }
        Ok((whole, members))
    }

    /// A resumed stream could not tell where a file's first listing went.
    fn check_stream_has_no_copies(&self) -> Result<()> {
        if !self.joins_copies() {
            return Ok(());
        }
        let mut seen = HashSet::new();
        for origin in self.dataset.outline.origins.iter_with_repeats().flat_map(|list| list()) {
            if !seen.insert(origin) {
                let reason = format!(
                    "the stream lists a file twice, which could land on both sides: split before the stage that \
                     makes it a stream, or before concat. To allow it, {}",
                    separating_copies()
                );
                return Err(Error::invalid(reason).in_stage("split"));
            }
        }
        Ok(())
    }

    fn side_of_stream(&self, outline: &Outline, fraction: f64, seed: u64, held_out: bool) -> Dataset<T> {
        let upstream = self.dataset.clone();
        let omits_common_folder = self.omits_common_folder();
        let needs_elements = needs_both_sides(outline, fraction);
        let outline = Outline { len: None, ..outline.clone().fingerprinting("side", [held_out.into()]) };
        Dataset::stream(outline, move |pass, from| {
            let mut owes_an_element = needs_elements && from.is_start();
            let mut passed_over = 0;
            let mut cursor =
                upstream.open(&pass.with_request(Request { omits_common_folder, ..pass.request }), from)?;
            Ok(Cursor::new(move || {
                while let Some(element) = cursor.next()? {
                    if (lot(element.tag.key.id, seed) < fraction) == held_out {
                        owes_an_element = false;
                        return Ok(Some(element));
                    }
                    passed_over += 1;
                }
                if owes_an_element && passed_over > 0 {
                    return Err(empty_side(held_out, fraction, passed_over).in_stage("split"));
                }
                Ok(None)
            }))
        })
    }
}

impl Outline {
    /// For a last stage that leaves out its input's start. Keeping only the start is a fair way to sample.
    pub(super) fn doubting_a_shuffled_split(self) -> Self {
        if self.places.orders == 0 || self.is_endless {
            return self;
        }
        self.doubt(
            "after a shuffle it keeps other samples in each epoch, so a validation set made this way is trained \
             on: use split, before the shuffle",
        )
    }
}

fn separating_copies() -> &'static str {
    spelled("use splitter().separate_copies()", "pass separate_copies=True")
}

/// One rank's share of a side may well be empty.
fn needs_both_sides(outline: &Outline, fraction: f64) -> bool {
    0.0 < fraction && fraction < 1.0 && outline.ranks() == 1
}

fn empty_side(is_held_out: bool, fraction: f64, len: usize) -> Error {
    let verb = if is_held_out { "holds out" } else { "keeps" };
    Error::invalid(format!(
        "a fraction of {fraction} {verb} none of the {len} elements: change the fraction, or use k_folds"
    ))
}

fn checked_sides<T: Send + 'static>(
    outline: &Outline,
    whole: &Lookup<T>,
    held_out: &[bool],
    fraction: f64,
) -> Result<(Dataset<T>, Dataset<T>)> {
    if let Some(&first) = held_out.first()
        && needs_both_sides(outline, fraction)
        && held_out.iter().all(|&side| side == first)
    {
        return Err(empty_side(!first, fraction, held_out.len()).in_stage(outline.stage().name));
    }
    Ok(sides(outline, whole, |index| held_out[index]))
}

fn sides<T: Send + 'static>(
    outline: &Outline,
    whole: &Lookup<T>,
    is_held_out: impl Fn(usize) -> bool,
) -> (Dataset<T>, Dataset<T>) {
    let side = |held_out: bool| {
        let indices: Vec<_> = (0..whole.len).filter(|&index| is_held_out(index) == held_out).collect();
        let whole = whole.clone();
        let lookup = Lookup::new(indices.len(), move |request, at| whole.get(request, indices[at]));
        Dataset::indexed(outline.clone().fingerprinting("side", [held_out.into()]), lookup)
    };
    (side(false), side(true))
}
