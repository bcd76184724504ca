use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::Store;
use super::replay::Order;
use crate::dataset::Tag;
use crate::dataset::weigh::Weigh;
use crate::error::Result;
use crate::runtime::lock;

/// What an entry costs besides its value: its place in the table and in a recorded order.
const ENTRY_OVERHEAD: usize = 192;

/// Never evicts: every epoch asks for every sample once, so no choice of samples does better than
/// keeping the first that fit.
pub(super) struct MemoryStore<T> {
    weigh: Weigh<T>,
    contents: Mutex<Contents<T>>,
}

struct Contents<T> {
    /// By id and stamp. In an `Arc`, so that a value is cloned outside the lock.
    values: HashMap<(u64, u64), Arc<T>>,
    orders: HashMap<u64, Order>,
    room: usize,
}

impl<T> MemoryStore<T> {
    pub fn new(weigh: Weigh<T>, limit: usize) -> Self {
        Self {
            weigh,
            contents: Mutex::new(Contents { values: HashMap::new(), orders: HashMap::new(), room: limit }),
        }
    }
}

impl<T: Clone + Send + Sync + 'static> Store<T> for MemoryStore<T> {
    fn is_durable(&self) -> bool {
        false
    }

    fn prepare(&self) -> Result<()> {
        Ok(())
    }

    fn holds(&self, tag: &Tag) -> bool {
        lock(&self.contents).values.contains_key(&(tag.key.id, tag.stamp))
    }

    fn get(&self, tag: &Tag) -> Option<T> {
        let shared = lock(&self.contents).values.get(&(tag.key.id, tag.stamp)).cloned();
        shared.map(|value| T::clone(&value))
    }

    fn put(&self, tag: &Tag, value: &T) -> Result<()> {
        let bytes = (self.weigh)(value).saturating_add(size_of::<T>() + ENTRY_OVERHEAD);
        if bytes <= lock(&self.contents).room {
            let copy = Arc::new(value.clone());
            let Contents { values, room, .. } = &mut *lock(&self.contents);
            if bytes <= *room && values.insert((tag.key.id, tag.stamp), copy).is_none() {
                *room -= bytes;
            }
        }
        Ok(())
    }

    fn get_order(&self, name: u64) -> Option<Order> {
        lock(&self.contents).orders.get(&name).cloned()
    }

    fn put_order(&self, name: u64, order: Order) {
        lock(&self.contents).orders.insert(name, order);
    }
}
