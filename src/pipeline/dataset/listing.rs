//! Looking at a dataset's elements outside a loop: one by its index, or what its source lists of them all.

use super::{Cursor, Dataset, Iter, Outline, Pass, Request, Tag};
use crate::error::{Error, Result};
use crate::pipeline::runtime::SharedList;

/// Which of the values' own facts their tags are known to repeat.
#[derive(Clone, Copy, Default)]
pub(crate) struct InTags {
    pub names: bool,
    /// As their classes.
    pub labels: bool,
}

impl InTags {
    pub const ALL: Self = Self { names: true, labels: true };

    pub(super) fn and(self, other: Self) -> Self {
        Self { names: self.names && other.names, labels: self.labels && other.labels }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Computes the element that epoch 0 has at `index`, and no other. It needs random access.
    ///
    /// ```
    /// let (_, held_out) = feedline::Dataset::range(0..100).split(0.2, 7)?;
    /// assert_eq!(held_out.get(3)?, held_out.epoch(0).nth(3).unwrap()?);
    /// # Ok::<(), feedline::Error>(())
    /// ```
    pub fn get(&self, index: usize) -> Result<T> {
        self.check()?;
        let all = self
            .lookup
            .clone()
            .ok_or_else(|| self.outline.needs_random_access("use skip and take").in_stage("get"))?;
        if index >= all.len {
            let reason = format!("index {index} is out of range for {} elements", all.len);
            return Err(Error::invalid(reason).in_stage("get"));
        }
        let outline =
            Outline { demand: None, surveys: SharedList::default(), ..Outline::clone(&self.outline) };
        let one = Self::stream(outline, move |pass, _| Ok(Cursor::of([all.get(pass.request, index)])));
        one.look().next().expect("the pass has an element")
    }

    /// Epoch 0, for a `caller` that reads all of it.
    pub(crate) fn whole_epoch(&self, caller: &'static str) -> Result<Iter<T>> {
        if self.outline.is_endless {
            return Err(Error::invalid("the dataset is endless: use take").in_stage(caller));
        }
        Ok(self.look())
    }

    /// The elements of all ranks together.
    pub(crate) fn spanning_ranks(&self) -> Self {
        let dataset = self.clone();
        Self::stream(Outline::clone(&self.outline), move |pass, from| {
            dataset.open(&Pass { spans_ranks: true, ..pass.clone() }, from)
        })
    }

    pub(crate) fn listed_as(&self, listed: InTags) -> Self {
        self.described(Outline { listed, ..Outline::clone(&self.outline) })
    }

    /// `None`, here and in the next, if only the values can tell.
    pub(crate) fn listed_names(&self) -> Option<Vec<String>> {
        self.listing(self.outline.listed.names, |tag| tag.name.map(|name| *name))
    }

    pub(crate) fn listed_labels(&self) -> Option<Vec<usize>> {
        self.listing(self.outline.listed.labels, |tag| tag.class)
    }

    fn listing<F>(&self, is_listed: bool, fact: fn(Tag) -> Option<F>) -> Option<Vec<F>> {
        let all = self.lookup.as_ref().filter(|_| is_listed && self.check().is_ok())?;
        let seed = self.outline.settings.seed.unwrap_or(0);
        let request = Request { seed, wants_names: true, ..Request::default() };
        (0..all.len).map(|index| fact(all.get(request, index).tag)).collect()
    }
}
