//! The memory budget of a pass.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

/// Counts the bytes of undelivered work against a limit.
pub(crate) struct MemoryBudget {
    pub limit: usize,
    used: AtomicUsize,
    kept: Vec<Kept>,
}

/// The bytes that a stage keeps from pass to pass, which count against the budget of each.
pub(crate) type Kept = Arc<AtomicUsize>;

/// Bytes counted against a [`MemoryBudget`] until dropped.
pub(crate) struct Lease {
    memory: Arc<MemoryBudget>,
    bytes: usize,
}

impl MemoryBudget {
    pub(super) fn new(limit: usize, kept: Vec<Kept>) -> Arc<Self> {
        Arc::new(Self {
            limit,
            used: AtomicUsize::new(0),
            kept,
        })
    }

    /// Counts `bytes` if they fit.
    pub fn try_lease(self: &Arc<Self>, bytes: usize) -> Option<Lease> {
        let kept = self.kept.iter().map(|kept| kept.load(Relaxed)).sum();
        let room = self.limit.saturating_sub(kept);
        let grown = |used: usize| used.checked_add(bytes).filter(|&sum| sum <= room);
        self.used.fetch_update(Relaxed, Relaxed, grown).ok()?;
        Some(Lease {
            memory: self.clone(),
            bytes,
        })
    }

    /// Counts `bytes` even past the limit, for work without which nothing would be delivered.
    pub fn lease(self: &Arc<Self>, bytes: usize) -> Lease {
        self.used.fetch_add(bytes, Relaxed);
        Lease {
            memory: self.clone(),
            bytes,
        }
    }
}

impl Lease {
    pub fn bytes(&self) -> usize {
        self.bytes
    }

    pub fn resize(&mut self, bytes: usize) {
        // A difference that wraps around subtracts.
        self.memory
            .used
            .fetch_add(bytes.wrapping_sub(self.bytes), Relaxed);
        self.bytes = bytes;
    }
}

impl Drop for Lease {
    fn drop(&mut self) {
        self.resize(0);
    }
}
