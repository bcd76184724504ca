//! All ranks' elements together, from which substitutes are drawn so that they do not depend on the rank.

use super::{Dataset, Lookup};
use crate::error::{Error, Result};

/// A stage's lookup as it would be without `shard`.
pub(super) struct Unsharded<T> {
    pub lookup: Lookup<T>,
    /// How many ranks share it, and so how many of its elements each of a rank's stands for.
    pub world: usize,
}

impl<T> Unsharded<T> {
    pub fn dealt_to(self, ranks: usize) -> Self {
        Self { world: self.world.saturating_mul(ranks), ..self }
    }
}

impl<T> Clone for Unsharded<T> {
    fn clone(&self) -> Self {
        Self { lookup: self.lookup.clone(), world: self.world }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// Gives this stage the lookup that `derive` makes of its input's, and likewise for all ranks together.
    /// `derive` is told how many ranks share the lookup.
    pub(super) fn with_lookup_from(
        self,
        input: &Self,
        derive: impl Fn(&Lookup<T>, usize) -> Option<Lookup<T>>,
    ) -> Self {
        let unsharded = input.unsharded.as_ref().and_then(|Unsharded { lookup, world }| {
            Some(Unsharded { lookup: derive(lookup, *world)?, world: *world })
        });
        self.with_lookup(input.lookup.as_ref().and_then(|lookup| derive(lookup, 1))).with_unsharded(unsharded)
    }

    pub(super) fn lookup_of_all_ranks(&self) -> Result<&Lookup<T>> {
        match &self.unsharded {
            Some(all) if all.world == self.outline.ranks() => Ok(&all.lookup),
            _ => Err(Error::invalid(
                "a select, a split, sampling or assign_classes after the shard hides the other ranks' samples: \
                 call mean_and_std on the dataset before the shard",
            )),
        }
    }

    /// Keeps the rank's own elements if there are no others, as when only padding is left.
    pub(super) fn with_unsharded(self, unsharded: Option<Unsharded<T>>) -> Self {
        match unsharded {
            Some(all) if all.lookup.len > 0 && self.lookup.is_some() => Self { unsharded: Some(all), ..self },
            _ => self,
        }
    }
}
