//! A cache's store in memory.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dashmap::DashMap;

use super::store::{CacheKey, CacheStore, RecordedOrder};
use crate::error::Result;
use crate::pipeline::dataset::weigh::Weigh;
use crate::pipeline::random::IdHashing;
use crate::pipeline::runtime::Run;

/// What an entry costs besides its value: its place in the table and in a recorded order.
const ENTRY_OVERHEAD: usize = 192;

/// It never evicts. Every epoch asks for every sample once, so no choice of samples does better
/// than keeping the first that fit.
pub(super) struct MemoryStore<T> {
    weigh: Weigh<T>,
    keeps: fn(&T) -> bool,
    /// Each is in an `Arc`, so that it is cloned outside the table's lock.
    values: DashMap<CacheKey, Arc<T>, IdHashing>,
    orders: DashMap<u64, RecordedOrder>,
    /// The bytes that are left of the limit.
    room: AtomicUsize,
}

impl<T> MemoryStore<T> {
    pub fn new(weigh: Weigh<T>, limit: usize, keeps: fn(&T) -> bool) -> Self {
        Self {
            weigh,
            keeps,
            values: DashMap::default(),
            orders: DashMap::new(),
            room: AtomicUsize::new(limit),
        }
    }
}

impl<T: Clone + Send + Sync + 'static> CacheStore<T> for MemoryStore<T> {
    fn is_durable(&self) -> bool {
        false
    }

    fn prepare(&self, _: &Run) -> Result<()> {
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    fn holds(&self, key: CacheKey) -> bool {
        self.values.contains_key(&key)
    }

    fn get(&self, _: &Run, key: CacheKey) -> Option<T> {
        let shared = Arc::clone(&*self.values.get(&key)?);
        Some(T::clone(&shared))
    }

    fn put(&self, _: &Run, key: CacheKey, value: &T) -> Result<()> {
        if !(self.keeps)(value) {
            return Ok(());
        }
        let bytes = (self.weigh)(value).saturating_add(size_of::<T>() + ENTRY_OVERHEAD);
        let reserved = self
            .room
            .fetch_update(Relaxed, Relaxed, |room| room.checked_sub(bytes));
        if reserved.is_err() {
            return Ok(());
        }
        let replaced = self.values.insert(key, Arc::new(value.clone()));
        if replaced.is_some() {
            // Two workers computed it at once, and it is counted already.
            self.room.fetch_add(bytes, Relaxed);
        }
        Ok(())
    }

    fn get_order(&self, _: &Run, name: u64) -> Option<RecordedOrder> {
        self.orders.get(&name).map(|order| order.clone())
    }

    fn put_order(&self, _: &Run, name: u64, order: RecordedOrder) {
        self.orders.insert(name, order);
    }
}
