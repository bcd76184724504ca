//! Keeping computed values, by sample id, for later passes.

mod audit;
mod disk;
mod entry;
mod memory;
mod replay;

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;

use self::audit::{Audit, Same};
pub use self::disk::DiskCache;
use self::disk::DiskStore;
use self::memory::MemoryStore;
use self::replay::Order;
use super::element::Value;
use super::{Dataset, Element, Outline, Pass, Request, Tag};
use crate::error::Result;
use crate::pipeline::profile::Role;
use crate::pipeline::runtime::{Auto, Run, Stage};

/// What a value is kept under.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct Entry {
    id: u64,
    stamp: u64,
}

impl Entry {
    fn of(tag: &Tag) -> Self {
        Self { id: tag.key.id, stamp: tag.stamp }
    }
}

/// Where a cache keeps its values. Losing one is never an error: it is computed again.
trait Store<T>: Send + Sync + 'static {
    /// Whether entries outlive the process, and so must be checked against their sources.
    fn is_durable(&self) -> bool;
    /// Makes the store ready, the first time that it is called.
    fn prepare(&self, run: &Run) -> Result<()>;
    fn is_empty(&self) -> bool;
    fn holds(&self, entry: Entry) -> bool;
    fn get(&self, run: &Run, entry: Entry) -> Option<T>;
    /// Keeps the value if there is room.
    fn put(&self, run: &Run, entry: Entry, value: &T) -> Result<()>;
    fn get_order(&self, run: &Run, name: u64) -> Option<Order>;
    fn put_order(&self, run: &Run, name: u64, order: Order);
}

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
        self.cached(
            self.outline.with_neutral_stage("cache", Role::Cache),
            Arc::new(MemoryStore::new(self.weigh.clone(), bytes, |_| true)),
            Request::eager,
        )
    }

    /// As [`cache`](Self::cache), for the values that it `keeps`. It passes its request on as it is,
    /// so the stage before must finish those whatever it is asked.
    pub(crate) fn cache_only(&self, keeps: fn(&T) -> bool) -> Self
    where
        T: Clone + Sync,
    {
        self.cached(
            self.outline.with_neutral_stage("cache", Role::Cache),
            Arc::new(MemoryStore::new(self.weigh.clone(), usize::MAX, keeps)),
            |request| request,
        )
    }

    /// As [`cache`](Self::cache), in files that later runs and other processes share.
    ///
    /// After a function or a source without names, the first pass computes eight entries again, and ends with an
    /// error if they differ from those on disk.
    pub fn cache_on_disk(&self, cache: &DiskCache) -> Self
    where
        T: Serialize + DeserializeOwned,
    {
        self.cached_on_disk(cache, audit::serialize_alike)
    }

    pub(super) fn cached_on_disk(&self, cache: &DiskCache, same: Same<T>) -> Self
    where
        T: Serialize + DeserializeOwned,
    {
        let outline = self.outline.with_neutral_stage("cache", Role::Cache).in_parallel(Auto.into());
        if let Err(reason) = crate::disk::output_path(&cache.folder) {
            return Self::refused(outline, reason);
        }
        let stage = outline.stage();
        let store = Arc::new(DiskStore::new(cache, &outline));
        let cached = self.cached(outline, store.clone(), Request::eager);
        // The function that makes a dataset of each shard is our own.
        let nests_opaquely = self.outline.places.nests > 0 && self.outline.shard_stream.is_none();
        if cache.is_checked && (self.outline.is_opaque || nests_opaquely) {
            return Audit::new(self.clone(), store, stage, same).guard(&cached);
        }
        cached
    }

    fn cached(&self, outline: Outline, store: Arc<dyn Store<T>>, ask: fn(Request) -> Request) -> Self {
        let outline =
            outline.require(self.outline.uncacheable.is_none(), self.outline.uncacheable.unwrap_or_default());
        let cache = Cache { stage: outline.stage(), store, ask };
        if self.lookup.is_none() && !outline.reorders && !outline.is_endless {
            let upstream = self.clone();
            return Self::stream(outline.with_demand_met(), move |pass, from| {
                replay::open(&upstream, &cache, pass, from)
            });
        }
        let (opening, is_durable) = (cache.clone(), cache.store.is_durable());
        self.opened_with(move |pass| opening.upstream_pass(pass)).elementwise(
            outline,
            move |request| upstream_request(ask(request), is_durable),
            move |_, element| cache.serve(element),
        )
    }
}

fn upstream_request(request: Request, is_durable: bool) -> Request {
    Request { wants_stamps: request.wants_stamps || is_durable, ..request }
}

struct Cache<T> {
    stage: Stage,
    store: Arc<dyn Store<T>>,
    ask: fn(Request) -> Request,
}

impl<T: Send + 'static> Cache<T> {
    fn upstream_pass(&self, pass: &Pass) -> Pass {
        let store = self.store.clone();
        Pass {
            is_cached: Some(Arc::new(move |tag| store.holds(Entry::of(tag)))),
            forbids_replay: Some(pass.forbids_replay.clone().unwrap_or_default()),
            ..pass.with_request(upstream_request((self.ask)(pass.request), self.store.is_durable()))
        }
    }

    /// Makes the element's work "look in the store, or else compute and store".
    fn serve(&self, element: Element<T>) -> Element<T> {
        let Element { tag, position, value } = element;
        if matches!(value, Value::Ready(Err(_))) {
            return Element { tag, position, value };
        }
        let (Self { stage, store, .. }, entry) = (self.clone(), Entry::of(&tag));
        let value = Value::deferred(move |run| {
            if let Some(kept) = run.work(stage, || store.prepare(run).map(|()| store.get(run, entry)))? {
                return Ok(kept);
            }
            let value = value.compute(run)?;
            run.attribute(stage, || store.put(run, entry, &value)).map(|()| value)
        });
        Element { tag, position, value }
    }
}

impl<T> Clone for Cache<T> {
    fn clone(&self) -> Self {
        Self { store: self.store.clone(), ..*self }
    }
}
