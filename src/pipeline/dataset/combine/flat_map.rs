//! Stages that turn each element into several, in order.

use std::sync::Arc;

use crate::error::{Error, Result};
use crate::pipeline::dataset::weigh::InnerWeigh;
use crate::pipeline::dataset::{Cursor, Dataset, Element, Outline, Pass, Position, Tag, Value};
use crate::pipeline::profile::Role;

/// Opens the elements that one value makes, less the given number of them.
type OpenInner<T, U> = Arc<dyn Fn(&Pass, &Tag, T, usize) -> Result<Cursor<U>> + Send + Sync>;

impl<T: Send + 'static> Dataset<T> {
    /// Gives all the elements of the dataset that `f` makes of each element, one dataset after
    /// another. They run under this pipeline's seed and budgets.
    ///
    /// A `decode` inside them decodes whole images, so it is faster after this stage.
    ///
    /// ```
    /// use feedline::Dataset;
    ///
    /// let runs = Dataset::range(1..4).flat_map(|n| Dataset::range(0..n));
    /// assert!(runs.epoch(0).map(Result::unwrap).eq([0, 0, 1, 0, 1, 2]));
    /// ```
    pub fn flat_map<U: Send + 'static>(
        &self,
        f: impl Fn(T) -> Dataset<U> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let mut outline = self
            .outline
            .with_transform("flat_map", Role::SerialMap, [])
            .with_demand_met()
            .with_variable_length("move the shard after this stage");
        let stage = outline.stage();
        let place = outline.take_nest();
        let inner_weigh = InnerWeigh::new();
        let make = inner_weigh.watching(f);
        let expanded = self.expand(outline, move |pass, tag, value, given| {
            let inner = pass.run.work(stage, || Ok(make(value)))?;
            let (pass, cursor) = inner.open_within(pass, place, tag)?;
            Ok(inner.run_parallel(&pass, cursor.skip(given)))
        });
        expanded.weigh_also_with(inner_weigh)
    }

    /// Opens this dataset as the one that the `place`th nesting stage made of the element `outer`.
    pub(super) fn open_within(
        &self,
        pass: &Pass,
        place: u64,
        outer: &Tag,
    ) -> Result<(Pass, Cursor<T>)> {
        self.check()?;
        for warning in self.warnings() {
            pass.run.warnings.adopt(self.outline.stage(), &warning);
        }
        if pass.forbids_replay.is_some() {
            self.answer_to_a_later_cache(pass)?;
        }
        let pass = pass
            .rekeyed(pass.request.nested(place, outer.key))
            .with_burst(0)
            .reading_every_file();
        let cursor = self.open(&pass, Position::default())?;
        let outer = outer.clone();
        Ok((
            pass,
            cursor.map(move |element| Ok(element.retagged(|tag| tag.within(&outer)))),
        ))
    }

    /// Makes the checks that the cache could not, since it did not see this dataset when it was
    /// built.
    fn answer_to_a_later_cache(&self, pass: &Pass) -> Result<()> {
        if let Some(reason) = self.outline.why_uncacheable() {
            return Err(Error::invalid(reason).in_stage("cache"));
        }
        let has_versions = self
            .outline
            .sources
            .iter()
            .any(|source| source.version.is_some());
        if self.outline.reorders() || (pass.request.wants_stamps && has_versions) {
            pass.forbid_replay();
        }
        Ok(())
    }

    /// Replaces each element by those of the cursor that `open` makes of it. `open` is told how
    /// many of them were given before the pass was resumed, and leaves those out.
    pub(crate) fn expand<U: Send + 'static>(
        &self,
        mut outline: Outline,
        open: impl Fn(&Pass, &Tag, T, usize) -> Result<Cursor<U>> + Send + Sync + 'static,
    ) -> Dataset<U> {
        outline.len = None;
        let input = self.clone();
        let open: OpenInner<T, U> = Arc::new(open);
        Dataset::stream(outline, move |pass, mut from| {
            let given_before = from.pop();
            let mut expander = Expander {
                outer: input
                    .open_parallel(&pass.rekeyed(pass.request).with_burst(0), from.clone())?,
                inner: Cursor::empty(),
                open: open.clone(),
                pass: pass.clone(),
                before: from.clone(),
                after: from,
                given: 0,
                given_before,
            };
            Ok(Cursor::new(move || expander.next()))
        })
    }
}

/// Its position is its input's before the current element, and the count given from that element.
struct Expander<T, U> {
    outer: Cursor<T>,
    inner: Cursor<U>,
    open: OpenInner<T, U>,
    pass: Pass,
    /// The input's positions before and after the current element.
    before: Position,
    after: Position,
    given: usize,
    /// How many the first element gave before the pass was resumed.
    given_before: usize,
}

impl<T: Send + 'static, U: Send + 'static> Expander<T, U> {
    fn next(&mut self) -> Result<Option<Element<U>>> {
        loop {
            if let Some(element) = self.inner.next()? {
                self.given += 1;
                return Ok(Some(element.at(self.before.clone()).counted(self.given)));
            }
            let Some(Element {
                tag,
                position,
                value,
            }) = self.outer.next()?
            else {
                return Ok(None);
            };
            self.before = std::mem::replace(&mut self.after, position);
            self.given = std::mem::take(&mut self.given_before);
            self.inner = match value.outcome(&self.pass.run)? {
                Ok(value) => (self.open)(&self.pass, &tag, value, self.given)?,
                Err(error) => {
                    Cursor::of([Element::new(tag, Value::Ready(Err(error)))]).skip(self.given)
                }
            };
        }
    }
}
