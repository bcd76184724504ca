//! Looking at a dataset's elements outside a loop: one by its index, or what their tags list.

use super::{Cursor, Dataset, InTags, Iter, Outline, Pass, Request, Tag};
use crate::error::{Error, Result};
use crate::pipeline::runtime::SharedList;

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
        let Some(all) = self.lookup.clone() else {
            return Err(self
                .outline
                .needs_random_access("use skip and take")
                .in_stage("get"));
        };
        if index >= all.len {
            let reason = format!("index {index} is out of range for {} elements", all.len);
            return Err(Error::invalid(reason).in_stage("get"));
        }
        // One element is worth neither workers nor the checksums of the sources' files.
        let mut outline = Outline::clone(&self.outline);
        outline.facts.demand = None;
        outline.sources = SharedList::default();
        let one = Self::stream(outline, move |pass, _| {
            Ok(Cursor::of([all.get(pass.request, index)]))
        });
        one.look().next().expect("the pass has an element")
    }

    /// Starts epoch 0, for a `caller` that reads all of it.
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
            dataset.open(
                &Pass {
                    spans_ranks: true,
                    ..pass.clone()
                },
                from,
            )
        })
    }

    /// Says which of the values' own facts a source's tags repeat.
    pub(crate) fn listed_as(&self, in_tags: InTags) -> Self {
        self.configured(|outline| outline.facts.in_tags = in_tags)
    }

    /// Says what the labels stand for, so that `concat` can compare them.
    pub(crate) fn with_class_names(&self, names: &[impl AsRef<str>]) -> Self {
        self.configured(|outline| outline.facts.classes.set_names(names))
    }

    /// The elements' names in epoch 0, or `None` if only their values can tell.
    pub(crate) fn listed_names(&self) -> Option<Vec<String>> {
        if !self.outline.facts.in_tags.names {
            return None;
        }
        let request = Request {
            wants_names: true,
            ..Request::default()
        };
        self.list_tags(request, |tag| tag.identity?.name)
    }

    /// The elements' labels in epoch 0, or `None` if only their values can tell.
    pub(crate) fn listed_labels(&self) -> Option<Vec<usize>> {
        if !self.outline.facts.in_tags.labels {
            return None;
        }
        self.list_tags(Request::default(), |tag| tag.class)
    }

    fn list_tags<F>(&self, request: Request, fact: fn(Tag) -> Option<F>) -> Option<Vec<F>> {
        self.check().ok()?;
        let all = self.lookup.as_ref()?;
        let request = Request {
            seed: self.outline.seed(),
            ..request
        };
        (0..all.len)
            .map(|index| fact(all.get(request, index).tag))
            .collect()
    }
}
