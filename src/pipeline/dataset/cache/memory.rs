use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use dashmap::DashMap;

use super::replay::Order;
use super::{Entry, Store};
use crate::error::Result;
use crate::pipeline::dataset::weigh::Weigh;
use crate::pipeline::runtime::Run;

/// What an entry costs besides its value: its place in the table and in a recorded order.
const ENTRY_OVERHEAD: usize = 192;

/// Never evicts: every epoch asks for every sample once, so no choice of samples does better than
/// keeping the first that fit.
pub(super) struct MemoryStore<T> {
    weigh: Weigh<T>,
    keeps: fn(&T) -> bool,
    /// In an `Arc`, so that a value is cloned outside the lock.
    values: DashMap<Entry, Arc<T>>,
    orders: DashMap<u64, Order>,
    room: AtomicUsize,
}

impl<T> MemoryStore<T> {
    pub fn new(weigh: Weigh<T>, limit: usize, keeps: fn(&T) -> bool) -> Self {
        Self { weigh, keeps, values: DashMap::new(), orders: DashMap::new(), room: AtomicUsize::new(limit) }
    }
}

impl<T: Clone + Send + Sync + 'static> Store<T> for MemoryStore<T> {
    fn is_durable(&self) -> bool {
        false
    }

    fn prepare(&self, _: &Run) -> Result<()> {
        Ok(())
    }

    fn is_empty(&self) -> bool {
        self.values.is_empty()
    }

    fn holds(&self, entry: Entry) -> bool {
        self.values.contains_key(&entry)
    }

    fn get(&self, _: &Run, entry: Entry) -> Option<T> {
        let shared = Arc::clone(&*self.values.get(&entry)?);
        Some(T::clone(&shared))
    }

    fn put(&self, _: &Run, entry: Entry, value: &T) -> Result<()> {
        if !(self.keeps)(value) {
            return Ok(());
        }
        let bytes = (self.weigh)(value).saturating_add(size_of::<T>() + ENTRY_OVERHEAD);
        let fits = self.room.fetch_update(Relaxed, Relaxed, |room| room.checked_sub(bytes)).is_ok();
        if fits && self.values.insert(entry, Arc::new(value.clone())).is_some() {
            self.room.fetch_add(bytes, Relaxed);
        }
        Ok(())
    }

    fn get_order(&self, _: &Run, name: u64) -> Option<Order> {
        self.orders.get(&name).map(|order| order.clone())
    }

    fn put_order(&self, _: &Run, name: u64, order: Order) {
        self.orders.insert(name, order);
    }
}
