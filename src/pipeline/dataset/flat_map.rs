//! Stages that turn each element into several, in order.

use std::sync::Arc;

use super::element::Value;
use super::weigh::InnerScale;
use super::{Cursor, Dataset, Element, Outline, Pass, Position, Request, Tag};
use crate::error::{Error, Result};
use crate::pipeline::profile::Role;

impl<T: Send + 'static> Dataset<T> {
    /// Gives all the elements of the dataset that `f` makes of each element, one dataset after
    /// another. They run under this pipeline's seed and budgets.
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
        let (stage, place, scale) = (outline.stage(), outline.take_nest(), InnerScale::new());
        let f = scale.watching(f);
        self.expand(outline, Request::eager, move |pass, tag, value, given| {
            let inner = pass.run.work(stage, || Ok(f(value)))?;
            let (pass, cursor) = inner.open_within(pass, place, tag)?;
            Ok(inner.run_parallel(&pass, cursor.skip(given)))
        })
        .weigh_also_with(scale)
    }

    /// Opens this dataset as the one that the `place`th nesting stage made of the element `origin`.
    pub(super) fn open_within(&self, pass: &Pass, place: u64, origin: &Tag) -> Result<(Pass, Cursor<T>)> {
        let outline = &self.outline;
        outline.check()?;
        for warning in self.warnings() {
            pass.run.warnings.adopt(outline.stage(), &warning);
        }
        if pass.forbids_replay.is_some() {
            // The later cache could not see this dataset when it was built.
            if let Some(reason) = outline.uncacheable {
                return Err(Error::invalid(reason).in_stage("cache"));
            }
            if outline.reorders || (pass.request.wants_stamps && !outline.versions.is_empty()) {
                pass.forbid_replay();
            }
        }
        let pass = Pass { burst: 0, ..pass.rekeyed(pass.request.nested(place, origin.key)) };
        let (cursor, origin) = (self.open(&pass, Position::default())?, origin.clone());
        Ok((pass, cursor.map(move |element| Ok(element.retagged(|tag| tag.within(&origin))))))
    }

    /// Replaces each element by the cursor that `open` makes of it, less the elements already given.
    ///
    /// The position is the input's before the current element, and the count given from it.
    pub(super) fn expand<U: Send + 'static>(
        &self,
        outline: Outline,
        ask: fn(Request) -> Request,
        open: impl Fn(&Pass, &Tag, T, usize) -> Result<Cursor<U>> + Send + Sync + 'static,
    ) -> Dataset<U> {
        let (upstream, open) = (self.clone(), Arc::new(open));
        Dataset::stream(Outline { len: None, ..outline }, move |pass, mut from| {
            let mut resumed = from.pop();
            let mut outer = upstream
                .open_parallel(&Pass { burst: 0, ..pass.rekeyed(ask(pass.request)) }, from.clone())?;
            let (pass, open) = (pass.clone(), open.clone());
            let (mut inner, mut given) = (Cursor::empty(), 0);
            let (mut before, mut after) = (from.clone(), from);
            Ok(Cursor::new(move || {
                loop {
                    if let Some(element) = inner.next()? {
                        given += 1;
                        return Ok(Some(element.at(before.clone()).counted(given)));
                    }
                    let Some(Element { tag, position, value }) = outer.next()? else { return Ok(None) };
                    before = std::mem::replace(&mut after, position);
                    given = std::mem::take(&mut resumed);
                    inner = match value.outcome(&pass.run)? {
                        Ok(value) => open(&pass, &tag, value, given)?,
                        Err(error) => Cursor::of([Element::new(tag, Value::Ready(Err(error)))]).skip(given),
                    };
                }
            }))
        })
    }
}
