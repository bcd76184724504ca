//! The `filter` stage.

use crate::error::Error;
use crate::pipeline::dataset::{Call, Dataset, Element, Value};
use crate::pipeline::profile::Role;

impl<T: Send + 'static> Dataset<T> {
    /// Keeps the elements for which `keep` is true. Bad samples stay.
    ///
    /// The result is a stream of unknown length, so shuffle before it.
    pub fn filter(&self, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        let mut outline = self.outline.with_transform("filter", Role::SerialMap, []);
        outline.last.is_opaque = true;

        // The function runs as deferred work, so that it shares the workers of the stages before.
        let judge = move |_: Call, value| Ok(keep(&value).then_some(value));
        let weigh = self.weigh.clone();
        let judged = self
            .defer(outline.clone(), None, judge)
            .weighed_by(move |kept| kept.as_ref().map_or(0, |value| weigh(value)));

        outline.len = None;
        let outline = outline
            .with_demand_met()
            .with_variable_length("move the shard after this stage");
        Self::stream(outline, move |pass, from| {
            let cursor = judged.open_parallel(pass, from)?;
            let pass = pass.clone();
            Ok(cursor.filter_map(move |mut element| {
                pass.compute_unless_cached(&mut element)?;
                Ok(if_kept(element))
            }))
        })
    }
}

fn if_kept<T: Send + 'static>(judged: Element<Option<T>>) -> Option<Element<T>> {
    let Element {
        tag,
        position,
        value,
    } = judged;
    let value = match value {
        Value::Ready(kept) => Value::Ready(kept.transpose()?),
        // It is still deferred because a later cache has it, so it was kept before.
        Value::Deferred(work) => Value::deferred(|run| work(run)?.ok_or_else(changed_its_mind)),
    };
    Some(Element {
        tag,
        position,
        value,
    })
}

fn changed_its_mind() -> Error {
    let reason = "the function rejected an element that it kept when the cache was filled: give \
        the cache a new tag";
    Error::invalid(reason).in_stage("filter")
}
