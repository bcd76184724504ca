//! All ranks' elements together.
//!
//! Substitutes for bad samples are drawn from them, so that they do not depend on the rank.

use crate::error::{Error, Result};
use crate::pipeline::dataset::{Dataset, Lookup, Outline};

/// A stage's lookup as it would be without `shard`.
pub(crate) struct Unsharded<T> {
    pub lookup: Lookup<T>,
    /// How many ranks share it, and so how many of its elements each of a rank's stands for.
    pub world: usize,
}

impl<T> Unsharded<T> {
    pub fn shared_by(self, ranks: usize) -> Self {
        Self {
            world: self.world.saturating_mul(ranks),
            ..self
        }
    }
}

impl<T> Clone for Unsharded<T> {
    fn clone(&self) -> Self {
        Self {
            lookup: self.lookup.clone(),
            world: self.world,
        }
    }
}

impl<T: Send + 'static> Dataset<T> {
    /// As [`reindexed`](Self::reindexed), for a stage that can do the same to all ranks' elements.
    ///
    /// `derive` is told how many ranks share the lookup. It gives `None` if the result would be
    /// too long to count, which the caller must have ruled out for this rank's.
    pub(crate) fn reindexed_for_all_ranks(
        &self,
        outline: Outline,
        derive: impl Fn(Lookup<T>, usize) -> Option<Lookup<T>> + Send + Sync + 'static,
    ) -> Self {
        self.moving(move |input| {
            let own = input.lookup.clone().and_then(|whole| derive(whole, 1));
            let own = own.expect("the caller has checked for random access, and the length");
            Self::indexed(outline.clone(), own).with_unsharded(input.derive_unsharded(&derive))
        })
    }

    /// Gives this stream the lookups that `derive` makes of its input's, if that has any.
    pub(crate) fn with_lookup_from(
        self,
        input: &Self,
        derive: impl Fn(Lookup<T>, usize) -> Option<Lookup<T>>,
    ) -> Self {
        let own = input.lookup.clone().and_then(|whole| derive(whole, 1));
        self.with_lookup(own)
            .with_unsharded(input.derive_unsharded(derive))
    }

    fn derive_unsharded(
        &self,
        derive: impl Fn(Lookup<T>, usize) -> Option<Lookup<T>>,
    ) -> Option<Unsharded<T>> {
        let Unsharded { lookup, world } = self.unsharded.clone()?;
        Some(Unsharded {
            lookup: derive(lookup, world)?,
            world,
        })
    }

    /// Sets all ranks' elements. The rank's own stand in if there are none, as when only padding
    /// is left.
    pub(crate) fn with_unsharded(self, unsharded: Option<Unsharded<T>>) -> Self {
        match unsharded {
            Some(all) if all.lookup.len > 0 && self.lookup.is_some() => Self {
                unsharded: Some(all),
                ..self
            },
            _ => self,
        }
    }

    pub(crate) fn lookup_of_all_ranks(&self) -> Result<&Lookup<T>> {
        match &self.unsharded {
            Some(all) if all.world == self.outline.ranks() => Ok(&all.lookup),
            _ => Err(Error::invalid(
                "a select, a split, sampling or assign_classes after the shard hides the other \
                 ranks' samples: call mean_and_std on the dataset before the shard",
            )),
        }
    }
}
