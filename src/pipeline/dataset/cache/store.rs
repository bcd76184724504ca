//! Where a cache keeps its values, and how an element is served from there.

use std::sync::Arc;

use crate::error::Result;
use crate::pipeline::dataset::{Element, Pass, Position, Request, Tag, Value};
use crate::pipeline::runtime::{Run, Stage};

/// What a value is kept under.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub(super) struct CacheKey {
    pub id: u64,
    pub stamp: u64,
}

impl CacheKey {
    pub fn of(tag: &Tag) -> Self {
        Self {
            id: tag.key.id,
            stamp: tag.stamp,
        }
    }
}

/// The tags and positions of a whole pass over a stream, with occurrences counted from zero.
pub(super) type RecordedOrder = Arc<Vec<(Tag, Position)>>;

/// Keeps values and recorded orders. Losing one is never an error: it is computed again.
pub(super) trait CacheStore<T>: Send + Sync + 'static {
    /// Whether entries outlive the process, and so must be checked against their sources.
    fn is_durable(&self) -> bool;
    /// Makes the store ready, the first time that it is called.
    fn prepare(&self, run: &Run) -> Result<()>;
    fn is_empty(&self) -> bool;
    fn holds(&self, key: CacheKey) -> bool;
    fn get(&self, run: &Run, key: CacheKey) -> Option<T>;
    /// Keeps the value if there is room.
    fn put(&self, run: &Run, key: CacheKey, value: &T) -> Result<()>;
    fn get_order(&self, run: &Run, name: u64) -> Option<RecordedOrder>;
    fn put_order(&self, run: &Run, name: u64, order: RecordedOrder);
}

pub(super) struct CacheStage<T> {
    pub stage: Stage,
    pub store: Arc<dyn CacheStore<T>>,
}

impl<T: Send + 'static> CacheStage<T> {
    /// Tells the stages before the cache which elements it has.
    pub fn pass_for_input(&self, pass: &Pass) -> Pass {
        let store = self.store.clone();
        let mut pass = pass.with_request(request_for_input(pass.request, store.is_durable()));
        pass.is_cached = Some(Arc::new(move |tag| store.holds(CacheKey::of(tag))));
        pass.forbids_replay.get_or_insert_default();
        pass
    }

    /// Makes the element's work "look in the store, or else compute and store".
    pub fn serve(self: &Arc<Self>, element: Element<T>) -> Element<T> {
        if element.error().is_some() {
            return element;
        }
        let key = CacheKey::of(&element.tag);
        let this = self.clone();
        element.with_value(|fresh| Value::deferred(move |run| this.get_or_compute(run, key, fresh)))
    }

    fn get_or_compute(&self, run: &Run, key: CacheKey, fresh: Value<T>) -> Result<T> {
        let kept = run.work(self.stage, || {
            self.store.prepare(run)?;
            Ok(self.store.get(run, key))
        })?;
        if let Some(value) = kept {
            return Ok(value);
        }
        let value = fresh.compute(run)?;
        run.attribute(self.stage, || self.store.put(run, key, &value))?;
        Ok(value)
    }
}

/// A durable store needs stamps, to tell that the data behind an id has changed.
pub(super) fn request_for_input(request: Request, is_durable: bool) -> Request {
    Request {
        wants_stamps: request.wants_stamps || (is_durable && !request.skips_caches),
        ..request
    }
}
