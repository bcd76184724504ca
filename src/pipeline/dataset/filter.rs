use super::element::Value;
use super::{Call, Dataset, Element, Outline, Request};
use crate::error::Error;
use crate::pipeline::profile::Role;

impl<T: Send + 'static> Dataset<T> {
    /// Keeps the elements for which `keep` is true. Bad samples stay.
    ///
    /// The result is a stream of unknown length, so shuffle before it.
    pub fn filter(&self, keep: impl Fn(&T) -> bool + Send + Sync + 'static) -> Self {
        let outline = self.outline.with_transform("filter", Role::SerialMap, []);
        let judge = move |_: Call, value| Ok(keep(&value).then_some(value));
        let scales = self.clone();
        let judged = self
            .defer(outline.clone(), None, Request::eager, judge)
            .weighed_by(move |kept| kept.as_ref().map_or(0, |value| (scales.weigh)(value)));
        Self::stream(
            Outline {
                len: None,
                is_opaque: true,
                ..outline.with_demand_met().with_variable_length("move the shard after this stage")
            },
            move |pass, from| {
                let (cursor, pass) = (judged.open_parallel(pass, from)?, pass.clone());
                Ok(cursor.filter_map(move |element| {
                    let Element { tag, position, value } = pass.settle(element)?;
                    let value = match value {
                        Value::Ready(kept) => kept.transpose().map(Value::Ready),
                        // A later cache has it, so it was kept before.
                        deferred => {
                            Some(Value::deferred(|run| deferred.compute(run)?.ok_or_else(changed_its_mind)))
                        }
                    };
                    Ok(value.map(|value| Element { tag, position, value }))
                }))
            },
        )
    }
}

fn changed_its_mind() -> Error {
    Error::invalid(
        "the function rejected an element that it kept when the cache was filled: give the cache a new tag",
    )
    .in_stage("filter")
}
