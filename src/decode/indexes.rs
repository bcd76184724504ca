use std::collections::HashMap;
use std::sync::Mutex;

use super::baseline::Index;
use crate::runtime::lock;

/// What an entry costs besides the index's own heap: its `Arc` and its place in the table.
const ENTRY_OVERHEAD: usize = 96;

/// The indexes of the JPEGs seen so far, by sample id.
///
/// It never evicts: every epoch asks for every sample once, so no choice does better than keeping
/// the first that fit.
#[derive(Default)]
pub(super) struct Indexes(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    by_id: HashMap<u64, (u64, Index)>,
    bytes: usize,
}

impl Indexes {
    pub fn get(&self, id: u64, hash: u64) -> Option<Index> {
        lock(&self.0).by_id.get(&id).filter(|kept| kept.0 == hash).map(|kept| kept.1.clone())
    }

    /// Replaces the sample's index, or only drops the old one if the total would pass `limit`.
    pub fn put(&self, id: u64, hash: u64, index: Index, limit: usize) {
        let cost = |index: &Index| index.heap_bytes() + ENTRY_OVERHEAD;
        let Kept { by_id, bytes } = &mut *lock(&self.0);
        *bytes -= by_id.remove(&id).map_or(0, |stale| cost(&stale.1));
        if *bytes + cost(&index) <= limit {
            *bytes += cost(&index);
            by_id.insert(id, (hash, index));
        }
    }

    pub fn bytes(&self) -> usize {
        lock(&self.0).bytes
    }
}
