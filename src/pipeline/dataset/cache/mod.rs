//! Keeping computed values, by sample id, for later passes.

mod audit;
mod disk;
mod file_format;
mod memory;
mod replay;
mod store;

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::audit::{AreSame, Audit};
pub use self::disk::DiskCache;
use self::disk::DiskStore;
use self::memory::MemoryStore;
use self::store::{CacheStage, CacheStore};
use super::{Dataset, Outline};
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::Auto;

impl<T: Send + 'static> Dataset<T> {
    /// Keeps each element in memory once it has been computed, and skips its work in later passes.
    ///
    /// Values are kept by sample, so a pass that stops early keeps what it got, and a shuffle
    /// before the cache still reshuffles. A stream that has been read to its end once is replayed
    /// without being opened, unless a failed read was skipped. Bad samples are not kept.
    /// Caching after a random map or augmentation is refused.
    ///
    /// ```
    /// use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    ///
    /// static CALLS: AtomicUsize = AtomicUsize::new(0);
    /// let slow = |x| {
    ///     CALLS.fetch_add(1, SeqCst);
    ///     x + 1
    /// };
    /// let cached = feedline::Dataset::range(0..10).shuffle().map(slow).cache();
    /// for epoch in 0..3 {
    ///     assert_eq!(cached.epoch(epoch).count(), 10);
    /// }
    /// assert_eq!(CALLS.load(SeqCst), 10);
    /// ```
    pub fn cache(&self) -> Self
    where
        T: Clone + Sync,
    {
        self.cache_up_to(usize::MAX)
    }

    /// As [`cache`](Self::cache), keeping the first elements that fit in `bytes` and computing the
    /// rest again in each pass. See [`weigh_with`](Self::weigh_with) for your own types.
    pub fn cache_up_to(&self, bytes: usize) -> Self
    where
        T: Clone + Sync,
    {
        let store = MemoryStore::new(self.weigh.clone(), bytes, |_| true);
        self.cached(self.outline_of_cache(), Arc::new(store))
    }

    /// As [`cache`](Self::cache), for the values that it `keeps`. Those must be finished in either
    /// form of the input, whose offer it passes on.
    pub(crate) fn cache_only(&self, keeps: fn(&T) -> bool) -> Self
    where
        T: Clone + Sync,
    {
        let outline = self.outline_of_cache();
        let store = Arc::new(MemoryStore::new(self.weigh.clone(), usize::MAX, keeps));
        self.moving_as(move |input| input.cached(outline.clone(), store.clone()))
    }

    /// As [`cache`](Self::cache), in files that later runs and other processes share.
    ///
    /// After a function or a source without names, the first pass computes eight entries again, and
    /// ends with an error if they differ from those on disk.
    pub fn cache_on_disk(&self, cache: &DiskCache) -> Self
    where
        T: Serialize + DeserializeOwned,
    {
        self.cached_on_disk(cache, audit::serialize_alike)
    }

    pub(super) fn cached_on_disk(&self, cache: &DiskCache, same: AreSame<T>) -> Self
    where
        T: Serialize + DeserializeOwned,
    {
        let outline = self.outline_of_cache().in_parallel(Auto.into());
        if let Err(reason) = crate::disk::output_path(&cache.folder) {
            return Self::refused(outline, reason);
        }
        let stage = outline.stage();
        let store = Arc::new(DiskStore::new(cache, &outline));
        let cached = self.cached(outline, store.clone());
        if cache.is_checked && self.may_change_unnoticed() {
            return Audit::new(self.clone(), store, stage, same).guard(&cached);
        }
        cached
    }

    /// Whether the values depend on something that the fingerprint says nothing of.
    fn may_change_unnoticed(&self) -> bool {
        let outline = &self.outline;
        // The function that makes a dataset of each shard is our own.
        let nests_opaquely = outline.facts.places.nests > 0 && !outline.reads_shards();
        nests_opaquely || outline.any_stage(|stage| stage.is_opaque)
    }

    fn outline_of_cache(&self) -> Outline {
        let mut outline = self.outline.with_neutral_stage("cache", Role::Cache);
        outline.last.caches_a_stream = self.lookup.is_none();
        match self.outline.why_uncacheable() {
            Some(reason) => outline.require(false, reason),
            None => outline,
        }
    }

    fn cached(&self, outline: Outline, store: Arc<dyn CacheStore<T>>) -> Self {
        let cache = Arc::new(CacheStage {
            stage: outline.stage(),
            store,
        });
        let can_be_replayed = self.lookup.is_none() && !outline.reorders() && !outline.is_endless;
        if can_be_replayed {
            let input = self.clone();
            return Self::stream(outline.with_demand_met(), move |pass, from| {
                replay::open(&input, &cache, pass, from)
            });
        }
        let is_durable = cache.store.is_durable();
        let opened = cache.clone();
        self.opened_with(move |pass| opened.pass_for_input(pass))
            .elementwise(
                outline,
                move |request| store::request_for_input(request, is_durable),
                move |_, element| cache.serve(element),
            )
    }
}
