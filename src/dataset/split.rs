//! Dividing a dataset for training and validation.

use std::collections::BTreeMap;

use super::shuffle::sorted_by_class;
use super::{Dataset, Lookup, Outline, Request, Tag};
use crate::error::{Error, Result};
use crate::random::{Rng, mix};

impl<T: Send + 'static> Dataset<T> {
    /// Returns `(kept, held_out)`, with about `fraction` of the elements held out.
    ///
    /// A sample's side depends only on its name and `seed`, so it is the same on every run, and
    /// adding or removing files moves no other sample.
    ///
    /// ```
    /// let (train, valid) = feedline::Dataset::range(0..1000).split(0.2, 7)?;
    /// assert_eq!(train.len().unwrap() + valid.len().unwrap(), 1000);
    /// assert!((150..250).contains(&valid.len().unwrap()));
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn split(&self, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        let outline = self.splitting("split", fraction, seed)?;
        let is_held_out = move |tag: &Tag| lot(tag, seed) < fraction;
        if let Some(whole) = &self.lookup {
            let held_out: Vec<_> = tags(whole).map(|tag| is_held_out(&tag)).collect();
            outline.warn_of_an_empty_side(&held_out, fraction);
            return Ok(sides(&outline, whole, |index| held_out[index]));
        }
        let side = |held_out: bool| {
            let upstream = self.clone();
            let outline = Outline { len: None, ..outline.clone().fingerprinting("side", [held_out.into()]) };
            Self::stream(outline, move |pass, from| {
                let cursor = upstream.open(pass, from)?;
                Ok(cursor.filter_map(move |element| {
                    Ok((is_held_out(&element.tag) == held_out).then_some(element))
                }))
            })
        };
        Ok((side(false), side(true)))
    }

    /// As [`split`](Self::split), holding out exactly `fraction` of each class, to the nearest
    /// sample. Adding files may move others across.
    pub fn stratified_split(&self, fraction: f64, seed: u64) -> Result<(Self, Self)> {
        let outline = self.splitting("stratified_split", fraction, seed)?;
        let whole = self
            .lookup
            .as_ref()
            .ok_or_else(|| self.outline.needs_random_access("use split").in_stage("stratified_split"))?;
        let classes = members_by_class(whole, seed);
        if classes.contains_key(&None) {
            return Err(needs_classes().in_stage("stratified_split"));
        }
        let mut held_out = vec![false; whole.len];
        for members in classes.values() {
            let count = (members.len() as f64 * fraction).round() as usize;
            for &index in &members[..count] {
                held_out[index] = true;
            }
        }
        outline.warn_of_an_empty_side(&held_out, fraction);
        Ok(sides(&outline, whole, |index| held_out[index]))
    }

    /// Returns `k` pairs of `(kept, held_out)` in which each element is held out once. The folds
    /// differ in size by at most one, and so do their shares of each class, if classes are known.
    /// Adding files may move others to another fold.
    pub fn k_folds(&self, k: usize, seed: u64) -> Result<Vec<(Self, Self)>> {
        let outline = self.splitting("k_folds", 1.0 / k.max(1) as f64, seed)?;
        let whole = self
            .lookup
            .as_ref()
            .ok_or_else(|| self.outline.needs_random_access("use split").in_stage("k_folds"))?;
        if !(2..=whole.len).contains(&k) {
            let reason = format!("k must be from 2 to the number of elements, {}, not {k}", whole.len);
            return Err(Error::invalid(reason).in_stage("k_folds"));
        }
        let mut fold_of = vec![0; whole.len];
        for (dealt, index) in members_by_class(whole, seed).into_values().flatten().enumerate() {
            fold_of[index] = dealt % k;
        }
        let fold = |fold| {
            sides(&outline.clone().fingerprinting("fold", [fold as u64]), whole, |index| {
                fold_of[index] == fold
            })
        };
        Ok((0..k).map(fold).collect())
    }

    /// Gives each element a class, for stratified splits and balanced sampling. An
    /// [`ImageFolder`](crate::ImageFolder) and a [`Source`](crate::Source) can supply their own,
    /// which `map_label` does not change.
    pub fn assign_classes(&self, classes: Vec<usize>) -> Self {
        let outline =
            self.outline.with_arrangement("assign_classes", classes.iter().map(|&class| class as u64));
        let Some(whole) = self.lookup.clone() else {
            let on_a_stream = "leave it out, since a stream has no use for classes";
            return Self::refused(outline, self.outline.needs_random_access(on_a_stream));
        };
        let mut outline =
            outline.tied_to_world().require(!self.outline.reorders, "call it before the shuffle or sampling");
        outline.listed.labels = false;
        outline.sorted_by_class = sorted_by_class(classes.len(), |index| Some(classes[index]));
        if classes.len() != whole.len {
            let reason = format!("there are {} classes for {} elements", classes.len(), whole.len);
            return Self::refused(outline, Error::invalid(reason));
        }
        let classified = move |request, index| {
            whole.get(request, index).retagged(|tag| Tag { class: Some(classes[index]), ..tag })
        };
        Self::indexed(outline, Lookup::new(self.len().unwrap_or(0), classified))
    }

    fn splitting(&self, name: &'static str, fraction: f64, seed: u64) -> Result<Outline> {
        let outline = self
            .outline
            .with_arrangement(name, [fraction.to_bits(), seed, self.access()])
            .require(
                (0.0..=1.0).contains(&fraction),
                &format!("the fraction must be from 0 to 1, not {fraction}"),
            )
            .require(
                !self.outline.reorders && self.outline.places.repeats == 0,
                "after a shuffle, sampling, a repeat or replace_errors, samples would leak between the sides: \
                 split first",
            )
            .with_variable_length("split before the shard");
        outline.check().map(|()| outline)
    }
}

impl Outline {
    fn warn_of_an_empty_side(&self, held_out: &[bool], fraction: f64) {
        let Some(&first) = held_out.first() else { return };
        if 0.0 < fraction && fraction < 1.0 && held_out.iter().all(|&side| side == first) {
            let text = format!(
                "{}: a fraction of {fraction} {} none of the {} elements: change it, or use k_folds",
                self.stage().name,
                if first { "keeps" } else { "holds out" },
                held_out.len()
            );
            self.warnings.raise(self.stage(), "empty side", &text);
        }
    }

    /// For a last stage that leaves out its input's start. Keeping only the start is a fair way to sample.
    pub(super) fn warn_of_a_shuffled_split(&self) {
        if self.places.orders > 0 && !self.is_endless {
            let text = format!(
                "{}: after a shuffle it keeps other samples in each epoch, so a validation set made this way \
                 is trained on: use split, before the shuffle",
                self.stage().name
            );
            self.warnings.raise(self.stage(), "shuffled split", &text);
        }
    }
}

/// The number in `[0, 1)` that decides a sample's side.
fn lot(tag: &Tag, seed: u64) -> f64 {
    Rng::new(mix([seed, tag.key.id])).unit()
}

fn tags<T: Send + 'static>(lookup: &Lookup<T>) -> impl Iterator<Item = Tag> {
    (0..lookup.len).map(|index| lookup.get(Request::default(), index).tag)
}

/// The indices of each class's members, in a random order that depends on their names alone.
pub(super) fn members_by_class<T: Send + 'static>(
    lookup: &Lookup<T>,
    seed: u64,
) -> BTreeMap<Option<usize>, Vec<usize>> {
    let mut lots: Vec<_> =
        tags(lookup).enumerate().map(|(index, tag)| (lot(&tag, seed), tag.class, index)).collect();
    lots.sort_by(|a, b| a.0.total_cmp(&b.0));
    let mut classes = BTreeMap::<_, Vec<_>>::new();
    for (_, class, index) in lots {
        classes.entry(class).or_default().push(index);
    }
    classes
}

pub(super) fn needs_classes() -> Error {
    Error::invalid("not every element has a class: call assign_classes")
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
