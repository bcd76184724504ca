//! How far a stage is ahead of its consumer.

use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::SeqCst};

use super::Tuning;

/// Counts the elements that a stage has begun and its consumer has not taken.
#[derive(Default)]
pub(crate) struct Backlog {
    undelivered: AtomicUsize,
    /// Whether the stage has had to stop since the consumer last waited.
    was_full: AtomicBool,
    /// Whether the consumer is waiting for the oldest element.
    is_held_up: AtomicBool,
}

impl Backlog {
    pub fn len(&self) -> usize {
        self.undelivered.load(SeqCst)
    }

    /// Notes that the stage wants to begin more, and returns whether it may.
    pub fn request_room(&self, tuning: &Tuning) -> bool {
        let undelivered = self.len();
        if undelivered < tuning.depth {
            return true;
        }
        self.was_full.store(true, SeqCst);
        // One slow element must not idle the other workers.
        undelivered < tuning.held_up_depth && self.is_held_up.load(SeqCst)
    }

    pub fn began(&self, elements: usize) {
        self.undelivered.fetch_add(elements, SeqCst);
    }

    /// Notes that the consumer has to wait. Returns whether the stage has been full since it last
    /// did.
    pub fn hold_up(&self) -> bool {
        self.is_held_up.store(true, SeqCst);
        self.was_full.swap(false, SeqCst)
    }

    pub fn delivered(&self, elements: usize) {
        self.is_held_up.store(false, SeqCst);
        self.undelivered.fetch_sub(elements, SeqCst);
    }
}
